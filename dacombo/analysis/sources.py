"""Python's lists, or users' files -> batches of texts, each with its group and its period."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dacombo.analysis.cells import WHOLE, Cells, Keys
from dacombo.core.errors import DacomboError
from dacombo.core.inputs import as_labels, as_texts, is_missing
from dacombo.tables import dates
from dacombo.tables.columns import check_names, columns_named
from dacombo.tables.layout import Layout
from dacombo.tables.readers import open_table
from dacombo.tables.table import Table, column_texts
from dacombo.tables.texts import TextColumns

_BATCH_ROWS = 20_000


class Rows(NamedTuple):
    texts: list[str]
    groups: Sequence[Hashable]
    periods: Sequence[Hashable]

    def take(self, rows: list[int]) -> "Rows":
        texts, groups, periods = self
        return Rows(
            [texts[row] for row in rows],
            [groups[row] for row in rows],
            [periods[row] for row in rows],
        )


class Lists:
    def __init__(
        self, texts: Iterable[Any], by: Iterable[Hashable] | None, period: Iterable[Any] | None
    ) -> None:
        texts = as_texts(texts)
        groups = [WHOLE] * len(texts) if by is None else _one_each(by, "by", len(texts))
        periods = [None] * len(texts) if period is None else _one_each(period, "period", len(texts))
        self._rows, self._has_periods = Rows(texts, groups, periods), period is not None

    def __iter__(self) -> Iterator[Rows]:
        for start in range(0, len(self._rows.texts), _BATCH_ROWS):
            batch = slice(start, start + _BATCH_ROWS)
            yield Rows(self._rows.texts[batch], self._rows.groups[batch], self._rows.periods[batch])

    def cells(self, keys: Keys) -> Cells:
        return keys.cells(self._has_periods)


class Files:
    """A group is a tuple of the `by` columns' values. A `period` takes the last as dates."""

    def __init__(
        self,
        files: Sequence[str],
        layout: Layout,
        by: Sequence[str],
        period: str | None = None,
        date_format: str | None = None,
    ) -> None:
        self.files, self.layout, self.by = files, layout, by
        self.period, self.date_format = period, date_format
        self.group_columns = by[:-1] if period else by
        self.left_out = Counter[str]()  # rows without a review, by reason
        self.starts: dict[str, date] = {}  # each period's first day, once `cells` has run

    def __iter__(self) -> Iterator[Rows]:
        for file in self.files:
            with open_table(file, self.layout) as table:
                yield from self._read(file, table)

    def cells(self, keys: Keys) -> Cells:
        if not self.period:
            return keys.cells(has_periods=False)
        names: dict[Any, str | None] = dict.fromkeys(keys.periods)
        for written, day in self._days(names).items():
            start = dates.period_start(day, self.period)
            names[written] = name = dates.period_name(start, self.period)
            self.starts[name] = start
        return keys.cells(has_periods=True, renamed=names)

    def _read(self, file: str, table: Table) -> Iterator[Rows]:
        check_names(self.layout.named, table.columns, table.name)
        columns = [_column(table, name) for name in self.by]
        for batch, texts, no_review in TextColumns(table, self.layout):
            self.left_out.update(no_review.values())
            kept = [at for at in range(len(texts)) if at not in no_review]
            whole_columns = [batch.columns[column] for column in columns]
            values = [[column[at] for at in kept] for column in whole_columns]
            periods: Sequence[Hashable] = [None] * len(kept)
            if self.period:
                periods = [(file, day) for day in self._days_as_written(values.pop())]
            names = [map(str.strip, column_texts(column)) for column in values]
            groups = list(zip(*names, strict=True)) if names else [()] * len(kept)
            yield Rows([texts[at] for at in kept], groups, periods)

    def _days_as_written(self, values: list[Any]) -> list[str]:
        if set(map(type, values)) != {str}:
            return [dates.day_as_written(value, self.date_format) for value in values]
        days = {
            text: dates.day_as_written(text, self.date_format) for text in dict.fromkeys(values)
        }
        return [days[text] for text in values]

    def _days(self, written: Collection[tuple[str, str]]) -> dict[tuple[str, str], date]:
        """One reading for all files, as one may settle another's doubt; or else one for each."""
        where = f"the column {self.by[-1]!r}"
        try:
            days = dates.read_days(sorted({text for _, text in written}), where)
            return {(file, text): days[text] for file, text in written if text in days}
        except DacomboError:
            if len(self.files) == 1:
                raise
        found: dict[tuple[str, str], date] = {}
        for file in self.files:
            own = sorted(text for source, text in written if source == file)
            days = dates.read_days(own, f"{where} of {Path(file).name}")
            found |= {(file, text): day for text, day in days.items()}
        return found


def _column(table: Table, name: str) -> int:
    found = columns_named(table.columns, name)
    if len(found) != 1:
        raise DacomboError(
            f"--by needs one column of {table.name} named {name!r}; "
            f"its columns are: {', '.join(table.columns[:50]):.500}"
        )
    return found[0]


def _one_each(values: Iterable[Any], name: str, count: int) -> list[Any]:
    """With None for whatever is missing."""
    values = as_labels(values, name)
    if len(values) != count:
        raise DacomboError(f"there are {count} texts, but `{name}` has {len(values)} values")
    for value in values:
        if not isinstance(value, Hashable):
            raise DacomboError(f"`{name}` needs one plain value for each text, not {value!r:.40}")
    return [None if is_missing(value) or _is_no_time(value) else value for value in values]


def _is_no_time(value: Any) -> bool:
    return isinstance(value, np.datetime64) and bool(np.isnat(value))
