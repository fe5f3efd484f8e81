"""CSV and TSV as people save them: any usual separator, title rows, stray quotes."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from dacombo.data.columns import Layout
from dacombo.data.labels import looks_like_labels
from dacombo.data.table import Row, Table, is_blank
from dacombo.errors import DacomboError
from dacombo.inputs import MAX_TEXT_CHARACTERS

DELIMITERS = ",\t;|"
_WHOLLY_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def split_line(line: str, delimiter: str) -> list[str]:
    return next(
        csv.reader([line[:100_000].rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True), []
    )


def find_header(rows: Sequence[Sequence[str]], layout: Layout) -> int | None:
    """The first row that names a text column, passing over a title that happens to."""
    candidates = [index for index, cells in enumerate(rows) if layout.could_be_header(cells)]
    with_company = [
        index
        for index in candidates
        if sum(bool(cell.strip()) for cell in rows[index]) > 1 and max(map(len, rows[index])) < 200
    ]
    return next(iter(with_company or candidates), None)


def title_remarks(header: int) -> list[str]:
    return [f"the header is on line {header + 1}; what stands above it was skipped"] * (header > 0)


def read_delimited(lines: Iterator[str], header: int, delimiter: str, name: str) -> Table:
    """`header` counts the lines above the header."""
    for _ in range(header):
        next(lines)
    columns = split_line(next(lines), delimiter)
    rows = _rows(lines, header + 2, delimiter, len(columns), name)
    return Table(columns, rows, delimiter=delimiter, remarks=title_remarks(header))


def headless_columns(lines: Sequence[str], delimiter: str) -> list[str] | None:
    """The columns of lines that hold a text and a label each, in either order."""
    rows = [line.rstrip(delimiter).split(delimiter) for line in lines]
    rows = [cells for cells in rows if len(cells) > 1]
    if len(rows) * 2 > len(lines):
        for position, columns in ((-1, ["text", "label"]), (0, ["label", "text"])):
            # A review may well open or end with a word and a comma, but hardly with a tab.
            if looks_like_labels([_unquoted(cells[position]) for cells in rows], delimiter == "\t"):
                return columns
    return None


def read_headless(lines: Iterator[str], columns: list[str], delimiter: str, name: str) -> Table:
    return Table(columns, _rows(lines, 1, delimiter, len(columns), name), has_header=False)


def _rows(
    lines: Iterable[str], number: int, delimiter: str, width: int, name: str
) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS + 1))
    source, returned, taken = iter(lines), deque[str](), list[str]()

    def feed() -> Iterator[str]:
        while (line := returned.popleft() if returned else next(source, None)) is not None:
            taken.append(line)
            yield line

    def parser() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=delimiter, strict=True)

    too_many = f"more than {width} fields; put quotes around text with {delimiter!r}"
    records = parser()
    while True:
        problem = too_many
        try:
            cells = next(records, None)
            if cells is None:
                return
            # In a TSV, two stray quotes can enclose whole rows and still parse.
            trusted = not (
                delimiter == "\t"
                and len(taken) > 1
                and all(line.count("\t") == width - 1 > 0 for line in taken)
            )
        except csv.Error as error:
            trusted, problem = False, f"a quote is not closed where it should be ({error})"
            if "field limit" in str(error):
                problem = (
                    f"a field or open quote passes the {MAX_TEXT_CHARACTERS:,}-character limit"
                )
        if not trusted:  # read this one line as typed, and the ones it swallowed again
            returned.extendleft(reversed(taken[1:]))
            del taken[1:]
            records = parser()
            cells = [_unquoted(cell) for cell in taken[0].rstrip("\r\n").split(delimiter)]
        assert cells is not None
        if width == 1 and len(cells) > 1 and not is_blank(cells[1:]):
            cells = [delimiter.join(cells)]  # with one column, a separator can only be text
        elif trusted and len(cells) > width and f'{delimiter} "' in taken[0]:
            cells = next(csv.reader(taken, delimiter=delimiter, skipinitialspace=True))
        if not is_blank(cells[width:]) or (not trusted and len(cells) < width):
            raise DacomboError(f"{name}, line {number}: {problem}")
        # An empty line is spacing, unless a blank text is all that a row could hold.
        if width == 1 or len(cells) > 1 or not is_blank(cells):
            yield number, cells if len(cells) == width else (cells + [""] * width)[:width]
        number += len(taken)
        taken.clear()


def _unquoted(cell: str) -> str:
    quoted = _WHOLLY_QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell
