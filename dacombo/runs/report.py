"""A run's folder -> one self-contained HTML page, with no script."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from dacombo.errors import DacomboError
from dacombo.files import atomic_file, read_json
from dacombo.runs import wording
from dacombo.runs.plan import METRICS, TERMS

_STYLE = """
:root { color-scheme: light dark; --ink: #2a6fb0; --rule: #8884 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin: 2rem 0 .3rem }
p { margin: .3rem 0 .8rem } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid var(--rule); text-align: right }
th:first-child, td:first-child { text-align: left; overflow-wrap: anywhere }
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
        page = _page(run.resolve().name, read_json(run / METRICS), read_json(run / TERMS))
    except (KeyError, TypeError) as error:
        raise DacomboError(f"the figures in {run} are damaged ({error!r})") from error
    output = output or run / "report.html"
    with atomic_file(output) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return output


def _page(name: str, metrics: dict[str, Any], terms: dict[str, Any]) -> str:
    side = "target" if metrics["target"] else "source"
    shown, classes = metrics[side], metrics["classes"]
    where = wording.scored_on(metrics, side)
    accuracies = [
        [
            wording.scored_on(metrics, domain),
            *(wording.with_interval(figures[domain]) for figures in (metrics, metrics["baseline"])),
            *(wording.percent(metrics[domain][key]) for key in ("macro_f1", "majority_accuracy")),
        ]
        for domain in ("source", "target")
        if metrics[domain]
    ]
    confusion = [
        [f"truly {label}", *counts]
        for label, counts in zip(classes, shown["confusion"], strict=True)
    ]
    strongest = [
        _section(
            f"Strongest terms: {label}",
            "Log-odds at full weight. A star marks a stem.",
            _table(
                ["term", "weight", "texts"],
                ([e["term"], f"{e['weight']:.2f}", e["texts"]] for e in entries),
            ),
        )
        for label, entries in terms["strongest"].items()
    ]
    new = (
        [e["term"], e["texts"], e.get("class", ""), f"{e.get('weight', 0):.2f}"]
        for e in terms["new_in_target"]
    )
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">",
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(name)}</title><style>{_STYLE}</style><h1>{escape(name)}</h1>",
            f"<p>{escape(wording.heading(metrics))}; {escape(metrics['head'])} head.</p>",
            _section(
                "Accuracy",
                "In percent, with 95% intervals. The baseline is a bag of words trained on the source alone.",
                _table(["", "model", "baseline", "macro-F1", "majority class"], accuracies),
            ),
            *(f"<p>{escape(line)}</p>" for line in wording.estimates(metrics)),
            _side_by_side(
                _section(
                    "Confusion matrix",
                    f"Rows of the {where}.",
                    _table(["", *(f"predicted {label}" for label in classes)], confusion),
                ),
                _section(
                    "Reliability",
                    f"On the diagonal, confidence equals accuracy. The mean gap is {wording.percent(shown['calibration_error'])} points.",
                    _reliability(shown["reliability"], 1 / len(classes)),
                ),
            ),
            _side_by_side(*strongest),
            _section(
                "Frequent target terms that the source never had",
                "Any weight they have was learned without labels.",
                _table(["term", "texts", "leans", "weight"], new),
            ),
            _section(
                "Data",
                "",
                "".join(
                    f"<p>{escape(line)}</p>"
                    for file in metrics["files"]
                    for line in wording.account(file)
                ),
            ),
        ]
    )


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
            f'<line x1="45" x2="295" y1="{y}" y2="{y}"/><text x="38" y="{y + 4}" text-anchor="end">{tenth * 10}</text>'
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
        '<text transform="translate(11 140) rotate(-90)" text-anchor="middle">accuracy, %</text></svg>'
    )
