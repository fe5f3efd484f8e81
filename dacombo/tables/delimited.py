"""CSV and TSV as people save them: any usual separator, title rows, stray quotes."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

from dacombo.core.errors import DacomboError
from dacombo.core.inputs import MAX_TEXT_CHARACTERS
from dacombo.tables.table import Row, Table, is_blank, title_remarks

DELIMITERS = ",\t;|"
_MOST_REMARKS = 5
_WHOLLY_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def split_line(line: str, delimiter: str) -> list[str]:
    return next(
        csv.reader([line[:100_000].rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True), []
    )


def read_delimited(lines: Iterator[str], header: int, delimiter: str, name: str) -> Table:
    """`header` counts the lines above the header."""
    for _ in range(header):
        next(lines)
    columns, remarks = split_line(next(lines), delimiter), title_remarks(header)
    rows = _rows(lines, header + 2, delimiter, len(columns), name, remarks)
    return Table(columns, rows, delimiter=delimiter, remarks=remarks)


def read_headless(lines: Iterator[str], columns: list[str], delimiter: str, name: str) -> Table:
    remarks = [f"no header: read as {' and '.join(columns)}"]
    rows = _rows(lines, 1, delimiter, len(columns), name, remarks)
    return Table(columns, rows, has_header=False, remarks=remarks)


def _rows(
    lines: Iterable[str], number: int, delimiter: str, width: int, name: str, remarks: list[str]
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
            # Two stray quotes can enclose whole rows and still parse. Reviews rarely hold tabs, so
            # in a TSV that is what happened; elsewhere the file is taken at its word.
            suspect = len(taken) > 1 and all(
                line.count(delimiter) == width - 1 > 0 for line in taken if line.strip()
            )
            trusted = not (suspect and delimiter == "\t")
            if suspect and trusted and len(remarks) < _MOST_REMARKS:
                last = number + len(taken) - 1
                remarks.append(
                    f"quotes make one row of lines {number}-{last}; check that they should"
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
