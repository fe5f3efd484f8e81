"""Shares and their ranges -> SVG: bands over time, or an interval for each group.

Places are in percent, so a drawing takes any width while its letters keep their size.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from html import escape

from dacombo.analysis.shares import Share
from dacombo.reports.page import isolated

MAX_PANELS, MAX_INTERVALS = 12, 60
_MARGIN = 8  # beside the first and the last period, in percent
_LETTER_WIDTH = 3.2  # of a label of the time axis, in percent of a phone's
_MOST_DOTS = 40
STYLE = """
.panels { display: grid; gap: 0 2rem; grid-template-columns: repeat(auto-fit, minmax(17rem, 1fr)) }
figure { margin: .5rem 0; break-inside: avoid } figcaption { font-weight: 600 }
svg { max-width: none; overflow: visible; font-size: 12px; direction: ltr }
.over-time { display: block; width: calc(100% - 2.6rem); height: 10rem;
  margin: .9rem 0 1.7rem auto }
polyline { stroke-width: 2; vector-effect: non-scaling-stroke }
.intervals { display: grid; grid-template-columns: fit-content(35%) 1fr auto; gap: .2rem .8rem;
  align-items: center } .intervals svg { width: 100%; height: 1rem }
"""


def by_group(rows: Sequence[Share]) -> dict[str, list[Share]]:
    """The largest group first."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["group"]].append(row)
    return dict(sorted(groups.items(), key=lambda item: -sum(row["rows"] for row in item[1])))


def over_time(rows: Sequence[Share], starts: Mapping[str, date]) -> str:
    """A panel for each of the largest groups, on the same axes. The rows are of one class."""
    groups = by_group([row for row in rows if row["period"] in starts])
    drawn = list(groups.items())[:MAX_PANELS]
    highest = max(row["high"] for _, own in drawn for row in own)
    step = next(step for step in (0.02, 0.05, 0.1, 0.2) if highest <= 5 * step)
    ticks = [at * step for at in range(max(math.ceil(highest / step), 1) + 1)]
    first, last = min(starts.values()), max(starts.values())
    xs = {
        period: round(_MARGIN + (100 - 2 * _MARGIN) * (start - first) / (last - first), 2)
        for period, start in starts.items()
    }
    panels = (
        f"<figure><figcaption>{isolated(group)}</figcaption>{_panel(own, xs, ticks)}</figure>"
        for group, own in drawn
    )
    return f'<div class="panels">{"".join(panels)}</div>{_left_out(len(groups), MAX_PANELS)}'


def intervals(rows: Sequence[Share]) -> str:
    """A line for each of the largest groups, with the highest share first."""
    drawn = sorted(rows, key=lambda row: -row["rows"])[:MAX_INTERVALS]
    lines = (
        f"<span>{isolated(row['group'] or row.get('period') or '')}</span>"
        f'<svg role="img" aria-label="{_tip(row)}"><line x2="100%" y1="50%" y2="50%"/>'
        f'<rect x="{row["low"]:.2%}" width="{row["high"] - row["low"]:.2%}" height="100%"/>'
        f"{_dot(row, 100 * row['share'], 50, 4)}</svg>"
        f"<span>{row['share']:.0%} ({100 * row['low']:.0f}–{100 * row['high']:.0f})</span>"
        for row in sorted(drawn, key=lambda row: -row["share"])
    )
    return f'<div class="intervals">{"".join(lines)}</div>{_left_out(len(rows), MAX_INTERVALS)}'


def _panel(rows: list[Share], xs: Mapping[str, float], ticks: list[float]) -> str:
    def y(share: float) -> float:
        return round(100 * (1 - share / ticks[-1]), 2)

    parts = [
        f'<line x2="100%" y1="{y(tick)}%" y2="{y(tick)}%"/>'
        f'<text x="-6" y="{y(tick)}%" dy="4" text-anchor="end">{tick:.0%}</text>'
        for tick in ticks
    ]
    middle = [f"{xs[row['period']]},{y(row['share'])}" for row in rows]
    band = [f"{xs[row['period']]},{y(row['high'])}" for row in rows]
    band += [f"{xs[row['period']]},{y(row['low'])}" for row in reversed(rows)]
    parts.append(
        '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'
        f'<polygon points="{" ".join(band)}"/><polyline points="{" ".join(middle)}"/></svg>'
    )
    if len(rows) == 1:  # a band of no width would hide the range
        x, top, bottom = xs[rows[0]["period"]], y(rows[0]["high"]), y(rows[0]["low"])
        parts.append(f'<rect x="{x - 1}%" width="2%" y="{top}%" height="{bottom - top}%"/>')
    radius = 4 if len(xs) <= _MOST_DOTS else 1.5
    parts += [_dot(row, xs[row["period"]], y(row["share"]), radius) for row in rows]

    labelled_at = math.inf
    for period in sorted(xs, key=lambda period: -xs[period]):  # the latest always has its label
        if labelled_at - xs[period] >= _LETTER_WIDTH * (len(period) + 1):
            labelled_at = xs[period]
            place = f'x="{labelled_at}%" y="100%" dy="18" text-anchor="middle"'
            parts.append(f"<text {place}>{escape(period)}</text>")
    return f'<svg class="over-time" role="img" aria-label="Shares over time">{"".join(parts)}</svg>'


def _dot(row: Share, x: float, y: float, radius: float) -> str:
    return f'<circle cx="{x:.2f}%" cy="{y:.2f}%" r="{radius}"><title>{_tip(row)}</title></circle>'


def _tip(row: Share) -> str:
    ends = f"{100 * row['low']:.1f}–{100 * row['high']:.1f}"
    name = row.get("period") or row["group"]
    return escape(f"{name}: {row['share']:.1%} ({ends}) of {row['rows']:,} rows")


def _left_out(groups: int, most: int) -> str:
    if groups <= most:
        return ""
    return f"<p>These are the {most} largest of {groups:,} groups; the table has all.</p>"
