"""The page to send on: the answer, the shares with their ranges, and what people say."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from html import escape
from pathlib import Path

from dacombo.analysis.quotes import find_phrase
from dacombo.analysis.shares import Share
from dacombo.analysis.topics import Topic
from dacombo.reports import page, share_chart
from dacombo.reports.answer import answer, points

_EXCERPT = 220  # characters
_STYLE = """
body { overflow-wrap: anywhere; print-color-adjust: exact }
h2, h2 + p, h3 { break-after: avoid }
h1 { font-size: 1rem; font-weight: 400; opacity: .7 } h3 { margin: 1.2rem 0 0 }
.answer { font-size: 1.35rem; line-height: 1.35 }
.warning { border-inline-start: 4px solid #c2410c; padding-inline-start: .7rem }
.topics { display: grid; gap: 0 2rem; grid-template-columns: repeat(auto-fit, minmax(17rem, 1fr)) }
.topic { padding: .6rem 0; border-top: 1px solid var(--rule); break-inside: avoid }
.topic header { display: flex; flex-wrap: wrap; gap: 0 .6rem; align-items: baseline }
.topic b { font-size: 1.1rem } .topic small { margin-inline-start: auto }
.rising { background: #c2410c; color: white; border-radius: .3rem; padding: 0 .4rem }
blockquote { margin: .3rem 0; padding-inline-start: .6rem; font-size: .9rem;
  border-inline-start: 2px solid var(--rule) }
mark { background: #f5c54255; color: inherit }
.figures { overflow-x: auto; font-size: .9rem } footer { margin-top: 2rem; font-size: .85rem }
th, td { padding: .2rem .4rem; white-space: nowrap; unicode-bidi: plaintext }
td:first-child { white-space: normal; overflow-wrap: anywhere; min-width: 4rem }
@media print { body { margin: 0; font-size: 12px } .figures { overflow: visible } }
"""


@dataclass(frozen=True)
class Overview:
    """Groups and periods are names. The one group of rows that are not grouped has none."""

    title: str
    shares: Sequence[Share]
    label: str  # the class that the answer is about
    starts: Mapping[str, date]  # each period's first day
    remarks: list[str]
    warning: str | None = None
    topics: Sequence[Topic] | None = None

    def write(self, path: Path) -> None:
        own = self._of(self.label)
        parts = [f'<p class="answer">{answer(own, self.topics or [], self._periods)}</p>']
        if self.warning:
            parts.append(f'<p class="warning">{escape(self.warning)}</p>')
        if self.topics is None:
            labels = dict.fromkeys([self.label, *(str(row["class"]) for row in self.shares)])
            parts += [*map(self._chart, labels), _figures(self.shares)]
        else:
            parts += [self._chart(self.label), self._topics(self.topics), _figures(own)]
        parts.append(f"<footer>{page.paragraphs(self.remarks)}</footer>")
        page.write(path, self.title, parts, share_chart.STYLE + _STYLE)

    @property
    def _periods(self) -> list[str]:
        return sorted(self.starts, key=lambda period: self.starts[period])

    def _of(self, label: str) -> list[Share]:
        return [row for row in self.shares if str(row["class"]) == label]

    def _chart(self, label: str) -> str:
        about, rows = "With 90% ranges.", self._of(label)
        if len(self.starts) > 1:
            about += (
                " Most of that doubt is common to all periods, so a change is surer than a level."
            )
            return page.section(f"Share {label}", about, share_chart.over_time(rows, self.starts))
        dated = [row for row in rows if not self.starts or row["period"] in self.starts]
        return page.section(f"Share {label}", about, share_chart.intervals(dated))

    def _topics(self, topics: Sequence[Topic]) -> str:
        title = f"What the {self.label} rows talk about"
        about = "Counts are of rows, and a row may have several topics."
        if periods := self._periods:
            title += f" in {periods[-1]}"
            about += " A rising one grew beyond chance since the period before." * (
                len(periods) > 1
            )
            topics = [topic for topic in topics if topic["period"] == periods[-1]]
        by_group = defaultdict(list)
        for topic in topics:
            by_group[topic["group"]].append(topic)
        groups = [group for group in share_chart.by_group(self.shares) if group in by_group]
        groups.sort(key=lambda group: not by_group[group][0]["rising"])
        if len(groups) > share_chart.MAX_PANELS:
            about += f" These are {share_chart.MAX_PANELS} of {len(groups):,} groups: those with a "
            about += "rising topic, and then the largest."
        lists = [
            f"<h3>{page.isolated(group)}</h3>" * bool(group)
            + f'<div class="topics">{"".join(map(_topic, by_group[group]))}</div>'
            for group in groups[: share_chart.MAX_PANELS]
        ]
        return page.section(title, about, "".join(lists) or "<p>No phrase recurs in them.</p>")


def _topic(topic: Topic) -> str:
    badge = '<span class="rising">rising</span>' if topic["rising"] else ""
    count = f'<small dir="ltr">{topic["rows"]:,} rows, {topic["share"]:.1%} of all</small>'
    quotes = (
        f'<blockquote dir="auto">{_excerpt(text, topic["topic"])}</blockquote>'
        for text in topic["examples"]
    )
    header = f'<header dir="auto"><b>{escape(topic["topic"])}</b>{badge}{count}</header>'
    return f'<div class="topic">{header}{"".join(quotes)}</div>'


def _excerpt(text: str, phrase: str) -> str:
    """The phrase, marked, with what stands round it."""
    text = " ".join(text.split())
    span = find_phrase(text, phrase) or slice(0, 0)
    start = max(min(span.start - _EXCERPT // 3, len(text) - _EXCERPT), 0)
    stop = max(start + _EXCERPT, span.stop)
    before, after = text[start : span.start], text[span.stop : stop]
    if start:
        before = "…" + before[before.find(" ") + 1 :]
    if stop < len(text):
        after = (after.rpartition(" ")[0] or after) + "…"
    return f"{escape(before)}<mark>{escape(text[span])}</mark>{escape(after)}"


def _figures(rows: Sequence[Share]) -> str:
    columns = {
        "group": [row["group"] for row in rows],
        "period": [row.get("period") for row in rows],
        "rows": [f"{row['rows']:,}" for row in rows],
        "class": [str(row["class"]) for row in rows],
        "share": [
            f"{100 * row['share']:.1f} ({100 * row['low']:.1f}–{100 * row['high']:.1f})"
            for row in rows
        ],
        "change": [_change(row) for row in rows],
    }
    about = "In percent, with 90% ranges."
    if len(set(columns["class"])) == 1:
        about = f"The {columns.pop('class')[0]} share, in percent, with 90% ranges."
    columns = {name: values for name, values in columns.items() if any(values)}
    table = page.table(list(columns), zip(*columns.values(), strict=True))
    return page.section("Figures", about, f'<div class="figures">{table}</div>')


def _change(row: Share) -> str:
    if row.get("change") is None:
        return ""
    return f"{points(row['change'])} ({points(row['change_low'])} to {points(row['change_high'])})"
