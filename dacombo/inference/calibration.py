"""A network's logits -> probabilities, and the doubt about that map."""

from dataclasses import dataclass

import numpy as np

from dacombo.core.arrays import Floats, Indices, softmax

DRAWS = 200
TYPICAL_DISTANCE = 0.45  # between unlike English domains; two Amazon categories have 0.25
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

    def shifted(self, offset: Floats) -> "Posterior":
        """For logits that stand this much higher."""
        return Posterior(self.slopes, self.biases - self.slopes[:, None] * offset, self.priors)

    @classmethod
    def around(cls, calibration: Calibration, prior: Floats, distance: float) -> "Posterior":
        """For a domain at this distance, of which too little was seen to say more."""
        rng = np.random.default_rng(0)
        offsets = rng.normal(0, offset_deviation(distance) / 2**0.5, (DRAWS, len(prior)))
        slopes = calibration.slope * slope_factors(distance, rng)
        return cls(slopes, offsets + calibration.bias, np.tile(prior, (DRAWS, 1)))


def offset_deviation(distance: float) -> float:
    """How far log-odds move between domains at this distance, with the class prior unchanged.

    This and `slope_factors` trade width against coverage; the `wild` benchmark set them.
    """
    return 1.15 * distance


def slope_transfer(distance: float) -> float:
    """How much of a logit's strength on the labelled rows is left in a domain at this distance.

    Near domains have more than all of it, as the final network learns from more than its folds.
    """
    return float(np.exp(0.425 - distance))


def slope_factors(distance: float, rng: np.random.Generator, rows: float = 2000) -> Floats:
    """Draws of how much more, or less, a logit says at this distance than on so many labels."""
    deviation = np.hypot(2.2 * max(distance - 0.24, 0), 3 / np.sqrt(max(rows, 10)))
    factors: Floats = np.exp(deviation * standard_normals(rng))
    return factors


def standard_normals(rng: np.random.Generator) -> Floats:
    """One for each draw, in random order, with a mean of exactly 0 and a variance of exactly 1."""
    half = rng.standard_normal(DRAWS // 2)
    return rng.permutation(np.r_[half, -half] / np.sqrt(np.mean(half**2)))


def systematic_sample(logits: Floats, counts: Indices, size: int) -> Indices:
    """The middle row of each of `size` equal strata of the scores, so the sample needs no weights.

    A row stands `counts` times.
    """
    order = np.lexsort((softmax(logits).max(1), logits.argmax(1)))
    ends = np.cumsum(counts[order])
    rows: Indices = order[ends.searchsorted((np.arange(size) + 0.5) * ends[-1] / size, "right")]
    return rows
