"""w: how positive and how emphatic a text's English words are."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dacombo.config import Settings
from dacombo.core.arrays import Floats, Singles
from dacombo.core.sparse import Block, segment_sums
from dacombo.data.starter import starter, word_polarities
from dacombo.text.documents import Documents, by_chunk
from dacombo.text.lookup import Lookup
from dacombo.text.tokens import PUNCTUATION, Tokens, tokenize
from dacombo.views.base import View

# "t" is what the tokeniser leaves of "n't".
_NEGATIONS = (
    "not no never t cannot without nothing hardly nor dont cant wont doesnt didnt isnt wasnt "
    "wouldnt couldnt"
)
_NEGATION_POLARITY = -1.0
_NEGATION_REACH = 3  # tokens
_PADDING = 3.0  # made-up neutral evidence, so that one polar word says less than five
_CLEAR_POLARITY = (0.2, 0.3)  # one plain word of opinion reaches this, and foreign text seldom does


class WordPolarity(View):
    name, switch = "polarity", "starter"

    @classmethod
    def shipped(cls, settings: Settings) -> Self:
        return cls(settings, _shipped_arrays())

    @classmethod
    def fit(cls, documents: Documents, settings: Settings) -> tuple[Self, Singles]:
        view = cls.shipped(settings)
        return view, view.embed(documents)

    def embed(self, documents: Documents) -> Singles:
        return self._features(documents.tokens) if documents.tokens else self.read(documents.texts)

    def read(self, texts: Sequence[str]) -> Singles:
        """(texts, 2): the net polarity, from -1 to 1, and polarity's size for each token."""
        return np.concatenate(
            by_chunk(lambda chunk: self._features(tokenize(chunk)[0]), texts, self.name)
        )

    def coverage(self, block: Block) -> Floats:
        assert isinstance(block, np.ndarray)
        found: Floats = np.interp(
            np.minimum(abs(block[:, 0]), block[:, 1]), _CLEAR_POLARITY, (0, 1)
        )
        return found

    def _features(self, tokens: Tokens) -> Singles:
        places, rows = self._lookup.find(tokens.hashes)
        polarity, negates = self.arrays["polarity"].take(rows), self.arrays["negates"].take(rows)
        # A clause's tokens get consecutive numbers, and the next clause starts beyond any reach.
        clauses = ((tokens.kinds == PUNCTUATION).cumsum() + tokens.parts).take(places)
        numbers = (clauses + 1) * (_NEGATION_REACH + 1) + places
        since_negation = numbers - np.maximum.accumulate(numbers * negates)
        signed = np.where((since_negation <= _NEGATION_REACH) > negates, -polarity, polarity)
        bounds = tokens.bounds[::2]
        net, size = (
            segment_sums(of, places.searchsorted(bounds)) for of in (signed, abs(polarity))
        )
        lengths = bounds[1:] - bounds[:-1]
        return np.array([net / (size + _PADDING), size / (lengths + _PADDING)], np.float32).T

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.arrays["keys"])


def english_share(texts: Sequence[str]) -> float:
    """How many of these texts' running words the starter has too."""
    tokens = tokenize([text[:500] for text in texts])[0]
    words = tokens.hashes[tokens.kinds != PUNCTUATION]
    known = Lookup(np.unique(tokenize(starter(classes=3)[0])[0].hashes))
    return len(known.find(words)[0]) / max(len(words), 1)


@cache
def _shipped_arrays() -> dict[str, NDArray[Any]]:
    negations = dict.fromkeys(_NEGATIONS.split(), _NEGATION_POLARITY)
    polarities = word_polarities() | negations
    return {
        "keys": tokenize([" ".join(polarities)])[0].hashes,
        "polarity": np.array(list(polarities.values()), np.float32),
        "negates": np.array([word in negations for word in polarities]),
    }
