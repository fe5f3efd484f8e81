"""What to train, on which data, into which folders. Cheap to import, so bad usage fails at once."""

import re
import time
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from dacombo.config import LOOP_SETTINGS, Settings, head_name, plain_settings
from dacombo.core.errors import DacomboError
from dacombo.core.files import check_writable, is_vacant, names_in
from dacombo.data.corpora import Benchmark
from dacombo.runs.task import Data, Task

METRICS, CONFIG, TERMS = "metrics.json", "config.toml", "terms.json"
EVENTS, REPORT = "events.out.tfevents.dacombo", "report.html"
RUN_FILES = (METRICS, CONFIG, TERMS, EVENTS, REPORT, "checkpoint", ".DS_Store")


@dataclass(frozen=True)
class BenchmarkPair:
    benchmark: Benchmark
    source: str
    target: str
    extra_unlabelled: int = 0

    @property
    def description(self) -> dict[str, str]:
        corpus = self.benchmark
        return {
            "corpus": corpus.name,
            "language": corpus.language,
            "pair": f"{self.source}-{self.target}",
        }

    def read(self) -> Task:
        read = self.benchmark.read
        sources, pool = [read(self.source, "train")], [read(self.target, "train")]
        if self.extra_unlabelled:
            pool.append(read(self.target, "unlabeled", self.extra_unlabelled))
        if not self.benchmark.has_test_split:
            return Task(sources, pool, target_tests=pool, transductive=True)
        return Task(sources, pool, [read(self.source, "test")], [read(self.target, "test")])


@dataclass(frozen=True)
class Run:
    settings: Settings
    folder: Path
    config: str | None = None  # the name of the one that it was given


@dataclass(frozen=True)
class Job:
    """Runs that share their views, all of which the first one has."""

    data: Data
    runs: list[Run]
    if_taken: str  # "refuse", "number" or "overwrite"
    resume: bool = False  # keep a finished run of the same data and settings

    def check_folder(self, folder: Path) -> None:
        check_writable(folder)
        if is_vacant(folder) or self.if_taken == "number":
            return
        if not ((folder / METRICS).is_file() and (folder / CONFIG).is_file()):
            raise DacomboError(f"{folder} exists and is not a run's folder; choose another --out")
        if self.if_taken == "refuse":
            raise DacomboError(
                f"{folder} holds an earlier run; choose another --out, or add --overwrite"
            )
        if others := [name for name in names_in(folder) if _undated(name) not in RUN_FILES]:
            raise DacomboError(
                f"replacing {folder} would delete {', '.join(others)}; move that first"
            )

    def new_events(self, folder: Path, draft: Path) -> Path:
        """An open TensorBoard reads a file once, and then only those whose names sort after it."""
        # Its Python reader stops for good if its file goes missing.
        for earlier in folder.glob(f"{EVENTS}*") if self.if_taken == "overwrite" else ():
            if earlier.stat().st_size:
                (draft / earlier.name).touch()
        return draft / f"{EVENTS}.{time.time_ns()}"


def _undated(name: str) -> str:
    return re.sub(rf"(?<=^{re.escape(EVENTS)})\.\d+$", "", name)


def data_config(data: Data) -> dict[str, object]:
    """What a run's config must say of the data to repeat the run."""
    if not isinstance(data, BenchmarkPair):
        return {}
    return {**data.description, "unlabelled": data.extra_unlabelled or None}


def corpus_name(described: dict[str, str]) -> str:
    return "-".join(filter(None, map(described.get, ("corpus", "language"))))


def views_name(settings: Settings) -> str:
    encoder = ["distilled" if settings.distill else "encoder"] if settings.encoder else []
    return "+".join([*plain_settings(settings)["views"], *encoder])


def run_name(data: Data, settings: Settings, config: str | None, flags: Container[str]) -> str:
    parts = [
        corpus_name(data.description),
        data.description["pair"],
        views_name(settings),
        config,
        "" if settings.adapt or config else "unadapted",
        f"seed{settings.random_state}" if settings.random_state else "",
        "" if settings.starter or config else "nostarter",
        *(f"{name}{getattr(settings, name)}" for name in LOOP_SETTINGS if name in flags),
        "adam" if settings.solver == "adam" else "",
        head_name(settings),
    ]
    return "_".join(filter(None, parts))


def check_outside_model(output: Path, run: Path) -> None:
    """Refuse an output that would replace part of a run or a saved model."""
    path, run = output.resolve(), run.resolve()
    reserved = (METRICS, CONFIG, TERMS, EVENTS, "checkpoint.json", "tensors.safetensors")
    if path.is_relative_to(run) and _undated(path.name) in reserved:
        raise DacomboError(f"{output} is part of the model; choose another --output")
