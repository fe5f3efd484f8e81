"""A column of dates -> days, weeks, months, quarters or years."""

import re
from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.tables.spelling import SPREADSHEET_ERRORS, clean
from dacombo.tables.table import as_text

PERIODS = ("day", "week", "month", "quarter", "year")
_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y")
_NOON = r"\s?[ap]\.?m\b\.?"
_CLOCK = rf"\d\d?([:h時]\d\d(:\d\d([.,]\d+)?)?({_NOON})?|{_NOON})"  # 14:30:00.5, 14h30, 2 p.m.
_ZONE = r"(\s?(Z|UTC|(?-i:[A-Z]{2,3}T))\b)?(\s?[-+]\d\d?(:?\d\d)?\b)?"  # EST, GMT+5:30, -0800
_TIME = re.compile(rf"(T|\bat )?(?<!\d){_CLOCK}{_ZONE}", re.IGNORECASE)
_UNIX_TIME = re.compile(r"(1\d{9}|[6-9]\d{8})(\d{3}){0,3}(\.\d*)?")  # from 1989 to 2033
_SERIAL = re.compile(r"([34]\d{4})([.,]\d*)?")  # a spreadsheet's count of days, 1982 to 2036
_COMPACT = re.compile(r"^((?:19|20)\d\d)(\d\d)(\d\d)([T _]?\d{4}(\d\d)?Z?)?(\.0)?$")
_MONTHS = (  # how their names begin in English, Indonesian and western European languages
    "jan|ene|gen f[eé][bv] m[aä]r|maa|mrt a[pvb]r ma[yig]|mei jun|juin|giu jul|juil|lug "
    "aug|aoû|ag[ou] se[pt] o[ckut]t nov d[eéi][czs]"
)
_MONTH_GROUPS = "|".join(f"({names})" for names in _MONTHS.split())
_MONTH = re.compile(rf"(?<![^\W\d])(?:{_MONTH_GROUPS})(?=\D*\d)")  # not the last of "2 days ago"
_ADVICE = "correct it, or give --date-format, such as '%d/%m/%Y' or '%m/%d/%Y'"


def day_as_written(value: Any, date_format: str | None) -> str:
    """Without its time, so that a column has few distinct values; "" if it is missing."""
    text = as_text(value).strip()
    if clean(text) in (None, "nat") or text in SPREADSHEET_ERRORS or not text.strip("-–0/.: "):
        return ""
    if isinstance(value, date):
        return text[:10]
    day = _TIME.sub("", text).strip(" ,:")  # no zone is converted
    if date_format:
        _check_format(date_format)
        if stated := _parsed(text, date_format) or _parsed(day, date_format):
            return stated.isoformat()
        raise DacomboError(f"the date {text!r:.60} does not match --date-format {date_format!r}")
    if stamp := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(stamp[1]), UTC).date().isoformat()
    if serial := _SERIAL.fullmatch(text):
        return (date(1899, 12, 30) + timedelta(int(serial[1]))).isoformat()
    day = _COMPACT.sub(r"\1-\2-\3", day)
    if len(day) > 100 or not _readings(day):
        raise DacomboError(f"{text!r:.60} is no date; {_ADVICE}")
    return day


def read_days(written: Collection[str], where: str) -> dict[str, date]:
    """The one reading that fits all of a column's days. 01/02/2024 alone has two."""
    readings = {text: _readings(text) for text in written if text}
    orders = set(_ORDERS)
    for text, days in readings.items():
        orders.intersection_update(days)
        if not orders:
            raise DacomboError(f"{where} has {text!r}, which is no date like the others; {_ADVICE}")
    for text, days in readings.items():
        meanings = sorted({str(days[order]) for order in orders})
        if len(meanings) > 1:
            problem = f"{text!r} may be {' or '.join(meanings)}"
            raise DacomboError(f"{where} has ambiguous dates: {problem}; {_ADVICE}")
    return {text: days[min(orders)] for text, days in readings.items()}


def period_start(day: date, period: str) -> date:
    """Weeks start on Monday."""
    if period in ("day", "week"):
        return day - timedelta(day.weekday() if period == "week" else 0)
    months = {"month": 1, "quarter": 3, "year": 12}[period]
    return date(day.year, day.month - (day.month - 1) % months, 1)


def period_name(start: date, period: str) -> str:
    if period == "quarter":
        return f"{start.year}-Q{start.month // 3 + 1}"
    return start.isoformat()[: {"month": 7, "year": 4}.get(period, 10)]


@lru_cache(maxsize=20_000)
def _readings(text: str) -> dict[str, date]:
    """The day under each order that a column may have. Words other than a month are ignored."""
    fields = re.findall(r"\d+", text)
    own_order = "%Y %m %d" if fields and len(fields[0]) == 4 else None
    if months := list(_MONTH.finditer(text.lower())):
        fields.insert(1, str(months[-1].lastindex))  # the last, as "martes" is a weekday
        own_order = own_order or "%d %m %Y"
    days, joined = {}, " ".join(fields)
    for order in _ORDERS:
        used = own_order or order
        if day := _parsed(joined, used) or _parsed(joined, used.replace("Y", "y")):
            days[order] = day
    return days


def _check_format(date_format: str) -> None:
    """Python would fill in 1900, or January."""
    if not re.search("%[YyGcx]", date_format):
        raise DacomboError(f"--date-format {date_format!r} has no year, which is %Y or %y")
    if not re.search("%[mbBjUWVcx]|^%Y$", date_format):
        raise DacomboError(f"--date-format {date_format!r} has no month, which is %m, %b or %B")


def _parsed(text: str, date_format: str) -> date | None:
    try:
        return datetime.strptime(text, date_format).date()
    except (ValueError, re.error):
        return None
