"""The target's class mix, offset and accuracy, from the shape of its scores alone.

The target's scores are modelled as the source's two held-out score distributions: shifted,
stretched, moved closer together, and mixed in new shares. The scores' mean and variance fix the
shift and the stretch, which leaves two unknowns: few enough to weigh every pair on a grid.
"""

from dataclasses import dataclass

import numpy as np

from dacombo.adaptation.calibration import Calibration, Floats

SHARES = np.linspace(0.01, 0.99, 99)  # of the second class
_SEPARATIONS = np.exp(
    np.r_[np.linspace(-2.4, -0.8, 9), np.linspace(-0.7, 0.5, 25)]
)  # over source's
_BINS = 64
_SHAPE_AXIS = np.linspace(-8, 8, 129)
# Spreads measured between the domains of the training files.
_OFFSET_SPREAD = {False: 0.1, True: 0.25}  # in class gaps; self-training favours the larger class
_FAITHFULNESS_SPREAD = 0.1
_FAITHFULNESS = {False: 0.0, True: -0.1}
_SEPARATION_SPREAD = 0.3
_SHAPE_DOUBT = 4  # the source's shapes are only roughly the target's, however many rows it has
_FREEDOM = 15


@dataclass(frozen=True)
class Mixture:
    belief: Floats  # over SHARES
    separation: float  # the classes' distance in standard deviations
    calibration: Calibration
    scores: Floats  # (bins, 2): the centres of the target's histogram
    weights: Floats  # (grid points,): how probable each account of the target is
    mass: Floats  # (grid points, bins, 2): each account's split of the histogram, summing to 1

    @property
    def mix(self) -> Floats:
        share = float(self.belief @ SHARES)
        return np.array([1 - share, share])

    def accuracy(self, calibration: Calibration) -> tuple[float, float]:
        """The mean and standard deviation of the accuracy that deciding by `calibration` has."""
        decisions = calibration(self.scores).argmax(1)
        accuracies = self.mass[:, np.arange(len(decisions)), decisions].sum(1)
        mean = float(self.weights @ accuracies)
        return mean, float(np.sqrt(self.weights @ (accuracies - mean) ** 2))


def belief_near(share: float, spread: float) -> Floats:
    belief: Floats = np.exp(-(((SHARES - np.clip(share, 0.01, 0.99)) / spread) ** 2) / 2)
    return belief / belief.sum()


def open_belief(source_share: float) -> Floats:
    """Even odds that the target is mixed like the source, or in any other way."""
    anything = np.sqrt(SHARES * (1 - SHARES))
    belief: Floats = (belief_near(source_share, 0.025) + anything / anything.sum()) / 2
    return belief


def fit_mixture(
    source_scores: Floats,
    source_mass: Floats,
    target_scores: Floats,
    belief: Floats,
    self_trained: bool,
) -> Mixture:
    source, target = (np.diff(scores)[:, 0] for scores in (source_scores, target_scores))
    target = target.clip(*np.quantile(target, [0.002, 0.998]))
    classes = [source[source_mass[:, index] > 0] for index in range(2)]
    means = np.array([scores.mean() for scores in classes])
    spreads = np.array([scores.std() for scores in classes]).clip(1e-3)
    source_gap = means[1] - means[0]

    share, separation = (
        axis.reshape(-1, 1) for axis in np.meshgrid(SHARES, _SEPARATIONS, indexing="ij")
    )
    mix = np.hstack([1 - share, share])  # (grid points, 2)
    variance = mix @ spreads[:, None] ** 2 + share * (1 - share) * (separation * source_gap) ** 2
    stretch = np.sqrt(max(target.var(), 1e-6) / variance)
    gap = stretch * separation * source_gap
    centres = target.mean() + gap * (np.arange(2) - share)

    counts, edges = np.histogram(target, _BINS)
    bins = (edges[1:] + edges[:-1]) / 2
    widths = stretch * spreads
    densities = (
        np.stack(
            [
                np.interp(
                    (bins - centres[:, [k]]) / widths[:, [k]],
                    _SHAPE_AXIS,
                    _shape((classes[k] - means[k]) / spreads[k]),
                )
                for k in range(2)
            ],
            axis=2,
        )
        * (mix / widths)[:, None]
    )
    total = densities.sum(2)

    source_rows = 2 * min(map(len, classes))
    sampling = np.sqrt(1 / len(target) + 1 / source_rows)
    offset = (centres.mean(1, keepdims=True) - means.mean()) / source_gap
    # Log-odds that stay true on the target have a separation in step with their stretch.
    faithfulness = np.log(separation / stretch) - _FAITHFULNESS[self_trained]
    log_weights = (
        np.log(total) @ counts[:, None] / (1 + _SHAPE_DOUBT * len(target) / min(source_rows, 2000))
        + _log_prior(offset / np.hypot(_OFFSET_SPREAD[self_trained], 0.7 * sampling))
        + _log_prior(faithfulness / np.hypot(_FAITHFULNESS_SPREAD, 1.5 * sampling))
        + _log_prior(np.log(separation) / _SEPARATION_SPREAD)
    ).reshape(len(SHARES), -1) + np.log(belief.clip(1e-300))[:, None]
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()

    mass = densities * (counts / counts.sum() / total)[:, :, None]
    scores = np.stack([-bins, bins], 1) / 2
    return Mixture(
        belief=weights.sum(1),
        separation=float(weights.sum(0) @ _SEPARATIONS * source_gap / spreads.mean()),
        calibration=Calibration.fit(scores, np.tensordot(weights.ravel(), mass, 1) * len(target)),
        scores=scores,
        weights=weights.ravel(),
        mass=mass,
    )


def _shape(standardised: Floats) -> Floats:
    """A smoothed density of unit variance. With few rows it is close to a Gaussian."""
    bandwidth = min(1.3 * len(standardised) ** -0.2, 1)
    points = np.quantile(standardised, (np.arange(500) + 0.5) / 500) * np.sqrt(1 - bandwidth**2)
    kernels = np.exp(-(((_SHAPE_AXIS[:, None] - points) / bandwidth) ** 2) / 2)
    density: Floats = kernels.mean(1) / (bandwidth * np.sqrt(2 * np.pi)) + 1e-4
    return density


def _log_prior(deviations: Floats) -> Floats:
    """Student's t, so that a stranger target can overrule it."""
    return -(_FREEDOM + 1) / 2 * np.log1p(deviations**2 / _FREEDOM)
