"""Fitting a calibration to held-out logits."""

import numpy as np

from dacombo.core.arrays import Floats, softmax
from dacombo.inference.calibration import Calibration

LEAST_SLOPE = 0.01  # logits that point the wrong way are noise, never something to invert


def accuracy(probabilities: Floats, targets: Floats) -> float:
    """`targets` says how much each row stands with each true class."""
    return float(targets[np.arange(len(targets)), probabilities.argmax(1)].sum() / targets.sum())


def fit_calibration(logits: Floats, targets: Floats) -> Calibration:
    """To soft labels times weights, pulled towards no change when they are few."""
    weights = targets.sum(1, keepdims=True)
    # One made-up row of each class keeps separable logits from becoming certainty (Platt 1999).
    targets = targets + weights / weights.sum()
    anchor = np.r_[1.0, np.log(targets.sum(0) / targets.sum())]
    precision = np.diag(np.r_[1.0, np.full(logits.shape[1], 2.0)])
    point, _ = laplace_approximation(logits, targets, anchor, precision)
    if point[0] < LEAST_SLOPE:
        return Calibration(LEAST_SLOPE, anchor[1:].tolist())
    return Calibration(float(point[0]), point[1:].tolist())


def laplace_approximation(
    logits: Floats, targets: Floats, mean: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """The likeliest [slope, *bias] under a normal prior, and its precision, by Newton's method."""

    def loss(point: Floats) -> float:
        probabilities = softmax(point[0] * logits + point[1:]).clip(1e-300)
        penalty = (point - mean) @ precision @ (point - mean) / 2
        return float(penalty - (targets * np.log(probabilities)).sum())

    point, weights = mean, targets.sum(1, keepdims=True)
    for _ in range(25):
        probabilities = softmax(point[0] * logits + point[1:])
        expected = weights * probabilities
        centred = logits - (probabilities * logits).sum(1, keepdims=True)
        gradient = np.r_[((expected - targets) * logits).sum(), (expected - targets).sum(0)]
        hessian = np.diag(np.r_[(expected * centred**2).sum(), expected.sum(0)])
        hessian[0, 1:] = hessian[1:, 0] = (expected * centred).sum(0)
        hessian[1:, 1:] -= expected.T @ probabilities
        step = np.linalg.solve(hessian + precision, gradient + precision @ (point - mean))
        current = loss(point)
        while np.abs(step).max() > 1e-4 and loss(point - step) > current:
            step /= 2
        point = point - step
        if np.abs(step).max() <= 1e-4:
            break
    return point, hessian + precision


def match_prior(logits: Floats, priors: Floats) -> Floats:
    """The biases under which the rows' mean probabilities are `priors`, by Sinkhorn's iteration.

    (..., rows, classes) and (..., classes) give (..., classes).
    """
    likelihoods, wanted = (
        softmax(logits - logits.mean(-2, keepdims=True)) + 1e-12,
        priors[..., None],
    )
    transposed, factors = np.swapaxes(likelihoods, -1, -2) / logits.shape[-2], wanted
    for _ in range(60):
        factors = wanted / (transposed @ (1 / (likelihoods @ factors)))
    biases: Floats = np.log(factors[..., 0]) - logits.mean(-2)
    biases -= biases.mean(-1, keepdims=True)
    return biases
