"""Reading Parquet. Values are the same whether or not pandas is installed."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.tables.decoding import reading
from dacombo.tables.table import BATCH_CHARACTERS, Batch, Table

_MOST_BATCH_ROWS = 4096


def import_pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise DacomboError(f"Parquet needs pyarrow ({error}); run: pip install pyarrow") from error
    return pyarrow


class ArrowColumn(Sequence[Any]):
    """Becomes Python values only when asked, so that Parquet reaches Parquet untouched."""

    def __init__(self, array: Any, name: str) -> None:
        self.array, self.name = array, name

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            # A copy, as a view would keep the whole batch in memory.
            return ArrowColumn(import_pyarrow().concat_arrays([self.array[at]]), self.name)
        return self._values[at]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    @cached_property
    def _values(self) -> list[Any]:
        with reading(self.name, "Parquet"):
            try:
                plain = self.array.cast(_plain_type(self.array.type, times_as_text=False))
                return list(plain.to_pylist())
            except (ValueError, OverflowError):  # nanoseconds, or a year that Python's dates lack
                plain = self.array.cast(_plain_type(self.array.type, times_as_text=True))
                return list(plain.to_pylist())


def read_parquet(name: str, stack: ExitStack) -> Table:
    parquet = import_pyarrow().parquet
    with reading(name, "Parquet"):
        file = stack.enter_context(parquet.ParquetFile(name, pre_buffer=False, buffer_size=1 << 20))
        schema = file.schema_arrow

    def batches() -> Iterator[Batch]:
        with reading(name, "Parquet"):
            # Sizes in the metadata are those before a dictionary is expanded, so look at rows too.
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            sizes = [group.total_byte_size // max(group.num_rows, 1) for group in groups]
            first = next(file.iter_batches(16), None)
            row_bytes = max([1, *sizes, first.nbytes // len(first) if first else 0])
            rows, start = min(4 * BATCH_CHARACTERS // row_bytes + 1, _MOST_BATCH_ROWS), 1
            for batch in filter(None, file.iter_batches(rows)):
                columns: list[Sequence[Any]] = [ArrowColumn(array, name) for array in batch.columns]
                yield Batch(range(start, start + len(batch)), columns)
                start += len(batch)

    return Table(name, schema.names, batches(), schema=schema)


def _plain_type(kind: Any, times_as_text: bool) -> Any:
    """The type without nanoseconds, for which pyarrow would turn to pandas."""
    pyarrow = import_pyarrow()
    types = pyarrow.types

    def plain(field: Any) -> Any:
        return field.with_type(_plain_type(field.type, times_as_text))

    if types.is_struct(kind):
        return pyarrow.struct(map(plain, kind))
    if types.is_map(kind):
        return pyarrow.map_(plain(kind.key_field), plain(kind.item_field))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        item = plain(kind.value_field)
        return kind if item == kind.value_field else pyarrow.large_list(item)
    if times_as_text and types.is_temporal(kind):
        return pyarrow.string()
    if getattr(kind, "unit", None) != "ns":
        return kind
    if types.is_timestamp(kind):
        return pyarrow.timestamp("us", kind.tz)
    return pyarrow.duration("us") if types.is_duration(kind) else pyarrow.time64("us")
