"""w: what the shipped lexicon of a text's language finds in it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from dacombo.config import Settings
from dacombo.core.arrays import Floats, Indices, Singles
from dacombo.core.sparse import Block
from dacombo.knowledge.lexicon import Lexicon, Reading
from dacombo.text.documents import Documents, chunk_slices, in_threads
from dacombo.text.tokens import Spelling, Tokens, tokenize
from dacombo.views.base import View

OPINION, CONNOTATION, EMPHASIS = range(3)  # the columns
_PADDING = 3.0  # made-up neutral evidence, so that one polar word says less than five
_CLEAR_POLARITY = (0.2, 0.3)  # one plain word of opinion reaches this, and foreign text seldom does


class WordPolarity(View):
    name, switch = "polarity", "starter"

    @classmethod
    def of(cls, lexicons: Sequence[Lexicon], settings: Settings) -> Self:
        """With a lexicon for each of the model's languages."""
        arrays = {
            f"{language}/{name}": array
            for language, lexicon in enumerate(lexicons)
            for name, array in lexicon.arrays.items()
        }
        return cls(settings, arrays)

    def embed(self, documents: Documents) -> Singles:
        if documents.tokenised:
            return self._columns(*documents.tokenised, documents.languages)
        return self.read(documents.cleaned, documents.languages)

    def read(self, texts: Sequence[str], languages: Indices) -> Singles:
        """Net opinion and net connotation, from -1 to 1, and how much opinion there is."""

        def columns(rows: slice) -> Singles:
            return self._columns(*tokenize(texts[rows]), languages[rows])

        return np.concatenate(in_threads(columns, chunk_slices(texts), self.name))

    def coverage(self, block: Block) -> Floats:
        assert isinstance(block, np.ndarray)
        clarity = np.minimum(abs(block[:, :EMPHASIS]).max(1), block[:, EMPHASIS])
        found: Floats = np.interp(clarity, _CLEAR_POLARITY, (0, 1))
        return found

    def readings(
        self, tokens: Tokens, spelling: Spelling, languages: Indices
    ) -> Iterator[tuple[int, Reading]]:
        """What each language's lexicon finds in that language's texts."""
        present = np.bincount(languages).nonzero()[0].tolist()
        for language in present:
            own = (languages.take(tokens.rows) == language).nonzero()[0] if present[1:] else None
            yield language, self._lexicons[language].read(tokens, spelling, own)

    def _columns(self, tokens: Tokens, spelling: Spelling, languages: Indices) -> Singles:
        sums = np.zeros((4, len(languages)))
        for _, (rows, _, opinion, connotation) in self.readings(tokens, spelling, languages):
            for total, values in zip(
                sums, (opinion, connotation, abs(opinion), abs(connotation)), strict=True
            ):
                total += np.bincount(rows, values, len(languages))
        columns = np.empty((len(languages), 3), np.float32)
        columns[:, :EMPHASIS] = (sums[:2] / (sums[2:] + _PADDING)).T
        columns[:, EMPHASIS] = (sums[2] + sums[3] / 2) / (np.diff(tokens.text_bounds) + _PADDING)
        return columns

    @cached_property
    def _lexicons(self) -> Mapping[int, Lexicon]:
        by_language: dict[int, dict[str, Singles]] = {}
        for name, array in self.arrays.items():
            language, _, own_name = name.partition("/")
            by_language.setdefault(int(language), {})[own_name] = array
        return {language: Lexicon(arrays) for language, arrays in by_language.items()}
