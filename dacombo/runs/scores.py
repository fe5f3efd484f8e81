"""Predictions and true labels -> figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dacombo.training.calibration import Floats

_RELIABILITY_BINS = 10


def label_mass(labels: Sequence[str | None], classes: Sequence[Any]) -> Floats:
    """(rows, classes), one-hot."""
    column: dict[str | None, int] = {str(label): index for index, label in enumerate(classes)}
    return np.eye(len(classes))[[column[label] for label in labels]]


def score(probabilities: Floats, mass: Floats) -> dict[str, Any]:
    """`mass` says how often each row stands with each true class."""
    decided = np.eye(mass.shape[1])[probabilities.argmax(1)]
    confusion = mass.T @ decided  # true classes down, predicted across
    rows, right = mass.sum(), np.trace(confusion) / mass.sum()
    involved = confusion.sum(0) + confusion.sum(1)
    confidence, counts, hits = probabilities.max(1), mass.sum(1), (mass * decided).sum(1)
    bins = np.minimum(confidence * _RELIABILITY_BINS, _RELIABILITY_BINS - 1).astype(int)
    sizes, claimed, achieved = (
        np.bincount(bins, part) for part in (counts, counts * confidence, hits)
    )
    return {
        "rows": int(rows),
        "accuracy": float(right),
        "interval": _wilson_interval(right, rows),
        "macro_f1": float((2 * confusion.diagonal()[involved > 0] / involved[involved > 0]).mean()),
        "majority_accuracy": float(mass.sum(0).max() / rows),
        "calibration_error": float(np.abs(claimed - achieved).sum() / rows),
        "confusion": confusion.astype(int).tolist(),
        "reliability": [
            {"rows": int(size), "confidence": claim / size, "accuracy": hit / size}
            for size, claim, hit in zip(
                sizes.tolist(), claimed.tolist(), achieved.tolist(), strict=True
            )
            if size
        ],
    }


def _wilson_interval(share: float, rows: float, deviations: float = 1.959964) -> list[float]:
    pull = deviations**2 / rows
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return [float((share + pull / 2 + sign * margin) / (1 + pull)) for sign in (-1, 1)]
