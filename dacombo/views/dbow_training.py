"""Training doc2vec's word vectors, in torch or by gensim."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dacombo.config import Settings
from dacombo.core.devices import choose_device
from dacombo.core.errors import DacomboError
from dacombo.core.progress import bar
from dacombo.core.sparse import SparseRows
from dacombo.core.tensors import SparseTensor, random_source
from dacombo.views.dbow import NEGATIVE_RATE, Side, step, subsample

SUBSAMPLING = 1e-3
_SHARED_NEGATIVES = 256
_CHUNK_ROWS = 2048
_GENSIM_PENALTY = 5.0
_GENSIM_EPOCHS = 20
_GENSIM_MAX_WORDS = 10_000  # it silently drops the rest of a longer document


@dataclass(frozen=True)
class WordStatistics:
    keep_rate: Tensor  # (words,)
    mass: Tensor  # m_w: occurrences left after subsampling
    noise: Tensor  # p_w
    bias: Tensor  # b_w: fixed, so that vectors need not spend a dimension on frequency

    @classmethod
    def of(cls, counts: SparseTensor) -> "WordStatistics":
        totals = counts.column_sums().clamp_min(0.5)  # a sample of documents misses some words
        threshold = SUBSAMPLING * totals.sum()
        keep_rate = (((totals / threshold).sqrt() + 1) * threshold / totals).clamp_max(1)
        mass, noise = totals * keep_rate, totals**0.75 / (totals**0.75).sum()
        return cls(keep_rate, mass, noise, torch.log(mass / (mass.sum() * NEGATIVE_RATE * noise)))


def fit_words(rows: SparseRows, settings: Settings) -> dict[str, NDArray[Any]]:
    """All that inference needs."""
    counts = SparseTensor.of(rows, choose_device(settings.device))
    words = WordStatistics.of(counts)
    if settings.doc2vec_trainer == "gensim":
        vectors = _train_with_gensim(counts, settings)
        bias, penalty = torch.zeros_like(words.bias), _GENSIM_PENALTY
    else:
        vectors = train(counts, words, settings.doc2vec_dim, random_source(settings.random_state))
        bias, penalty = words.bias, schedule(counts)[0]
    side, _ = held_still(vectors, bias, words.mass, words.noise, offset=0.5)
    state = {**vars(side), "keep_rate": words.keep_rate, "penalty": bias.new_tensor(penalty)}
    return {name: tensor.cpu().numpy() for name, tensor in state.items()}


def held_still(
    vectors: Tensor, bias: Tensor, mass: Tensor, noise: Tensor, offset: float
) -> tuple[Side, Tensor]:
    """The side, and the rotation that the moving vectors must follow."""
    curvature, rotation = torch.linalg.eigh((vectors.T * (mass / mass.sum())) @ vectors)
    quantiles = (torch.arange(_SHARED_NEGATIVES, device=noise.device) + offset) / _SHARED_NEGATIVES
    negatives = torch.searchsorted(noise.cumsum(0), quantiles).clamp_max(len(noise) - 1)
    return Side(vectors @ rotation, bias, curvature.clamp_min(0), negatives), rotation


def schedule(counts: SparseTensor) -> tuple[float, int]:
    """The penalty and the number of steps. Both grow with the corpus, ever more slowly."""
    size = float(counts.values.sum()) / 700_000  # in tokens; 1 is about 4,000 reviews
    return 5 * min(2 * size**0.5, size**0.25), round(min(max(8 * size**0.3, 8), 20))


def train(
    counts: SparseTensor, words: WordStatistics, dim: int, generator: torch.Generator
) -> Tensor:
    """The word vectors W, as (words, dim)."""
    penalty, steps = schedule(counts)
    kept = subsample(counts, words.keep_rate)
    lengths = kept.row_sums()
    no_bias, total = torch.zeros_like(lengths), lengths.sum()
    documents = 0.1 * torch.randn(len(counts), dim, generator=generator).to(counts.device)
    vectors = documents.new_zeros(counts.width, dim)
    offsets = torch.rand(steps, 2, generator=generator).tolist()
    for index, (first, second) in enumerate(bar(offsets, "doc2vec")):
        if index:
            side, rotation = held_still(vectors, words.bias, words.mass, words.noise, first)
            vectors = side.vectors
            documents = _step(
                documents @ rotation, None, kept, NEGATIVE_RATE * lengths, side, penalty
            )
        side, rotation = held_still(documents, no_bias, lengths, lengths / total, second)
        documents, repulsion = side.vectors, NEGATIVE_RATE * total * words.noise
        vectors = _step(vectors @ rotation, words.bias, kept.T, repulsion, side, penalty)
    return vectors


def _step(
    rows: Tensor,
    bias: Tensor | None,
    counts: SparseTensor,
    repulsion: Tensor,
    side: Side,
    penalty: float,
) -> Tensor:
    """In chunks that fit the processor's cache."""
    return torch.cat(
        [
            step(
                rows[span],
                None if bias is None else bias[span],
                chunk,
                repulsion[span],
                side,
                penalty,
            )
            for span, chunk in counts.chunks(_CHUNK_ROWS)
        ]
    )


def _train_with_gensim(counts: SparseTensor, settings: Settings) -> Tensor:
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
        negative=NEGATIVE_RATE,
        sample=SUBSAMPLING,
        min_count=1,
        workers=1,  # with more, results differ from run to run
        seed=settings.random_state,
    )
    vectors = np.zeros((counts.width, settings.doc2vec_dim), np.float32)
    vectors[[int(name) for name in model.wv.index_to_key]] = model.syn1neg
    return torch.from_numpy(vectors).to(counts.device)
