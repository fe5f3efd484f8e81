"""What a view is, and the steps that several share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Self

import torch
from torch import Tensor

from dacombo.config import Settings
from dacombo.core.sparse import Block, SparseRows
from dacombo.text.vocabulary import Documents

# A few hundred dimensions are well determined by this many documents.
_BASIS_DOCUMENTS = 40_000


@dataclass(eq=False)
class View(ABC):
    """Fitted on text alone. Its settings, tensors and notes are all that a checkpoint keeps."""

    name: ClassVar[str]
    switch: ClassVar[str | None] = None  # a setting that turns it on, in place of `views`
    settings: Settings
    tensors: dict[str, Tensor]
    notes: dict[str, str] = field(default_factory=dict)

    @classmethod
    @abstractmethod
    def fit(cls, documents: Documents, settings: Settings) -> tuple[Self, Block]:
        """The fitted view, and the documents in it."""

    @classmethod
    def is_saved(cls, settings: Settings) -> bool:
        """False if the view serves a teacher only."""
        return True

    @abstractmethod
    def embed(self, documents: Documents) -> Block:
        """(documents, width). A row depends on its own text only."""


def random_source(settings: Settings) -> torch.Generator:
    """Always on the CPU, so that a seed draws the same numbers for every device."""
    return torch.Generator().manual_seed(settings.random_state)


def basis_sample(counts: SparseRows, generator: torch.Generator) -> SparseRows:
    """The rows to learn a dense basis from: all, or short runs drawn from a large corpus."""
    if len(counts) <= _BASIS_DOCUMENTS:
        return counts
    run = 10
    drawn = torch.randperm(len(counts) // run, generator=generator)[: _BASIS_DOCUMENTS // run]
    return SparseRows.stack([counts[start : start + run] for start in (drawn * run).tolist()])


def inverse_frequency(counts: SparseRows) -> Tensor:
    return torch.log((1 + len(counts)) / (1 + counts.document_frequency())) + 1


def tfidf(counts: SparseRows, idf: Tensor) -> SparseRows:
    return counts.with_values((1 + counts.values.log()) * counts.by_column(idf)).unit_rows()


def standardise(vectors: Tensor, mean: Tensor) -> Tensor:
    """Centred unit vectors. A document with nothing known in it stays at zero."""
    return torch.nn.functional.normalize(vectors - mean) * vectors.any(1, keepdim=True)
