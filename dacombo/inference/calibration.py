"""A network's logits -> probabilities, and the doubt about that map."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from dacombo.core.arrays import Floats, Indices, softmax

DRAWS = 200
RANGE_QUANTILES = (0.05, 0.95)


@dataclass(frozen=True)
class Calibration:
    """Bias-corrected temperature scaling (Alexandari, Kundaje and Shrikumar 2020)."""

    slope: float
    bias: list[float]  # holds each class's offset and its prior

    def __call__(self, logits: Floats) -> Floats:
        return softmax(self.apply(logits))

    def apply(self, logits: Floats) -> Floats:
        calibrated: Floats = self.slope * logits + np.array(self.bias)
        return calibrated


@dataclass(frozen=True)
class Posterior:
    """Equally likely draws of the target's true calibration, each with its class prior."""

    slopes: Floats  # (draws,)
    biases: Floats  # (draws, classes)
    priors: Floats  # (draws, classes)

    def __call__(self, logits: Floats) -> Floats:
        """(draws, rows, classes)."""
        return softmax(self.slopes[:, None, None] * logits + self.biases[:, None])

    @property
    def centre(self) -> Calibration:
        return Calibration(float(np.median(self.slopes)), np.median(self.biases, 0).tolist())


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
