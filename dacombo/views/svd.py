"""g: a randomised truncated SVD of the words' TF-IDF matrix (Halko, Martinsson and Tropp 2011)."""

from typing import Self

from dacombo.config import Settings
from dacombo.core.arrays import Singles
from dacombo.core.devices import choose_device
from dacombo.core.sparse import SparseRows
from dacombo.text.documents import Documents
from dacombo.views.base import View, basis_sample, inverse_frequency, standardise, tfidf

_SPARE_DIRECTIONS = 15
_POWER_ITERATIONS = 4


class Svd(View):
    name = "svd"

    @classmethod
    def fit(cls, documents: Documents, settings: Settings) -> tuple[Self, Singles]:
        idf = inverse_frequency(documents.words)
        matrix = tfidf(documents.words, idf)
        _, directions = truncated_svd(
            basis_sample(matrix, settings), settings.svd_dim + 1, settings
        )
        # The first direction is the average document, unless the corpus is too small to have one.
        directions = directions[:, int(directions.shape[1] > settings.svd_dim) :].copy()
        vectors = matrix @ directions
        mean = vectors.mean(0)
        view = cls(settings, {"idf": idf, "directions": directions, "mean": mean})
        return view, standardise(vectors, mean)

    def embed(self, documents: Documents) -> Singles:
        vectors = tfidf(documents.words, self.arrays["idf"]) @ self.arrays["directions"]
        return standardise(vectors, self.arrays["mean"])


def truncated_svd(rows: SparseRows, rank: int, settings: Settings) -> tuple[Singles, Singles]:
    """The largest singular values, and the right singular vectors as (columns, rank)."""
    import torch

    from dacombo.core.tensors import SparseTensor, random_source

    matrix = SparseTensor.of(rows, choose_device(settings.device))
    size = min(rank + _SPARE_DIRECTIONS, *matrix.shape)
    basis = torch.randn(len(matrix), size, generator=random_source(settings.random_state))
    basis = basis.to(matrix.device)
    for _ in range(_POWER_ITERATIONS + 1):
        basis = torch.linalg.qr(matrix @ (matrix.T @ basis)).Q
    directions, values, _ = torch.linalg.svd(matrix.T @ basis, full_matrices=False)
    return values[:rank].cpu().numpy(), directions[:, :rank].cpu().numpy()
