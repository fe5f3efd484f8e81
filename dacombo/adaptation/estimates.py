"""A posterior and a decision rule -> the figures that are reported, with their ranges."""

import numpy as np

from dacombo.core.arrays import Floats, Indices, wilson_interval
from dacombo.inference.assessment import Estimates
from dacombo.inference.calibration import RANGE_QUANTILES, Calibration, Posterior
from dacombo.training.training_set import TrainingSet

_DEVIATIONS = 1.645  # of a 90% range
_UNMODELLED = 0.08  # such as wrong labels, which logits cannot show; it grows with the distance


def estimate(
    rows: TrainingSet,
    logits: Floats,
    sample: Indices,
    posterior: Posterior,
    decision: Calibration,
    priors: Floats | None,
    stated: Floats | None,
    is_measured: bool,
    distance: float,
) -> Estimates:
    """`sample` stands for the pool. `priors` are draws of its prior, if the posterior's are not."""
    truths, decided = posterior(logits[sample]), decision(logits[sample]).argmax(1)
    priors = truths.mean(1) if priors is None else priors
    accuracies, size = truths[:, np.arange(len(sample)), decided].mean(1), rows.pool_counts.sum()
    # A text's repeats are right or wrong together, unless its label is known.
    repeats = np.where(rows.is_labelled & is_measured, 0, rows.pool_counts)[sample]
    errors = np.sqrt(repeats @ (truths * (1 - truths)).mean(0) / len(sample) / size)
    accuracy, independent_rows = float(accuracies.mean()), size / max(repeats.mean(), 1)
    if is_measured:
        known, held_out = rows[rows.is_labelled], logits[rows.is_labelled]
        chances = posterior(held_out)  # (draws, labelled rows, classes)
        surprises = known.labels - chances
        priors = priors + known.pool_counts / size @ surprises
        # How the labelled rows fared, against what was expected of them, holds for the rest too.
        # A labelled text's further repeats count as right, as the final network has learnt it.
        guessed = np.arange(len(known)), decision(held_out).argmax(1)
        gains, expected = surprises.mean(0)[guessed], chances.mean(0)[guessed]
        further = (known.pool_counts - 1).clip(0) / size
        accuracy += (1 - further.sum()) * gains.mean() + further @ (1 - expected)
        accuracy = float(np.clip(accuracy, 0, 1))
        ends = wilson_interval(accuracy, 1 / (1 / len(known) + 1 / independent_rows), _DEVIATIONS)
    else:
        unmodelled = _UNMODELLED * max(distance - 0.2, 0.075)
        ends = _range(
            accuracies, np.sqrt(accuracy * (1 - accuracy) / independent_rows + unmodelled**2)
        )
    priors = priors.clip(0) if stated is None else stated[None]
    ranges = [_range(*of) for of in zip(priors.T, errors, strict=True)]
    mix = (priors.mean(0) / priors.mean(0).sum()).tolist()
    return Estimates(accuracy, ends, mix, ranges, int(rows.is_labelled.sum()), is_measured)


def _range(draws: Floats, error: float) -> list[float]:
    """The draws' 90% range, widened by an independent standard error."""
    mean = draws.mean()
    margins = np.hypot(np.quantile(draws, RANGE_QUANTILES) - mean, _DEVIATIONS * error)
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
