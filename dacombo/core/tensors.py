"""Blocks as torch tensors on any device, for training."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dacombo.core.arrays import Mask
from dacombo.core.sparse import Blocks, SparseRows

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")


@dataclass(frozen=True, eq=False)
class SparseTensor:
    """Compressed rows. Unlike torch's own CSR tensors, these slice and transpose quickly."""

    offsets: Tensor  # (rows + 1,) int32
    columns: Tensor  # (entries,) int32
    values: Tensor  # (entries,) float32
    width: int

    @classmethod
    def of(cls, rows: SparseRows, device: torch.device) -> "SparseTensor":
        offsets, columns = (torch.from_numpy(part).int() for part in (rows.offsets, rows.columns))
        return cls(offsets, columns, torch.from_numpy(rows.values), rows.width).to(device)

    def __len__(self) -> int:
        return self.offsets.shape[0] - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def device(self) -> torch.device:
        return self.values.device

    def __matmul__(self, dense: Tensor) -> Tensor:
        # A CSR product is twice as fast for one column, and embedding_bag for more.
        if dense.shape[1] == 1 and len(self) > 1:
            return torch.mv(self.csr(), dense[:, 0].contiguous())[:, None]
        return torch.nn.functional.embedding_bag(
            self.columns,
            dense.contiguous(),
            self.offsets,
            mode="sum",
            per_sample_weights=self.values,
            include_last_offset=True,
        )

    def sampled_product(self, left: Tensor, right: Tensor) -> Tensor:
        """For each entry, its row of `left` times its column's row of `right`."""
        if not len(self.values):  # CUDA does not guard against an empty matrix
            return self.values
        product: Tensor = torch.sparse.sampled_addmm(self.csr(), left, right.T, beta=0)
        return product.values()

    def __getitem__(self, rows: slice) -> "SparseTensor":
        start, stop, _ = rows.indices(len(self))
        if stop - start == len(self):
            return self
        offsets = self.offsets[start : stop + 1]
        entries = slice(int(offsets[0]), int(offsets[-1]))
        return SparseTensor(
            offsets - offsets[0], self.columns[entries], self.values[entries], self.width
        )

    def chunks(self, size: int) -> Iterator[tuple[slice, "SparseTensor"]]:
        for start in range(0, max(len(self), 1), size):
            rows = slice(start, start + size)
            yield rows, self[rows]

    @cached_property
    def T(self) -> "SparseTensor":
        from scipy.sparse import csr_array  # six times as fast as torch at this

        parts = tuple(part.cpu().numpy() for part in (self.values, self.columns, self.offsets))
        flipped = csr_array(parts, shape=self.shape).tocsc()
        return SparseTensor(
            torch.from_numpy(flipped.indptr).int(),
            torch.from_numpy(flipped.indices).int(),
            torch.from_numpy(flipped.data),
            len(self),
        ).to(self.device)

    def to(self, device: torch.device) -> "SparseTensor":
        return SparseTensor(
            self.offsets.to(device), self.columns.to(device), self.values.to(device), self.width
        )

    def with_values(self, values: Tensor) -> "SparseTensor":
        return SparseTensor(self.offsets, self.columns, values, self.width)

    def by_row(self, per_row: Tensor) -> Tensor:
        """For each entry, its row's value."""
        rows = torch.repeat_interleave(self.offsets.diff(), output_size=len(self.values))
        return per_row.index_select(0, rows)

    def by_column(self, per_column: Tensor) -> Tensor:
        """For each entry, its column's value."""
        return per_column.index_select(0, self.columns)

    def row_sums(self) -> Tensor:
        return torch.segment_reduce(self.values, "sum", offsets=self.offsets, unsafe=True)

    def column_sums(self) -> Tensor:
        return self.values.new_zeros(self.width).scatter_add_(0, self.columns, self.values)

    def csr(self) -> Tensor:
        return torch.sparse_csr_tensor(
            self.offsets,
            self.columns,
            self.values,
            self.shape,
            device=self.device,
            check_invariants=False,
        )

    @staticmethod
    def stack(parts: Sequence["SparseTensor"]) -> "SparseTensor":
        if len(parts) == 1:
            return parts[0]
        lengths = [parts[0].offsets[:1], *(part.offsets.diff() for part in parts)]
        return SparseTensor(
            torch.cat(lengths).cumsum(0, dtype=torch.int32),
            torch.cat([part.columns for part in parts]),
            torch.cat([part.values for part in parts]),
            parts[0].width,
        )


# One view of some documents, a row each; and all their views, by name.
TensorBlock = Tensor | SparseTensor
TensorBlocks = dict[str, TensorBlock]


def take_rows(blocks: TensorBlocks, rows: Mask) -> TensorBlocks:
    """Each block's chosen rows. One unbroken run of them is not copied."""
    if rows.all():
        return blocks
    edges = np.flatnonzero(np.diff(rows, prepend=False, append=False)).tolist()
    runs = list(map(slice, edges[::2], edges[1::2])) or [slice(0)]
    return {
        name: SparseTensor.stack([block[run] for run in runs])
        if isinstance(block, SparseTensor)
        else torch.cat([block[run] for run in runs])
        for name, block in blocks.items()
    }


def to_tensors(blocks: Blocks, device: torch.device) -> TensorBlocks:
    return {
        name: SparseTensor.of(block, device)
        if isinstance(block, SparseRows)
        else torch.from_numpy(np.ascontiguousarray(block, np.float32)).to(device)
        for name, block in blocks.items()
    }


def random_source(seed: int) -> torch.Generator:
    """Always on the CPU, so that a seed draws the same numbers for every device."""
    return torch.Generator().manual_seed(seed)


@contextmanager
def torch_defaults() -> Iterator[None]:
    """Whatever mode or default type the caller has set, for the length of a fit."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.inference_mode(False), torch.no_grad():
            yield
    finally:
        torch.set_default_dtype(dtype)
