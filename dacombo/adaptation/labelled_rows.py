"""What the target's labelled rows prove, from logits that were not trained on them."""

from dataclasses import replace

import numpy as np

from dacombo.adaptation.languages import LEAST_ROWS
from dacombo.core.arrays import Floats, Indices, area_under_curve, softmax, wilson_interval
from dacombo.core.errors import DacomboError
from dacombo.core.tensors import SparseTensor
from dacombo.inference.calibration import Posterior, flattened, standard_normals
from dacombo.inference.suggestions import look_suggested
from dacombo.training.calibration import LEAST_SLOPE, laplace_approximation
from dacombo.training.folds import as_floats
from dacombo.training.naive_bayes import NaiveBayes
from dacombo.training.training_set import TrainingSet

_KOLMOGOROV_CRITICAL = 1.63  # at 1%
_DEVIATIONS = 3.0  # standard errors, beyond which a difference is taken for real
_PRIOR_INFLATION = 2.0  # a normal stands in for heavy tails, and labels must be able to overrule it
_HARMLESS_GAP = 0.08  # thousands of labels would else be set aside for a trifle


def is_fair_sample(rows: TrainingSet, words: SparseTensor, logits: Floats, priors: Floats) -> bool:
    """Whether the labelled rows can stand for the pool. Those that `suggest` drew are known to.

    `priors` are draws of the pool's class mix that owe nothing to those rows' labels.
    """
    if rows.is_labelled.sum() < LEAST_ROWS:
        return False
    others = rows.in_pool & ~rows.is_labelled
    if others.any() and _have_other_words(words, rows):
        return False
    if look_suggested(rows.identities[rows.is_labelled], rows.identities[others]):
        return True
    if _is_picked_by_class(rows, priors):
        return False
    own, pool = softmax(logits[rows.is_labelled]), softmax(logits[rows.in_pool])
    counts = rows.pool_counts[rows.in_pool]
    # A fair sample may have been drawn from all of the pool's rows, or from its distinct texts.
    gap = min(
        max(
            _kolmogorov_distance(one, other, weights)
            for one, other in zip([own.max(1), *own.T], [pool.max(1), *pool.T], strict=True)
        )
        for weights in (counts, np.ones_like(counts))
    )
    return gap <= max(_HARMLESS_GAP, _KOLMOGOROV_CRITICAL / len(own) ** 0.5)


def _have_other_words(words: SparseTensor, rows: TrainingSet) -> bool:
    """Whether naive Bayes can tell the labelled rows from the rest of the pool."""
    sides = np.column_stack([rows.in_pool & ~rows.is_labelled, rows.is_labelled])
    odds = as_floats(NaiveBayes(words, words.values.new_tensor(sides)).leave_one_out_logits())[:, 0]
    odds /= as_floats(words.row_sums()).clip(1e-9)  # or else it would mostly tell their lengths
    area = area_under_curve(odds[sides[:, 0]], odds[sides[:, 1]])
    error = np.sqrt((1 / sides.sum(0)).sum() / 12)
    return bool(area - 0.5 > max(_DEVIATIONS * error, 2 * _HARMLESS_GAP))


def _is_picked_by_class(rows: TrainingSet, priors: Floats) -> bool:
    """So many of each class, or all of one, where the pool seems to be otherwise."""
    totals = rows.labels[rows.is_labelled].sum(0)
    if np.count_nonzero(totals) == 1:
        return bool((priors[:, totals.argmax()] ** totals.sum()).mean() < 0.05)
    # A quota is ten or more, and met but for a blank or a repeat.
    if totals.min() < 10 or np.ptp(totals) > 2:
        return False
    # Chance gives such even counts too, and if the pool may be even they do no harm.
    is_uneven = abs(priors - 1 / len(totals)).max(1) > _HARMLESS_GAP
    return bool(rows.is_true.all() or is_uneven.mean() > 0.5)


def check_stated_prior(rows: TrainingSet, stated: Floats) -> None:
    """Forced on a fair sample that contradicts it, a prior would wreck the calibration."""
    known = rows[rows.is_labelled]
    found = np.average(known.labels, 0, known.pool_counts.clip(1))
    for label, share, said in zip(rows.classes, found, stated, strict=True):
        low, high = wilson_interval(share, len(known), _DEVIATIONS)
        if not low <= said <= high:
            raise DacomboError(
                f"target_prior says {said:.0%} {label}, but {share:.0%} of the {len(known):,} "
                "labelled rows are; leave it out, as they measure the mix"
            )


def update(posterior: Posterior, logits: Floats, labels: Floats, pool: Floats) -> Posterior:
    """Bayes' rule for the calibration. The mean of its probabilities over `pool` is the prior.

    With many labels that is prediction-powered inference (Angelopoulos et al. 2023), and with few
    it leans on what the unlabelled text said.
    """
    draws = np.column_stack([posterior.slopes, posterior.biases])
    covariance = _PRIOR_INFLATION * np.cov(draws.T) + 1e-3 * np.eye(draws.shape[1])
    point, precision = laplace_approximation(
        flattened(logits, posterior.flattening),
        labels,
        draws.mean(0),
        np.linalg.inv(covariance).astype(float),
    )
    draws = point + standard_normals(len(point)) @ np.linalg.cholesky(np.linalg.inv(precision)).T
    updated = replace(posterior, slopes=draws[:, 0].clip(LEAST_SLOPE), biases=draws[:, 1:])
    return replace(updated, priors=updated(pool).mean(1))


def _kolmogorov_distance(sample: Floats, population: Floats, weights: Indices) -> float:
    order, sample = population.argsort(), np.sort(sample)
    cumulative = np.r_[0, weights[order].cumsum()] / weights.sum()
    gaps = (
        abs(
            np.searchsorted(sample, sample, side) / len(sample)
            - cumulative[np.searchsorted(population[order], sample, side)]
        ).max()
        for side in ("left", "right")
    )
    return float(max(gaps))
