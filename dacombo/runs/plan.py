"""What to train, on which data, into which folders. Cheap to import, so bad usage fails at once."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from dacombo.config import Settings
from dacombo.core.errors import DacomboError
from dacombo.core.files import is_vacant
from dacombo.data.corpora import Benchmark
from dacombo.tables.columns import Layout
from dacombo.tables.exports import read_reviews
from dacombo.tables.labels import label_for_scoring, label_sources
from dacombo.tables.reviews import Reviews

METRICS, CONFIG, TERMS = "metrics.json", "config.toml", "terms.json"
EVENTS, REPORT = "events.out.tfevents.dacombo", "report.html"
RUN_FILES = (METRICS, CONFIG, TERMS, EVENTS, REPORT, "checkpoint", ".DS_Store")


@dataclass(frozen=True)
class Task:
    sources: list[Reviews]
    pool: list[Reviews]  # only the texts are passed on
    source_tests: list[Reviews] = field(default_factory=list)
    target_tests: list[Reviews] = field(default_factory=list)
    transductive: bool = False  # the target's test texts are the pool's own


class Data(Protocol):
    @property
    def description(self) -> dict[str, str]:
        """The corpus, the pair and, for a benchmark, the language."""

    def read(self) -> Task: ...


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
class OwnFiles:
    sources: list[str]
    targets: list[str]
    layout: Layout
    five_classes: bool = False

    @property
    def description(self) -> dict[str, str]:
        source, target = (
            "+".join(
                re.sub(r"\W+", "_", Path(file).name.partition(".")[0])[:24] for file in files[:2]
            )
            for files in (self.sources, self.targets)
        )
        return {"corpus": "files", "pair": f"{source}-{target}" if target else source}

    def read(self) -> Task:
        files = [read_reviews(file, self.layout, True, alone=False) for file in self.sources]
        pool = [read_reviews(file, self.layout, False, alone=False) for file in self.targets]
        columns = dict.fromkeys(name for file in [*files, *pool] for name in file.columns)
        self.layout.check_names(list(columns), "the data")
        sources = label_sources(files, self.five_classes)
        classes = sorted({label for source in sources for label in source.labels if label})
        tests = []
        for reviews in pool:
            try:
                if any(reviews.labels):
                    tests.append(label_for_scoring(reviews, classes))
            except DacomboError as error:  # target labels must not so much as stop a fit
                reviews.remarks.append(f"not scored: {error}")
        return Task(sources, pool, target_tests=tests, transductive=bool(tests))


@dataclass(frozen=True)
class Run:
    settings: Settings
    folder: Path


@dataclass(frozen=True)
class Job:
    """Runs that differ in their head alone, and so share their views."""

    data: Data
    runs: list[Run]
    if_taken: str  # "refuse", "number" or "overwrite"
    resume: bool = False  # keep a finished run of the same data and settings

    def check_folder(self, folder: Path) -> None:
        if is_vacant(folder) or self.if_taken == "number":
            return
        if not ((folder / METRICS).is_file() and (folder / CONFIG).is_file()):
            raise DacomboError(f"{folder} exists and is not a run's folder; choose another --out")
        if self.if_taken == "refuse":
            raise DacomboError(
                f"{folder} holds an earlier run; choose another --out, or add --overwrite"
            )
        if others := sorted(path.name for path in folder.iterdir() if path.name not in RUN_FILES):
            raise DacomboError(
                f"replacing {folder} would delete {', '.join(others)}; move that first"
            )


def corpus_name(described: dict[str, str]) -> str:
    return "-".join(described[key] for key in ("corpus", "language") if key in described)


def views_name(settings: Settings) -> str:
    encoder = ["distilled" if settings.distill else "encoder"] if settings.encoder else []
    return "+".join([*settings.views, *encoder])


def run_name(data: Data, settings: Settings, config: str | None) -> str:
    parts = [
        corpus_name(data.description),
        data.description["pair"],
        views_name(settings),
        Path(config).stem if config else "",
        "" if settings.adapt or config else "unadapted",
        f"seed{settings.random_state}" if settings.random_state else "",
        settings.head,
    ]
    return "_".join(filter(None, parts))


def check_outside_model(output: Path, run: Path) -> None:
    """Refuse an output that would replace part of a run or a saved model."""
    path, run = output.resolve(), run.resolve()
    reserved = (METRICS, CONFIG, TERMS, EVENTS, "checkpoint.json", "tensors.safetensors")
    if path.is_relative_to(run) and path.name in reserved:
        raise DacomboError(f"{output} is part of the model; choose another --output")
