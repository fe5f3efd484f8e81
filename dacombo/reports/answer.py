"""Shares and topics -> the sentences that a reader in a hurry needs, as HTML."""

from collections import defaultdict
from collections.abc import Sequence

from dacombo.analysis.shares import Share
from dacombo.analysis.topics import Topic
from dacombo.reports.page import isolated

_MOST_NAMED = 4


def answer(rows: Sequence[Share], topics: Sequence[Topic], periods: Sequence[str]) -> str:
    """The rows are of one class. With `periods`, which are in order, it is of the latest."""
    latest = [row for row in rows if not periods or row["period"] == periods[-1]]
    label = isolated(str(rows[0]["class"]))
    if len(latest) == 1:
        sentence = _one_group(latest[0], rows, label)
    elif any(row.get("change") is not None for row in latest):
        sentence = _changes(latest, label)
    else:
        sentence = _extremes(latest, label)
    sentence = f"In {periods[-1]}, {sentence}" if periods else sentence[0].upper() + sentence[1:]

    groups_of = defaultdict[str, list[str]](list)
    for topic in topics:
        if topic["rising"] and topic["period"] == periods[-1]:
            groups_of[topic["topic"]] += [isolated(topic["group"])] if topic["group"] else []
    names = [
        f"“{isolated(phrase)}”" + (f" ({_listed(groups)})" if groups else "")
        for phrase, groups in groups_of.items()
    ]
    return sentence + (f" Rising: {_listed(names)}." if names else "")


def points(change: float | None) -> str:
    return "" if change is None else f"{100 * change:+.1f}".replace("-", "−")


def _direction(row: Share) -> int:
    """1 for a rise that is beyond its range, -1 for such a fall, and otherwise 0."""
    return ((row.get("change_low") or 0) > 0) - ((row.get("change_high") or 0) < 0)


def _one_group(row: Share, rows: Sequence[Share], label: str) -> str:
    level = f"{row['share']:.0%} of {row['rows']:,} rows{_in_group(row['group'])} were {label}"
    if (change := row.get("change")) is None:
        return f"{level} (90% range {row['low']:.0%} to {row['high']:.0%})."
    before = rows[rows.index(row) - 1]["period"]
    ends = f"90% range {points(row['change_low'])} to {points(row['change_high'])}"
    if not _direction(row):
        return f"{level}: <b>no clear change</b> from {before} ({points(change)} points; {ends})."
    way = "up" if _direction(row) > 0 else "down"
    return f"{level}: <b>{way} {100 * abs(change):.1f} points</b> from {before} ({ends})."


def _changes(rows: Sequence[Share], label: str) -> str:
    rows = [row for row in rows if row["change"] is not None]
    rows.sort(key=lambda row: -abs(row["change"] or 0))
    parts = []
    for direction, verb in ((1, "rose"), (-1, "fell")):
        moved = [row for row in rows if _direction(row) == direction]
        names = [f"{isolated(of['group'])} ({points(of['change'])} points)" for of in moved]
        parts += [f"<b>{verb}</b> for {_listed(names)}"] if names else []
    if steady := [isolated(row["group"]) for row in rows if not _direction(row)]:
        parts.append(f"showed no clear change for {_listed(steady)}")
    return f"the {label} share {'; it '.join(parts)}."


def _extremes(rows: Sequence[Share], label: str) -> str:
    ordered = sorted(rows, key=lambda row: row["share"])
    low, high = (f"{of['share']:.0%}{_in_group(of['group'])}" for of in (ordered[0], ordered[-1]))
    return f"the {label} share ran from {low} to {high}."


def _in_group(group: str) -> str:
    return f" for {isolated(group)}" if group else ""


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
