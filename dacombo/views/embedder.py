"""Stage one: texts -> the blocks of every view, without any label."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from dacombo.core.arrays import Floats, Indices, Mask
from dacombo.core.errors import DacomboError
from dacombo.core.sparse import Block, Blocks, SparseRows
from dacombo.text.documents import Documents, by_chunk
from dacombo.text.tokens import Hashes
from dacombo.text.vocabulary import Vocabulary, least_frequency
from dacombo.views import VIEWS
from dacombo.views.base import View
from dacombo.views.reader import Reader

# A text's share of known words, over the usual share: from foreign to fully covered.
_COVERAGE_RAMP = np.array([0.5, 0.75])
LEAST_COVERAGE = 1e-3  # not zero, so that the likeliest class stays the likeliest
_COVERAGES = np.array([LEAST_COVERAGE, 1])
Result = TypeVar("Result")


@dataclass(slots=True)
class Embedded:
    cleaned: Sequence[str]
    blocks: Blocks
    coverage: Floats  # (texts,): near 0 where the model knows next to none of the words
    fingerprints: Hashes
    languages: Indices
    is_answer: Mask


@dataclass(frozen=True)
class Embedder:
    reader: Reader
    views: dict[str, View]
    usual_coverage: Floats  # (languages,): the share of known words in a new text
    pool_coverage: Floats | None = None  # the same for a new text of the target, to tell drift by

    @property
    def vocabulary(self) -> Vocabulary:
        return self.reader.vocabulary

    def only(self, names: Collection[str]) -> "Embedder":
        return replace(self, views={name: self.views[name] for name in names})

    def embed(self, texts: Sequence[str], in_training: bool = True) -> Embedded:
        """All at once, as training wants them."""
        return self.complete(self.reader.read_all(texts, in_training))

    def by_chunk(self, work: Callable[[Embedded], Result], texts: Sequence[str]) -> list[Result]:
        """Chunk by chunk, so that memory stays small and in the processor's cache."""
        # Only an encoder runs alone, and only it reads the cleaned texts.
        alone = any(view.runs_alone for view in self.views.values())
        return by_chunk(
            lambda chunk: work(self.complete(self.reader.read(chunk, alone))),
            texts,
            "scoring",
            alone,
        )

    def complete(self, documents: Documents, blocks: Blocks | None = None) -> Embedded:
        """`blocks` are the documents', if they are at hand."""
        if blocks is None:
            blocks = {name: view.embed(documents) for name, view in self.views.items()}
            for name in blocks.keys() - VIEWS.keys():
                blocks[name] = checked(blocks[name], len(documents), name)
        known, usual = documents.known_words, self.usual_coverage.take(documents.languages)
        # One made-up ordinary word keeps a typo from making a two-word text foreign.
        share = (known / usual + (known > 0)) / (known + documents.unknown_words + 1)
        coverage = np.interp(share, _COVERAGE_RAMP, _COVERAGES)
        if np.count_nonzero(coverage < 1):
            for name, view in self.views.items():
                coverage = np.maximum(coverage, view.coverage(blocks[name]))
        is_answer = self.reader.is_answer(documents)
        coverage[~is_answer] = LEAST_COVERAGE
        return Embedded(
            documents.cleaned,
            blocks,
            coverage,
            documents.fingerprints,
            documents.languages,
            is_answer,
        )


def checked(block: Block, rows: int, name: str) -> Block:
    """Users write views too."""
    if not isinstance(block, SparseRows):
        block = np.ascontiguousarray(block, np.float32)
    values = block.values if isinstance(block, SparseRows) else block
    if len(block.shape) != 2 or len(block) != rows or not np.isfinite(values).all():
        raise DacomboError(f"the view {name} must give a row of finite numbers for each text")
    return block


def usual_coverage(reader: Reader, documents: Documents, among: Mask | bool = True) -> Floats:
    """Had a text been left out, its words would be known if enough other texts have them."""
    words, languages = documents.words, len(reader.languages.codes)
    is_sure = words.document_frequency() > least_frequency(len(documents))
    is_sure[reader.vocabulary.first_punctuation :] = False
    known = words.with_values(words.by_column(is_sure.astype(np.float32))).row_sums()
    every = documents.known_words + documents.unknown_words
    totals = [
        np.bincount(documents.languages, of * among, languages) + 1.0 for of in (known, every)
    ]
    return totals[0] / totals[1]
