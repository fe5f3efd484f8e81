"""The fitted layers of `dacombo.nn`, on tensors or, for scoring, on NumPy's arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dacombo.core.arrays import Array, Floats, product
from dacombo.core.formulas import logits_of, mlp_logits

_NUDGE = 1e-2  # of a central difference; a user's head works in float32


@dataclass(frozen=True)
class Top:
    """What follows the first layer's product: a bias alone, an MLP's top, or a user's module."""

    parameters: Mapping[str, Array]
    module: Callable[[Array], Array] | None = None

    def __call__(self, products: Array) -> Array:
        units = products + self.parameters["bias"]
        if self.module is not None:
            return self.module(units)
        if (weight := self.parameters.get("output_weight")) is not None:
            return mlp_logits(units, weight, self.parameters["output_bias"])
        return logits_of(units)

    def mean_slopes(self, points: Floats) -> Floats:
        """(units, classes): the logits' derivatives, as a mean over these points."""
        units = points.shape[1]
        nudged = points[:, None] + _NUDGE * np.array([1, -1])[:, None, None, None] * np.eye(units)
        up, down = self(nudged.reshape(-1, units)).reshape(2, len(points), units, -1)
        slopes: Floats = (up - down).mean(0) / (2 * _NUDGE)
        return slopes


@dataclass(frozen=True)
class Network:
    """[s1 v : s2 e : s3 g] times a matrix, block by block so that v stays sparse, and a head."""

    widths: dict[str, int]
    scales: list[float]
    weight: Array  # (the sum of the widths, units)
    head: Top

    def __call__(self, blocks: Mapping[str, Any]) -> Array:
        """Uncalibrated logits, as (documents, classes)."""
        return self.head(sum(self.products(blocks)))

    def products(self, blocks: Mapping[str, Any]) -> list[Array]:
        """Each block's part of the first layer, as (documents, units)."""
        return [product(blocks[name], weight) for name, weight in self.weights.items()]

    @cached_property
    def weights(self) -> dict[str, Array]:
        """Each block's rows of the matrix, times its scale."""
        found, start = {}, 0
        for (name, width), scale in zip(self.widths.items(), self.scales, strict=True):
            found[name] = self.weight[start : (start := start + width)] * scale
        return found
