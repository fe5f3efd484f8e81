"""A file's rows, as every reader hands them over: in batches of columns."""

import base64
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from types import NoneType
from typing import Any

from dacombo.core.errors import DacomboError

MAX_COLUMNS = 16_384  # Excel's
MAX_ROW_CHARACTERS = 10_000_000
BATCH_CHARACTERS = 3_200_000
_CELL_OVERHEAD = 8  # what even an empty cell weighs, in characters
Row = tuple[int, list[Any]]  # the line it starts on, and its values as typed


@dataclass(frozen=True)
class Batch:
    lines: Sequence[int]  # where each row starts in its file
    columns: list[Sequence[Any]]

    def __len__(self) -> int:
        return len(self.lines)

    def extended(self, columns: Iterable[Sequence[Any]]) -> "Batch":
        return Batch(self.lines, [*self.columns, *columns])


@dataclass
class Table:
    name: str
    columns: list[str]
    batches: Iterator[Batch]  # none is empty
    has_header: bool = True
    remarks: list[str] = field(default_factory=list)
    delimiter: str | None = None
    byte_order_mark: bool = False
    schema: Any = None  # Parquet's column types
    nested: Collection[str] = ()  # the columns that hold JSON objects

    def __post_init__(self) -> None:
        check_width(len(self.columns), self.name)

    def rows_at(self, lines: Sequence[int]) -> list[Batch]:
        """The rows that start on these lines, in this order, a batch each."""
        wanted = set(lines)
        found = {
            line: Batch([line], [column[at : at + 1] for column in batch.columns])
            for batch in self.batches
            for at, line in enumerate(batch.lines)
            if line in wanted
        }
        return [found[line] for line in lines]


def check_width(width: int, name: str) -> None:
    if width > MAX_COLUMNS:
        raise DacomboError(f"{name} passes the limit of {MAX_COLUMNS:,} columns")


def line_error(name: str, line: int, problem: str) -> DacomboError:
    return DacomboError(f"{name}, line {line}: {problem}")


def batch_of(lines: Sequence[int], rows: Iterable[Sequence[Any]]) -> Batch:
    return Batch(lines, list(zip(*rows, strict=True)))


def batched(rows: Iterable[Row], is_text: bool = False) -> Iterator[Batch]:
    """Batches of about one size in memory, whichever column the bulk is in."""
    lines, values, size = [], [], 0
    for line, cells in rows:
        lines.append(line)
        values.append(cells)
        size += sum(map(len, cells if is_text else map(str, cells)), _CELL_OVERHEAD * len(cells))
        if size >= BATCH_CHARACTERS:
            yield batch_of(lines, values)
            lines, values, size = [], [], 0
    if lines:
        yield batch_of(lines, values)


class TypedNumber(float):
    """A JSON number that remembers how it was written."""

    def __init__(self, written: str) -> None:
        self.written = written

    def __str__(self) -> str:
        return self.written


_encode = json.JSONEncoder(ensure_ascii=False).encode


def as_json(value: Any) -> str:
    """Valid JSON for any cell. What JSON has no type for is text, and NaN is null."""
    if isinstance(value, str):
        # Some readers end a line at these.
        text = _encode(value).replace("\x85", "\\u0085")
        return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
    if isinstance(value, dict):
        members = (f"{as_json(key)}: {as_json(item)}" for key, item in value.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_json, value)) + "]"
    if value is None or value != value:  # NaN differs from itself
        return "null"
    if isinstance(value, TypedNumber) or (isinstance(value, int | float) and value - value == 0):
        return str(value).lower() if isinstance(value, bool) else str(value)
    return _encode(as_text(value))


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, dict | list | tuple):
        return as_json(value)
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def column_texts(values: Sequence[Any]) -> list[str]:
    if (kinds := set(map(type, values))) == {str}:
        return list(values)
    if kinds <= {str, int, float, NoneType}:  # far quicker, and nearly all
        return ["" if value is None or value != value else str(value) for value in values]
    return list(map(as_text, values))


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(as_text(cell).strip() for cell in cells)


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)]
