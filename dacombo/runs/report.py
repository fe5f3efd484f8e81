"""A run's folder -> one self-contained HTML page, with no script."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import starmap
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.core.files import atomic_file, read_json
from dacombo.runs import wording
from dacombo.runs.plan import METRICS, REPORT, TERMS, check_outside_model
from dacombo.runs.result import RunResult
from dacombo.tables.accounts import describe_account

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
circle { fill: var(--ink) } polyline { fill: none; stroke: var(--ink) }
"""


def write_report(run: Path, output: Path | None = None) -> Path:
    if not (run / METRICS).is_file():
        raise DacomboError(
            f"no {METRICS} in {run}; a report needs the folder of one run of `dacombo train`"
        )
    try:
        page = _page(run.resolve().name, RunResult.read(run), read_json(run / TERMS))
    except (KeyError, TypeError) as error:
        raise DacomboError(f"the figures in {run} are damaged ({error!r})") from error
    output = output or run / REPORT
    check_outside_model(output, run)
    with atomic_file(output) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return output


def _page(name: str, result: RunResult, terms: dict[str, Any]) -> str:
    return "\n".join(
        [
            _HEAD,
            f"<title>{escape(name)}</title><style>{_STYLE}</style><h1>{escape(name)}</h1>",
            _paragraphs([f"{wording.heading(result)}; {result.head} head."]),
            _accuracy(result),
            _errors(result, "target" if result.model.target else "source"),
            _side_by_side(*starmap(_strongest_terms, terms["strongest"].items())),
            _new_terms(terms["new_in_target"]),
            "<h2>Data</h2>",
            *(_paragraphs(describe_account(file)) for file in result.files),
        ]
    )


def _accuracy(result: RunResult) -> str:
    rows = [
        [
            wording.scored_on(result, side),
            wording.with_interval(scored),
            wording.with_interval(getattr(result.baseline, side)),
            wording.percent(scored.macro_f1),
            wording.percent(scored.majority_accuracy),
        ]
        for side, scored in vars(result.model).items()
        if scored
    ]
    table = _table(["", "model", "baseline", "macro-F1", "majority class"], rows)
    about = "In percent, with 95% intervals. The baseline is a source-only bag of words."
    return _section("Accuracy", about, table + _paragraphs(wording.estimates(result)))


def _errors(result: RunResult, side: str) -> str:
    scored, classes = getattr(result.model, side), result.classes
    gap = wording.percent(scored.calibration_error)
    about = f"On the diagonal, confidence equals accuracy. The mean gap is {gap} points."
    confusion = _table(*wording.confusion(scored, classes))
    return _side_by_side(
        _section("Confusion matrix", f"On the {wording.scored_on(result, side)}.", confusion),
        _section("Reliability", about, _reliability(scored.reliability, 1 / len(classes))),
    )


def _strongest_terms(label: str, entries: list[dict[str, Any]]) -> str:
    rows = ([entry["term"], f"{entry['weight']:.2f}", entry["texts"]] for entry in entries)
    table = _table(["term", "weight", "texts"], rows)
    return _section(f"Strongest terms: {label}", "A star marks a stem.", table)


def _new_terms(entries: list[dict[str, Any]]) -> str:
    rows = (
        [entry["term"], entry["texts"], entry.get("class", ""), f"{entry.get('weight', 0):.2f}"]
        for entry in entries
    )
    table = _table(["term", "texts", "leans", "weight"], rows)
    about = "Any weight they have was learned without labels."
    return _section("Frequent target terms that the source never had", about, table)


def _paragraphs(lines: list[str]) -> str:
    return f"<p>{'<br>'.join(map(escape, lines))}</p>"


def _section(title: str, explanation: str, content: str) -> str:
    return f"<div><h2>{escape(title)}</h2><p>{escape(explanation)}</p>{content}</div>"


def _side_by_side(*sections: str) -> str:
    return f'<div class="side-by-side">{"".join(sections)}</div>'


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def row(cells: Sequence[Any], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row(cells, "td") for cells in rows)
    return f"<table>{row(header, 'th')}{body}</table>" if body else "<p>None.</p>"


def _reliability(bins: list[dict[str, float]], chance: float) -> str:
    low = min(chance, *(entry["accuracy"] for entry in bins)) * 10 // 1 / 10

    def place(confidence: float, accuracy: float) -> tuple[float, float]:
        return round(45 + 250 * (confidence - low) / (1 - low), 1), round(
            265 - 250 * (accuracy - low) / (1 - low), 1
        )

    parts = ['<line x1="45" y1="265" x2="295" y2="15" style="stroke:gray" stroke-dasharray="4"/>']
    for tenth in range(round(low * 10), 11):
        x, y = place(tenth / 10, tenth / 10)
        parts.append(
            f'<line x1="45" x2="295" y1="{y}" y2="{y}"/>'
            f'<text x="38" y="{y + 4}" text-anchor="end">{tenth * 10}</text>'
            f'<text x="{x}" y="281" text-anchor="middle">{tenth * 10}</text>'
        )
    points = [place(entry["confidence"], entry["accuracy"]) for entry in bins]
    parts.append(f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}"/>')
    parts += [
        f'<circle cx="{x}" cy="{y}" r="4"><title>{int(entry["rows"])} rows</title></circle>'
        for (x, y), entry in zip(points, bins, strict=True)
    ]
    return (
        f'<svg viewBox="0 0 310 305" role="img" aria-label="Reliability diagram">{"".join(parts)}'
        '<text x="170" y="300" text-anchor="middle">confidence, %</text>'
        '<text transform="translate(11 140) rotate(-90)" '
        'text-anchor="middle">accuracy, %</text></svg>'
    )
