"""v: the sparse bag of n-grams."""

from typing import Self

import numpy as np

from dacombo.config import Settings
from dacombo.core.sparse import SparseRows
from dacombo.text.documents import ENDING, HEADLINE, Documents
from dacombo.views.base import View, inverse_frequency, tfidf

# The headline's and the ending's terms count again, as bags with these norms.
_EMPHASIS = np.array([{HEADLINE: 0.4, ENDING: 0.2}.get(zone, 0) for zone in range(3)])
# Without these made-up terms, the only word of a text would weigh as much as a whole review.
_PADDING_TERMS = 10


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
            return tfidf(terms, self.arrays["idf"])
        cells = terms.by_row(np.arange(0, 3 * len(terms), 3))  # row and zone
        cells += documents.zones
        sizes = np.bincount(cells, minlength=3 * len(terms)).reshape(-1, 3)
        weights = (terms.lengths[:, None] + _PADDING_TERMS) ** -0.5
        weights = weights + _EMPHASIS / np.sqrt(np.maximum(sizes, 1))
        return terms.with_values(weights.astype(np.float32).take(cells))
