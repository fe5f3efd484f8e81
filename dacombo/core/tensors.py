"""Blocks as torch tensors on any device, for training."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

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

    @classmethod
    def of_tensor(cls, tensor: Tensor) -> "SparseTensor":
        """A dense one keeps all its entries, which is quicker than finding its zeros."""
        rows, width = tensor.shape
        if tensor.layout == torch.strided:
            offsets = torch.arange(rows + 1, dtype=torch.int32, device=tensor.device) * width
            columns = torch.arange(width, dtype=torch.int32, device=tensor.device).repeat(rows)
            return cls(offsets, columns, tensor.flatten(), width)
        csr = tensor.to_sparse_csr()
        return cls(csr.crow_indices().int(), csr.col_indices().int(), csr.values(), width)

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
        columns, values = self.columns[entries], self.values[entries]
        if self.device.type == "cuda":  # cuSPARSE needs aligned memory, and a slice starts anywhere
            columns, values = columns.clone(), values.clone()
        return SparseTensor(offsets - offsets[0], columns, values, self.width)

    def take(self, rows: Tensor) -> "SparseTensor":
        """A copy of the rows with these numbers."""
        starts, lengths = self.offsets[:-1][rows], self.offsets.diff()[rows]
        entries = _ranges(starts, lengths)
        columns, values = (of.index_select(0, entries) for of in (self.columns, self.values))
        return SparseTensor(_offsets(lengths), columns, values, self.width)

    def chunks(self, size: int) -> Iterator[tuple[slice, "SparseTensor"]]:
        for start in range(0, max(len(self), 1), size):
            rows = slice(start, start + size)
            yield rows, self[rows]

    @cached_property
    def T(self) -> "SparseTensor":
        flipped = self.to_scipy().tocsc()  # six times as fast as torch at this
        return SparseTensor(
            torch.from_numpy(flipped.indptr).int(),
            torch.from_numpy(flipped.indices).int(),
            torch.from_numpy(flipped.data),
            len(self),
        ).to(self.device)

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        parts = tuple(part.cpu().numpy() for part in (self.values, self.columns, self.offsets))
        return csr_array(parts, shape=self.shape)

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


def _offsets(lengths: Tensor) -> Tensor:
    return torch.cat([lengths.new_zeros(1), lengths.cumsum(0, dtype=torch.int32)])


def _ranges(starts: Tensor, lengths: Tensor) -> Tensor:
    """The numbers from each start on, so many of each, as one tensor."""
    shifts = (starts - _offsets(lengths)[:-1]).repeat_interleave(lengths)
    return shifts + torch.arange(len(shifts), device=shifts.device)


# One view of some documents, a row each; and all their views, by name.
TensorBlock = Tensor | SparseTensor
TensorBlocks = dict[str, TensorBlock]


class Views(dict[str, Tensor]):
    """Each view of some texts, by name, as a dense or sparse CSR tensor with a row for each.

    Those from `embed` also know each row's language and coverage, which calibration needs.
    """

    languages: Tensor | None = None
    coverage: Tensor | None = None

    @classmethod
    def of(cls, blocks: Mapping[str, TensorBlock]) -> "Views":
        return cls(
            (name, block.csr() if isinstance(block, SparseTensor) else block)
            for name, block in blocks.items()
        )

    def take(self, rows: Tensor | Sequence[int] | slice) -> "Views":
        """Some rows, such as a minibatch. torch cannot index a CSR tensor's."""
        first = next(iter(self.values()))
        numbers = torch.arange(first.shape[0], device=first.device)[rows]

        def taken(tensor: Tensor) -> Tensor:
            if tensor.layout == torch.strided:
                return tensor[numbers]
            return SparseTensor.of_tensor(tensor).take(numbers).csr()

        return self._map(taken)

    def chunks(self, size: int) -> Iterator["Views"]:
        rows = next(iter(self.values())).shape[0]
        return (self.take(slice(start, start + size)) for start in range(0, max(rows, 1), size))

    def to(self, device: torch.device | str) -> "Views":
        return self._map(lambda tensor: tensor.to(device))

    def _map(self, change: Callable[[Tensor], Tensor]) -> "Views":
        changed = Views((name, change(tensor)) for name, tensor in self.items())
        if self.languages is not None and self.coverage is not None:
            changed.languages, changed.coverage = change(self.languages), change(self.coverage)
        return changed


def concatenate(tensors: Sequence[Tensor]) -> TensorBlock:
    """Side by side, and sparse if any is. `torch.cat` takes no CSR tensors."""
    if all(tensor.layout == torch.strided for tensor in tensors):
        return torch.cat(list(tensors), 1)
    parts = [SparseTensor.of_tensor(tensor) for tensor in tensors]
    offsets = torch.stack([part.offsets for part in parts]).sum(0, dtype=torch.int32)
    entries = sum(len(part.values) for part in parts)
    columns, values = offsets.new_empty(entries), parts[0].values.new_empty(entries)
    starts, width = offsets[:-1], 0
    for part in parts:
        lengths = part.offsets.diff()
        places = _ranges(starts, lengths)
        columns.scatter_(0, places, part.columns + width)
        values.scatter_(0, places, part.values.to(values.dtype))
        starts, width = starts + lengths, width + part.width
    return SparseTensor(offsets, columns, values, width)


def matmul(rows: Tensor, matrix: Tensor) -> Tensor:
    """`rows @ matrix`, with a quicker gradient for CSR rows."""
    if rows.layout != torch.sparse_csr or rows.requires_grad:
        return rows @ matrix
    product: Tensor = _SparseProduct.apply(SparseTensor.of_tensor(rows), matrix)
    return product


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: SparseTensor, matrix: Tensor) -> Tensor:
        context.rows = rows
        with torch.autocast(rows.device.type, enabled=False):
            return rows @ matrix.detach()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        rows = context.rows
        if rows.device.type != "cpu":
            return None, rows.csr().t() @ gradient
        # torch would first sort the entries by column, which takes most of a step.
        return None, torch.from_numpy(rows.to_scipy().T @ gradient.numpy())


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
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """For layers that draw from torch's global generators, which are then put back as they were."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


@contextmanager
def plain_modes() -> Iterator[None]:
    """Undo the caller's gradient mode, autocast and default device, in this thread only."""
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.no_grad())
        for kind in ("cpu", "cuda"):
            if torch.is_autocast_enabled(kind):
                stack.enter_context(torch.autocast(kind, enabled=False))
        if torch.get_default_device().type != "cpu":  # only then, as it slows every operation
            stack.enter_context(torch.device("cpu"))
        yield


@contextmanager
def torch_defaults() -> Iterator[None]:
    """Also the default type, for the length of a fit. All threads share it, so scoring may not."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with plain_modes():
            yield
    finally:
        torch.set_default_dtype(dtype)
