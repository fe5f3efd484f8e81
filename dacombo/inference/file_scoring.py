"""Scoring files with a saved model, as a stream."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dacombo.core.files import atomic_file
from dacombo.core.inputs import batches
from dacombo.core.progress import bar
from dacombo.tables.columns import Layout
from dacombo.tables.exports import TextColumns
from dacombo.tables.readers import open_table
from dacombo.tables.table import Table
from dacombo.tables.writers import Writer, unused_name

if TYPE_CHECKING:
    from dacombo.inference.model import Model

_BLANK_LINES_KEPT = 1000


@dataclass(frozen=True)
class Scorer:
    """A saved model and how to apply it. It is small enough to send to a worker."""

    run: Path
    layout: Layout
    device: str = "auto"
    encoder: str | None = None
    min_confidence: float = 0.0
    verbatim: bool = False

    def load(self) -> "Model":
        from dacombo.inference import (
            checkpoint,  # late: a bad file should fail before torch is imported
        )

        return checkpoint.load(self.run, self.device, self.encoder)


@dataclass
class Tally:
    file: str
    rows: int = 0
    blank: int = 0
    blank_lines: list[int] = field(default_factory=list)
    undecided: int = 0
    remarks: list[str] = field(default_factory=list)
    kept: bool = False  # an earlier run had finished this file


class Scoring:
    """One table's rows, in order, each with a prediction and a confidence added."""

    def __init__(self, scorer: Scorer, table: Table, file: str) -> None:
        self.scorer, self.table = scorer, table
        scorer.layout.check_names(table.columns, file)
        self.columns = TextColumns.of(table, scorer.layout, file)
        self.model = scorer.load()
        added = [unused_name(name, table.columns) for name in ("prediction", "confidence")]
        self.writer = Writer(table.columns + added, table.delimiter, table.schema, scorer.verbatim)
        self.tally = Tally(file, remarks=table.remarks)
        if table.has_header:
            self.tally.remarks.insert(0, self.columns.describe(table))
        if added != ["prediction", "confidence"]:
            self.tally.remarks.append(
                f"the new columns are {' and '.join(added)}, as the file has its own"
            )

    def __iter__(self) -> Iterator[list[list[Any]]]:
        classes, tally = [str(label) for label in self.model.classes], self.tally
        rows = ((line, cells, self.columns.read(line, cells)) for line, cells in self.table.rows)
        with bar(None, "predicting", unit="row") as shown:
            for batch in batches(rows, size=lambda row: len(row[2])):
                shares = self.model.probabilities([text for _, _, text in batch])
                verdicts = zip(
                    batch, shares.argmax(1).tolist(), shares.max(1).round(4).tolist(), strict=True
                )
                for (line, cells, text), index, confidence in verdicts:
                    if not text or text.isspace():
                        cells += [None, None]
                        tally.blank += 1
                        tally.blank_lines += [line] * (tally.blank <= _BLANK_LINES_KEPT)
                    elif confidence < self.scorer.min_confidence:
                        cells += [None, confidence]
                        tally.undecided += 1
                    else:
                        cells += [classes[index], confidence]
                tally.rows += len(batch)
                shown.update(len(batch))
                yield [cells for _, cells, _ in batch]
        if self.writer.guarded:
            tally.remarks.append(
                f"{self.writer.guarded:,} cells that a spreadsheet would take for formulas begin "
                "with an added apostrophe; --verbatim leaves it out"
            )


@dataclass(frozen=True)
class FileJob:
    scorer: Scorer
    file: str
    output: Path
    resume: bool = False


def score_file(job: FileJob) -> Tally:
    receipt = job.output.with_name(f".{job.output.name}.done")
    if (
        job.resume
        and receipt.is_file()
        and job.output.is_file()
        and receipt.read_text() == _receipt(job)
    ):
        return Tally(job.file, kept=True)
    with open_table(job.file, job.scorer.layout) as table:
        scoring = Scoring(job.scorer, table, job.file)
        scoring.writer.to_file(job.output, scoring)
    if job.resume:
        with atomic_file(receipt) as draft:
            draft.write_text(_receipt(job))
    return scoring.tally


def _receipt(job: FileJob) -> str:
    """Changes with the input, the output, the model or an option."""
    from dacombo.inference import checkpoint

    paths = Path(job.file), job.output, checkpoint.find(job.scorer.run) / checkpoint.MANIFEST
    return ascii([job, *((path.stat().st_size, path.stat().st_mtime_ns) for path in paths)])
