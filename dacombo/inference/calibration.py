"""A network's logits -> probabilities."""

from dataclasses import dataclass

import numpy as np

from dacombo.core.arrays import Floats, softmax


@dataclass(frozen=True)
class Calibration:
    """Bias-corrected temperature scaling (Alexandari, Kundaje and Shrikumar 2020)."""

    slope: float
    bias: list[float]  # holds each class's offset and its prior

    def __call__(self, logits: Floats) -> Floats:
        return softmax(self.slope * logits + np.array(self.bias))

    def with_prior(self, old: Floats, new: Floats) -> "Calibration":
        return Calibration(self.slope, (self.bias + np.log(new / old)).tolist())
