"""Posteriors and decision rules -> the figures that are reported, with their ranges."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dacombo.adaptation.decision import expected_macro_f1
from dacombo.analysis.shares import shares_of_scored
from dacombo.core.arrays import Floats, Indices, wilson_interval
from dacombo.inference.assessment import Domain, Estimates
from dacombo.inference.calibration import DRAWS, RANGE_QUANTILES
from dacombo.inference.model import Model, Scored
from dacombo.training.training_set import TrainingSet

_DEVIATIONS = 1.645  # of a 90% range
_NEW_ROWS = 500  # accuracy's range is for what a check on so many would show


def estimate(
    rows: TrainingSet,
    logits: Floats,
    sample: Indices,
    domains: Sequence[Domain | None],
    is_measured: bool,
    unmodelled_sd: float,
) -> tuple[Estimates, Floats]:
    """For the rows that can be read, of which `sample` stands for all; and recall thresholds."""
    chances, probabilities = _answers(logits[sample], rows.languages[sample], domains)
    decided, size = probabilities.argmax(1), rows.pool_counts.sum()
    accuracies = chances[:, np.arange(len(sample)), decided].mean(1)
    accuracy = float(accuracies.mean())
    # A text's repeats are right or wrong together, unless its label is known.
    repeats = np.where(rows.is_labelled & is_measured, 0, rows.pool_counts)[sample]
    independent_rows = min(size / max(repeats.mean(), 1), _NEW_ROWS)
    if is_measured:
        accuracy = _measured_accuracy(accuracy, rows, logits, domains)
        worth = 1 / (1 / rows.is_labelled.sum() + 1 / independent_rows)
        ends = wilson_interval(accuracy, worth, _DEVIATIONS)
    else:
        ends = accuracy_range(accuracies, independent_rows, unmodelled_sd)
    found = Estimates(
        accuracy,
        ends,
        chances.mean((0, 1)).tolist(),
        labelled_rows=int(rows.is_labelled.sum()),
        is_measured=is_measured,
        macro_f1=float(expected_macro_f1(chances, decided[None]).mean()),
    )
    return found, recall_thresholds(chances.mean(0), probabilities)


def accuracy_range(draws: Floats, rows: float, unmodelled_sd: float) -> list[float]:
    """Normal in log-odds: the draws' doubt, that of so many rows, and what the model leaves out."""
    draws = draws.clip(1e-4, 1 - 1e-4)
    mean = draws.mean()
    variance = np.log(draws / (1 - draws)).var() + 1 / (rows * mean * (1 - mean)) + unmodelled_sd**2
    odds = mean / (1 - mean) * np.exp(_DEVIATIONS * np.sqrt(variance) * np.array([-1, 1]))
    return [float(end) for end in odds / (1 + odds)]


def for_whole_pool(model: Model, pool: Scored, stated: Floats | None) -> Estimates | None:
    """The model's estimates with the mix that `shares` gives its pool, unreadable rows and all."""
    if not (shares := shares_of_scored(model, pool)):
        return None
    mix = np.array([share["share"] for share in shares])
    ranges = np.array([[share["low"], share["high"]] for share in shares])
    if stated is not None:
        mix, ranges = stated, (ranges + (stated - mix)[:, None]).clip(0, 1)

    # A row that cannot be read is right by luck alone.
    even, unread = 1 / len(mix), float(np.mean(~pool.is_readable[pool.is_answer]))
    found = model.assessment.estimates or Estimates(even, [even, even], [])
    accuracy = found.accuracy + unread * (even - found.accuracy)
    luck = np.array(RANGE_QUANTILES) - even
    margins = np.hypot(
        (1 - unread) * (np.array(found.accuracy_range) - found.accuracy), unread * luck
    )
    return replace(
        found,
        accuracy=accuracy,
        accuracy_range=(accuracy + margins * [-1, 1]).clip(0, 1).tolist(),
        macro_f1=found.macro_f1 and found.macro_f1 + unread * (even - found.macro_f1),
        class_mix=(mix / mix.sum()).tolist(),
        class_mix_range=ranges.tolist(),
    )


def _measured_accuracy(
    expected: float, rows: TrainingSet, logits: Floats, domains: Sequence[Domain | None]
) -> float:
    """How the labelled rows fared, against what was expected of them, holds for the rest too."""
    known = rows[rows.is_labelled]
    chances, probabilities = _answers(logits[rows.is_labelled], known.languages, domains)
    decided = np.arange(len(known)), probabilities.argmax(1)
    hits, hopes = known.labels[decided], chances.mean(0)[decided]
    # A labelled text's further repeats count as right, as the final network has learnt it.
    further = (known.pool_counts - 1).clip(0) / rows.pool_counts.sum()
    accuracy = expected + (1 - further.sum()) * (hits - hopes).mean() + further @ (1 - hopes)
    return float(np.clip(accuracy, 0, 1))


def _answers(
    logits: Floats, languages: Indices, domains: Sequence[Domain | None]
) -> tuple[Floats, Floats]:
    """Each class's true chance, as (draws, rows, classes), and the probabilities that users see."""
    chances = np.full((DRAWS, *logits.shape), 1 / logits.shape[1])
    probabilities = chances[0].copy()
    for language, domain in enumerate(domains):
        if domain and (own := languages == language).any():
            chances[:, own] = domain.posterior(logits[own])
            probabilities[own] = domain.decision(logits[own])
    return chances, probabilities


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
