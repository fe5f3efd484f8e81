"""The forward pass, on tensors in training and on NumPy's arrays afterwards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dacombo.core.arrays import Array, library, product, sigmoid


@dataclass(frozen=True)
class Head:
    """What follows the first layer's product: a bias alone, an MLP's top, or a user's module."""

    parameters: Mapping[str, Array]
    module: Callable[[Array], Array] | None = None

    def __call__(self, products: Array) -> Array:
        logits = products + self.parameters["bias"]
        if self.module is not None:
            return self.module(logits)
        if (weight := self.parameters.get("output_weight")) is not None:
            # Unit output weights: were they free to grow, the first layer would escape its penalty.
            weight = weight / (weight**2).sum(0) ** 0.5
            logits = product(logits * sigmoid(logits), weight) + self.parameters["output_bias"]
        # Two classes need one logit only, which halves the work.
        return (
            library(logits).concatenate([-logits, logits], 1) / 2
            if logits.shape[1] == 1
            else logits
        )


@dataclass(frozen=True)
class Network:
    """[s1 v : s2 e : s3 g] times a matrix, block by block so that v stays sparse, and a head."""

    widths: dict[str, int]
    scales: list[float]
    weight: Array  # (the sum of the widths, units)
    head: Head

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
