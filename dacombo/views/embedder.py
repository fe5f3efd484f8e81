"""Stage one: texts -> the blocks of every view, without any label."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from dacombo.config import Settings
from dacombo.core.arrays import Floats
from dacombo.core.devices import choose_device
from dacombo.core.inputs import identity
from dacombo.core.sparse import Blocks
from dacombo.text.vocabulary import Documents, Vocabulary, least_frequency
from dacombo.views import chosen_views
from dacombo.views.base import View

# A text's share of known words, over the usual share: from foreign to fully familiar.
_COVERAGE_RAMP = (0.5, 0.75)
_LEAST_COVERAGE = 1e-3  # not zero, so that the likeliest class stays the likeliest


@dataclass(frozen=True)
class Embedded:
    blocks: Blocks
    coverage: Floats  # (texts,): near 0 where the model knows next to none of the words
    identities: NDArray[np.int64]


@dataclass(frozen=True)
class Embedder:
    vocabulary: Vocabulary
    views: dict[str, View]
    usual_coverage: float  # the share of known words in a new text of the training domains
    device: torch.device

    @classmethod
    def fit(
        cls, texts: Sequence[str], settings: Settings
    ) -> tuple["Embedder", Blocks, NDArray[np.intp]]:
        """The embedder, the texts' blocks, and how many distinct words each text has."""
        device, chosen = choose_device(settings.device), chosen_views(settings)
        vocabulary, documents = Vocabulary.fit(texts, settings, device)
        views, blocks = {}, {}
        for view in chosen:
            views[view.name], blocks[view.name] = view.fit(documents, settings)
        return (
            cls(vocabulary, views, _usual_coverage(vocabulary, documents), device),
            blocks,
            documents.word_counts[:, 1],
        )

    def only(self, names: Collection[str]) -> "Embedder":
        return replace(self, views={name: self.views[name] for name in names})

    def embed(self, texts: Sequence[str], in_training: bool = False) -> Embedded:
        documents = self.vocabulary.read(texts, self.device, in_training)
        known, distinct = documents.word_counts.T
        # One made-up ordinary word keeps a typo from making a two-word text foreign.
        coverage = (known + self.usual_coverage * (known > 0)) / (distinct + 1)
        return Embedded(
            {name: view.embed(documents) for name, view in self.views.items()},
            np.interp(coverage / self.usual_coverage, _COVERAGE_RAMP, (_LEAST_COVERAGE, 1)),
            np.array([identity(text) for text in texts], np.int64),
        )


def _usual_coverage(vocabulary: Vocabulary, documents: Documents) -> float:
    """Had a text been left out, its words would be known if enough other texts have them."""
    frequency = documents.words.document_frequency()[: vocabulary.first_punctuation]
    known = int(frequency[frequency > least_frequency(len(documents))].sum())
    return (known + 1) / (int(documents.word_counts[:, 1].sum()) + 1)
