"""e: doc2vec. Word vectors come from our trainer or gensim's; inference is always ours."""

from functools import cached_property
from typing import Self

import numpy as np

from dacombo.config import Settings
from dacombo.core.arrays import Singles
from dacombo.text.documents import Documents
from dacombo.views import dbow
from dacombo.views.base import View, basis_sample, standardise

_INFERENCE_STEPS = {"torch": 1, "gensim": 6}  # gensim's vectors lack the bias that starts us close


class Doc2Vec(View):
    name = "doc2vec"

    @classmethod
    def fit(cls, documents: Documents, settings: Settings) -> tuple[Self, Singles]:
        from dacombo.views.dbow_training import fit_words

        view = cls(settings, fit_words(basis_sample(documents.words, settings), settings))
        view.arrays["steps"] = np.array(_INFERENCE_STEPS[settings.doc2vec_trainer])
        # Training documents are inferred too, so that they look like any later ones.
        inferred = view._infer(documents)
        view.arrays["mean"] = inferred.mean(0)
        return view, standardise(inferred, view.arrays["mean"])

    def embed(self, documents: Documents) -> Singles:
        return standardise(self._infer(documents), self.arrays["mean"])

    def _infer(self, documents: Documents) -> Singles:
        saved = self.arrays
        kept = dbow.subsample(documents.words, saved["keep_rate"])
        vectors: Singles = dbow.infer(
            kept, self._side, float(saved["penalty"]), int(saved["steps"])
        )
        return vectors

    @cached_property
    def _side(self) -> dbow.Side:
        return dbow.Side(
            *(self.arrays[name] for name in ("vectors", "bias", "curvature", "negatives"))
        )
