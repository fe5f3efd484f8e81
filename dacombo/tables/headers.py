"""A table's opening rows -> the names of its columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dacombo.core.errors import DacomboError
from dacombo.tables.columns import columns_named, missing_column, names_role
from dacombo.tables.layout import Layout
from dacombo.tables.spelling import SPREADSHEET_ERRORS, clean, is_usual_label, number
from dacombo.tables.table import Batch, Row, Table, is_blank, line_error, trimmed

_LOWEST_HEADER = 30


@dataclass(frozen=True)
class Header:
    columns: list[str]
    start: int = 0  # its first and last line; 0 if the file has none
    end: int = 0
    separator: str = ""

    def table(self, name: str, batches: Iterator[Batch]) -> Table:
        remarks = [f"no header: every row is read as {', '.join(self.columns[:10])}"]
        if self.start:
            above = f"the header is on line {self.start}; what stands above it was skipped"
            below = f"the header runs to line {self.end}"
            remarks = [above] * (self.start > 1) + [below] * (self.end > self.start)
        separator = self.separator if self.columns[1:] else None
        return Table(name, self.columns, batches, self.start > 0, remarks, separator)


def named_header(rows: Sequence[Row], layout: Layout, name: str, is_table: bool) -> Header | None:
    """The lines that the user gave, or the first row of names that has only titles above it.

    Unless that row opens a file that `is_table` by its name, the rows below must bear it out, as a
    review may hold ", content, ".
    """
    if (lines := layout.of(name).header) is not None:
        stated = [Header(cells, line, lines[-1]) for line, cells in rows if line in lines[:1]]
        return stated[0] if stated else None
    found = []
    for at, (_, cells) in _rows_of_names(rows, layout):
        above, names = [_filled(row) for _, row in rows[:at]], _filled(cells)
        spaced = any(cell.startswith(" ") for cell in cells[1:])
        even = most(len(row) == len(cells) for _, row in rows[at + 1 :] if not is_blank(row))
        if any(above):
            widest = max(above)
            set_apart = not above[-1] and (widest < names or (widest == 1 and is_table))
            stands = even and not spaced and (set_apart or widest == 1 < names)
        else:
            stands = is_table or even or not spaced
        if stands:
            found.append(_header_of(rows[at:]))
    # A lone name, such as "Reviews", may itself be a title.
    return max(found, key=lambda header: _filled(header.columns) > 1, default=None)


def unnamed_header(rows: Sequence[Row], layout: Layout, name: str) -> Header:
    """For a table that names no text column: a text and a label a row, else its first row."""
    filled = [row for row in rows if not is_blank(row[1])] or rows
    (line, first), columns = filled[0], _text_and_label([cells for _, cells in filled])
    if lines := layout.of(name).header:
        raise DacomboError(f"--header: none of the opening rows of {name} is on line {lines[0]}")
    if lines is not None:
        numbered = [f"column_{at + 1}" for at in range(len(first))]
        return Header(columns or (numbered if numbered[1:] else ["text"]))
    for _, (lower, cells) in _rows_of_names(rows, layout):
        if lower > line and _filled(cells) > 1 and not any(map(is_usual_label, cells)):
            problem = f"no plain header on line {line} (if it is line {lower}: --header {lower})"
            raise missing_column("text", first, name, problem)
    if columns and _opens_with_data(rows, columns.index("label"), layout):
        return Header(columns)
    if number(first[0]) is not None and any(names_role(cell, layout, "text") for cell in first):
        raise line_error(name, line, f"header or review? Give --header {line} or none")
    return _header_of(filled)


def check_not_title(header: Header, rows: Sequence[Row], layout: Layout, name: str) -> None:
    """A lone "Reviews" above several columns is more likely a title than their header."""
    is_lone = len(trimmed(header.columns)) == 1 and layout.of(name).header is None
    below = [_filled(cells) for line, cells in rows if line > header.end]
    if is_lone and most(count > 1 for count in below if count):
        problem = "one name stands above several columns; delete a title, or give --header LINE"
        raise line_error(name, header.start, problem)


def most(truths: Iterable[bool]) -> bool:
    return sum(1 if truth else -1 for truth in truths) > 0


def _header_of(rows: Sequence[Row]) -> Header:
    """The first row's names, and the rows that a survey tool adds under them."""
    start, names = rows[0]
    end = start
    for depth, (line, cells) in enumerate(rows[1:3]):
        alike = [columns_named([cell], name) for cell, name in zip(cells, names, strict=False)]
        restates = sum(map(len, alike)) > 1 or "Open-Ended Response" in cells
        if (restates and depth == 0) or cells[0].startswith('{"ImportId"'):
            end = line
    return Header(names, start, end)


def _rows_of_names(rows: Sequence[Row], layout: Layout) -> Iterator[tuple[int, Row]]:
    """Rows that name a text column, where no cell is a number or stands again in its column."""
    is_named = {
        line: any(names_role(cell, layout, "text") for cell in cells) for line, cells in rows
    }
    data = [cells for line, cells in rows if not is_named[line]]  # a header may be repeated
    for at, (line, cells) in enumerate(rows[:_LOWEST_HEADER]):
        if is_named[line] and all(number(cell) is None for cell in cells):
            own = {(place, cell) for place, cell in enumerate(cells) if cell.strip()}
            if all(own.isdisjoint(enumerate(row)) for row in data):
                yield at, (line, cells)


def _text_and_label(rows: Sequence[list[str]]) -> list[str] | None:
    """Of two columns, the one with more letters is the text, whatever the labels say."""
    if not most(len(cells) > 1 and is_blank(cells[2:]) for cells in rows):
        return None
    first, second = (
        sum(len(cell) for cell in {*column} if not is_usual_label(cell))
        for column in zip(*(cells[:2] for cells in rows if len(cells) > 1), strict=True)
    )
    return ["text", "label"] if first >= second else ["label", "text"]


def _opens_with_data(rows: Sequence[Row], label: int, layout: Layout) -> bool:
    """Whether the first row is like the rest, and so neither a header nor a title."""
    pairs = [([*cells, ""][label], [*cells, ""][1 - label]) for _, cells in rows]
    (mark, text), *rest = [pair for pair in pairs if not is_blank(pair)] or [("", "")]
    others = [clean(cell) for cell, _ in rest]
    if number(text) is not None or names_role(mark, layout, "label"):
        return False
    if layout.is_pool and len({*others}) <= max(3, len(others) // 2):  # labels repeat; ids do not
        return True
    if not mark.strip():  # unless this is pandas's unnamed index, or a title above an empty row
        return label == 1 and not any(map(is_blank, pairs[1:2]))
    return mark in SPREADSHEET_ERRORS or is_usual_label(mark) or clean(mark) in (None, *others)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
