"""A fitted model: everything between a raw text and its probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dacombo.config import Settings
from dacombo.core.arrays import Floats
from dacombo.core.inputs import batches
from dacombo.inference.assessment import Assessment
from dacombo.network.layers import Network
from dacombo.views.embedder import Embedded, Embedder

# The sorted identities of the "source" and "pool" texts, so that a score on them can be marked.
Seen = dict[str, NDArray[np.int64]]


@dataclass(frozen=True)
class Model:
    """Nothing changes after the fit, so threads can share one."""

    settings: Settings
    classes: list[Any]
    embedder: Embedder
    seen: Seen
    network: Network
    assessment: Assessment
    # For each of seen["pool"], the part of its scores that only echoes the model's own guess at it.
    pool_echoes: NDArray[np.float32] | None = None
    # How the training files were read, as JSON, so that later files are read in the same way.
    reading: dict[str, Any] = field(default_factory=dict)

    @torch.inference_mode()
    def probabilities(self, texts: Sequence[str], for_source: bool = False) -> Floats:
        return np.concatenate(
            [self.score(self.embedder.embed(batch), for_source) for batch in batches(texts)]
        )

    def score(self, embedded: Embedded, for_source: bool = False) -> Floats:
        """`for_source` leaves out the correction for the target's offset and class mix."""
        found = self.assessment
        calibration = found.source_calibration if for_source else found.target_calibration
        shares = calibration(self.network(embedded.blocks).cpu().numpy() - self.echoes(embedded))
        even = 1 / len(self.classes)
        return even + embedded.coverage[:, None] * (shares - even)

    def echoes(self, embedded: Embedded) -> Floats:
        """Users often score the very texts they adapted to, which would else be overconfident."""
        if self.pool_echoes is None:
            return np.zeros((len(embedded.identities), len(self.classes)))
        pool = self.seen["pool"]
        rows = np.searchsorted(pool, embedded.identities).clip(max=len(pool) - 1)
        echoes: Floats = self.pool_echoes[rows] * (pool[rows] == embedded.identities)[:, None]
        return echoes.astype(np.float64)
