"""What `dacombo train` prints of its runs."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from dacombo.cli.terminal import table
from dacombo.runs import wording
from dacombo.runs.result import RunResult, SavedRun


def summary(saved: list[SavedRun]) -> Iterator[str]:
    results = [run.result for run in saved]
    first = results[0]
    several_seeds = len({result.seed for result in results}) > 1

    def baseline(result: RunResult) -> float | None:
        return result.baseline.target.accuracy if result.baseline.target else None

    rows = [
        [
            result.pair,
            result.head + f" (seed {result.seed})" * several_seeds,
            wording.with_interval(result.model.source),
            wording.with_interval(result.model.target),
            wording.percent(baseline(result)),
            wording.percent(result.estimated_target_accuracy),
        ]
        for result in results
    ]
    for head in dict.fromkeys(result.head for result in results):
        figures = [
            [
                result.source_accuracy,
                result.target_accuracy,
                baseline(result),
                result.estimated_target_accuracy,
            ]
            for result in results
            if result.head == head
        ]
        if len(figures) > 1:
            means = (
                None if None in column else mean(column) for column in zip(*figures, strict=True)
            )
            rows.append(["mean", head, *map(wording.percent, means)])
    yield f"{wording.heading(first)}. Accuracy in percent, with 95% intervals."
    target = "target (transductive)" if first.transductive else "target"
    yield from table(["pair", "head", "source", target, "baseline", "estimate"], rows)
    yield "baseline: an unadapted bag of words, on the target; estimate: see each run below"
    for result, folder, kept in saved:
        shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
        yield f"\n{'Kept' if kept else 'Saved'} {shown}"
        yield from (f"  {line}" for line in wording.estimates(result))
        if (scored := result.model.target) and scored.majority_accuracy > 0.6:
            yield f"  On the target: {wording.beside_majority(scored)}"
