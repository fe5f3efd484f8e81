"""A posterior and a decision rule -> the figures that are reported, with their ranges."""

import numpy as np

from dacombo.core.arrays import Floats, wilson_interval
from dacombo.inference.calibration import RANGE_QUANTILES

_RANGE_DEVIATIONS = 1.645
_UNMODELLED = 0.005  # such as wrong labels, which logits cannot show


def expected_accuracy(truths: Floats, decided: Floats, rows: int) -> tuple[float, list[float]]:
    """Its mean and range on a new file of so many rows. `truths` is (draws, rows, classes)."""
    draws = truths[:, np.arange(len(decided)), decided.argmax(1)].mean(1)
    mean = float(draws.mean())
    return mean, share_range(draws, np.sqrt(mean * (1 - mean) / rows + _UNMODELLED**2))


def measured_accuracy(
    hits: Floats, expected: Floats, in_pool: float, rows: int
) -> tuple[float, list[float]]:
    """The pool's expected accuracy, corrected by how the labelled rows fared against theirs.

    The range is Wilson's, for a new file of so many `rows`.
    """
    mean = float(np.clip(in_pool + (hits - expected).mean(), 0, 1))
    return mean, wilson_interval(mean, 1 / (1 / len(hits) + 1 / rows), _RANGE_DEVIATIONS)


def accuracy_plus_macro_f1(truth: Floats, logits: Floats) -> float:
    """Expected, if `truth` is each row's chance of each class."""
    decided = np.eye(truth.shape[1])[logits.argmax(1)]
    hits = (truth * decided).mean(0)
    return float(hits.sum() + (2 * hits / (truth + decided).mean(0)).mean())


def share_range(draws: Floats, error: float) -> list[float]:
    """The draws' 90% range, widened by an independent standard error."""
    mean = draws.mean()
    margins = np.hypot(np.quantile(draws, RANGE_QUANTILES) - mean, _RANGE_DEVIATIONS * error)
    return [float(end) for end in (mean + margins * [-1, 1]).clip(0, 1)]


def recall_thresholds(truth: Floats, probabilities: Floats) -> Floats:
    """See `Assessment.recall_thresholds`. `truth` is each row's chance of each class."""
    thresholds = []
    for chances, scores in zip(truth.T, probabilities.T, strict=True):
        order = (-scores).argsort()
        caught = np.r_[0, chances[order].cumsum()] / chances.sum()
        thresholds.append(
            np.interp(np.linspace(0, 1, 101), caught, np.r_[1, scores[order][:-1], 0])
        )
    return np.array(thresholds)
