"""Each class's share of each cell, corrected for the classifier's errors, and its change."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

from dacombo.analysis.cells import NO_CELL, WHOLE, Cells, Keys
from dacombo.analysis.changes import Changes
from dacombo.analysis.draws import mix_draws
from dacombo.analysis.tally import Tally, Totals
from dacombo.core.arrays import Floats, Indices
from dacombo.inference.calibration import DRAWS, RANGE_QUANTILES
from dacombo.inference.model import Model, Scored

_BATCH_VALUES = 250_000  # draws by cells by classes, at a time
_DIGITS = 4
CHANGE_COLUMNS = ("change", "change_low", "change_high")
Share = TypedDict(
    "Share",
    {
        "group": Any,
        "period": NotRequired[Any],
        "rows": int,
        "class": Any,
        "share": float,
        "low": float,
        "high": float,
        "change": NotRequired[float | None],
        "change_low": NotRequired[float | None],
        "change_high": NotRequired[float | None],
    },
)


def shares(tally: Tally, totals: Totals, cells: Cells) -> Iterator[Share]:
    """A row for each cell and class, with 90% ranges."""
    classes, rows = tally.model.classes, totals.all_rows.tolist()
    size = max(_BATCH_VALUES // (DRAWS * len(classes)), 1)
    changes = Changes(tally.model, totals)
    middles = np.zeros((len(cells), len(classes)))
    for start in range(0, len(cells), size):
        batch = np.arange(start, min(start + size, len(cells)))
        figures = _share_figures(tally, totals, batch)
        middles[batch] = figures[..., 0]
        later = batch[cells.previous[batch] != NO_CELL]
        moves = _change_figures(changes, middles, later, cells.previous[later])
        for cell, by_class in zip(batch.tolist(), figures.tolist(), strict=True):
            place = {"group": cells.groups[cell]}
            if cells.has_periods:
                place["period"] = cells.periods[cell]
            for at, (share, low, high) in enumerate(by_class):
                row: Any = place | {"rows": rows[cell], "class": classes[at]}
                row |= {"share": share, "low": low, "high": high}
                if cell in moves:
                    row |= zip(CHANGE_COLUMNS, moves[cell][at], strict=True)
                elif cells.has_periods:
                    row |= dict.fromkeys(CHANGE_COLUMNS)
                yield row


def shares_of_scored(
    model: Model, scored: Scored, groups: Sequence[Hashable] | None = None
) -> list[Share]:
    """For rows that are scored already. Non-answers are left out."""
    answers = np.flatnonzero(scored.is_answer).tolist()
    keys, tally = Keys(), Tally(model)
    names = [WHOLE if groups is None else groups[row] for row in answers]
    tally.add(scored.take(scored.is_answer), keys.number(names, [None] * len(names)))
    cells = keys.cells(has_periods=False)
    return list(shares(tally, tally.totals(cells), cells))


def _share_figures(tally: Tally, totals: Totals, cells: Indices) -> Floats:
    """(cells, classes, 3): the share, and the ends of its range."""
    draws = mix_draws(tally.group_models, totals, cells)
    return np.stack([draws.mean(0), *np.quantile(draws, RANGE_QUANTILES, 0)], -1).round(_DIGITS)


def _change_figures(
    changes: Changes, middles: Floats, cells: Indices, previous: Indices
) -> dict[int, list[list[float]]]:
    """By cell, then class: the difference of the shares as they are shown, and its range."""
    if not len(cells):
        return {}
    change = middles[cells] - middles[previous]
    low, high = changes.ranges(cells, previous)
    figures = np.stack([change, np.minimum(low, change), np.maximum(high, change)], -1)
    return dict(zip(cells.tolist(), figures.round(_DIGITS).tolist(), strict=True))
