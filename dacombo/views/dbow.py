"""PV-DBOW (Le and Mikolov 2014) as a matrix factorisation. docs/method.md derives it.

With x = D_d . W_w + b_w, the expected negative-sampling loss is

    sum n_dw softplus(-x) + k sum n_d p_w softplus(x) + penalty/2 (|D|^2 + |W|^2)

and one preconditioned full-batch step serves the documents D and the words W alike.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from dacombo.core.progress import bar
from dacombo.core.sparse import SparseRows

NEGATIVE_RATE = 5  # k
SUBSAMPLING = 1e-3
_SHARED_NEGATIVES = 256
_DAMPING = 0.6  # a full step zigzags
_CHUNK_ROWS = 2048


@dataclass(frozen=True)
class WordStatistics:
    keep_rate: Tensor  # (words,)
    mass: Tensor  # m_w: occurrences left after subsampling
    noise: Tensor  # p_w
    bias: Tensor  # b_w: fixed, so that vectors need not spend a dimension on frequency

    @classmethod
    def of(cls, counts: SparseRows) -> "WordStatistics":
        totals = counts.column_sums().clamp_min(0.5)  # a sample of documents misses some words
        threshold = SUBSAMPLING * totals.sum()
        keep_rate = (((totals / threshold).sqrt() + 1) * threshold / totals).clamp_max(1)
        mass, noise = totals * keep_rate, totals**0.75 / (totals**0.75).sum()
        return cls(keep_rate, mass, noise, torch.log(mass / (mass.sum() * NEGATIVE_RATE * noise)))


@dataclass(frozen=True)
class Side:
    """The vectors held still during a step, turned so that their curvature C is diagonal."""

    vectors: Tensor  # (others, dim)
    bias: Tensor  # (others,)
    curvature: Tensor  # (dim,)
    negatives: Tensor  # indices of the others that every row is pushed away from

    @classmethod
    def of(
        cls, vectors: Tensor, bias: Tensor, mass: Tensor, noise: Tensor, offset: float
    ) -> tuple["Side", Tensor]:
        """The side, and the rotation that the moving vectors must follow."""
        curvature, rotation = torch.linalg.eigh((vectors.T * (mass / mass.sum())) @ vectors)
        quantiles = (
            torch.arange(_SHARED_NEGATIVES, device=noise.device) + offset
        ) / _SHARED_NEGATIVES
        negatives = torch.searchsorted(noise.cumsum(0), quantiles).clamp_max(len(noise) - 1)
        return cls(vectors @ rotation, bias, curvature.clamp_min(0), negatives), rotation


def step(
    rows: Tensor | None,
    row_bias: Tensor | None,
    counts: SparseRows,
    repulsion: Tensor,
    side: Side,
    penalty: float,
) -> Tensor:
    """Move `rows` (None for zeros) towards their counts' columns and away from the negatives."""
    negatives, negative_bias = side.vectors[side.negatives], side.bias[side.negatives]
    moved = []
    for span, chunk in counts.chunks(_CHUNK_ROWS):
        seen, unseen = chunk.by_column(side.bias), negative_bias
        if rows is not None:
            seen += torch.sparse.sampled_addmm(
                chunk.csr(), rows[span], side.vectors.T, beta=0
            ).values()
            unseen = torch.addmm(unseen, rows[span], negatives.T)
        if row_bias is not None:
            seen += chunk.by_row(row_bias[span])
            unseen = unseen + row_bias[span, None]
        descent = chunk.with_values(seen.neg_().sigmoid_().mul_(chunk.values)) @ side.vectors
        descent.addcmul_(
            unseen.sigmoid() @ negatives, repulsion[span, None], value=-1 / len(negatives)
        )
        if rows is not None:
            descent.sub_(rows[span], alpha=penalty)
        descent /= chunk.row_sums()[:, None] * side.curvature + penalty
        # Without the cap, a document that repeats a few words overshoots.
        descent *= _DAMPING * (descent.square() * side.curvature).sum(1, True).clamp_min(1).rsqrt()
        moved.append(descent if rows is None else descent.add_(rows[span]))
    return torch.cat(moved)


def subsample(counts: SparseRows, keep_rate: Tensor) -> SparseRows:
    return counts.with_values(counts.values * counts.by_column(keep_rate))


def schedule(counts: SparseRows) -> tuple[float, int]:
    """The penalty and the number of steps. Both grow with the corpus, ever more slowly."""
    size = float(counts.values.sum()) / 700_000  # in tokens; 1 is about 4,000 reviews
    return 5 * min(2 * size**0.5, size**0.25), round(min(max(8 * size**0.3, 8), 20))


def train(
    counts: SparseRows, words: WordStatistics, dim: int, generator: torch.Generator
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
            side, rotation = Side.of(vectors, words.bias, words.mass, words.noise, first)
            vectors = side.vectors
            documents = step(
                documents @ rotation, None, kept, NEGATIVE_RATE * lengths, side, penalty
            )
        side, rotation = Side.of(documents, no_bias, lengths, lengths / total, second)
        documents, repulsion = side.vectors, NEGATIVE_RATE * total * words.noise
        vectors = step(vectors @ rotation, words.bias, kept.T, repulsion, side, penalty)
    return vectors


def infer(kept: SparseRows, side: Side, penalty: float, steps: int) -> Tensor:
    """Document vectors from zero, against fixed negatives: the same in any batch."""
    repulsion = NEGATIVE_RATE * kept.row_sums()
    vectors = step(None, None, kept, repulsion, side, penalty)
    for _ in range(steps - 1):
        vectors = step(vectors, None, kept, repulsion, side, penalty)
    return vectors
