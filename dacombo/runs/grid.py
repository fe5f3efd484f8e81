"""A folder of runs -> a paper's table: pairs by set-ups, over seeds, with a paired test."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from dacombo.config import read_config
from dacombo.core.errors import DacomboError
from dacombo.runs.plan import CONFIG, METRICS, corpus_name
from dacombo.runs.result import RunResult

_LETTERS = {"bow": "v", "doc2vec": "e", "svd": "g"}
_NO_SET_UP = ("corpus", "language", "pair", "seed", "device", "head", "views")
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
    by_set_up = _accuracies(folder)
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
    caption = "Target accuracy in percent: mean and standard deviation over seeds."
    p_values = _p_values(list(by_set_up.values()), means)
    if any(p is not None for p in p_values):
        caption += f" p: paired t-test over {unit} against the best, Holm-corrected."
    return Grid(
        list(by_set_up), rows | ({"mean": means} if len(pairs) > 1 else {}), p_values, caption
    )


def _accuracies(folder: Path) -> dict[str, Accuracies]:
    found = [
        path.parent
        for path in sorted(folder.rglob(METRICS))
        if (path.parent / CONFIG).is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    runs = [(run, result) for run in found if (result := RunResult.read(run)).model.target]
    if not runs:
        raise DacomboError(
            f"{folder} holds no run of `dacombo train`"
            + " that was scored on its target" * bool(found)
        )
    configs = [
        # Runs from before the starter have no such key, and did without it.
        {"starter": False, **read_config(str(run / CONFIG)), "labelled": result.labelled_rows}
        for run, result in runs
    ]
    keys = dict.fromkeys(key for config in configs for key in config if key not in _NO_SET_UP)
    varied = [key for key in keys if len({repr(config.get(key)) for config in configs}) > 1]
    corpora = [corpus_name({"corpus": of.corpus, "language": of.language or ""}) for _, of in runs]
    table: dict[str, Accuracies] = defaultdict(lambda: defaultdict(dict))
    for (run, result), config, corpus in zip(runs, configs, corpora, strict=True):
        pair = (
            f"{corpus} " * (len(set(corpora)) > 1)
            + result.pair
            + " (transductive)" * result.transductive
        )
        accuracy = 100 * (result.target_accuracy or 0)
        if table[_set_up(config, varied)][pair].setdefault(result.seed, accuracy) != accuracy:
            raise DacomboError(
                f"{run} has the pair, settings and seed of another run, but not its result; "
                "move one of them out of the folder"
            )
    return dict(sorted(table.items()))


def _set_up(config: dict[str, Any], varied: list[str]) -> str:
    views = ":".join(_LETTERS.get(view, view) for view in config["views"])
    stated = [
        f"{key}={config[key]}".replace("=True", "").replace("=False", " off")
        for key in varied
        if key in config
    ]
    return ", ".join([f"{config['head']} [{views}]", *stated])


def _cell(values: list[float]) -> Cell:
    return Cell(mean(values), stdev(values) if len(values) > 1 else None, len(values))


def _mean_cell(column: Accuracies) -> Cell:
    """The deviation is that of the mean over pairs, among the seeds that every pair has."""
    seeds = set.intersection(*(set(by_seed) for by_seed in column.values()))
    by_seed = [mean(of_pair[seed] for of_pair in column.values()) for seed in seeds]
    overall = mean(mean(of_pair.values()) for of_pair in column.values())
    return Cell(overall, stdev(by_seed) if len(seeds) > 1 else None, len(seeds))


def _p_values(columns: list[Accuracies], means: list[Cell | None]) -> list[float | None]:
    from scipy.stats import t

    def units(column: Accuracies) -> dict[Any, float]:
        if len(column) == 1:
            return dict(*column.values())
        return {pair: mean(by_seed.values()) for pair, by_seed in column.items()}

    whole = {at: cell.mean for at, cell in enumerate(means) if cell}
    best, raw = max(whole, key=whole.__getitem__, default=0), {}
    for at in whole.keys() - {best}:
        one, other = units(columns[best]), units(columns[at])
        if len(gaps := [one[unit] - other[unit] for unit in one.keys() & other.keys()]) > 1:
            error = max(stdev(gaps), 1e-12) / len(gaps) ** 0.5
            raw[at] = float(2 * t.sf(abs(mean(gaps)) / error, len(gaps) - 1))
    corrected: list[float | None] = [None] * len(columns)
    least = 0.0
    for rank, at in enumerate(sorted(raw, key=raw.__getitem__)):
        corrected[at] = least = max(least, min(1.0, raw[at] * (len(raw) - rank)))
    return corrected
