"""A fitted model: everything between a raw text and its probabilities, in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacombo.config import Settings
from dacombo.core.arrays import Floats, Mask, Singles
from dacombo.core.inputs import identity
from dacombo.inference.assessment import Assessment
from dacombo.network.forward import Network
from dacombo.views.embedder import LEAST_COVERAGE, Embedded, Embedder

# The sorted identities of the "source", "pool" and "labelled" texts, so that overlap can be marked.
Seen = dict[str, NDArray[np.int64]]


@dataclass(frozen=True)
class SelfInfluence:
    """For each pool text, the part of its logits that only echoes the model's own guess at it.

    Users often score the very texts they adapted to, which would else be overconfident.
    """

    keys: NDArray[np.int64]  # sorted
    logits: Singles
    by_identity: bool = False  # format 1 knows a text by `identity`, not by its fingerprint

    def __call__(self, embedded: Embedded) -> Singles:
        keys = embedded.fingerprints.view(np.int64)
        if self.by_identity:
            keys = np.array([identity(text) for text in embedded.texts], np.int64)
        rows = self.keys.searchsorted(keys)
        is_pool = self.keys.take(rows, mode="clip") == keys
        found: Singles = self.logits.take(rows, 0, mode="clip") * is_pool[:, None]
        return found


class Scored(NamedTuple):
    logits: Floats  # uncalibrated
    coverage: Floats

    @property
    def is_readable(self) -> Mask:
        """False for a text in which the model knows next to nothing."""
        return self.coverage > LEAST_COVERAGE


@dataclass(frozen=True)
class Model:
    """Nothing changes after the fit, so threads can share one."""

    settings: Settings
    classes: list[Any]
    embedder: Embedder
    seen: Seen
    network: Network
    assessment: Assessment
    self_influence: SelfInfluence | None = None
    # How the training files were read, as JSON, so that later files are read in the same way.
    reading: dict[str, Any] = field(default_factory=dict)

    def probabilities(self, texts: Sequence[str], for_source: bool = False) -> Floats:
        return self.calibrate(self.score(texts), for_source)

    def score(self, texts: Sequence[str]) -> Scored:
        parts = self.embedder.by_chunk(self.score_embedded, texts)
        return (
            parts[0] if len(parts) == 1 else Scored(*map(np.concatenate, zip(*parts, strict=True)))
        )

    def score_embedded(self, embedded: Embedded) -> Scored:
        logits = self.network(embedded.blocks).astype(np.float64)
        if self.self_influence:
            logits -= self.self_influence(embedded)
        return Scored(logits, embedded.coverage)

    def calibrate(self, scored: Scored, for_source: bool = False) -> Floats:
        """`for_source` leaves out the correction for the target's offset and class prior."""
        found, even = self.assessment, 1 / len(self.classes)
        calibration = found.source_calibration if for_source else found.target_calibration
        return even + scored.coverage[:, None] * (calibration(scored.logits) - even)
