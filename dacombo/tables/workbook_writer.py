"""Writing xlsx. A value that a cell's own types would change is written as text."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError, import_extra
from dacombo.tables.table import MAX_COLUMNS, Batch, as_text

_MAX_ROWS, _MAX_CELL_CHARACTERS = 1_048_576, 32_767
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(path: Path, columns: Sequence[str], batches: Iterable[Batch]) -> None:
    _check_limit(len(columns), MAX_COLUMNS, "columns a sheet")
    openpyxl = import_extra("openpyxl", "xlsx")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def cell(value: Any) -> Any:
        if value is None or value != value:
            return None
        if _is_time_or_truth(value):
            return value
        text = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", as_text(value))
        _check_limit(len(text), _MAX_CELL_CHARACTERS, "characters a cell")
        written = openpyxl.cell.WriteOnlyCell(sheet, text)
        written.data_type = "n" if _is_number(value) else "s"  # never a formula
        return written

    rows = (row for batch in batches for row in zip(*batch.columns, strict=True))
    try:
        for number, row in enumerate(chain([columns], rows), 1):
            _check_limit(number, _MAX_ROWS, "rows a sheet")
            sheet.append([cell(value) for value in row])
    except BaseException:
        with suppress(OSError):
            sheet.close()
        raise
    workbook.save(path)


def _is_number(value: Any) -> bool:
    """Excel keeps 15 digits of a whole number, and has no infinity."""
    if isinstance(value, int):
        return abs(value) < 10**15
    if not isinstance(value, float | Decimal) or float(value) - float(value) != 0:
        return False
    return Decimal(str(value)) == Decimal(repr(float(value)))


def _is_time_or_truth(value: Any) -> bool:
    """Excel's times have no zone, count milliseconds, and start in 1900."""
    if not isinstance(value, bool | date | time | timedelta):
        return False
    fraction = getattr(value, "microsecond", 0) or getattr(value, "microseconds", 0)
    in_range = getattr(value, "year", 1900) >= 1900
    return in_range and not getattr(value, "tzinfo", None) and fraction % 1000 == 0


def _check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise DacomboError(f"Excel holds {limit:,} {what} at most; write .csv instead")
