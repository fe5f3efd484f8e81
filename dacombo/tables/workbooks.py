"""Reading xlsx."""

import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import Any
from zipfile import BadZipFile

from dacombo.core.errors import DacomboError, import_extra
from dacombo.tables.columns import Layout
from dacombo.tables.headers import OPENING_LINES, find_sheet_header
from dacombo.tables.table import Row, Table, as_text, is_blank, title_remarks

# The format spells what XML cannot hold like this: _x000D_
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|D[89A-F][0-9A-F]{2}|FFF[EF])_")


def read_workbook(name: str, layout: Layout, stack: ExitStack) -> Table:
    with _reading(name):
        workbook = import_extra("openpyxl", "xlsx").load_workbook(
            name, read_only=True, data_only=True
        )
    stack.callback(workbook.close)
    headed, unheaded = [], []
    for sheet in workbook.worksheets:
        rest = _values(sheet, name)
        opening = list(islice(rest, OPENING_LINES))
        header = find_sheet_header([list(map(as_text, cells)) for cells in opening], layout)
        if header is not None:
            headed.append((sheet.title, header, opening, rest))
        elif filled := [index for index, cells in enumerate(opening) if not is_blank(cells)]:
            unheaded.append((sheet.title, filled[0], opening, rest))
    if len(headed) > 1:
        titles = ", ".join(found[0] for found in headed)
        raise DacomboError(
            f"{name} has reviews on several sheets ({titles}); save each as its own file"
        )
    if not (sheets := headed + unheaded):
        raise DacomboError(f"{name} is empty")
    title, header, opening, rest = sheets[0]
    width = max(map(len, opening))

    def rows() -> Iterator[Row]:
        for number, cells in enumerate(chain(opening[header + 1 :], rest), header + 2):
            if not is_blank(cells[width:]):
                raise DacomboError(
                    f"{name}, row {number}: a value stands in a column with no header"
                )
            if width == 1 or not is_blank(cells):
                yield number, (cells + [None] * width)[:width]

    columns = [as_text(cell) for cell in (opening[header] + [None] * width)[:width]]
    remarks = title_remarks(header) + [f"only the sheet {title!r} was read"] * (len(sheets) > 1)
    return Table(columns, rows(), remarks=remarks)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, KeyError, SyntaxError, zlib.error) as error:
        raise DacomboError(f"{name} is not a readable xlsx workbook: {error}") from error


def _values(sheet: Any, name: str) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some programs record too small a size
    with _reading(name):
        for row in sheet.iter_rows():
            yield [_value(cell) for cell in row]


def _value(cell: Any) -> Any:
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # an id shown as 007
    if isinstance(cell.value, str):
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), cell.value)
    return cell.value
