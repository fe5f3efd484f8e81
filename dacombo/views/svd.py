"""g: a randomised truncated SVD of the words' TF-IDF matrix (Halko, Martinsson and Tropp 2011)."""

from typing import Self

import torch
from torch import Tensor

from dacombo.config import Settings
from dacombo.core.sparse import SparseRows
from dacombo.text.vocabulary import Documents
from dacombo.views.base import (
    View,
    basis_sample,
    inverse_frequency,
    random_source,
    standardise,
    tfidf,
)

_SPARE_DIRECTIONS = 15
_POWER_ITERATIONS = 4


class Svd(View):
    name = "svd"

    @classmethod
    def fit(cls, documents: Documents, settings: Settings) -> tuple[Self, Tensor]:
        generator = random_source(settings)
        idf = inverse_frequency(documents.words)
        matrix = tfidf(documents.words, idf)
        _, directions = truncated_svd(
            basis_sample(matrix, generator), settings.svd_dim + 1, generator
        )
        # The first direction is the average document, unless the corpus is too small to have one.
        directions = directions[:, int(directions.shape[1] > settings.svd_dim) :].contiguous()
        vectors = matrix @ directions
        mean = vectors.mean(0)
        view = cls(settings, {"idf": idf, "directions": directions, "mean": mean})
        return view, standardise(vectors, mean)

    def embed(self, documents: Documents) -> Tensor:
        vectors = tfidf(documents.words, self.tensors["idf"]) @ self.tensors["directions"]
        return standardise(vectors, self.tensors["mean"])


def truncated_svd(
    matrix: SparseRows, rank: int, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """The largest singular values, and the right singular vectors as (columns, rank)."""
    size = min(rank + _SPARE_DIRECTIONS, *matrix.shape)
    basis = torch.randn(len(matrix), size, generator=generator).to(matrix.device)
    for _ in range(_POWER_ITERATIONS + 1):
        basis = torch.linalg.qr(matrix @ (matrix.T @ basis)).Q
    directions, values, _ = torch.linalg.svd(matrix.T @ basis, full_matrices=False)
    return values[:rank], directions[:, :rank]
