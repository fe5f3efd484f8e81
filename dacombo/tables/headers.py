"""Finding a table's header, or its columns if it has none, from its opening lines."""

import csv
from collections.abc import Sequence

from dacombo.tables.columns import Layout
from dacombo.tables.delimited import DELIMITERS, split_line
from dacombo.tables.labels import looks_like_labels
from dacombo.tables.table import is_blank

OPENING_LINES = 30
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
Rows = Sequence[list[str]]


def find_text_header(lines: list[str], layout: Layout, suffix: str) -> tuple[int, str] | None:
    """The header's line and separator. A review with "text" between two commas is not one."""
    is_table = suffix in TABLE_SUFFIXES
    found = []
    for delimiter in sorted(DELIMITERS, key=lambda mark: mark != "\t" or suffix != ".tsv"):
        rows = [split_line(line, delimiter) for line in lines]
        for index in _candidates(rows, layout):
            records = csv.reader((line[:4000] for line in lines[index + 1 :]), delimiter=delimiter)
            below = [cells for cells in records if not is_blank(cells)]
            rank = _rank(rows, index, below, layout)
            # Plain lines of reviews need more proof than a file that calls itself a table.
            if rank == 2 or (rank and is_table) or (index == 0 and len(rows[0]) == 1):
                found.append(((rank, -index, len(rows[index])), (index, delimiter)))
    return max(found, key=lambda ranked: ranked[0])[1] if found else None


def find_sheet_header(rows: Rows, layout: Layout) -> int | None:
    width = max(map(len, rows), default=0)
    rows = [cells + [""] * (width - len(cells)) for cells in rows]
    ranks = {
        index: _rank(rows, index, rows[index + 1 :], layout) for index in _candidates(rows, layout)
    }
    return max(ranks, key=ranks.__getitem__) if any(ranks.values()) else None


def headless_columns(lines: Sequence[str], delimiter: str) -> list[str] | None:
    """The columns of lines that hold a text and a label each, in either order."""
    tabbed = delimiter == "\t"
    lines = [line.rstrip(delimiter) for line in lines]
    rows = [line.split("\t") if tabbed else split_line(line, delimiter) for line in lines]
    rows = [[cell.strip('"') for cell in cells] for cells in rows if len(cells) == 2]
    if len(rows) * 2 > len(lines):
        for position, columns in ((1, ["text", "label"]), (0, ["label", "text"])):
            # A review may well open or end with a word and a comma, but hardly with a tab.
            if looks_like_labels([cells[position] for cells in rows], any_word=tabbed):
                return columns
    return None


def _candidates(rows: Rows, layout: Layout) -> list[int]:
    named = [index for index, cells in enumerate(rows) if layout.text_column in cells]
    return named or [
        index for index, cells in enumerate(rows) if any(map(layout.names_text, cells))
    ]


def _rank(rows: Rows, index: int, below: Rows, layout: Layout) -> int:
    """2 if the rows below bear the header out, 1 if it might still be one, else 0."""
    cells = rows[index]
    names = [cell.strip() for cell in cells if cell.strip()]
    if len(names) == 1:
        return 1
    aligned = [row for row in below if len(row) >= len(names) and is_blank(row[len(cells) :])]
    is_data = any(len(name) > 200 or name.replace(".", "").isdecimal() for name in names) or any(
        layout.names_text(name) and name == value
        for row in aligned
        for name, value in zip(cells, row, strict=False)
        if row != cells and index > 0
    )
    if not is_data and len(aligned) * 2 > len(below):
        return 2
    return int(all(map(is_blank, rows[:index])))
