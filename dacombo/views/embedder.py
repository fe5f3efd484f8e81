"""Stage one: texts -> the blocks of every view, without any label."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from dacombo.config import Settings
from dacombo.core.arrays import Floats
from dacombo.core.errors import DacomboError
from dacombo.core.sparse import Block, Blocks, SparseRows
from dacombo.text.documents import Documents, by_chunk
from dacombo.text.tokens import Hashes
from dacombo.text.vocabulary import Vocabulary, least_frequency
from dacombo.views.base import View

# A text's share of known words, over the usual share: from foreign to fully covered.
_COVERAGE_RAMP = np.array([0.5, 0.75])
LEAST_COVERAGE = 1e-3  # not zero, so that the likeliest class stays the likeliest
_COVERAGES = np.array([LEAST_COVERAGE, 1])
Result = TypeVar("Result")


@dataclass(slots=True)
class Embedded:
    texts: Sequence[str]
    blocks: Blocks
    coverage: Floats  # (texts,): near 0 where the model knows next to none of the words
    fingerprints: Hashes


@dataclass(frozen=True)
class Embedder:
    vocabulary: Vocabulary
    views: dict[str, View]
    usual_coverage: float  # the share of known words in a new text of the training domains

    @classmethod
    def fit(
        cls, texts: Sequence[str], views: Sequence[type[View]], settings: Settings
    ) -> tuple["Embedder", Blocks, Documents]:
        vocabulary, documents = Vocabulary.fit(texts, settings)
        fitted, blocks = {}, {}
        for view in views:
            fitted[view.name], block = view.fit(documents, settings)
            blocks[view.name] = _checked(block, len(texts), view.name)
        return cls(vocabulary, fitted, _usual_coverage(vocabulary, documents)), blocks, documents

    def only(self, names: Collection[str]) -> "Embedder":
        return replace(self, views={name: self.views[name] for name in names})

    def embed(self, texts: Sequence[str], in_training: bool = True) -> Embedded:
        """All at once, as training wants them."""
        return self._embed(replace(self.vocabulary.read_all(texts), in_training=in_training))

    def by_chunk(self, work: Callable[[Embedded], Result], texts: Sequence[str]) -> list[Result]:
        """Chunk by chunk, so that memory stays small and in the processor's cache."""
        alone = any(view.runs_alone for view in self.views.values())
        return by_chunk(
            lambda chunk: work(self._embed(self.vocabulary.read(chunk))), texts, "scoring", alone
        )

    def _embed(self, documents: Documents) -> Embedded:
        blocks = {name: view.embed(documents) for name, view in self.views.items()}
        known, usual = documents.known_words, self.usual_coverage
        # One made-up ordinary word keeps a typo from making a two-word text foreign.
        share = (known / usual + (known > 0)) / (known + documents.unknown_words + 1)
        coverage = np.interp(share, _COVERAGE_RAMP, _COVERAGES)
        if np.count_nonzero(coverage < 1):
            for name, view in self.views.items():
                coverage = np.maximum(coverage, view.coverage(blocks[name]))
        return Embedded(documents.texts, blocks, coverage, documents.fingerprints)


def _checked(block: Block, rows: int, name: str) -> Block:
    """Users write views too."""
    if not isinstance(block, SparseRows):
        block = np.ascontiguousarray(block, np.float32)
        if block.ndim != 2 or len(block) != rows or not np.isfinite(block).all():
            raise DacomboError(f"the view {name} must give a row of finite numbers for each text")
    return block


def _usual_coverage(vocabulary: Vocabulary, documents: Documents) -> float:
    """Had a text been left out, its words would be known if enough other texts have them."""
    frequency = documents.words.document_frequency()[: vocabulary.first_punctuation]
    known = int(frequency[frequency > least_frequency(len(documents))].sum())
    return (known + 1) / (int(documents.known_words.sum() + documents.unknown_words.sum()) + 1)
