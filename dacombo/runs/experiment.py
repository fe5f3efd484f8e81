"""Training one job's runs, scoring them, and writing their folders."""

import glob
import hashlib
import json
from dataclasses import replace
from typing import Any

from dacombo import __version__, pipeline
from dacombo.config import Settings, format_config
from dacombo.core.files import draft_of, publish, read_json
from dacombo.inference import checkpoint
from dacombo.runs.board import Board
from dacombo.runs.evaluator import Judge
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
from dacombo.tables.reviews import labels_of, texts_of

Metrics = dict[str, Any]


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
        corpus = pipeline.prepare(
            texts_of(task.sources), labels_of(task.sources), texts_of(task.pool), with_bow
        )
        judge = Judge(task, corpus)
        common = {
            **job.data.description,
            "classes": corpus.classes,
            "transductive": task.transductive,
            "source_scored_on": "test file" if task.source_tests else "held-out rows",
            "baseline": judge.verdict(pipeline.train(corpus, _baseline(settings, task))),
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
            model = pipeline.train(judge.corpus, settings, judge.observer(board))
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
        folder = publish(draft, run.folder, replace=job.if_taken == "overwrite")
    return metrics | {"folder": str(folder)}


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


def _accounts(task: Task, corpus: pipeline.Corpus) -> list[dict[str, Any]]:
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
        metrics = read_json(folder / METRICS) if (folder / METRICS).is_file() else {}
        if metrics.get("fingerprint") == fingerprint:
            return metrics | {"folder": str(folder), "kept": True}
    return None


def _digest(task: Task) -> str:
    digest = hashlib.sha256(__version__.encode())
    for files in (task.sources, task.pool, task.source_tests, task.target_tests):
        digest.update(repr(labels_of(files)).encode())
        for text in texts_of(files):
            digest.update(text.encode(errors="surrogatepass") + b"\0")
    return digest.hexdigest()


def _fingerprint(data_digest: str, run: Run) -> str:
    return hashlib.sha256((data_digest + format_config(run.settings, {})).encode()).hexdigest()
