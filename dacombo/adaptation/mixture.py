"""Every way to read a pool's log-odds as a mixture of the source's classes."""

from dataclasses import dataclass

import numpy as np

from dacombo.core.arrays import Floats

_SEPARATIONS = np.exp(np.linspace(-2, 0.6, 27))  # as multiples of the source's
_RANDOM_MIXES = 1000  # with more than two classes
_QUANTILES = (np.arange(40) + 0.5) / 40  # stand for the pool


@dataclass(frozen=True)
class Mixture:
    """Normals of one width, spaced like the source's classes, on a grid of mixes and separations.

    Given those two, the pool's mean and variance fix the offset and the width.
    """

    mixes: Floats  # (mixes, classes), even over the simplex
    offsets: Floats  # (mixes, separations): of the pool's log-odds from the source's
    log_slopes: Floats  # (mixes, separations): how much more a logit says in the pool
    misfit: Floats  # (mixes, separations): a row's log-likelihood below the best fit's
    sampling_variance: float  # of the offset, from the two sides' numbers of rows
    slope_variance: float

    @classmethod
    def fit(cls, source: Floats, labels: Floats, pool: Floats) -> "Mixture":
        """From log-odds of the last class against the first, and the source's weighted labels."""
        totals, classes = labels.sum(0).clip(1e-9), labels.shape[1]
        means = source @ labels / totals
        variance = max(((source[:, None] - means) ** 2 * labels / totals).sum() / classes, 1e-6)
        middle, gap = (means[0] + means[-1]) / 2, max(means[-1] - means[0], 1e-3)
        places = (means - middle) / gap

        mixes = _candidate_mixes(classes)
        centres = (mixes @ places)[:, None]
        separations = _SEPARATIONS * gap / np.sqrt(variance)  # in standard deviations
        between = ((mixes @ places**2)[:, None] - centres**2) * separations**2
        widths = np.sqrt(max(pool.var(), 1e-9) / (1 + between))
        offsets = pool.mean() - centres * separations * widths

        points = (np.quantile(pool, _QUANTILES)[:, None, None] - offsets) / widths
        densities = sum(
            shares[:, None] * np.exp(-((points - place * separations) ** 2) / 2)
            for shares, place in zip(mixes.T, places, strict=True)
        )
        fits = np.log((densities + 1e-12) / widths).mean(0)
        per_row = float((1 / totals[[0, -1]]).sum())
        return cls(
            mixes,
            offsets,
            np.log(separations / widths * variance / gap),
            fits.max() - fits,
            variance * (1 / len(pool) + per_row / 4),
            per_row * (1 + variance / gap**2),
        )


def _candidate_mixes(classes: int) -> Floats:
    if classes == 2:
        return np.linspace([0.99, 0.01], [0.01, 0.99], 99)
    return np.random.default_rng(0).dirichlet(np.ones(classes), _RANDOM_MIXES)
