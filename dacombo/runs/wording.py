"""Figures in words, the same for the terminal and for the report."""

from pathlib import Path
from typing import Any

_LINES_SHOWN = 5


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def with_interval(scored: dict[str, Any] | None) -> str:
    return f"{percent(scored['accuracy'])} ({_span(scored['interval'])})" if scored else "-"


def beside_majority(scored: dict[str, Any]) -> str:
    return (
        f"macro-F1 {percent(scored['macro_f1'])}, "
        f"majority class {percent(scored['majority_accuracy'])}"
    )


def confusion(scored: dict[str, Any], classes: list[Any]) -> tuple[list[str], list[list[Any]]]:
    """A table's header and rows."""
    rows = zip(classes, scored["confusion"], strict=True)
    header = ["", *(f"predicted {label}" for label in classes)]
    return header, [[f"truly {label}", *counts] for label, counts in rows]


def heading(metrics: dict[str, Any]) -> str:
    remark = "model-written reviews" if metrics["corpus"] == "sample" else metrics.get("language")
    return f"Corpus: {metrics['corpus']}" + (f" ({remark})" if remark else "")


def scored_on(metrics: dict[str, Any], side: str) -> str:
    if side == "source":
        return f"source ({metrics['source_scored_on']})"
    return "target (transductive)" if metrics["transductive"] else "target (test file)"


def estimates(metrics: dict[str, Any]) -> list[str]:
    lines = []
    if metrics["target_prior"]:
        mix = zip(metrics["classes"], metrics["target_prior"], strict=True)
        lines.append(
            "From unlabelled text alone: "
            f"target accuracy about {percent(metrics['estimated_target_accuracy'])}% "
            f"(90% range {_span(metrics['estimated_target_accuracy_range'])}); class mix "
            + ", ".join(f"{share:.0%} {label}" for label, share in mix)
        )
    return lines + [f"Not adapted beyond the shared views: {metrics['note']}"] * bool(
        metrics["note"]
    )


def account(file: dict[str, Any]) -> list[str]:
    left_out = file["read"] - file["used"]
    details = {f"left out, {reason}": lines for reason, lines in file["left_out"].items()} | {
        "repeat an earlier text": file["repeated"],
        "also stand in the source's training data": file["in_source"],
        "also stand in the unlabelled pool (transductive)": file["in_pool"],
    }
    name = Path(file["file"]).name if Path(file["file"]).is_absolute() else file["file"]
    return [
        f"{name} ({file['role']}): {file['read']:,} rows read, "
        f"{file['used']:,} used, {left_out:,} left out",
        *(f"  {remark}" for remark in file["remarks"]),
        *(
            f"  {len(lines):,} {what}: {some_lines(lines)}"
            for what, lines in details.items()
            if lines
        ),
    ]


def _span(ends: list[float]) -> str:
    return "-".join(map(percent, ends))


def some_lines(lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:_LINES_SHOWN]))
    return f"line{'s' * (len(lines) > 1)} {listed}{', ...' * (len(lines) > _LINES_SHOWN)}"
