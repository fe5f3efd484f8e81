"""A fitted model: everything between a raw text and its probabilities, in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacombo.config import Settings
from dacombo.core.arrays import Floats, Indices, Mask, Singles
from dacombo.inference.assessment import Assessment
from dacombo.inference.calibration import Calibration
from dacombo.network.forward import Network
from dacombo.text.tokens import Hashes
from dacombo.views.embedder import LEAST_COVERAGE, Embedded, Embedder

# The sorted identities of the "source", "pool" and "labelled" texts, so that overlap can be marked.
Seen = dict[str, NDArray[np.int64]]


@dataclass(frozen=True)
class Pool:
    """The texts that a model adapted to, which users often score again."""

    keys: Hashes  # their fingerprints, sorted
    # (texts, classes): the part of a text's logits that only repeats its own pseudo-label, and
    # would make it overconfident.
    self_influence: Singles
    originals: Hashes  # the fingerprint of the text that each is a near-duplicate of, or its own

    def find(self, fingerprints: Hashes) -> tuple[Indices, Mask]:
        """Each text's place in the pool, and whether it has one."""
        places = np.minimum(self.keys.searchsorted(fingerprints), len(self.keys) - 1)
        return places, self.keys.take(places) == fingerprints


class Scored(NamedTuple):
    logits: Floats  # uncalibrated
    coverage: Floats
    languages: Indices
    fingerprints: Hashes
    is_answer: Mask  # false for a blank, "N/A" and the like

    @property
    def is_readable(self) -> Mask:
        """False for a text in which the model knows next to nothing."""
        return self.coverage > LEAST_COVERAGE

    def take(self, rows: Mask | Indices) -> "Scored":
        return Scored(*(column[rows] for column in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Model:
    """Nothing changes after the fit, so threads can share one."""

    settings: Settings
    classes: list[Any]
    embedder: Embedder
    seen: Seen
    network: Network
    assessment: Assessment
    pool: Pool | None = None
    language_rows: dict[str, int] = field(default_factory=dict)  # of the target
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
        logits = self.network(embedded.blocks).astype(np.float64) - self.self_influence(embedded)
        coverage = self.coverage(embedded)
        return Scored(
            logits, coverage, embedded.languages, embedded.fingerprints, embedded.is_answer
        )

    def coverage(self, embedded: Embedded) -> Floats:
        found: Floats = np.minimum(embedded.coverage, self._most_coverage.take(embedded.languages))
        return found

    def self_influence(self, embedded: Embedded) -> Singles | float:
        if not self.pool:
            return 0.0
        places, is_in_pool = self.pool.find(embedded.fingerprints)
        found: Singles = self.pool.self_influence.take(places, 0) * is_in_pool[:, None]
        return found

    def calibrate(self, scored: Scored, for_source: bool = False) -> Floats:
        """`for_source` leaves out the correction for the target's offset and class prior."""
        if for_source:
            probabilities = self.assessment.source_calibration(scored.logits)
        else:
            probabilities = self.assessment.probabilities(scored.logits, scored.languages)
        even = 1 / len(self.classes)
        return even + scored.coverage[:, None] * (probabilities - even)

    @cached_property
    def calibrations(self) -> list[Calibration]:
        """For each language."""
        return self.assessment.calibrations

    @cached_property
    def _most_coverage(self) -> Floats:
        return np.array([1 if domain else LEAST_COVERAGE for domain in self.assessment.domains])
