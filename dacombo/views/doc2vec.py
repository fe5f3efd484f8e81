"""e: doc2vec. Word vectors come from our trainer or gensim's; inference is always ours."""

from typing import Self

import numpy as np
import torch
from torch import Tensor

from dacombo.config import Settings
from dacombo.core.errors import DacomboError
from dacombo.core.sparse import SparseRows
from dacombo.text.vocabulary import Documents
from dacombo.views import dbow
from dacombo.views.base import View, basis_sample, random_source, standardise

_INFERENCE_STEPS = {"torch": 2, "gensim": 6}  # gensim's vectors lack the bias that starts us close
_GENSIM_PENALTY = 5.0
_GENSIM_EPOCHS = 20
_GENSIM_MAX_WORDS = 10_000  # it silently drops the rest of a longer document


class Doc2Vec(View):
    name = "doc2vec"

    @classmethod
    def fit(cls, documents: Documents, settings: Settings) -> tuple[Self, Tensor]:
        generator = random_source(settings)
        counts = basis_sample(documents.words, generator)
        words = dbow.WordStatistics.of(counts)
        if settings.doc2vec_trainer == "gensim":
            vectors = _train_with_gensim(counts, settings)
            bias, penalty = torch.zeros_like(words.bias), _GENSIM_PENALTY
        else:
            vectors = dbow.train(counts, words, settings.doc2vec_dim, generator)
            bias, penalty = words.bias, dbow.schedule(counts)[0]
        side, _ = dbow.Side.of(vectors, bias, words.mass, words.noise, offset=0.5)
        state = {"keep_rate": words.keep_rate, "penalty": bias.new_tensor(penalty)}
        view = cls(settings, {**vars(side), **state})
        # Training documents are inferred too, so that they look like any later ones.
        inferred = view._infer(documents)
        view.tensors["mean"] = inferred.mean(0)
        return view, standardise(inferred, view.tensors["mean"])

    def embed(self, documents: Documents) -> Tensor:
        return standardise(self._infer(documents), self.tensors["mean"])

    def _infer(self, documents: Documents) -> Tensor:
        saved = self.tensors
        return dbow.infer(
            dbow.subsample(documents.words, saved["keep_rate"]),
            dbow.Side(saved["vectors"], saved["bias"], saved["curvature"], saved["negatives"]),
            float(saved["penalty"]),
            _INFERENCE_STEPS[self.settings.doc2vec_trainer],
        )


def _train_with_gensim(counts: SparseRows, settings: Settings) -> Tensor:
    try:
        from gensim.models import doc2vec
    except ImportError as error:
        raise DacomboError(
            f"the gensim trainer needs gensim ({error}), which comes with dacombo up to Python "
            '3.13 only; install it, or set doc2vec_trainer = "torch"'
        ) from error

    rng = np.random.default_rng(settings.random_state)
    names = np.arange(counts.width).astype(str).astype(object)
    corpus = []
    for rows, row in counts.to(torch.device("cpu")).chunks(1):
        # PV-DBOW ignores word order, so a shuffled bag stands for the text.
        words = rng.permutation(names[row.columns.numpy()].repeat(row.values.long().numpy()))
        corpus += [
            doc2vec.TaggedDocument(words[start : start + _GENSIM_MAX_WORDS].tolist(), [rows.start])
            for start in range(0, len(words), _GENSIM_MAX_WORDS)
        ]
    model = doc2vec.Doc2Vec(
        corpus,
        dm=0,
        vector_size=settings.doc2vec_dim,
        epochs=_GENSIM_EPOCHS,
        negative=dbow.NEGATIVE_RATE,
        sample=dbow.SUBSAMPLING,
        min_count=1,
        workers=1,  # with more, results differ from run to run
        seed=settings.random_state,
    )
    vectors = np.zeros((counts.width, settings.doc2vec_dim), np.float32)
    vectors[[int(name) for name in model.wv.index_to_key]] = model.syn1neg
    return torch.from_numpy(vectors).to(counts.device)
