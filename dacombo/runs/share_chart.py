"""Shares and their ranges -> an HTML page: bands over time, or an interval for each group."""

from collections.abc import Hashable, Mapping
from datetime import date
from html import escape
from pathlib import Path

from dacombo.inference.shares import Share
from dacombo.runs import page
from dacombo.runs.wording import percent

_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 700, 12, 232
_DATE_WIDTH = 75  # the least distance between two labels of the time axis
_ROW_HEIGHT, _NAME_WIDTH, _NAME_CHARACTERS = 20, 200, 26
_MAX_DRAWN_GROUPS = 60


def write_chart(
    path: Path, title: str, shares: list[Share], starts: Mapping[Hashable, date], remarks: list[str]
) -> None:
    """`starts` has each period's first day, if the groups are periods."""
    parts = [page.paragraphs(remarks)]
    for label in dict.fromkeys(share["class"] for share in shares):
        rows = [share for share in shares if share["class"] == label]
        about, drawing = "In percent, with 90% ranges.", ""
        if len(starts) > 1:
            drawing = _over_time([row for row in rows if row["group"] in starts], starts)
        else:
            if len(rows) > _MAX_DRAWN_GROUPS:
                about += f" These are the {_MAX_DRAWN_GROUPS} largest groups; the table has all."
            drawing = _by_group(sorted(rows, key=lambda row: -row["rows"])[:_MAX_DRAWN_GROUPS])
        parts.append(page.section(f"Share {label}", about, drawing))
    figures = (
        [row["group"], f"{row['rows']:,}", row["class"], *map(percent, _figures(row))]
        for row in shares
    )
    table = page.table(["group", "rows", "class", "share", "low", "high"], figures)
    page.write(path, title, [*parts, page.section("Figures", "In percent.", table)])


def _over_time(rows: list[Share], starts: Mapping[Hashable, date]) -> str:
    first, last = min(starts.values()), max(starts.values())
    width = _RIGHT - _LEFT - _DATE_WIDTH
    xs = [
        round(_LEFT + _DATE_WIDTH / 2 + width * (starts[row["group"]] - first) / (last - first), 1)
        for row in rows
    ]

    def y(share: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * share, 1)

    middle, low, high = (
        [f"{x},{y(figure)}" for x, figure in zip(xs, figures, strict=True)]
        for figures in zip(*map(_figures, rows), strict=True)
    )
    parts = [
        f'<line x1="{_LEFT}" x2="{_RIGHT}" y1="{y(tick / 100)}" y2="{y(tick / 100)}"/>'
        f'<text x="{_LEFT - 6}" y="{y(tick / 100) + 4}" text-anchor="end">{tick}</text>'
        for tick in range(0, 101, 20)
    ]
    parts += [
        f'<polygon points="{" ".join(high + low[::-1])}"/><polyline points="{" ".join(middle)}"/>'
    ]
    labelled_at = -_DATE_WIDTH * 1.0
    for x, row in zip(xs, rows, strict=True):
        parts.append(_point(row, x, y(row["share"])))
        name = escape(row["group"])
        if x - labelled_at >= _DATE_WIDTH:
            labelled_at = x
            parts.append(f'<text x="{x}" y="{_BOTTOM + 18}" text-anchor="middle">{name}</text>')
    return _drawing(parts, _BOTTOM + 24)


def _by_group(rows: list[Share]) -> str:
    bottom = _TOP + _ROW_HEIGHT * len(rows)

    def x(share: float) -> float:
        return round(_NAME_WIDTH + (_RIGHT - _NAME_WIDTH) * share, 1)

    parts = [
        f'<line x1="{x(tick / 100)}" x2="{x(tick / 100)}" y1="{_TOP}" y2="{bottom}"/>'
        f'<text x="{x(tick / 100)}" y="{bottom + 16}" text-anchor="middle">{tick}</text>'
        for tick in range(0, 101, 20)
    ]
    for at, row in enumerate(sorted(rows, key=lambda row: -row["share"])):
        y, name = _TOP + _ROW_HEIGHT * (at + 0.5), str(row["group"])
        name = name if len(name) <= _NAME_CHARACTERS else name[: _NAME_CHARACTERS - 1] + "…"
        parts += [
            f'<text x="{_NAME_WIDTH - 8}" y="{y + 4}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{x(row["low"])}" y="{y - 5}" height="10" '
            f'width="{x(row["high"]) - x(row["low"]):.1f}"/>',
            _point(row, x(row["share"]), y),
        ]
    return _drawing(parts, bottom + 22)


def _figures(row: Share) -> tuple[float, float, float]:
    return row["share"], row["low"], row["high"]


def _point(row: Share, x: float, y: float) -> str:
    share, low, high = map(percent, _figures(row))
    tip = escape(f"{row['group']}: {share}% ({low}-{high}) of {row['rows']:,} rows")
    return f'<circle cx="{x}" cy="{y}" r="3"><title>{tip}</title></circle>'


def _drawing(parts: list[str], height: float) -> str:
    return (
        f'<svg class="wide" viewBox="0 0 {_RIGHT + 14} {height}" role="img" '
        f'aria-label="Shares with their ranges">{"".join(parts)}</svg>'
    )
