"""Training one job's runs, scoring them, and writing their folders."""

import glob
import hashlib
import json
from dataclasses import replace
from typing import Any

import numpy as np

from dacombo import __version__, pipeline
from dacombo.adaptation.corpus import Corpus
from dacombo.config import Settings, format_config, head_name
from dacombo.core.files import draft_of, publish, read_json
from dacombo.inference import checkpoint
from dacombo.inference.model import Model
from dacombo.knowledge.folders import starter
from dacombo.runs.board import Board
from dacombo.runs.evaluator import Evaluator, hparams
from dacombo.runs.notable_terms import notable_terms
from dacombo.runs.plan import (
    CONFIG,
    METRICS,
    TERMS,
    Job,
    Run,
    corpus_name,
    data_config,
)
from dacombo.runs.result import RunResult, SavedRun
from dacombo.runs.task import Task
from dacombo.tables.reviews import Reviews, labels_of, texts_of
from dacombo.training.training_set import TrainingSet


def run_job(job: Job) -> list[SavedRun]:
    task = job.data.read()
    digest = _digest(task)
    saved = {
        run.folder: _finished(run, _fingerprint(digest, run)) if job.resume else None
        for run in job.runs
    }
    if pending := [run for run in job.runs if not saved[run.folder]]:
        for run in pending:
            job.check_folder(run.folder)
        experiment = _Experiment(job, task, digest)
        saved |= {run.folder: experiment.run(run) for run in pending}
    return [run for run in saved.values() if run]


class _Experiment:
    """What a job's runs share: the views, the baseline and the evaluation labels."""

    def __init__(self, job: Job, task: Task, digest: str) -> None:
        self.job, self.task, self.digest = job, task, digest
        settings = job.runs[0].settings
        rows = _training_set(task, settings)
        with_bow = replace(settings, views=[*settings.views, "bow"]).validated()  # for the baseline
        self.corpus = pipeline.prepare(rows, with_bow)
        self.evaluator = Evaluator(
            self.corpus, {"source": task.source_tests, "target": _unlearnt(task, self.corpus)}
        )
        baseline = pipeline.train(self.corpus, _baseline(settings, task))
        self.baseline = self.evaluator.evaluate(baseline)

    def run(self, run: Run) -> SavedRun:
        settings, described = run.settings, self.job.data.description
        with draft_of(run.folder) as draft:
            draft.mkdir()
            with self.job.new_events(run.folder, draft).open("wb") as events:
                # The draft's random part keeps TensorBoard from merging two runs of one name.
                trial = f"{run.folder.name} ({draft.suffixes[-2][1:5]})"
                board = Board(
                    events, trial, hparams(settings, corpus_name(described), described["pair"])
                )
                trained = pipeline.train(self.corpus, settings, self.evaluator.observer(board))
            model, result = trained.model, self._result(run, trained)
            checkpoint.save(
                replace(model, reading=self.task.reading), draft / checkpoint.RUN_SUBFOLDER
            )
            for name, content in {
                CONFIG: format_config(settings, data_config(self.job.data)),
                TERMS: json.dumps(notable_terms(model, self.corpus), indent=1),
                METRICS: result.to_json(),
            }.items():
                (draft / name).write_text(content, encoding="utf-8")
            return SavedRun(
                result, publish(draft, run.folder, replace=self.job.if_taken == "overwrite")
            )

    def _result(self, run: Run, trained: pipeline.Trained) -> RunResult:
        model = trained.model
        estimates = model.assessment.estimates
        starter_role = "source" if self.corpus.rows.starter_is_source else "added"
        is_readable = np.array(list(map(bool, model.assessment.domains)))[
            self.corpus.rows.languages
        ]
        return RunResult(
            **self.job.data.description,
            head=head_name(run.settings),
            seed=run.settings.random_state,
            classes=model.classes,
            model=self.evaluator.evaluate(trained),
            baseline=self.baseline,
            transductive=self.task.transductive,
            source_scored_on="test file" if self.task.source_tests else "held-out rows",
            estimated_target_accuracy=estimates.accuracy if estimates else None,
            estimated_target_accuracy_range=estimates.accuracy_range if estimates else None,
            target_prior=estimates.class_mix if estimates else None,
            target_prior_range=estimates.class_mix_range if estimates else None,
            prior_is_stated=run.settings.target_prior is not None,
            labelled_rows=estimates.labelled_rows if estimates else 0,
            measured=bool(estimates and estimates.is_measured),
            estimated_target_macro_f1=estimates.macro_f1 if estimates else None,
            starter=starter_role if self.corpus.uses_starter else None,
            has_encoder=bool(run.settings.encoder),
            languages=model.language_rows,
            undecided_rows=int(self.corpus.rows.pool_counts @ ~is_readable),
            note=model.assessment.note,
            files=_accounts(self.task, model),
            fingerprint=_fingerprint(self.digest, run),
            config=run.config,
            data=_digest_of([self.task.sources, self.task.target_tests]),
        )


