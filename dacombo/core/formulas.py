"""The heads' formulas, once: on tensors in `dacombo.nn`, and on NumPy's arrays for scoring.

`units` is what the first layer gives, (rows, units).
"""

from dacombo.core.arrays import Array, library, product, sigmoid


def outputs_for(classes: int) -> int:
    """Two classes need one output only, which halves the work."""
    return 1 if classes == 2 else classes


def logits_of(outputs: Array) -> Array:
    """(rows, outputs) -> (rows, classes). A single output is the second class's log-odds."""
    if outputs.shape[1] > 1:
        return outputs
    return library(outputs).concatenate([-outputs, outputs], 1) / 2


def mlp_logits(units: Array, weight: Array, bias: Array) -> Array:
    """SiLU, and a linear layer."""
    # Unit output weights: were they free to grow, the first layer would escape its penalty.
    weight = weight / (weight**2).sum(0) ** 0.5
    return logits_of(product(units * sigmoid(units), weight) + bias)
