"""Fitting a calibration to held-out logits."""

import numpy as np

from dacombo.core.arrays import Floats, softmax
from dacombo.inference.calibration import Calibration


def accuracy(probabilities: Floats, targets: Floats) -> float:
    """`targets` says how often each row stands with each true class."""
    return float(
        np.take_along_axis(targets, probabilities.argmax(1)[:, None], 1).sum() / targets.sum()
    )


def fit_calibration(logits: Floats, targets: Floats) -> Calibration:
    """Newton's method on held-out logits, pulled towards no change when they are few."""
    classes = logits.shape[1]
    weights = targets.sum(1, keepdims=True)
    # One made-up row of each class keeps separable logits from becoming certainty (Platt 1999).
    targets = targets + weights / weights.sum()
    weights = targets.sum(1, keepdims=True)
    anchor = np.r_[1.0, np.log(targets.sum(0) / targets.sum())]
    pull = np.r_[1.0, np.full(classes, 2.0)]

    def loss(point: Floats) -> float:
        probabilities = softmax(point[0] * logits + point[1:]).clip(1e-300)
        return float(pull @ (point - anchor) ** 2 / 2 - (targets * np.log(probabilities)).sum())

    point = anchor
    for _ in range(25):
        probabilities = softmax(point[0] * logits + point[1:])
        expected = weights * probabilities
        spread = logits - (probabilities * logits).sum(1, keepdims=True)
        gradient = np.r_[((expected - targets) * logits).sum(), (expected - targets).sum(0)]
        hessian = np.diag(pull + np.r_[(expected * spread**2).sum(), expected.sum(0)])
        hessian[0, 1:] = hessian[1:, 0] = (expected * spread).sum(0)
        hessian[1:, 1:] -= expected.T @ probabilities
        step = np.linalg.solve(hessian, gradient + pull * (point - anchor))
        current = loss(point)
        while np.abs(step).max() > 1e-4 and loss(point - step) > current:
            step /= 2
        point = point - step
        if np.abs(step).max() <= 1e-4:
            break
    # Scores that point the wrong way are noise, never something to invert.
    return (
        Calibration(float(point[0]), point[1:].tolist())
        if point[0] > 0.01
        else Calibration(0.01, anchor[1:].tolist())
    )
