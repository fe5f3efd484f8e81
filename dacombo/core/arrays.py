"""NumPy's types, by the names used here, and the few functions that many packages need."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Array = Any  # NumPy's, or in training torch's


def softmax(logits: Floats) -> Floats:
    """Over the last axis."""
    exponentials = np.exp(logits - np.maximum.reduce(logits, -1, keepdims=True))
    probabilities: Floats = exponentials / np.add.reduce(exponentials, -1, keepdims=True)
    return probabilities


def library(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def sigmoid(array: Array) -> Array:
    return np.tanh(array * 0.5) * 0.5 + 0.5 if isinstance(array, np.ndarray) else array.sigmoid()


def product(rows: Any, matrix: Array) -> Array:
    """`rows @ matrix`. NumPy gets one row at a time, or BLAS would set its threads against ours."""
    is_dense_batch = isinstance(rows, np.ndarray) and len(rows) > 1
    return (rows[:, None] @ matrix)[:, 0] if is_dense_batch else rows @ matrix


def wilson_interval(share: float, rows: float, deviations: float) -> list[float]:
    """For a share counted in so many rows (Wilson 1927)."""
    pull = deviations**2 / rows
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return [float((share + pull / 2 + sign * margin) / (1 + pull)) for sign in (-1, 1)]


def area_under_curve(low: Floats, high: Floats) -> float:
    """The chance that a score of `high` beats one of `low`. A tie counts half."""
    ordered = np.sort(low)
    beaten = ordered.searchsorted(high, "left") + ordered.searchsorted(high, "right")
    return float(beaten.mean() / 2 / len(low))


def spans(starts: Indices, stops: Indices) -> Indices:
    """Every index from each start up to its stop, joined."""
    lengths = stops - starts
    ends = lengths.cumsum()
    found: Indices = np.arange(ends[-1] if len(ends) else 0) + (stops - ends).repeat(lengths)
    return found
