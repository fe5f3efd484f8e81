"""Whether new rows are still like those that the model was adapted to.

The sign is the share of words that the model does not know. A change of the class mix alone, which
is what `shares` is there to find, hardly moves it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dacombo.analysis.cells import Cells
from dacombo.core.arrays import Floats, Indices
from dacombo.inference.model import Model, Scored

_BATCH_ROWS, _BATCH_CHARACTERS = 2000, 200_000  # of each batch, about so much is looked at
_RECENT_ROWS = 200  # the latest periods are judged that have so many together
_LEAST_ROWS = 30
# Times the usual odds of an unknown word. The benchmark's `drift` section set it.
_DRIFTED = 1.3
# Without the pool's own share, that of all training rows stands in, which a source may dominate.
_DRIFTED_FROM_TRAINING = 2.0
_DEVIATIONS = 2.0


class Drift(NamedTuple):
    unknown_share: float
    usual_share: float

    @property
    def remark(self) -> str:
        return (
            f"The new rows have drifted from what the model was adapted to: it does not know "
            f"{self.unknown_share:.0%} of their words, where {self.usual_share:.0%} is usual. The "
            "ranges may be too narrow. Train again on all the files, and compare periods under "
            "that one model."
        )


class DriftWatch:
    def __init__(self, model: Model) -> None:
        self._model, embedder = model, model.embedder
        if embedder.pool_coverage is None:
            self._usual, self._limit = 1 - embedder.usual_coverage, _DRIFTED_FROM_TRAINING
        else:
            self._usual, self._limit = 1 - embedder.pool_coverage, _DRIFTED
        self._keys = [np.zeros(0, int)]
        self._counts = [np.zeros((0, 3))]  # each row's words: all, unknown, and usually unknown

    def add(self, texts: Sequence[str], scored: Scored, keys: Indices) -> None:
        rows = np.arange(len(texts))
        if self._model.pool:
            rows = rows[~self._model.pool.find(scored.fingerprints)[1]]
        rows = rows[np.unique(scored.fingerprints[rows], return_index=True)[1]]  # in random order
        characters = np.cumsum([len(texts[row]) for row in rows[:_BATCH_ROWS].tolist()])
        rows = rows[: min(characters.searchsorted(_BATCH_CHARACTERS) + 1, _BATCH_ROWS)]
        if not len(rows):
            return
        documents = self._model.embedder.reader.read([texts[row] for row in rows.tolist()])
        words = documents.known_words + documents.unknown_words
        expected = words * self._usual[documents.languages]
        self._keys.append(keys[rows])
        self._counts.append(np.stack([words, documents.unknown_words, expected], 1))

    def drift(self, cells: Cells) -> Drift | None:
        counts = np.concatenate(self._counts)
        if len(counts) < _LEAST_ROWS:
            return None
        is_dated = np.array([period is not None for period in cells.periods])
        ranks = np.where(is_dated, cells.period_ranks, -1)[cells.of_key[np.concatenate(self._keys)]]
        earliest = np.sort(ranks)[-_RECENT_ROWS:][0]
        return self._judged(counts[ranks >= earliest])

    def _judged(self, counts: Floats) -> Drift | None:
        words, unknown, expected = counts.T
        if not words.any():
            return None
        share, usual = unknown.sum() / words.sum(), expected.sum() / words.sum()
        error = np.linalg.norm(unknown - share * words) / words.sum()
        limit = self._limit * usual / (1 + (self._limit - 1) * usual)
        return Drift(float(share), float(usual)) if share - _DEVIATIONS * error > limit else None
