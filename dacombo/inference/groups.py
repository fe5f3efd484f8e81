"""A group's class mix, from how its mean probabilities depart from the pool's.

The departure has two causes: a change of mix, and an offset of the group's own, such as a brand or
a topic brings. Both are normal beforehand, so the posterior is too. docs/method.md has the model.
"""

import numpy as np

from dacombo.core.arrays import Floats
from dacombo.inference.assessment import Domain

_LEAST_VARIANCE = 1e-9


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
        of_mix = (self.mix_sd**2 * (1 - overlap) + 1 / rows)[:, None]
        of_offset = (self.offset_sd**2 * (1 - overlap) + 1 / rows)[:, None] * (1 - correlations**2)
        gains = of_mix / (of_mix * correlations**2 + of_offset)
        observed = (means - self.mean) @ self.to_canonical
        departures = gains * correlations * observed + np.sqrt(gains * of_offset) * noise
        shares: Floats = (self.priors[:, None] + departures @ self.to_mix).clip(_LEAST_VARIANCE)
        shares /= shares.sum(-1, keepdims=True)
        return shares
