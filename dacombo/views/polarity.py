"""w: how positive, how mild and how emphatic a text's English words are."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Self

import numpy as np

from dacombo.config import Settings
from dacombo.core.arrays import Floats, Singles
from dacombo.core.sparse import Block, segment_sums
from dacombo.data.starter import starter, word_scores
from dacombo.text.documents import Documents, by_chunk
from dacombo.text.lookup import Lookup
from dacombo.text.tokens import PUNCTUATION, Hashes, Tokens, tokenize
from dacombo.views.base import View

# "t" is what the tokeniser leaves of "n't".
_NEGATIONS = (
    "not no never t cannot without nothing hardly nor dont cant wont doesnt didnt isnt wasnt "
    "wouldnt couldnt"
)
_NEGATION_POLARITY = -1.0
_NEGATION_REACH = 3  # tokens
_PADDING = 3.0  # made-up neutral evidence, so that one polar word says less than five
_EMPHASIS_SCALE = 0.3
_CLEAR_POLARITY = (0.2, 0.3)  # one plain word of opinion reaches this, and foreign text seldom does


class WordPolarity(View):
    name, switch = "polarity", "starter"

    @classmethod
    def shipped(cls, settings: Settings) -> Self:
        return cls(settings, dict(zip(("keys", "scores"), _shipped_table(), strict=True)))

    @classmethod
    def fit(cls, documents: Documents, settings: Settings) -> tuple[Self, Singles]:
        view = cls.shipped(settings)
        return view, view.embed(documents)

    def embed(self, documents: Documents) -> Singles:
        return self._features(documents.tokens) if documents.tokens else self.read(documents.texts)

    def read(self, texts: Sequence[str]) -> Singles:
        """(texts, 3). The first column is the polarity, from -1 to 1."""
        return np.concatenate(
            by_chunk(lambda chunk: self._features(tokenize(chunk)[0]), texts, self.name)
        )

    def coverage(self, block: Block) -> Floats:
        assert isinstance(block, np.ndarray)
        found: Floats = np.interp(
            np.minimum(abs(block[:, 0]), block[:, 2]), _CLEAR_POLARITY, (0, 1)
        )
        return found

    def _features(self, tokens: Tokens) -> Singles:
        places, rows = self._lookup.find(tokens.hashes)
        scores = self._scores.take(rows, 0)
        # A clause's tokens get consecutive numbers, and the next clause starts beyond any reach.
        clauses = ((tokens.kinds == PUNCTUATION).cumsum() + tokens.parts).take(places)
        numbers = (clauses + 1) * (_NEGATION_REACH + 1) + places
        negates = scores[:, 2] > 0
        is_negated = (
            numbers - np.maximum.accumulate(numbers * negates) <= _NEGATION_REACH
        ) > negates
        scores[is_negated, 0] *= -1
        scores[:, 2:] = abs(scores[:, :2])
        bounds = tokens.bounds[::2]
        sums = segment_sums(scores, places.searchsorted(bounds))  # net, mild, and their sizes
        lengths = bounds[1:] - bounds[:-1]
        features = sums[:, :3].copy()
        features[:, :2] /= sums[:, 2:] + _PADDING
        features[:, 2] *= _EMPHASIS_SCALE / np.sqrt(lengths + _PADDING)
        return features

    @cached_property
    def _scores(self) -> Singles:
        return np.pad(self.arrays["scores"], ((0, 0), (0, 1)))  # with room for two sizes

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
def _shipped_table() -> tuple[Hashes, Singles]:
    """Sorted hashes, and for each its polarity, its mildness and whether it negates."""
    negations = dict.fromkeys(_NEGATIONS.split(), (_NEGATION_POLARITY, 0.0))
    scores = word_scores() | negations
    hashes = tokenize([" ".join(scores)])[0].hashes
    table = np.column_stack([list(scores.values()), [word in negations for word in scores]])
    return np.sort(hashes), table[hashes.argsort()].astype(np.float32)
