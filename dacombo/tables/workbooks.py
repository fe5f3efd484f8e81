"""Reading xlsx."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from typing import Any
from xml.etree.ElementTree import iterparse
from zipfile import ZIP_DEFLATED, ZipFile

from dacombo.core.errors import DacomboError, import_extra
from dacombo.tables.columns import names_role
from dacombo.tables.decoding import OPENING_LINES, check_unpacked, reading
from dacombo.tables.headers import Header, check_not_title, named_header, unnamed_header
from dacombo.tables.layout import Layout
from dacombo.tables.table import Row, Table, as_text, batched, is_blank, trimmed

# The format spells what XML cannot hold like this: _x000D_
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|D[89A-F][0-9A-F]{2}|FFF[EF])_")
_TAG = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_STRICT_NAMESPACE = re.compile(rb'"http://purl\.oclc\.org/ooxml/(\w+)/')


def read_workbook(name: str, layout: Layout, stack: ExitStack) -> Table:
    wanted = layout.of(name).sheet
    sheets = {sheet.title: sheet for sheet in stack.enter_context(closing(_open(name))).worksheets}
    if wanted not in (None, *sheets):
        raise DacomboError(f"{name} has no sheet {wanted!r}, only {', '.join(sheets)}")
    openings = {title: _opening(sheets[title], name) for title in ([wanted] if wanted else sheets)}
    filled = {title: rows for title, rows in openings.items() if rows}
    named = {title: named_header(rows, layout, name, True) for title, rows in filled.items()}
    titles = [title for title in named if named[title]] or list(named)
    if not titles:
        raise DacomboError(f"{name} is empty")
    if len(titles) > 1:
        problem = f"may have reviews on several sheets ({', '.join(titles)})"
        raise DacomboError(f"{name} {problem}; name one with --sheet")
    (title,) = titles
    header = named[title] or unnamed_header(openings[title], layout, name)
    check_not_title(header, openings[title], layout, name)
    table = header.table(name, batched(_data_rows(sheets[title], header, layout, name)))
    if len(named) > 1:
        table.remarks.append(f"only the sheet {title!r} was read")
    return table


def _open(name: str) -> Any:
    openpyxl = import_extra("openpyxl", "xlsx")
    with reading(name, "xlsx"), ZipFile(name) as archive, warnings.catch_warnings(action="ignore"):
        check_unpacked(sum(part.file_size for part in archive.infolist()), name, "save it as .csv")
        is_strict = _STRICT_NAMESPACE.search(archive.read("_rels/.rels"))
        file = _transitional(archive) if is_strict else name
        return openpyxl.load_workbook(file, read_only=True, data_only=True)


def _transitional(strict: ZipFile) -> io.BytesIO:
    """A copy of a Strict OOXML workbook under the only namespaces that openpyxl knows."""
    copy, usual = io.BytesIO(), rb'"http://schemas.openxmlformats.org/\1/2006/'
    with ZipFile(copy, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for part in strict.namelist():
            archive.writestr(part, _STRICT_NAMESPACE.sub(usual, strict.read(part)))
    return copy


def _opening(sheet: Any, name: str) -> list[Row]:
    """The first rows as text, all of one width. Nothing if they are blank."""
    first = islice(_rows(sheet, name), OPENING_LINES)
    rows = [(number, trimmed(list(map(as_text, cells)))) for number, cells in first]
    width = max((len(cells) for _, cells in rows), default=0)
    return [(number, cells + [""] * (width - len(cells))) for number, cells in rows if width]


def _data_rows(sheet: Any, header: Header, layout: Layout, name: str) -> Iterator[Row]:
    """A merged cell's value stands in each of its rows, but a review counts only once."""
    width, merges = len(header.columns), _merges(sheet, name)
    is_review = [names_role(column, layout, "text", "headline") for column in header.columns]
    shared = {at for at in range(width) if not is_review[at]}
    carried: dict[int, tuple[int, Any]] = {}  # by column: a merged cell's last row, and its value
    for number, cells in islice(_rows(sheet, name), header.end, None):
        if not is_blank(cells[width:]):
            raise DacomboError(f"{name}, row {number}: a value stands right of the header")
        if width > 1 and is_blank(cells):
            continue
        cells = cells[:width] + [None] * (width - len(cells))
        carried |= {at: (last, cells[at]) for at, last in merges.get(number, []) if at in shared}
        for at, (last, value) in carried.items():
            if number <= last:
                cells[at] = value
        yield number, cells


def _merges(sheet: Any, name: str) -> dict[int, list[tuple[int, int]]]:
    """By first row, each merged cell's column and last row. Also refuses an unsaved formula.

    openpyxl's stream of values shows neither, so this reads the sheet's XML.
    """
    merges, bounds = defaultdict(list), import_extra("openpyxl", "xlsx").utils.range_boundaries
    with reading(name, "xlsx"), sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag == _TAG + "mergeCell":
                column, first, _, last = bounds(element.get("ref"))
                merges[first].append((column - 1, last))
            elif element.tag == _TAG + "row":
                element.clear()
            elif element.find(_TAG + "f") is not None and _is_unsaved(element):
                problem = "a formula has no saved value; open the file in a spreadsheet and save it"
                raise DacomboError(f"{name}, cell {element.get('r')}: {problem}")
    return merges


def _is_unsaved(formula_cell: Any) -> bool:
    """A result that is empty has the type of a string, not a number's."""
    return formula_cell.get("t", "n") == "n" and not formula_cell.findtext(_TAG + "v")


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record too small a size
    with reading(name, "xlsx"):
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield number, list(map(_value, row))


def _value(cell: Any) -> Any:
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # an id shown as 007
    if isinstance(cell.value, str):
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), cell.value)
    return cell.value
