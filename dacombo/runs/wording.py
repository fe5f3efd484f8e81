"""Figures in words, the same for the terminal and for the report."""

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
        return (
            f"{'starter' if result.starter == 'source' else 'source'} ({result.source_scored_on})"
        )
    return "target (transductive)" if result.transductive else "target (test file)"


def by_class(scored: Scores, classes: list[Any]) -> tuple[list[str], list[list[Any]]]:
    """A table's header and rows."""
    rows = zip(classes, map(percent, scored.precision), map(percent, scored.recall), strict=True)
    return ["class", "precision", "recall"], list(map(list, rows))


def estimates(result: RunResult) -> list[str]:
    lines = [_STARTER[result.starter]] if result.starter else []
    lines += _languages(result)
    lines += [f"Not self-trained: {result.note}."] * bool(result.note)
    accuracy, ends = result.estimated_target_accuracy, result.estimated_target_accuracy_range
    if not (result.target_prior and ends):
        return lines
    basis = "Estimated from unlabelled text alone"
    if result.measured:
        basis = f"Measured on {result.labelled_rows:,} labelled rows"
    elif result.labelled_rows:
        basis = "Estimated, not measured"
        lines.append(
            f"The {result.labelled_rows:,} labelled rows were learnt from, but are no fair sample "
            "of the target; `dacombo suggest` draws one."
        )
    ranges = result.target_prior_range or [[share, share] for share in result.target_prior]
    mix = ", ".join(
        f"{share:.0%} {label} ({100 * low:.0f}-{100 * high:.0f})"
        for label, share, (low, high) in zip(
            result.classes, result.target_prior, ranges, strict=True
        )
    )
    expected = result.estimated_target_macro_f1
    macro_f1 = "" if expected is None else f", macro-F1 about {100 * expected:.0f}"
    lines.append(
        f"{basis}, with 90% ranges: target accuracy {percent(accuracy)}% "
        f"({_span(ends)}){macro_f1}; class mix{', as stated,' * result.prior_is_stated} {mix}"
    )
    too_wide = {
        "accuracy": ends[1] - ends[0] > _USABLE_ACCURACY_WIDTH,
        "class mix": max(high - low for low, high in ranges) > _USABLE_MIX_WIDTH,
    }
    if doubtful := " and the ".join(name for name, is_so in too_wide.items() if is_so):
        steps = [
            f"Label {'more' if result.measured else 100} rows (`dacombo suggest`, then --labelled)"
        ]
        steps += ["state the mix (--target-prior)"] * (
            not (result.measured or result.prior_is_stated)
        )
        lines.append(
            f"Too little is known of the {doubtful} to act on. "
            f"{', '.join(steps)}, or add an --encoder."
        )
    return lines


def _languages(result: RunResult) -> list[str]:
    counts = (f"{language_name(code)} {rows:,}" for code, rows in result.languages.items())
    lines = [f"Target rows by language: {', '.join(counts)}."] if result.languages else []
    if result.undecided_rows:
        lines.append(
            f"{result.undecided_rows:,} rows stay undecided, as neither labels nor shipped "
            "knowledge can read their language. Labelling some (`dacombo suggest`) would."
        )
    return lines


def _span(ends: list[float]) -> str:
    return "-".join(map(percent, ends))
