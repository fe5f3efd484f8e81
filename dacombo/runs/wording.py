"""Figures in words, the same for the terminal and for the report."""

from math import ceil, floor
from typing import Any

from dacombo.knowledge.folders import language_name
from dacombo.runs.result import RunResult
from dacombo.runs.scores import Scores

_USABLE_ACCURACY_WIDTH, _USABLE_MIX_WIDTH = 0.2, 0.3
_STARTER = {
    "added": "Used the shipped knowledge, as it fits your labels (see --no-starter).",
    "source": "With no --source, learnt from the shipped starter, which is model-written.",
}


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


def by_class(scored: Scores, classes: list[Any]) -> tuple[list[str], list[list[Any]]]:
    """A table's header and rows."""
    rows = zip(classes, map(percent, scored.precision), map(percent, scored.recall), strict=True)
    return ["class", "precision", "recall"], list(map(list, rows))


def estimates(result: RunResult) -> list[str]:
    """The answer first, then what it rests on."""
    lines = _answer(result) + _languages(result)
    if result.labelled_rows and not result.measured:
        lines.append(
            f"The {result.labelled_rows:,} labelled rows were learnt from, but are no fair sample "
            "of the target; `dacombo suggest` draws one."
        )
    if result.starter:
        lines.append(_STARTER[result.starter])
    if result.note:
        lines.append(f"Not self-trained: {result.note}.")
    return lines


def own_scores(result: RunResult) -> dict[str, Scores]:
    """By side, those that were measured on the user's data. The starter's own say nothing."""
    sides = {"target": result.model.target, "source": result.model.source}
    if result.starter == "source":
        del sides["source"]
    return {side: scored for side, scored in sides.items() if scored}


def _answer(result: RunResult) -> list[str]:
    shares, ends = result.target_prior, result.estimated_target_accuracy_range
    if not (shares and ends):
        return []
    ranges = result.target_prior_range
    mix = [f"{share:.0%} {label}" for label, share in zip(result.classes, shares, strict=True)]
    if ranges and not result.prior_is_stated:
        mix = [f"{share} ({_whole_span(of)})" for share, of in zip(mix, ranges, strict=True)]
    accuracy = f"{result.estimated_target_accuracy:.0%} ({_whole_span(ends)})"
    if result.estimated_target_macro_f1 is not None:
        accuracy += f", macro-F1 about {100 * result.estimated_target_macro_f1:.0f}"
    basis = "Estimated from unlabelled text alone"
    if result.measured:
        basis = f"Measured on {result.labelled_rows:,} labelled rows"
    elif result.labelled_rows:
        basis = "Estimated, not measured"
    lines = [
        f"Class mix{', as stated' if result.prior_is_stated else ''}: {', '.join(mix)}",
        f"Accuracy on the target: {accuracy}",
        f"{basis}, with 90% ranges.",
    ]

    doubtful = ["accuracy"] if ends[1] - ends[0] > _USABLE_ACCURACY_WIDTH else []
    widest = max(high - low for low, high in ranges or [ends])
    if not result.prior_is_stated and widest > _USABLE_MIX_WIDTH:
        doubtful.append("class mix")
    if doubtful:
        rows = "more" if result.measured else 100
        steps = [f"Label {rows} rows (`dacombo suggest`, then --labelled)"]
        if not (result.measured or result.prior_is_stated):
            steps.append("state the mix (--target-prior)")
        if not result.has_encoder:
            steps.append("add an --encoder")
        doubt = " and the ".join(doubtful)
        lines.append(f"Too little is known of the {doubt} to act on. {', or '.join(steps)}.")
    return lines


def _languages(result: RunResult) -> list[str]:
    counts = (f"{language_name(code)} {rows:,}" for code, rows in result.languages.items())
    lines = [f"Target rows by language: {', '.join(counts)}."] if result.languages else []
    if result.undecided_rows:
        lines.append(
            f"{result.undecided_rows:,} rows stay undecided, as neither labels nor shipped "
            "knowledge can read their language. Label some of them (`dacombo suggest`)."
        )
    return lines


def _span(ends: list[float]) -> str:
    return "-".join(map(percent, ends))


def _whole_span(ends: list[float]) -> str:
    """Rounded outwards, so that no range looks narrower than it is."""
    return f"{floor(100 * ends[0])}-{ceil(100 * ends[1])}"
