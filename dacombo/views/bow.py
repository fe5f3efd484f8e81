"""v: the sparse bag of n-grams."""

from typing import Self

import torch

from dacombo.config import Settings
from dacombo.core.sparse import SparseRows
from dacombo.text.terms import ENDING, HEADLINE
from dacombo.text.vocabulary import Documents
from dacombo.views.base import View, inverse_frequency, tfidf

# The headline's and the ending's terms count again, as bags with these norms.
_EMPHASIS = {HEADLINE: 0.4, ENDING: 0.2}
# Without these made-up terms, the only word of a text would weigh as much as a whole review.
_PADDING_TERMS = 10
_CHUNK_ROWS = 2048


class BagOfWords(View):
    name = "bow"

    @classmethod
    def fit(cls, documents: Documents, settings: Settings) -> tuple[Self, SparseRows]:
        uses_idf = settings.weighting == "tfidf"
        view = cls(settings, {"idf": inverse_frequency(documents.terms)} if uses_idf else {})
        return view, view.embed(documents)

    def embed(self, documents: Documents) -> SparseRows:
        terms = documents.terms
        if self.settings.weighting == "tfidf":
            return tfidf(terms, self.tensors["idf"])
        emphasis = terms.values.new_tensor([_EMPHASIS.get(zone, 0) for zone in range(3)])
        values = torch.empty_like(terms.values)
        for rows, chunk in terms.chunks(_CHUNK_ROWS):
            start = int(terms.offsets[rows.start])
            entries = slice(start, start + len(chunk.values))
            first_cells = torch.arange(0, 3 * len(chunk), 3, dtype=torch.int32, device=terms.device)
            cells = chunk.by_row(first_cells).add_(documents.zones[entries])  # row and zone
            sizes = torch.bincount(cells, minlength=3 * len(chunk)).view(-1, 3)
            weights = (sizes.sum(1, keepdim=True) + _PADDING_TERMS).rsqrt()
            weights = weights + emphasis * sizes.clamp_min(1).rsqrt()
            torch.index_select(weights.view(-1), 0, cells, out=values[entries])
        return terms.with_values(values)
