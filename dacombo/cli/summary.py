"""What `dacombo train` prints of its runs: the answer first, and only what applies."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from dacombo.cli.terminal import table
from dacombo.runs import wording
from dacombo.runs.result import RunResult, SavedRun


def summary(saved: list[SavedRun]) -> Iterator[str]:
    results = [run.result for run in saved]
    scores = list(_scores(results))
    if len(saved) == 1:
        answer = wording.estimates(results[0])
        # On a benchmark the score is the answer; on a user's files, the estimates are.
        parts = [answer, scores] if results[0].corpus == "files" else [scores, answer]
        for part in filter(None, parts):
            yield from (*part, "")
        yield _whereabouts(saved[0])
        return
    yield from scores
    for run in saved:
        yield from ("", _whereabouts(run))
        yield from (f"  {line}" for line in wording.estimates(run.result))


def _whereabouts(run: SavedRun) -> str:
    folder = run.folder
    shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    return f"{'Kept' if run.kept else 'Saved'} {shown}"


def _scores(results: list[RunResult]) -> Iterator[str]:
    """A table of what was scored against true labels, if anything was."""
    figures = list(map(_figures, results))
    columns = [name for name in figures[0] if all(name in of for of in figures)]
    if not columns:
        return
    several_seeds = len({result.seed for result in results}) > 1
    rows = []
    for result, own in zip(results, figures, strict=True):
        head = f"{result.head} (seed {result.seed})" if several_seeds else result.head
        rows.append([result.pair, head, *(own[name][1] for name in columns)])
    for head in dict.fromkeys(result.head for result in results):
        alike = [own for result, own in zip(results, figures, strict=True) if result.head == head]
        if len(alike) > 1:
            means = (mean(own[name][0] for own in alike) for name in columns)
            rows.append(["mean", head, *map(wording.percent, means)])
    yield f"{wording.heading(results[0])}. Accuracy in percent, with 95% intervals."
    yield from table(["pair", "head", *columns], rows)
    if "baseline" in columns:
        yield "baseline: an unadapted bag of words, on the target"


def _figures(result: RunResult) -> dict[str, tuple[float, str]]:
    """By column, each as a number and as it is shown. Macro-F1 is of the side before it."""
    figures = {}
    for at, (side, scored) in enumerate(wording.own_scores(result).items()):
        name = "target (transductive)" if side == "target" and result.transductive else side
        figures[name] = scored.accuracy, wording.with_interval(scored)
        if at == 0:
            figures["macro-F1"] = scored.macro_f1, wording.percent(scored.macro_f1)
        if side == "target" and (baseline := result.baseline.target):
            figures["baseline"] = baseline.accuracy, wording.percent(baseline.accuracy)
    return figures
