"""Figures in words, the same for the terminal and for the report."""

from typing import Any

from dacombo.runs.result import RunResult
from dacombo.runs.scores import Scores


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def with_interval(scored: Scores | None) -> str:
    return f"{percent(scored.accuracy)} ({_span(scored.interval)})" if scored else "-"


def beside_majority(scored: Scores) -> str:
    return (
        f"macro-F1 {percent(scored.macro_f1)}, majority class {percent(scored.majority_accuracy)}"
    )


def confusion(scored: Scores, classes: list[Any]) -> tuple[list[str], list[list[Any]]]:
    """A table's header and rows."""
    rows = zip(classes, scored.confusion, strict=True)
    header = ["", *(f"predicted {label}" for label in classes)]
    return header, [[f"truly {label}", *counts] for label, counts in rows]


def heading(result: RunResult) -> str:
    remark = "model-written reviews" if result.corpus == "sample" else result.language
    return f"Corpus: {result.corpus}" + (f" ({remark})" if remark else "")


def scored_on(result: RunResult, side: str) -> str:
    if side == "source":
        return f"source ({result.source_scored_on})"
    return "target (transductive)" if result.transductive else "target (test file)"


def estimates(result: RunResult) -> list[str]:
    lines = []
    if result.target_prior and result.estimated_target_accuracy_range:
        mix = zip(result.classes, result.target_prior, strict=True)
        lines.append(
            "From unlabelled text alone: "
            f"target accuracy about {percent(result.estimated_target_accuracy)}% "
            f"(90% range {_span(result.estimated_target_accuracy_range)}); class mix "
            + ", ".join(f"{share:.0%} {label}" for label, share in mix)
        )
    return lines + [f"Not adapted beyond the shared views: {result.note}"] * bool(result.note)


def _span(ends: list[float]) -> str:
    return "-".join(map(percent, ends))
