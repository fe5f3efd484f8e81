"""What a view is, and the steps that several share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from dacombo.config import Settings
from dacombo.core.arrays import Floats, Singles
from dacombo.core.sparse import Block, SparseRows
from dacombo.text.documents import Documents

# A few hundred dimensions are well determined by this many documents.
_BASIS_DOCUMENTS = 40_000


@dataclass(eq=False)
class View(ABC):
    """Fitted on text alone. Its settings, arrays and notes are all that a checkpoint keeps.

    `fit` may import torch. `embed` needs only NumPy, so that a saved model does too.
    """

    name: ClassVar[str]
    switch: ClassVar[str | None] = None  # a setting that turns it on, in place of `views`
    runs_alone: ClassVar[bool] = False  # it has threads of its own, and wants large chunks
    settings: Settings
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def fit(cls, documents: Documents, settings: Settings) -> tuple[Self, Block]:
        """The fitted view, and the documents in it. By default there is nothing to learn."""
        view = cls(settings)
        return view, view.embed(documents)

    @classmethod
    def is_saved(cls, settings: Settings) -> bool:
        """False if the view serves a teacher only."""
        return True

    @classmethod
    def is_multilingual(cls, settings: Settings) -> bool:
        """Whether labels in one language carry over to another through it."""
        return False

    @abstractmethod
    def embed(self, documents: Documents) -> Block:
        """(documents, width), with rows of about unit norm. A row depends on its own text only."""

    def coverage(self, block: Block) -> Floats | float:
        """From 0 to 1, how well it reads each text even if the vocabulary has none of its words."""
        return 0.0


def basis_sample(counts: SparseRows, settings: Settings) -> SparseRows:
    """The rows to learn a dense basis from: all, or short runs drawn from a large corpus."""
    if len(counts) <= _BASIS_DOCUMENTS:
        return counts
    run, rng = 10, np.random.default_rng(settings.random_state)
    drawn = rng.permutation(len(counts) // run)[: _BASIS_DOCUMENTS // run]
    return SparseRows.stack([counts[start : start + run] for start in (drawn * run).tolist()])


def inverse_frequency(counts: SparseRows) -> Singles:
    return np.log((1 + len(counts)) / (1 + counts.document_frequency()), dtype=np.float32) + 1


def tfidf(counts: SparseRows, idf: Singles) -> SparseRows:
    """Sublinear, on unit rows."""
    values = (1 + np.log(counts.values)) * counts.by_column(idf)
    return counts.with_values(
        values / counts.by_row(np.sqrt(counts.with_values(values**2).row_sums()))
    )


def standardise(vectors: Singles, mean: Singles) -> Singles:
    """Centred unit vectors. A document with nothing known in it stays at zero."""
    centred = vectors - mean
    centred *= ((np.vecdot(vectors, vectors) > 0) / np.sqrt(np.vecdot(centred, centred) + 1e-24))[
        :, None
    ]
    return centred
