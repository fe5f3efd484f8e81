"""Where each row belongs. A cell is one group in one period."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dacombo.core.arrays import Indices
from dacombo.core.errors import DacomboError

MAX_CELLS = 10_000
WHOLE = "all"  # the group of every row, if none is given
NO_CELL = -1


@dataclass(frozen=True)
class Cells:
    """In order of group, then of period. None, for a missing one, comes last."""

    groups: list[Any]
    periods: list[Any]
    has_periods: bool
    of_key: Indices  # the cell of each of `Keys`' numbers
    previous: Indices  # each cell's period before, in the same group, or NO_CELL
    group_ranks: Indices  # each cell's group's place among all groups
    period_ranks: Indices

    def __len__(self) -> int:
        return len(self.groups)


class Keys:
    """Numbers each pair of a group and a period as it comes.

    Which period a date is in may be known only after the last row, as 01/02/2024 has two readings.
    """

    def __init__(self) -> None:
        self._numbers: dict[tuple[Hashable, Hashable], int] = {}
        self._groups: set[Hashable] = set()

    def number(self, groups: Iterable[Hashable], periods: Iterable[Hashable]) -> Indices:
        keys = list(zip(groups, periods, strict=True))
        self._groups.update(group for group, _ in keys)
        _check_count(len(self._groups))
        return np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys], int)

    @property
    def periods(self) -> set[Hashable]:
        return {period for _, period in self._numbers}

    def cells(self, has_periods: bool, renamed: Mapping[Any, Hashable] | None = None) -> Cells:
        """Periods that are `renamed` alike become one."""
        keys = [(group, renamed[period] if renamed else period) for group, period in self._numbers]
        try:
            group_ranks = _ranks(self._groups)
        except TypeError:
            group_ranks = {group: at for at, group in enumerate(sorted(self._groups, key=str))}
        try:
            period_ranks = _ranks({period for _, period in keys})
        except TypeError as error:
            raise DacomboError(f"the values of `period` cannot be put in order: {error}") from None
        names = sorted(set(keys), key=lambda key: (group_ranks[key[0]], period_ranks[key[1]]))
        _check_count(len(names))

        previous = np.full(len(names), NO_CELL)
        for at, (group, period) in enumerate(names):
            if at and period is not None and group_ranks[names[at - 1][0]] == group_ranks[group]:
                previous[at] = at - 1
        places = {name: at for at, name in enumerate(names)}
        return Cells(
            groups=[group for group, _ in names],
            periods=[period for _, period in names],
            has_periods=has_periods,
            of_key=np.array([places[key] for key in keys], int),
            previous=previous,
            group_ranks=np.array([group_ranks[group] for group, _ in names], int),
            period_ranks=np.array([period_ranks[period] for _, period in names], int),
        )


def _ranks(values: set[Any]) -> dict[Any, int]:
    in_order = sorted(values, key=lambda value: (value is None, value))
    return {value: rank for rank, value in enumerate(in_order)}


def _check_count(cells: int) -> None:
    if cells > MAX_CELLS:
        raise DacomboError(f"there are over {MAX_CELLS:,} groups; choose a coarser grouping")
