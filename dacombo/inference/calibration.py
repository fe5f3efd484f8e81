"""A network's logits -> probabilities, and the doubt about that map."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from dacombo.core.arrays import Floats, Indices, product, softmax

DRAWS = 200
TAILS = 3  # Student's degrees of freedom, wherever a domain may be far out
RANGE_QUANTILES = (0.05, 0.95)


@dataclass(frozen=True)
class Calibration:
    """Bias-corrected temperature scaling (Alexandari, Kundaje and Shrikumar 2020)."""

    slope: float
    bias: list[float]  # holds each class's offset and its prior
    flattening: list[list[float]] | None = None  # see `flattening`; it comes first

    def __call__(self, logits: Floats) -> Floats:
        return softmax(self.apply(logits))

    def apply(self, logits: Floats) -> Floats:
        calibrated: Floats = self.scaled(logits) + np.array(self.bias)
        return calibrated

    def scaled(self, logits: Floats) -> Floats:
        """The linear part."""
        return self.slope * flattened(logits, self.flattening)


@dataclass(frozen=True)
class Posterior:
    """Equally likely draws of the target's true calibration, each with its class prior."""

    slopes: Floats  # (draws,)
    biases: Floats  # (draws, classes)
    priors: Floats  # (draws, classes)
    flattening: Floats | None = None

    def __call__(self, logits: Floats) -> Floats:
        """(draws, rows, classes)."""
        logits = flattened(logits, self.flattening)
        return softmax(self.slopes[:, None, None] * logits + self.biases[:, None])

    @property
    def centre(self) -> Calibration:
        slope, bias = float(np.median(self.slopes)), np.median(self.biases, 0).tolist()
        return Calibration(
            slope, bias, None if self.flattening is None else self.flattening.tolist()
        )


def flattening(order: Indices, kept: float) -> Floats:
    """A matrix that keeps logits' trend along these ordered classes, and so much of the rest.

    The rest is what marks a middle class, and that differs far more between domains than good and
    bad do: a neutral tweet is news, and a neutral review is lukewarm.
    """
    trend = order.argsort() - (len(order) - 1) / 2
    along = np.outer(trend, trend) / (trend @ trend)
    matrix: Floats = along + kept * (np.eye(len(order)) - along)
    return matrix


def flattened(logits: Floats, matrix: Floats | list[list[float]] | None) -> Floats:
    return logits if matrix is None else product(logits, np.asarray(matrix))


@cache
def standard_normals(columns: int) -> Floats:
    """(draws, columns): the same each time, with means of exactly 0 and variances of exactly 1."""
    rng = np.random.default_rng(columns)
    half = rng.standard_normal((DRAWS // 2, columns))
    return rng.permuted(np.concatenate([half, -half]) / np.sqrt((half**2).mean(0)), axis=0)


def any_mix(classes: int) -> Floats:
    """(draws, classes), where nothing is known."""
    return dirichlet(np.ones((1, classes)))[:, 0]


def dirichlet(alphas: Floats) -> Floats:
    """(groups, classes) -> (draws, groups, classes), the same each time."""
    gammas = np.random.default_rng(0).gamma(alphas, size=(DRAWS, *alphas.shape)) + 1e-30
    draws: Floats = gammas / gammas.sum(-1, keepdims=True)
    return draws


def systematic_sample(logits: Floats, counts: Indices, size: int) -> Indices:
    """The middle row of each of `size` equal strata of the scores, so the sample needs no weights.

    A row stands `counts` times.
    """
    order = np.lexsort((softmax(logits).max(1), logits.argmax(1)))
    ends = np.cumsum(counts[order])
    rows: Indices = order[ends.searchsorted((np.arange(size) + 0.5) * ends[-1] / size, "right")]
    return rows