def _training_set(task: Task, settings: Settings) -> TrainingSet:
    """Each source file is a domain. With none, the starter is the source of sentiment classes."""
    texts, labels = texts_of(task.sources), labels_of(task.sources)
    domains = [at for at, file in enumerate(task.sources) for _ in file.texts]
    labelled = list(zip(texts_of(task.labelled), labels_of(task.labelled), strict=True))
    pool, seed = texts_of(task.pool), settings.random_state
    if task.can_start_from_starter and settings.starter:
        return TrainingSet.of(*starter(len(task.classes)), pool, labelled=labelled, seed=seed)
    return TrainingSet.of(texts, labels, pool, sources=domains, labelled=labelled, seed=seed)


def _unlearnt(task: Task, corpus: Corpus) -> list[Reviews]:
    """The target's test files, without the rows whose labels the fit was given."""
    given = set(corpus.seen["labelled"].tolist())
    files = (file.without(given) for file in task.target_tests) if given else task.target_tests
    return [file for file in files if len(file)]


def _baseline(settings: Settings, task: Task) -> Settings:
    """A logistic head on the same bag of words, trained on the user's labels alone."""
    # Where a test file gives the source's figure, folds only calibrate, and two are enough.
    folds = 2 if task.source_tests else settings.folds
    plain = replace(
        settings, adapt=False, target_prior=None, encoder=None, distill=False, starter=False
    )
    return replace(plain, views=["bow"], head="logistic", solver="lbfgs", folds=folds)


def _accounts(task: Task, model: Model) -> list[dict[str, Any]]:
    source, pool = (set(model.seen[name].tolist()) for name in ("source", "pool"))
    trained_on = source | set(model.seen["labelled"].tolist())
    return [
        *({"role": "source", **file.account()} for file in task.sources),
        *({"role": "labelled", **file.account(source)} for file in task.labelled),
        *({"role": "pool", **file.account(source)} for file in task.pool),
        *({"role": "source test", **file.account(trained_on, pool)} for file in task.source_tests),
        *({"role": "target test", **file.account(trained_on, pool)} for file in task.target_tests),
    ]


def _finished(run: Run, fingerprint: str) -> SavedRun | None:
    numbered = run.folder.parent.glob(f"{glob.escape(run.folder.name)}-[0-9]*")
    for folder in (run.folder, *numbered):
        if (folder / METRICS).is_file() and read_json(folder / METRICS).get(
            "fingerprint"
        ) == fingerprint:
            return SavedRun(RunResult.read(folder), folder, kept=True)
    return None


def _digest(task: Task) -> str:
    roles = [task.sources, task.labelled, task.pool, task.source_tests, task.target_tests]
    return _digest_of(roles, repr([__version__, task.classes, task.reading]))


def _digest_of(roles: list[list[Reviews]], preamble: str = "") -> str:
    digest = hashlib.sha256(preamble.encode())
    for files in roles:
        digest.update(repr(labels_of(files)).encode())
        for text in texts_of(files):
            digest.update(text.encode(errors="surrogatepass") + b"\0")
    return digest.hexdigest()


def _fingerprint(data_digest: str, run: Run) -> str:
    return hashlib.sha256((data_digest + format_config(run.settings, {})).encode()).hexdigest()
