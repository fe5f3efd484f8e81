"""A folder of runs -> a paper's table: pairs by set-ups, over seeds, with a paired test."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.runs.grid_names import Columns, row_names
from dacombo.runs.plan import CONFIG, METRICS
from dacombo.runs.result import RunResult

Accuracies = dict[str, dict[int, float]]  # by pair and seed


@dataclass(frozen=True)
class Cell:
    mean: float  # in percent
    deviation: float | None  # over the seeds, if there are several
    seeds: int


@dataclass(frozen=True)
class Grid:
    columns: list[str]
    rows: dict[str, list[Cell | None]]  # each pair, and then their mean
    p_values: list[float | None]  # of each column against the best
    caption: str


def read_grid(folder: Path) -> Grid:
    found = [
        path.parent
        for path in sorted(folder.rglob(METRICS))
        if (path.parent / CONFIG).is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not (scored := [run for run in found if RunResult.read(run).model.target]):
        raise DacomboError(
            f"{folder} holds no run of `dacombo train`"
            + " that was scored on its target" * bool(found)
        )
    return grid_of(scored)


def grid_of(runs: list[Path]) -> Grid:
    """Of these runs' folders, which were all scored on their targets."""
    results = list(map(RunResult.read, runs))
    columns = Columns.of(runs, results)
    by_set_up = _accuracies(runs, results, columns)
    pairs = sorted({pair for column in by_set_up.values() for pair in column})
    rows = {
        pair: [
            _cell(list(column[pair].values())) if pair in column else None
            for column in by_set_up.values()
        ]
        for pair in pairs
    }
    means = [
        _mean_cell(column) if len(column) == len(pairs) else None for column in by_set_up.values()
    ]
    unit = "pairs" if len(pairs) > 1 else "seeds"
    has_seeds = any(cell and cell.seeds > 1 for row in rows.values() for cell in row)
    over = "mean and standard deviation over seeds" if has_seeds else "one seed"
    caption = f"Target accuracy in percent: {over}."
    p_values = _p_values(list(by_set_up.values()), means)
    if any(p is not None for p in p_values):
        caption += f" p: paired t-test over {unit} against the best,"
        caption += " Holm-corrected over all pairs of columns."
    caption += " " + columns.legend
    return Grid(
        list(by_set_up), rows | ({"mean": means} if len(pairs) > 1 else {}), p_values, caption
    )


def _accuracies(
    runs: list[Path], results: list[RunResult], columns: Columns
) -> dict[str, Accuracies]:
    table: dict[str, Accuracies] = {name: defaultdict(dict) for name in columns.in_order}
    for run, result, column, row in zip(
        runs, results, columns.of_runs, row_names(results), strict=True
    ):
        accuracy = 100 * (result.target_accuracy or 0)
        if table[column][row].setdefault(result.seed, accuracy) != accuracy:
            raise DacomboError(
                f"{run} has the pair, settings and seed of another run, but not its result; "
                "move one of them out of the folder"
            )
    return table


def _cell(values: list[float]) -> Cell:
    return Cell(mean(values), stdev(values) if len(values) > 1 else None, len(values))


def _mean_cell(column: Accuracies) -> Cell:
    """The deviation is that of the mean over pairs, among the seeds that every pair has."""
    seeds = set.intersection(*(set(by_seed) for by_seed in column.values()))
    by_seed = [mean(of_pair[seed] for of_pair in column.values()) for seed in seeds]
    overall = mean(mean(of_pair.values()) for of_pair in column.values())
    return Cell(overall, stdev(by_seed) if len(seeds) > 1 else None, len(seeds))


def _p_values(columns: list[Accuracies], means: list[Cell | None]) -> list[float | None]:
    """Each against the best. As the same data picked that, any two might have been compared."""
    from scipy.stats import t

    def units(column: Accuracies) -> dict[Any, float]:
        if len(column) == 1:
            return dict(*column.values())
        return {pair: mean(by_seed.values()) for pair, by_seed in column.items()}

    whole = {at: cell.mean for at, cell in enumerate(means) if cell}
    raw = {}
    for both in combinations(whole, 2):
        one, other = (units(columns[at]) for at in both)
        if len(gaps := [one[unit] - other[unit] for unit in one.keys() & other.keys()]) > 1:
            error = max(stdev(gaps), 1e-12) / len(gaps) ** 0.5
            raw[frozenset(both)] = float(2 * t.sf(abs(mean(gaps)) / error, len(gaps) - 1))
    corrected, least = {}, 0.0
    for rank, compared in enumerate(sorted(raw, key=raw.__getitem__)):
        least = max(least, min(1.0, raw[compared] * (len(raw) - rank)))
        corrected[compared] = least
    best = max(whole, key=whole.__getitem__, default=0)
    return [corrected.get(frozenset({best, at})) for at in range(len(columns))]
