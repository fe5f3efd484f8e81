"""A run's folder -> one HTML page."""

from itertools import starmap
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.core.files import read_json
from dacombo.reports import page
from dacombo.runs import wording
from dacombo.runs.plan import REPORT, TERMS
from dacombo.runs.result import RunResult
from dacombo.tables.accounts import describe_account


def write_report(run: Path, output: Path | None = None) -> Path:
    output = output or run / REPORT
    try:
        parts = _parts(RunResult.read(run), read_json(run / TERMS))
    except (KeyError, TypeError) as error:
        raise DacomboError(f"the figures in {run} are damaged ({error!r})") from error
    page.write(output, run.resolve().name, parts)
    return output


def _parts(result: RunResult, terms: dict[str, Any]) -> list[str]:
    sides = list(wording.own_scores(result))
    return [
        page.paragraphs(
            [*wording.estimates(result), f"{wording.heading(result)}; {result.head} head."]
        ),
        *([_accuracy(result), _errors(result, sides[0])] if sides else []),
        page.side_by_side(*starmap(_strongest_terms, terms["strongest"].items())),
        _new_terms(terms["new_in_target"]),
        "<h2>Data</h2>",
        *(page.paragraphs(describe_account(file)) for file in result.files),
    ]


def _accuracy(result: RunResult) -> str:
    rows = [
        [
            wording.scored_on(result, side),
            wording.with_interval(scored),
            wording.with_interval(getattr(result.baseline, side)),
            wording.percent(scored.macro_f1),
            wording.percent(scored.majority_accuracy),
        ]
        for side, scored in wording.own_scores(result).items()
    ]
    table = page.table(["", "model", "baseline", "macro-F1", "majority class"], rows)
    about = "In percent, with 95% intervals. The baseline is an unadapted bag of words."
    return page.section("Accuracy", about, table)


def _errors(result: RunResult, side: str) -> str:
    scored, classes = getattr(result.model, side), result.classes
    gap = wording.percent(scored.calibration_error)
    about = f"On the diagonal, confidence equals accuracy. The mean gap is {gap} points."
    confusion = page.table(*wording.confusion(scored, classes)) + "<br>"
    confusion += page.table(*wording.by_class(scored, classes))
    return page.side_by_side(
        page.section("Confusion matrix", f"On the {wording.scored_on(result, side)}.", confusion),
        page.section("Reliability", about, _reliability(scored.reliability, 1 / len(classes))),
    )


def _strongest_terms(label: str, entries: list[dict[str, Any]]) -> str:
    rows = ([entry["term"], f"{entry['weight']:.2f}", entry["texts"]] for entry in entries)
    table = page.table(["term", "weight", "texts"], rows)
    return page.section(
        f"Strongest terms: {label}", "A star marks a stem, shown by its commonest word.", table
    )


def _new_terms(entries: list[dict[str, Any]]) -> str:
    rows = (
        [entry["term"], entry["texts"], entry.get("class", ""), f"{entry.get('weight', 0):.2f}"]
        for entry in entries
    )
    if not entries:
        return ""
    table = page.table(["term", "texts", "leans", "weight"], rows)
    about = "Any weight they have was learned without labels."
    return page.section("Frequent target terms that the source never had", about, table)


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
