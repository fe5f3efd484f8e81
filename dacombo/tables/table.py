"""A file's rows, as every reader hands them over."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Row = tuple[int, list[Any]]  # the line it starts on, and its values as typed


@dataclass
class Table:
    columns: list[str]
    rows: Iterator[Row]  # each as long as `columns`
    has_header: bool = True
    delimiter: str | None = None
    remarks: list[str] = field(default_factory=list)
    schema: Any = None  # Parquet's column types


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None or value != value else str(value)  # NaN differs from itself


def is_blank(cells: list[Any]) -> bool:
    return not any(as_text(cell).strip() for cell in cells)


def title_remarks(header: int) -> list[str]:
    return [f"the header is on line {header + 1}; what stands above it was skipped"] * (header > 0)


class TypedNumber(float):
    """A JSON number that remembers how it was written."""

    def __init__(self, written: str) -> None:
        self.written = written

    def __str__(self) -> str:
        return self.written
