"""A column of dates -> days, weeks, months, quarters or years."""

import re
from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.tables.table import as_text

PERIODS = ("day", "week", "month", "quarter", "year")
_TIME = re.compile(
    r"(T|\bat )?(?<!\d)\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?( ?(Z|UTC|[A-Z]{2,3}T)\b)?"
    r"( ?[-+]\d\d(:?\d\d)?)?",
    re.I,
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.I)
_SEPARATORS = re.compile(r"(?<=\d)(st|nd|rd|th)\b|[-/.,\s年月日]")
_MONTHS = ("%m", "%b", "%B")
_FORMATS = [
    order.format(month=month, year=year)
    for year in ("%Y", "%y")
    for month in _MONTHS
    for order in ("{year} {month} %d", "%d {month} {year}", "{month} %d {year}")
    if not (year == "%y" and month != "%m" and order.startswith("{year}"))
] + ["%Y%m%d"]


def day_as_written(value: Any, date_format: str | None) -> str:
    """Without its time, so that a column has few distinct values. No zone is converted."""
    text = as_text(value).strip()
    if isinstance(value, date) or not text:
        return text[:10]
    if date_format:
        for written in (text, _TIME.sub("", text).strip()):
            if day := _parsed(written, date_format):
                return day.isoformat()
        raise DacomboError(f"the date {text!r:.40} does not match --date-format {date_format!r}")
    if stamp := re.fullmatch(r"(1?\d{9})(\d{3})?(\.\d*)?", text):  # Unix time, up to 2033
        return datetime.fromtimestamp(int(stamp[1]), UTC).date().isoformat()
    return _WEEKDAY.sub("", _TIME.sub("", text)).strip(" ,")


def read_days(written: Collection[str], where: str) -> dict[str, date]:
    """The one reading that fits all of a column's days. 01/02/2024 alone has two."""
    plain = {text: " ".join(_SEPARATORS.sub(" ", text).split()) for text in written if text}
    readings = []
    for date_format in _FORMATS:
        days = {}
        for text, words in plain.items():
            if not (day := _parsed(words, date_format) or _parsed(text, "%Y-%m-%d")):
                break
            days[text] = day
        if date_format != "%Y%m%d" or all(len(words) >= 8 for words in plain.values()):
            readings.append(days)
    whole = [days for days in readings if len(days) == len(plain)]
    if not whole:
        best = max(readings, key=len)
        odd = next(text for text in plain if text not in best)
        raise DacomboError(
            f"{where} has {odd!r:.40}, which is no date{' like the others' * bool(best)}; "
            "correct it, or give --date-format, such as '%d/%m/%Y'"
        )
    for text in plain:
        if len(meanings := sorted({days[text] for days in whole})) > 1:
            raise DacomboError(
                f"{where} has ambiguous dates: {text!r} may be {' or '.join(map(str, meanings))}; "
                "say which with --date-format, such as '%d/%m/%Y' or '%m/%d/%Y'"
            )
    return whole[0]


def period_start(day: date, period: str) -> date:
    """Weeks start on Monday."""
    if period in ("day", "week"):
        return day - timedelta(day.weekday() * (period == "week"))
    months = {"month": 1, "quarter": 3, "year": 12}[period]
    return date(day.year, day.month - (day.month - 1) % months, 1)


def period_name(start: date, period: str) -> str:
    if period == "quarter":
        return f"{start.year}-Q{start.month // 3 + 1}"
    return start.isoformat()[: {"month": 7, "year": 4}.get(period, 10)]


def _parsed(text: str, date_format: str) -> date | None:
    try:
        return datetime.strptime(text, date_format).date()
    except (ValueError, re.error):
        return None
