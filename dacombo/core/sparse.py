"""A sparse matrix in NumPy alone, as views give them. `tensors.py` has its twin for training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import Indices, Singles

_GATHERED_VALUES = 500_000  # keeps the gathered rows of a product in the processor's cache


@dataclass(eq=False, slots=True)
class SparseRows:
    offsets: Indices  # (rows + 1,)
    columns: NDArray[np.integer[Any]]  # (entries,)
    values: Singles  # (entries,)
    width: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def lengths(self) -> Indices:
        return self.offsets[1:] - self.offsets[:-1]

    def __matmul__(self, dense: Singles) -> Singles:
        if len(self.offsets) == 2:
            return (self.values @ dense.take(self.columns, 0))[None]
        if dense.shape[1] == 1:
            return self.with_values(self.values * dense[:, 0].take(self.columns)).row_sums()[
                :, None
            ]
        product = np.zeros((len(self), dense.shape[1]), np.float32)
        for rows, entries, is_entry in self._padded(dense.shape[1]):
            weights = self.values.take(entries) * is_entry
            product[rows] = (weights[:, None] @ dense.take(self.columns.take(entries), 0))[:, 0]
        return product

    def sampled_product(self, left: Singles, right: Singles) -> Singles:
        """For each entry, its row of `left` times its column's row of `right`."""
        products = np.empty_like(self.values)
        for rows, entries, is_entry in self._padded(right.shape[1]):
            padded = right.take(self.columns.take(entries), 0) @ left[rows, :, None]
            products[entries[is_entry]] = padded[is_entry, 0]
        return products

    def _padded(self, width: int) -> Iterator[tuple[Indices, Indices, NDArray[np.bool_]]]:
        """Rows of like length with their entries, padded to a rectangle so that BLAS can work."""
        lengths = self.lengths
        order, start = (-lengths).argsort(), 0
        while start < len(order) and (longest := int(lengths[order[start]])):
            rows = order[start : (start := start + _GATHERED_VALUES // (width * longest) + 1)]
            places = np.arange(longest)
            is_entry = places < lengths[rows, None]
            yield rows, (self.offsets[rows, None] + places) * is_entry, is_entry

    def __getitem__(self, rows: slice) -> "SparseRows":
        start, stop, _ = rows.indices(len(self))
        offsets = self.offsets[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        return SparseRows(
            offsets - offsets[0], self.columns[entries], self.values[entries], self.width
        )

    def with_values(self, values: Singles) -> "SparseRows":
        return SparseRows(self.offsets, self.columns, values, self.width)

    def by_row(self, per_row: NDArray[Any]) -> NDArray[Any]:
        """For each entry, its row's value."""
        return per_row.repeat(self.lengths)

    def by_column(self, per_column: Singles) -> Singles:
        """For each entry, its column's value."""
        return per_column.take(self.columns)

    def row_sums(self) -> Singles:
        return segment_sums(self.values, self.offsets)

    def document_frequency(self) -> Indices:
        """In how many rows each column has an entry."""
        return np.bincount(self.columns, minlength=self.width)

    @staticmethod
    def stack(parts: Sequence["SparseRows"]) -> "SparseRows":
        return SparseRows(
            np.concatenate([[0], *(part.lengths for part in parts)]).cumsum(),
            np.concatenate([part.columns for part in parts], dtype=np.int32, casting="unsafe"),
            np.concatenate([part.values for part in parts]),
            parts[0].width,
        )


def segment_sums(values: Singles, offsets: Indices) -> Singles:
    """Along the first axis, between each offset and the next. The last is the end."""
    if len(offsets) == 2:
        return np.add.reduce(values, keepdims=True)
    sums = np.zeros((len(offsets) - 1, *values.shape[1:]), np.float32)
    filled = offsets[1:] > offsets[:-1]
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled])
    return sums


# One view of some documents, a row each; and all their views, by name.
Block = Singles | SparseRows
Blocks = dict[str, Block]
