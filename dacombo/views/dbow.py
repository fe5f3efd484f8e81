"""PV-DBOW (Le and Mikolov 2014) as a matrix factorisation. docs/method.md derives it.

With x = D_d . W_w + b_w, the expected negative-sampling loss is

    sum n_dw softplus(-x) + k sum n_d p_w softplus(x) + penalty/2 (|D|^2 + |W|^2)

and one preconditioned full-batch step serves the documents D and the words W alike: on tensors
in training, and on NumPy's arrays afterwards.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dacombo.core.arrays import Array, library, sigmoid

NEGATIVE_RATE = 5  # k
_DAMPING = 0.6  # a full step zigzags


@dataclass(frozen=True)
class Side:
    """The vectors held still during a step, turned so that their curvature C is diagonal."""

    vectors: Array  # (others, dim)
    bias: Array  # (others,)
    curvature: Array  # (dim,)
    negatives: Array  # indices of the others that every row is pushed away from

    def push(self, rows: Array | None, row_bias: Array | None) -> Array:
        """The mean gradient from the negatives. `rows` is None for zeros."""
        if rows is None:
            return self._push_at_zero
        vectors, bias = self._negatives
        scores = rows @ vectors.T + bias
        return (
            sigmoid(scores if row_bias is None else scores + row_bias[:, None])
            @ vectors
            / len(bias)
        )

    @cached_property
    def _negatives(self) -> tuple[Array, Array]:
        return self.vectors[self.negatives], self.bias[self.negatives]

    @cached_property
    def _push_at_zero(self) -> Array:
        return self.push(self.vectors[:1] * 0, None)


def step(
    rows: Array | None,
    row_bias: Array | None,
    counts: Any,
    repulsion: Array | None,
    side: Side,
    penalty: float,
) -> Array:
    """Move `rows` (None for zeros) towards their counts' columns and away from the negatives.

    `repulsion` is how many negatives each row has, by default `NEGATIVE_RATE` for each count.
    """
    scores, lengths = counts.by_column(side.bias), counts.row_sums()[:, None]
    if rows is not None:
        scores += counts.sampled_product(rows, side.vectors)
    if row_bias is not None:
        scores += counts.by_row(row_bias)
    descent = counts.with_values(sigmoid(-scores) * counts.values) @ side.vectors
    descent -= side.push(rows, row_bias) * (
        NEGATIVE_RATE * lengths if repulsion is None else repulsion[:, None]
    )
    if rows is not None:
        descent -= penalty * rows
    descent /= lengths * side.curvature + penalty
    # Without the cap, a document that repeats a few words overshoots.
    size = library(descent).linalg.vecdot(descent * side.curvature, descent)
    descent *= (_DAMPING * size.clip(1) ** -0.5)[:, None]
    return descent if rows is None else descent + rows


def subsample(counts: Any, keep_rate: Array) -> Any:
    return counts.with_values(counts.values * counts.by_column(keep_rate))


def infer(kept: Any, side: Side, penalty: float, steps: int) -> Array:
    """Document vectors from zero, against fixed negatives: the same in any batch."""
    vectors = None
    for _ in range(steps):
        vectors = step(vectors, None, kept, None, side, penalty)
    return vectors
