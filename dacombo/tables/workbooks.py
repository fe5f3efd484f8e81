"""Reading xlsx."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any
from zipfile import ZipFile

from dacombo.core.errors import DacomboError, import_extra
from dacombo.tables.decoding import OPENING_LINES
from dacombo.tables.headers import check_not_title, named_header, unnamed_header
from dacombo.tables.layout import Layout
from dacombo.tables.table import Row, Table, as_text, batched, check_unpacked, is_blank, trimmed

# The format spells what XML cannot hold like this: _x000D_
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|D[89A-F][0-9A-F]{2}|FFF[EF])_")


def read_workbook(name: str, layout: Layout, stack: ExitStack) -> Table:
    options = layout.of(name)
    with _reading(name), ZipFile(name) as archive:
        check_unpacked(sum(part.file_size for part in archive.infolist()), name, "save it as .csv")
    sheets = {sheet.title: sheet for sheet in _open(name, stack, saved_values=True).worksheets}
    if options.sheet not in (None, *sheets):
        raise DacomboError(f"{name} has no sheet {options.sheet!r}, only {', '.join(sheets)}")
    openings = {
        title: opening
        for title, sheet in sheets.items()
        if options.sheet in (None, title) and (opening := _opening(sheet, name))
    }
    named = {title: named_header(rows, layout, name, True) for title, rows in openings.items()}
    titles = [title for title in openings if named[title]] or list(openings)
    if not titles:
        raise DacomboError(f"{name} is empty")
    if len(titles) > 1:
        raise DacomboError(
            f"{name} may have reviews on several sheets ({', '.join(titles)}); "
            "name one with --sheet"
        )
    (title,) = titles
    header = named[title] or unnamed_header(openings[title], layout, name)
    check_not_title(header, openings[title], layout, name)
    width = len(header.columns)

    def rows() -> Iterator[Row]:
        for number, cells in islice(_values(sheets[title], name, stack), header.end, None):
            if not is_blank(cells[width:]):
                raise DacomboError(f"{name}, row {number}: a value stands right of the header")
            if width == 1 or not is_blank(cells):
                yield number, cells[:width] + [None] * (width - len(cells))

    table = header.table(name, batched(rows()))
    table.remarks += [f"only the sheet {title!r} was read"] * (len(openings) > 1)
    return table


def _open(name: str, stack: ExitStack, saved_values: bool) -> Any:
    openpyxl = import_extra("openpyxl", "xlsx")
    with _reading(name), warnings.catch_warnings(action="ignore"):  # of styles, which we ignore
        workbook = openpyxl.load_workbook(name, read_only=True, data_only=saved_values)
    stack.callback(workbook.close)
    return workbook


def _opening(sheet: Any, name: str) -> list[Row]:
    """The first rows as text, all of one width. Nothing if they are blank."""
    with _reading(name):
        rows = [
            trimmed([as_text(_value(cell)) for cell in row])
            for row in islice(_cells(sheet, name), OPENING_LINES)
        ]
    width = max(map(len, rows), default=0)
    return [(at, row + [""] * (width - len(row))) for at, row in enumerate(rows, 1) if width]


def _values(sheet: Any, name: str, stack: ExitStack) -> Iterator[Row]:
    """A formula with no saved value looks like an empty cell. A second reader tells them apart."""

    def typed_rows() -> Iterator[tuple[int, Any]]:
        yield from enumerate(_cells(_open(name, stack, saved_values=False)[sheet.title], name), 1)

    typed = typed_rows()
    for number, row in enumerate(_cells(sheet, name), 1):
        stored = [cell for cell in row if cell.value is None and hasattr(cell, "column")]
        # A formula's empty result is a string.
        if empty := {cell.column for cell in stored if cell.data_type == "n"}:
            for cell in next(cells for at, cells in typed if at == number):
                if cell.data_type == "f" and cell.column in empty:
                    raise DacomboError(
                        f"{name}, cell {cell.coordinate}: a formula has no saved value; "
                        "open the workbook in a spreadsheet and save it"
                    )
        with _reading(name):
            values = [_value(cell) for cell in row]
        yield number, values


def _cells(sheet: Any, name: str) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs record too small a size
    with _reading(name):
        yield from sheet.iter_rows()


def _value(cell: Any) -> Any:
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # an id shown as 007
    if isinstance(cell.value, str):
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), cell.value)
    return cell.value


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (DacomboError, PermissionError):
        raise
    except Exception as error:  # openpyxl raises nearly every kind on a damaged part
        raise DacomboError(
            f"{name} is not a readable xlsx workbook ({error}); "
            "open it in a spreadsheet and save it again, or as .csv"
        ) from error
