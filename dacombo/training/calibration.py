"""A network's scores -> probabilities."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def softmax(scores: Floats) -> Floats:
    exponentials = np.exp(scores - scores.max(1, keepdims=True))
    shares: Floats = exponentials / exponentials.sum(1, keepdims=True)
    return shares


def accuracy(probabilities: Floats, mass: Floats) -> float:
    """`mass` says how often each row stands with each true class."""
    return float(np.take_along_axis(mass, probabilities.argmax(1)[:, None], 1).sum() / mass.sum())


@dataclass(frozen=True)
class Calibration:
    """One slope, and a bias for each class that holds its offset and its share."""

    slope: float
    bias: list[float]

    def __call__(self, scores: Floats) -> Floats:
        return softmax(self.slope * scores + np.array(self.bias))

    def remixed(self, old_mix: Floats, new_mix: Floats) -> "Calibration":
        return Calibration(self.slope, (self.bias + np.log(new_mix / old_mix)).tolist())

    @classmethod
    def fit(cls, scores: Floats, mass: Floats) -> "Calibration":
        """Newton's method on held-out scores, pulled towards no change when they are few."""
        classes = scores.shape[1]
        weights = mass.sum(1, keepdims=True)
        # One made-up row of each class keeps separable scores from becoming certainty (Platt 1999).
        mass = mass + weights / weights.sum()
        weights = mass.sum(1, keepdims=True)
        anchor = np.r_[1.0, np.log(mass.sum(0) / mass.sum())]
        pull = np.r_[1.0, np.full(classes, 2.0)]

        def loss(point: Floats) -> float:
            shares = softmax(point[0] * scores + point[1:]).clip(1e-300)
            return float(pull @ (point - anchor) ** 2 / 2 - (mass * np.log(shares)).sum())

        point = anchor
        for _ in range(25):
            shares = softmax(point[0] * scores + point[1:])
            expected = weights * shares
            spread = scores - (shares * scores).sum(1, keepdims=True)
            gradient = np.r_[((expected - mass) * scores).sum(), (expected - mass).sum(0)]
            hessian = np.diag(pull + np.r_[(expected * spread**2).sum(), expected.sum(0)])
            hessian[0, 1:] = hessian[1:, 0] = (expected * spread).sum(0)
            hessian[1:, 1:] -= expected.T @ shares
            step = np.linalg.solve(hessian, gradient + pull * (point - anchor))
            current = loss(point)
            while np.abs(step).max() > 1e-4 and loss(point - step) > current:
                step /= 2
            point = point - step
            if np.abs(step).max() <= 1e-4:
                break
        # Scores that point the wrong way are noise, never something to invert.
        return (
            cls(float(point[0]), point[1:].tolist())
            if point[0] > 0.01
            else cls(0.01, anchor[1:].tolist())
        )
