"""Predictions and true labels -> figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dacombo.core.arrays import Floats, wilson_interval

_RELIABILITY_BINS = 10


@dataclass(frozen=True)
class Scores:
    """Fractions, but for the counts. Lists are in the order of the classes."""

    rows: int
    accuracy: float
    interval: list[float]  # Wilson's, at 95%
    macro_f1: float
    majority_accuracy: float
    calibration_error: float
    confusion: list[list[int]]  # true classes down, predicted across
    reliability: list[dict[str, float]]  # rows, confidence and accuracy, in bins of confidence

    @property
    def precision(self) -> list[float | None]:
        """None for a class that was never predicted."""
        return _diagonal_shares(np.array(self.confusion).T)

    @property
    def recall(self) -> list[float | None]:
        """None for a class that no row has."""
        return _diagonal_shares(np.array(self.confusion))


def one_hot(labels: Sequence[str | None], classes: Sequence[Any]) -> Floats:
    column: dict[str | None, int] = {str(label): index for index, label in enumerate(classes)}
    return np.eye(len(classes))[[column[label] for label in labels]]


def score(probabilities: Floats, label_counts: Floats) -> Scores:
    """`label_counts` is (rows, classes): how often each row stands with each true class."""
    decided = np.eye(label_counts.shape[1])[probabilities.argmax(1)]
    confusion = label_counts.T @ decided
    rows, right = label_counts.sum(), np.trace(confusion) / label_counts.sum()
    involved = confusion.sum(0) + confusion.sum(1)
    confidence, counts = probabilities.max(1), label_counts.sum(1)
    hits = (label_counts * decided).sum(1)
    bins = np.minimum(confidence * _RELIABILITY_BINS, _RELIABILITY_BINS - 1).astype(int)
    sizes, claimed, achieved = (
        np.bincount(bins, part) for part in (counts, counts * confidence, hits)
    )
    return Scores(
        rows=int(rows),
        accuracy=float(right),
        interval=wilson_interval(right, rows, 1.959964),
        macro_f1=float((2 * confusion.diagonal()[involved > 0] / involved[involved > 0]).mean()),
        majority_accuracy=float(label_counts.sum(0).max() / rows),
        calibration_error=float(np.abs(claimed - achieved).sum() / rows),
        confusion=confusion.astype(int).tolist(),
        reliability=[
            {"rows": int(size), "confidence": claim / size, "accuracy": hit / size}
            for size, claim, hit in zip(
                sizes.tolist(), claimed.tolist(), achieved.tolist(), strict=True
            )
            if size
        ],
    )


def _diagonal_shares(counts: Floats) -> list[float | None]:
    return [float(row[at] / row.sum()) if row.any() else None for at, row in enumerate(counts)]
