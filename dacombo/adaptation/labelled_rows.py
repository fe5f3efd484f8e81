"""What the target's labelled rows prove, from logits that were not trained on them."""

import numpy as np

from dacombo.core.arrays import Floats, Indices, softmax
from dacombo.inference.calibration import DRAWS, Posterior
from dacombo.training.calibration import LEAST_SLOPE, laplace_approximation

_KOLMOGOROV_CRITICAL = 1.63  # at 1%
_HARMLESS_GAP = 0.08  # thousands of labels would else be set aside for a trifle
_PRIOR_INFLATION = 1.5  # labels must be able to overrule a guess that was too sure


def is_fair_sample(logits: Floats, labels: Floats, pool: Floats, counts: Indices) -> bool:
    """False if the rows were plainly picked by class, or score unlike the pool."""
    totals = labels.sum(0)
    if totals.min() == totals.max() >= 10:
        return False
    own, others = softmax(logits), softmax(pool)
    # A fair sample may have been drawn from all of the pool's rows, or from its distinct texts.
    gap = min(
        max(
            _kolmogorov_distance(one, other, weights)
            for one, other in zip([own.max(1), *own.T], [others.max(1), *others.T], strict=True)
        )
        for weights in (counts, np.ones_like(counts))
    )
    return gap <= max(_HARMLESS_GAP, _KOLMOGOROV_CRITICAL / len(logits) ** 0.5)


def update(
    posterior: Posterior, logits: Floats, labels: Floats, pool: Floats, rng: np.random.Generator
) -> Posterior:
    """Bayes' rule for the calibration. The mean of its probabilities over `pool` is the prior.

    With many labels that is prediction-powered inference (Angelopoulos et al. 2023), and with few
    it leans on what the unlabelled text said.
    """
    draws = np.column_stack([posterior.slopes, posterior.biases])
    covariance = _PRIOR_INFLATION * np.cov(draws.T) + 1e-3 * np.eye(draws.shape[1])
    point, precision = laplace_approximation(
        logits, labels, draws.mean(0), np.linalg.inv(covariance).astype(float)
    )
    noise = rng.standard_normal((DRAWS // 2, len(point)))
    draws = point + np.r_[noise, -noise] @ np.linalg.cholesky(np.linalg.inv(precision)).T
    slopes, biases = draws[:, 0].clip(LEAST_SLOPE), draws[:, 1:]
    priors = Posterior(slopes, biases, posterior.priors)(pool).mean(1)
    return Posterior(slopes, biases, priors)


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
