"""CSV and TSV: the csv module, and a refusal wherever it would merge, cut or pad rows."""

import csv
import re
from collections.abc import Iterable, Iterator

from dacombo.tables.decoding import TextFile
from dacombo.tables.headers import Header
from dacombo.tables.layout import FileOptions
from dacombo.tables.spelling import is_usual_label
from dacombo.tables.table import MAX_COLUMNS, MAX_ROW_CHARACTERS, Row, is_blank, line_error, trimmed

ONE_COLUMN = "\ud800"  # a separator that decoded text never holds
_BACKSLASH = "a backslash stands before a quote; add --quotes backslash"
_STRAY = "a quote stays open, or is not doubled; correct it, or add --quotes none if it is text"
_ENCLOSED = (
    "quotes enclose the next lines, which look like rows; "
    "add --quotes none if they are rows, or --quotes standard if they are one text"
)
_TOO_MANY = (
    "more than {width} fields; put quotes around text with {separator!r}, "
    "or give --header LINE if the header stands lower"
)
_TOO_FEW = (
    "only {found} of {width} fields; put quotes around a text that holds a line break, "
    "delete a title or a note, or add --pad-rows if the rest are empty"
)


def opening_rows(file: TextFile, separator: str, options: FileOptions) -> list[Row]:
    """The first rows. Nothing is refused, as the separator may be the wrong one."""
    rows: list[Row] = []
    for start, lines, cells in _records(file.opening, separator, options.quotes, False):
        found = [_split(line, separator) for line in lines] if cells is None else [cells]
        rows += enumerate((row[: MAX_COLUMNS + 1] or [""] for row in found), start)
    return rows


def data_rows(file: TextFile, header: Header, options: FileOptions) -> Iterator[Row]:
    """Only empty lines, and empty cells that no name stands over, may come or go."""
    width, separator = len(header.columns), header.separator if header.columns[1:] else ONE_COLUMN
    named = len(trimmed(header.columns))
    spaced = all(name.startswith(" ") for name in header.columns[1:] or [""])
    for start, lines, cells in _records(file, separator, options.quotes, spaced):
        if start <= header.end and (cells is not None or len(lines) == 1):
            continue
        if separator == "\t" and options.quotes is None and _are_tabbed_rows(lines, cells, width):
            numbered = ((at, line) for at, line in enumerate(lines, start) if line.strip())
            yield from ((at, _split(line, separator)) for at, line in numbered)
            continue
        if cells is None:
            cells = _split(lines[0], separator)
            opened = [cell for cell in cells if cell.startswith('"')]
            if options.quotes is None and '\\"' in "".join(lines):
                raise line_error(file.name, start, _BACKSLASH)
            # In one cell, as in `"Great" film`, quotes that pair up are text.
            if len(lines) > 1 or len(opened) != 1 or opened[0].count('"') % 2:
                raise line_error(file.name, start, _STRAY)
        elif len(lines) > 1 and options.quotes is None and _are_rows(lines, cells, separator):
            raise line_error(file.name, start, _ENCLOSED)
        if len(cells) == width:
            yield start, cells
        elif not is_blank(cells[width:]):
            raise line_error(file.name, start, _TOO_MANY.format(width=width, separator=separator))
        elif len(cells) < named and not (options.pad_rows or is_blank(cells)):
            raise line_error(file.name, start, _TOO_FEW.format(found=len(cells), width=width))
        elif width == 1 or len(cells) > 1 or not is_blank(cells):
            yield start, cells[:width] + [""] * (width - len(cells))


def _records(
    lines: Iterable[str], separator: str, quotes: str | None, spaced: bool
) -> Iterator[tuple[int, list[str], list[str] | None]]:
    """Where each row starts, its lines, and its cells: None if its quotes are not CSV's."""
    start, taken = 1, list[str]()

    def feed() -> Iterator[str]:
        size = 0
        for line in lines:
            size = size + len(line) if taken else len(line)
            taken.append(line)
            if size > MAX_ROW_CHARACTERS:
                return
            # Not csv's escapechar, which would also drop the backslash in C:\temp.
            yield re.sub(r'\\(")|\\(\\)', r"\1\1\2", line) if quotes == "backslash" else line

    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    quote = None if quotes == "none" else '"'
    reader = csv.reader(
        feed(), delimiter=separator, quotechar=quote, skipinitialspace=spaced, strict=True
    )
    while True:
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        except StopIteration:
            return
        yield start, taken, cells
        start, taken = start + len(taken), []


def _split(line: str, separator: str) -> list[str]:
    return line.rstrip("\r\n").split(separator)


def _are_tabbed_rows(lines: list[str], cells: list[str] | None, width: int) -> bool:
    """Quotes that fail, over lines that each have a row's tabs, are text: prose holds no tab."""
    is_whole = cells is None and sum(map(len, lines)) <= MAX_ROW_CHARACTERS
    return is_whole and all(line.count("\t") == width - 1 for line in lines if line.strip())


def _are_rows(lines: list[str], cells: list[str], separator: str) -> bool:
    """Whether each line has all of a row's separators, and they begin or end alike."""
    if min(lines[0].count(separator), lines[-1].count(separator)) < len(cells) - 1:
        return False  # quick, and nearly always so
    # Prose hardly holds a tab, and puts a space after a comma.
    mark = "\t" if separator == "\t" else f"[{separator}](?! )"
    filled = [line for line in lines if not line.isspace()]
    if len(cells) < 2 or not all(len(re.findall(mark, line)) >= len(cells) - 1 for line in filled):
        return False
    beside = -1 if re.search("[\r\n]", cells[0]) else 0
    edges = {re.sub(r"\d+", "0", re.split(mark, line)[beside][:40].strip()) for line in filled}
    return separator == "\t" or len(edges) == 1 or all(map(is_usual_label, edges))
