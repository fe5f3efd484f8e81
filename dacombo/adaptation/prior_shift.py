"""The target's class prior, from the logits of a network that has not trained on its guesses."""

from collections.abc import Sequence

import numpy as np

from dacombo.core.arrays import Floats, Indices, softmax
from dacombo.inference.calibration import DRAWS, offset_deviation, standard_normals

_INNER_ROWS = 4.0  # how firmly a middle class is expected at a third of the outer two
_GRID_PRIORS = 1000  # drawn at random, with more classes
_SEPARATIONS = np.exp(np.linspace(-2, 0.6, 27))  # as multiples of the source's
_SLOPE_DEVIATION = 0.2  # of its logarithm
# Logits are only roughly normal, so their shape counts as this many rows, however many there are.
_SHAPE_ROWS = 150
# Labels also depart from what texts say, as stars do, and no logit can show it. Times the distance.
_LABEL_NOISE = 0.125
_MIN_SOURCE_ROWS = 10  # of the largest class; with fewer, logits say nothing of the prior
_LEAST_SHARE = 0.01
_ORDERED_VARIANCE = 0.75
_LEAN = 0.6  # how far from even classes towards the source's a prior is safe
_CAUTION = 1.0  # standard deviations, within which a departure from a safe prior is not bet on


def draw_priors(
    source: Floats,
    targets: Floats,
    pool: Floats,
    distance: float,
    rng: np.random.Generator,
    known_order: Sequence[int] | None = None,
) -> Floats:
    """(draws, classes), from calibrated held-out logits and the source's balanced labels.

    Ordered classes lie along one axis. Without an order, each is set against the rest.
    """
    if (targets > 0).sum(0).max() < _MIN_SOURCE_ROWS:
        return _normalised(rng.dirichlet(np.ones(source.shape[1]), DRAWS))
    order = class_order(source, targets) if known_order is None else np.array(known_order)
    if order is not None:
        along = [logits[:, order[-1]] - logits[:, order[0]] for logits in (source, pool)]
        priors = _draw_along(along[0], targets[:, order], along[1], distance, rng)
        priors = priors[:, order.argsort()]
    else:
        priors = np.empty((DRAWS, source.shape[1]))
        for one, members in enumerate(targets.T):
            halves = np.column_stack([targets.sum(1) - members, members])
            odds, pool_odds = _log_odds(source, one), _log_odds(pool, one)
            priors[:, one] = _draw_along(odds, halves, pool_odds, distance, rng)[:, 1]
    noise = np.column_stack([standard_normals(rng) for _ in priors.T])
    noise = (noise - noise.mean(1, keepdims=True)) * np.sqrt(source.shape[1] / 2)
    return _normalised(priors + noise * _LABEL_NOISE * distance)


def cautious_prior(draws: Floats, source: Floats) -> Floats:
    """The draws' mean, moved towards a safe prior as far as it is in doubt (James and Stein 1961).

    Self-training cements the prior that it is given. Safe ones lie between even classes, which it
    can least go wrong with, and the `source` prior, which a model has without adaptation.
    """
    mean, even = draws.mean(0), 1 / draws.shape[1]
    lean = (source - even) * _LEAN
    safe = even + lean * np.clip((mean - even) @ lean / (lean @ lean + 1e-12), 0, 1)
    variances, directions = np.linalg.eigh(np.cov(draws.T))
    departure = (mean - safe) @ directions
    departure *= np.clip(1 - (_CAUTION**2 * variances / (departure**2 + 1e-12)) ** 2, 0, 1)
    return _normalised(safe + directions @ departure)


def class_order(logits: Floats, targets: Floats) -> Indices | None:
    """The classes in the order of their mean logits, if those lie along one line, as stars do."""
    means = targets.T @ logits / targets.sum(0).clip(1e-9)[:, None]
    means -= means.mean(1, keepdims=True)
    positions, lengths, _ = np.linalg.svd(means - means.mean(0))
    is_line = lengths[0] ** 2 >= _ORDERED_VARIANCE * (lengths**2).sum()
    return positions[:, 0].argsort() if is_line else None


def _draw_along(
    source: Floats, targets: Floats, pool: Floats, distance: float, rng: np.random.Generator
) -> Floats:
    """Draws of the prior, from log-odds of the last class against the first.

    The pool's log-odds are taken as a mixture of normals of one width, spaced like the source's
    classes. Given a prior and a separation, the pool's mean and variance fix the rest, so a grid
    over those two covers every account. Each is weighed by the pool's shape, and by how far its
    offset and slope would be from the source's. Plain EM (Saerens et al. 2002) takes both as
    unchanged, and so mistakes an offset for a change of prior.
    """
    totals, classes = targets.sum(0).clip(1e-9), targets.shape[1]
    means = source @ targets / totals
    variance = max(((source[:, None] - means) ** 2 * targets / totals).sum() / classes, 1e-6)
    source_gap = max(means[-1] - means[0], 1e-3)
    places = (means - (means[0] + means[-1]) / 2) / source_gap
    priors = _candidate_priors(classes, rng)
    centre = (priors @ places)[:, None]
    separation = _SEPARATIONS * source_gap / np.sqrt(variance)  # in standard deviations
    between = ((priors @ places**2)[:, None] - centre**2) * separation**2
    width = np.sqrt(max(pool.var(), 1e-9) / (1 + between))  # (priors, separations)
    offset = pool.mean() - centre * separation * width

    points = (np.quantile(pool, (np.arange(40) + 0.5) / 40)[:, None, None] - offset) / width
    density = sum(
        shares[:, None] * np.exp(-((points - place * separation) ** 2) / 2)
        for shares, place in zip(priors.T, places, strict=True)
    )
    sampling = variance * (1 / len(pool) + (1 / totals[[0, -1]]).sum() / 4)
    log_weights = (
        np.log((density + 1e-12) / width).mean(0) * min(_SHAPE_ROWS, len(pool))
        - offset**2 / (offset_deviation(distance) ** 2 + sampling) / 2
        - (np.log(separation / width * variance / source_gap) / _SLOPE_DEVIATION) ** 2 / 2
    )
    weights = softmax(log_weights.ravel()).reshape(width.shape).sum(1)
    drawn: Floats = priors[weights.cumsum().searchsorted((rng.permutation(DRAWS) + 0.5) / DRAWS)]
    return drawn


def _candidate_priors(classes: int, rng: np.random.Generator) -> Floats:
    """Equally likely beforehand. The two outer classes may be split in any way."""
    if classes == 2:
        return np.linspace([0.99, 0.01], [0.01, 0.99], 99)
    # Weak logits look like a pool full of middle classes, which is rare, so the prior must say so.
    *inner, outer = rng.dirichlet([_INNER_ROWS] * (classes - 2) + [3 * _INNER_ROWS], _GRID_PRIORS).T
    split = rng.random(_GRID_PRIORS)
    return np.column_stack([outer * split, *inner, outer * (1 - split)])


def _log_odds(logits: Floats, one: int) -> Floats:
    rest = np.delete(logits, one, 1)
    odds: Floats = logits[:, one] - np.logaddexp.reduce(rest, 1) + np.log(rest.shape[1])
    return odds


def _normalised(shares: Floats) -> Floats:
    shares = shares.clip(_LEAST_SHARE * 2 / shares.shape[-1])
    normalised: Floats = shares / shares.sum(-1, keepdims=True)
    return normalised
