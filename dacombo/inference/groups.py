"""A group's class mix, from how its mean probabilities depart from the pool's.

The departure has two causes: a change of mix, and an offset of the group's own, such as a brand or
a topic brings. docs/method.md has the model.
"""

import numpy as np

from dacombo.core.arrays import Floats
from dacombo.inference.assessment import Domain
from dacombo.inference.calibration import TAILS

_LEAST_VARIANCE = 1e-9
_STEPS = 4


class GroupModel:
    """For one language. Under each draw, probabilities and classes get canonical coordinates."""

    def __init__(self, domain: Domain, mix_sd: float, offset_sd: float) -> None:
        self.mix_sd, self.offset_sd = mix_sd, offset_sd
        self.probabilities = domain.posterior.centre
        summaries = self.probabilities(domain.reference)
        self.mean = summaries.mean(0)
        centred = summaries - self.mean
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        # Probabilities sum to one, so the first axis has no variance.
        whiten = axes[:, 1:] / np.sqrt(variances[1:].clip(_LEAST_VARIANCE))

        chances = domain.posterior(domain.reference)  # (draws, rows, classes)
        self.priors = chances.mean(1)
        roots = np.sqrt(self.priors.clip(_LEAST_VARIANCE))[:, None]
        covariances = (centred @ whiten).T @ chances / len(centred)
        left, correlations, right = np.linalg.svd(covariances / roots, full_matrices=False)
        self.correlations = correlations.clip(0, 0.999)  # (draws, classes - 1)
        self.to_canonical = whiten @ left
        self.to_mix = right * roots

    def draws(self, means: Floats, rows: Floats, overlap: Floats, noise: Floats) -> Floats:
        """(draws, groups, classes): the shares among these very rows.

        means: (groups, classes), of `probabilities`.
        rows: how many independent rows each group is worth.
        overlap: from 0 to 1, how far each group is the pool itself, and so cannot depart from it.
        noise: (draws, groups, classes - 1), standard normal.
        """
        correlations = self.correlations[:, None]
        apart, sampling = (1 - overlap)[:, None], 1 / rows[:, None]
        of_offset = (self.offset_sd**2 * apart + sampling) * (1 - correlations**2)
        observed = (means - self.mean) @ self.to_canonical
        # Most groups are near the pool's mix and a few are far from it, so the departure is
        # Student's: a normal whose variance is settled by the departure itself.
        mix_variance: Floats | float = self.mix_sd**2
        for _ in range(_STEPS):
            of_mix = mix_variance * apart + sampling
            gains = of_mix / (of_mix * correlations**2 + of_offset)
            departures = gains * correlations * observed
            squares = departures**2 + gains * of_offset
            mix_variance = (TAILS * self.mix_sd**2 + squares) / (TAILS + 1)
        departures += np.sqrt(gains * of_offset) * noise
        shares: Floats = (self.priors[:, None] + departures @ self.to_mix).clip(_LEAST_VARIANCE)
        shares /= shares.sum(-1, keepdims=True)
        return shares
