"""The target's class mix, offset and accuracy, from the shape of its scores alone.

The target's scores are modelled as the source's two held-out score distributions: shifted,
stretched, moved closer together, and mixed in new shares. The scores' mean and variance fix the
shift and the stretch, which leaves two unknowns: few enough to weigh every pair on a grid.
"""

from dataclasses import dataclass

import numpy as np

from dacombo.core.arrays import Floats, softmax
from dacombo.inference.calibration import Calibration
from dacombo.training.calibration import fit_calibration

SHARES = np.linspace(0.01, 0.99, 99)  # of the second class
# The classes' distance in standard deviations, as a multiple of the source's.
_SEPARATIONS = np.exp(np.r_[np.linspace(-2.4, -0.8, 9), np.linspace(-0.7, 0.5, 25)])
_BINS = 64
_SHAPE_AXIS = np.linspace(-8, 8, 129)

# Priors, measured between the domains of Webis's train files.
_OFFSET_SPREAD = (0.15, 0.3)  # in class gaps, with the mix open or settled
_FAITHFULNESS = 0.05  # log(separation / stretch): about 0 while the log-odds stay true
_FAITHFULNESS_SPREAD = 0.1
_SEPARATION_SPREAD = 0.3
_LEAN_LOST = 0.4  # a lopsided source scores off centre, and this much of that fades with the gap
_SHAPE_DOUBT = 4  # the source's shapes are only roughly the target's, however many rows it has
_LUMPY_WORDS = 80  # far shorter texts score in lumps around single words, which differ by domain


@dataclass(frozen=True)
class Mixture:
    belief: Floats  # over SHARES
    separation: float  # the classes' distance in standard deviations
    calibration: Calibration
    scores: Floats  # (bins, 2): the centres of the target's histogram
    weights: Floats  # (grid points,): how probable each account of the target is
    mass: Floats  # (grid points, bins, 2): each account's split of the histogram, summing to 1

    def accuracy(self, calibration: Calibration) -> tuple[float, float]:
        """The mean and standard deviation of the accuracy that deciding by `calibration` has."""
        decisions = calibration(self.scores).argmax(1)
        accuracies = self.mass[:, np.arange(len(decisions)), decisions].sum(1)
        mean = float(self.weights @ accuracies)
        return mean, float(np.sqrt(self.weights @ (accuracies - mean) ** 2))


def belief_near(share: float, spread: float) -> Floats:
    deviations = (SHARES - np.clip(share, SHARES[0], SHARES[-1])) / spread
    return softmax(-(deviations[None] ** 2) / 2).ravel()


def open_belief(source_share: float) -> Floats:
    """Even odds that the target is mixed like the source, or in any other way."""
    # The other ways lean towards the source's mix, and away from the extremes: overstating a
    # lopsided mix costs more than understating it.
    anything = SHARES ** (0.5 + 2 * source_share) * (1 - SHARES) ** (2.5 - 2 * source_share)
    belief: Floats = (belief_near(source_share, 0.025) + anything / anything.sum()) / 2
    return belief


def fit_mixture(
    source_scores: Floats,
    source_mass: Floats,
    target_scores: Floats,
    belief: Floats,
    words_per_text: float,
    is_settled: bool,
) -> Mixture:
    """The posterior over the target's class prior and separation, given a prior `belief`.

    Each point of the grid is a mixture of the source's two logit densities. Its likelihood is that
    of the target's histogram. If `is_settled`, only the separation is revised.
    """
    source, target = (np.diff(scores)[:, 0] for scores in (source_scores, target_scores))
    target = target.clip(*np.quantile(target, [0.002, 0.998]))
    classes = [source[source_mass[:, index] > 0] for index in range(2)]
    means = np.array([scores.mean() for scores in classes])
    spreads = np.array([scores.std() for scores in classes]).clip(1e-3)
    source_gap = means[1] - means[0]

    grid = np.meshgrid(SHARES, _SEPARATIONS, indexing="ij")
    share, separation = (axis.reshape(-1, 1) for axis in grid)  # (grid points, 1)
    mix = np.hstack([1 - share, share])
    variance = mix @ spreads[:, None] ** 2 + share * (1 - share) * (separation * source_gap) ** 2
    stretch = np.sqrt(max(target.var(), 1e-6) / variance)
    gap = stretch * separation * source_gap
    centres, widths = target.mean() + gap * (np.arange(2) - share), stretch * spreads

    counts, edges = np.histogram(target, _BINS)
    bins = (edges[1:] + edges[:-1]) / 2
    densities = (bins[:, None] - centres[:, None]) / widths[:, None]  # (grid points, bins, 2)
    for index, scores in enumerate(classes):
        shape = _shape((scores - means[index]) / spreads[index])
        densities[..., index] = np.interp(densities[..., index], _SHAPE_AXIS, shape)
    densities *= (mix / widths)[:, None]
    total = densities.sum(2)

    source_rows = 2 * np.sqrt(len(classes[0]) * len(classes[1]))
    sampling = np.sqrt(1 / len(target) + 1 / source_rows)
    doubt = _SHAPE_DOUBT + (_LUMPY_WORDS / max(words_per_text, 1)) ** 2
    expected_centre = means.mean() * (1 - _LEAN_LOST * (1 - gap / source_gap))
    offset = (centres.mean(1, keepdims=True) - expected_centre) / gap
    faithfulness = np.log(separation / stretch) - _FAITHFULNESS
    log_weights = (
        np.log(total) @ counts[:, None] / (1 + doubt * len(target) / min(source_rows, 2000))
        + _log_prior(offset / np.hypot(_OFFSET_SPREAD[is_settled], 0.7 * sampling))
        + _log_prior(faithfulness / np.hypot(_FAITHFULNESS_SPREAD, 1.5 * sampling))
        + _log_prior(np.log(separation) / _SEPARATION_SPREAD)
    ).reshape(len(SHARES), -1)
    if is_settled:
        # Self-trained scores echo the mix they were given. If they may revise it, it runs away.
        weights = softmax(log_weights) * belief[:, None]
    else:
        log_weights += np.log(belief.clip(1e-300))[:, None]
        weights = softmax(log_weights.reshape(1, -1)).reshape(log_weights.shape)

    mass = densities * (counts / counts.sum() / total)[:, :, None]
    bin_scores = np.stack([-bins, bins], 1) / 2
    expected_counts = np.tensordot(weights.ravel(), mass, 1) * len(target)
    return Mixture(
        belief=weights.sum(1),
        separation=float(weights.sum(0) @ _SEPARATIONS * source_gap / spreads.mean()),
        calibration=fit_calibration(bin_scores, expected_counts),
        scores=bin_scores,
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
    """Student's t with 15 degrees of freedom, so that a stranger target can overrule it."""
    return -8 * np.log1p(deviations**2 / 15)
