"""Training one job's runs, scoring them, and writing their folders."""

import glob
import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

from dacombo import __version__, checkpoint, training
from dacombo.adaptation.calibration import Floats, accuracy
from dacombo.config import Settings, format_config
from dacombo.data.reviews import Reviews
from dacombo.embedding import Embedded
from dacombo.files import draft_of, publish, read_json
from dacombo.model import Model
from dacombo.runs import scores
from dacombo.runs.board import Board
from dacombo.runs.notable_terms import notable_terms
from dacombo.runs.plan import (
    CONFIG,
    EVENTS,
    METRICS,
    TERMS,
    Job,
    Run,
    Task,
    corpus_name,
    views_name,
)

Metrics = dict[str, Any]


@dataclass(frozen=True)
class _TestSet:
    embedded: Embedded
    mass: Floats


class Judge:
    """Holds the evaluation labels. Training gets a callback from it that returns nothing."""

    def __init__(self, task: Task, corpus: training.Corpus) -> None:
        self.corpus = corpus
        self.tests = {
            side: _TestSet(
                corpus.embedder.embed(_texts(files), in_training=True),
                scores.label_mass(_labels(files), corpus.classes),
            )
            for side, files in (("source", task.source_tests), ("target", task.target_tests))
            if files
        }

    def accuracies(self, model: Model) -> dict[str, float]:
        return {
            side: accuracy(model.score(test.embedded, for_source=side == "source"), test.mass)
            for side, test in self.tests.items()
        }

    def verdict(self, model: Model) -> dict[str, Any]:
        verdict: dict[str, Any] = {"target": None}
        for side, test in self.tests.items():
            verdict[side] = scores.score(
                model.score(test.embedded, for_source=side == "source"), test.mass
            )
        if "source" not in verdict and model.held_out_probabilities is not None:
            verdict["source"] = scores.score(model.held_out_probabilities, self.corpus.source_mass)
        return verdict

    def observer(self, board: Board) -> training.Observer:
        def observe(stage: str, step: int, figures: dict[str, float], model: Model) -> None:
            accuracies = self.accuracies(model)
            if stage == "training":
                accuracies.setdefault("source", model.assessment.source_accuracy)
                board.scalars(
                    step,
                    figures | {f"accuracy/{side}": value for side, value in accuracies.items()},
                )
            else:
                figures = figures | {
                    f"{side}_accuracy": value for side, value in accuracies.items()
                }
                board.scalars(step, {f"{stage}/{name}": value for name, value in figures.items()})

        return observe


def run_job(job: Job) -> list[Metrics]:
    task = job.data.read()
    digest = _digest(task)
    results = {
        run.folder: _finished(run, _fingerprint(digest, run)) if job.resume else None
        for run in job.runs
    }
    if pending := [run for run in job.runs if not results[run.folder]]:
        for run in pending:
            job.check_folder(run.folder)
        settings = pending[0].settings
        with_bow = replace(settings, views=[*settings.views, "bow"]).validated()  # for the baseline
        corpus = training.prepare(
            _texts(task.sources), _labels(task.sources), _texts(task.pool), with_bow
        )
        judge = Judge(task, corpus)
        common = {
            **job.data.description,
            "classes": corpus.classes,
            "transductive": task.transductive,
            "source_scored_on": "test file" if task.source_tests else "held-out rows",
            "baseline": judge.verdict(training.train(corpus, _baseline(settings, task))),
            "files": _accounts(task, corpus),
        }
        for run in pending:
            results[run.folder] = _train(
                job, run, judge, common | {"fingerprint": _fingerprint(digest, run)}
            )
    return [metrics for metrics in results.values() if metrics]


def _train(job: Job, run: Run, judge: Judge, common: Metrics) -> Metrics:
    settings, described = run.settings, job.data.description
    with draft_of(run.folder) as draft:
        draft.mkdir()
        with (draft / EVENTS).open("wb") as events:
            # The draft's random part keeps TensorBoard from merging two runs of one name.
            trial = f"{run.folder.name} ({draft.suffixes[-2][1:5]})"
            board = Board(events, trial, _hparams(settings, described))
            model = training.train(judge.corpus, settings, judge.observer(board))
        verdict, estimates = judge.verdict(model), model.assessment.estimates
        metrics = {
            "head": settings.head,
            "seed": settings.random_state,
            "source_accuracy": verdict["source"]["accuracy"],
            "target_accuracy": verdict["target"] and verdict["target"]["accuracy"],
            "estimated_target_accuracy": estimates and estimates.accuracy,
            "estimated_target_accuracy_range": estimates and estimates.accuracy_range,
            "target_prior": estimates and estimates.class_mix,
            "note": model.assessment.note,
            **verdict,
            **common,
        }
        checkpoint.save(model, draft / checkpoint.RUN_SUBFOLDER)
        for name, content in {
            CONFIG: format_config(settings, {} if described["corpus"] == "files" else described),
            TERMS: json.dumps(notable_terms(model, judge.corpus), indent=1),
            METRICS: json.dumps(metrics, indent=1),
        }.items():
            (draft / name).write_text(content, encoding="utf-8")
        return metrics | {
            "folder": str(publish(draft, run.folder, replace=job.if_taken == "overwrite"))
        }


def _hparams(settings: Settings, described: dict[str, str]) -> dict[str, object]:
    """Few enough that TensorBoard's table shows the scores without scrolling."""
    return {
        "corpus": corpus_name(described),
        "pair": described["pair"],
        "views": views_name(settings),
        "head": settings.head,
        "adapt": settings.adapt,
        "seed": settings.random_state,
    }


def _baseline(settings: Settings, task: Task) -> Settings:
    """A logistic head on the same bag of words, trained on the source alone."""
    # Where a test file gives the source's figure, folds only calibrate, and two are enough.
    folds = 2 if task.source_tests else settings.folds
    plain = replace(settings, adapt=False, target_prior=None, encoder=None, distill=False)
    return replace(plain, views=["bow"], head="logistic", folds=folds)


def _accounts(task: Task, corpus: training.Corpus) -> list[dict[str, Any]]:
    source, pool = (set(corpus.seen[name].tolist()) for name in ("source", "pool"))
    return [
        *({"role": "source", **file.account()} for file in task.sources),
        *({"role": "pool", **file.account(source)} for file in task.pool),
        *({"role": "source test", **file.account(source, pool)} for file in task.source_tests),
        *({"role": "target test", **file.account(source, pool)} for file in task.target_tests),
    ]


def _finished(run: Run, fingerprint: str) -> Metrics | None:
    numbered = run.folder.parent.glob(f"{glob.escape(run.folder.name)}-[0-9]*")
    for folder in (run.folder, *numbered):
        if (folder / METRICS).is_file() and (metrics := read_json(folder / METRICS)).get(
            "fingerprint"
        ) == fingerprint:
            return metrics | {"folder": str(folder), "kept": True}
    return None


def _digest(task: Task) -> str:
    digest = hashlib.sha256(__version__.encode())
    for files in (task.sources, task.pool, task.source_tests, task.target_tests):
        digest.update(repr(_labels(files)).encode())
        for text in _texts(files):
            digest.update(text.encode(errors="surrogatepass") + b"\0")
    return digest.hexdigest()


def _fingerprint(data_digest: str, run: Run) -> str:
    return hashlib.sha256((data_digest + format_config(run.settings, {})).encode()).hexdigest()


def _texts(files: list[Reviews]) -> list[str]:
    return [text for file in files for text in file.texts]


def _labels(files: list[Reviews]) -> list[str | None]:
    return [label for file in files for label in file.labels]
