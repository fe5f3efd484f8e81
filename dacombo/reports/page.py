"""The parts of a self-contained HTML page, with no script. Whatever is text is escaped here."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from dacombo.core.files import atomic_file

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">"""
_STYLE = """
:root { color-scheme: light dark; --ink: #2a6fb0; --rule: #8884 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin: 2rem 0 .3rem }
p { margin: .3rem 0 .8rem } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid var(--rule); text-align: right }
th:first-child, td:first-child { text-align: left; max-width: 20rem; overflow-wrap: break-word }
.side-by-side { display: flex; flex-wrap: wrap; gap: 0 3rem; align-items: start }
.side-by-side > div { flex: 1 1 22rem }
svg { max-width: 22rem; font-size: 11px; fill: currentColor } line { stroke: var(--rule) }
polygon, rect { fill: var(--ink); opacity: .22 }
circle { fill: var(--ink) } polyline { fill: none; stroke: var(--ink) }
"""


def write(path: Path, title: str, parts: Iterable[str], style: str = "") -> None:
    head = f"<title>{escape(title)}</title><style>{_STYLE}{style}</style><h1>{escape(title)}</h1>"
    with atomic_file(path) as draft:
        draft.write_text("\n".join([_HEAD, head, *parts]), encoding="utf-8", errors="replace")


def isolated(text: str) -> str:
    """Users' text inside ours, such that one written from right to left cannot reorder the rest."""
    return f"<bdi>{escape(text)}</bdi>"


def paragraphs(lines: list[str]) -> str:
    return f"<p>{'<br>'.join(map(escape, lines))}</p>"


def section(title: str, explanation: str, content: str) -> str:
    return f"<div><h2>{escape(title)}</h2><p>{escape(explanation)}</p>{content}</div>"


def side_by_side(*sections: str) -> str:
    return f'<div class="side-by-side">{"".join(sections)}</div>'


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def row(cells: Sequence[Any], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row(cells, "td") for cells in rows)
    return f"<table>{row(header, 'th')}{body}</table>" if body else "<p>None.</p>"
