"""Scoring files with a saved model, as a stream."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dacombo.core.errors import CheckpointError, DacomboError, check_choice
from dacombo.core.files import atomic_file
from dacombo.core.progress import bar
from dacombo.tables.columns import check_names
from dacombo.tables.layout import Layout
from dacombo.tables.readers import open_table
from dacombo.tables.spelling import clean
from dacombo.tables.table import Batch, Table
from dacombo.tables.texts import TextColumns
from dacombo.tables.writers import Writer

if TYPE_CHECKING:
    from dacombo.inference.model import Model

_LINES_KEPT = 1000


@dataclass(frozen=True)
class Verdicts:
    """Turns a batch's texts into the columns that are added to its rows."""

    min_confidence: float = 0.0
    with_probabilities: bool = False
    recall: tuple[str, float] | None = None  # a class, and the share of its rows to catch

    def types(self, model: "Model") -> dict[str, type]:
        each = {f"probability_{name}": float for name in model.classes if self.with_probabilities}
        flag = {"flagged": bool} if self.threshold(model) else {}
        return {"prediction": str, "confidence": float, **flag, **each}

    def threshold(self, model: "Model") -> tuple[int, float] | None:
        """The class to catch, and the probability from which a row is flagged."""
        if not self.recall:
            return None
        import numpy as np

        name, share = self.recall
        names = [clean(str(label)) for label in model.classes]
        check_choice("class for --recall:", clean(name), names)
        if (thresholds := model.assessment.recall_thresholds) is None:
            raise DacomboError("--recall needs a model from release 0.2 or later; train it again")
        at = names.index(clean(name))
        return at, float(np.interp(share, np.linspace(0, 1, thresholds.shape[1]), thresholds[at]))

    def columns(self, model: "Model", texts: list[str]) -> list[list[Any]]:
        import numpy as np

        scored = model.score(texts)
        probabilities = model.calibrate(scored)
        chosen, flags = probabilities.argmax(1), []
        is_decided = probabilities.max(1).round(4) >= self.min_confidence
        if threshold := self.threshold(model):
            at, least = threshold
            flagged = probabilities[:, at] >= least
            others = np.where(np.arange(len(model.classes)) == at, -1, probabilities)
            chosen, flags = np.where(flagged, at, others.argmax(1)), [flagged.tolist()]
            is_decided |= flagged
        rounded = probabilities.round(4)
        names = np.array([*map(str, model.classes), None], object)
        confidences = rounded[np.arange(len(chosen)), chosen].astype(object)
        confidences[~scored.is_readable] = None
        return [
            names[np.where(is_decided & scored.is_readable, chosen, -1)].tolist(),
            confidences.tolist(),
            *flags,
            *(rounded.T.tolist() if self.with_probabilities else []),
        ]


@dataclass(frozen=True)
class Scorer:
    """A saved model and how to apply it. It is small enough to send to a worker."""

    run: Path
    layout: Layout
    device: str = "auto"
    encoder: str | None = None
    verdicts: Verdicts = Verdicts()
    verbatim: bool = False

    def load(self) -> "tuple[Model, Layout]":
        """The model, and the layout with the columns that its training named."""
        if not self.run.is_dir():  # before any slow import, or a wait on standard input
            raise CheckpointError(
                f"{self.run} is {'a file' if self.run.exists() else 'not found'}; "
                "the first argument is the folder of a run or a saved model"
            )
        from dacombo.inference import checkpoint

        model = checkpoint.load(self.run, self.device, self.encoder)
        return model, self.layout.remembering(model.reading)


@dataclass
class Tally:
    file: str
    rows: int = 0
    undecided: int = 0
    no_review: Counter[str] = field(default_factory=Counter)  # by reason
    first_lines: dict[str, list[int]] = field(default_factory=partial(defaultdict, list))
    remarks: list[str] = field(default_factory=list)
    kept: bool = False  # an earlier run had finished this file
    failure: str | None = None


class Scoring:
    """One table's rows, in order, with the verdicts added."""

    def __init__(self, scorer: Scorer, model: "Model", layout: Layout, table: Table) -> None:
        check_names(layout.named, table.columns, table.name)
        self.model, self.verdicts, self.texts = model, scorer.verdicts, TextColumns(table, layout)
        added = self.verdicts.types(model)
        self.writer = Writer(table, added, scorer.verbatim)
        self.tally = Tally(table.name, remarks=table.remarks)
        if table.has_header:
            self.tally.remarks.insert(0, self.texts.description)
        if (names := self.writer.added_names) != list(added):
            self.tally.remarks.append(
                f"the new columns are {' and '.join(names)}, as the file has its own"
            )

    def __iter__(self) -> Iterator[Batch]:
        tally = self.tally
        with bar(None, "predicting", unit="row") as shown:
            for batch, texts, no_review in self.texts:
                added = self.verdicts.columns(self.model, texts)
                for at, reason in no_review.items():
                    for column in added:
                        column[at] = None
                    tally.no_review[reason] += 1
                    if tally.no_review[reason] <= _LINES_KEPT:
                        tally.first_lines[reason].append(batch.lines[at])
                tally.rows += len(batch)
                tally.undecided += added[0].count(None) - len(no_review)
                shown.update(len(batch))
                yield batch.extended(added)
        tally.remarks += self.writer.remarks


@dataclass(frozen=True)
class FileJob:
    scorer: Scorer
    file: str
    output: Path
    resume: bool = False
    one_of_several: bool = False  # so a bad file is reported, and the others go on


def score_file(job: FileJob) -> Tally:
    receipt = job.output.with_name(f".{job.output.name}.done")
    if (
        job.resume
        and receipt.is_file()
        and job.output.is_file()
        and receipt.read_text() == _receipt(job)
    ):
        return Tally(job.file, kept=True)
    model, layout = job.scorer.load()
    try:
        with open_table(job.file, layout) as table:
            scoring = Scoring(job.scorer, model, layout, table)
            scoring.writer.to_file(job.output, scoring)
    except (DacomboError, OSError) as error:
        if not job.one_of_several:
            raise
        return Tally(job.file, failure=str(error))
    if job.resume:
        with atomic_file(receipt) as draft:
            draft.write_text(_receipt(job))
    return scoring.tally


def _receipt(job: FileJob) -> str:
    """Changes with the input, the output, the model or an option."""
    from dacombo.inference import checkpoint

    paths = Path(job.file), job.output, checkpoint.find(job.scorer.run) / checkpoint.MANIFEST
    # What is said of the other files, or whether there are any, does not change this one's output.
    own = replace(job.scorer.layout, files={job.file: job.scorer.layout.of(job.file)})
    options = replace(job.scorer, layout=own), job.output
    return ascii([*options, *((path.stat().st_size, path.stat().st_mtime_ns) for path in paths)])
