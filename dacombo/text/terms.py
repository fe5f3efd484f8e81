"""Tokens -> terms: words, stems and n-grams, each packed with its place into one integer.

    bits 63-62   the term's kind, so that words sort first
    bits 61-14   its hash
    bits 13-2    the text it stands in, within a chunk
    bits 1-0     the zone of that text

One sort then groups a chunk's occurrences by term, and by text within each term.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dacombo.text.tokens import BASE, PUNCTUATION, UNSPACED, Hashes, Spelling, Tokens, scramble

# A word means something alone. With punctuation goes each character of an unspaced script,
# where every pair of characters stands in for a word.
WORD, PUNCTUATION_TERM, PHRASE = (np.uint64(kind << 62) for kind in range(3))
HEADLINE, ENDING, MIDDLE = range(3)
PLACE_BITS = 14
MAX_CHUNK_TEXTS = 1 << (PLACE_BITS - 2)
PLACE_MASK = np.uint64((1 << PLACE_BITS) - 1)
_ENDING_TOKENS = 25


@dataclass(frozen=True)
class TermRule:
    ngrams: int
    stems: bool

    def occurrences(self, tokens: Tokens) -> Hashes:
        """Every term of a chunk of texts, with its place."""
        places = _places(tokens.lengths)
        return np.concatenate([keys | places[first] for keys, first, _ in self._terms(tokens)])

    def feature_names(self, tokens: Tokens, spelling: Spelling, wanted: Hashes) -> dict[int, str]:
        """How those of the wanted terms that stand in these texts are written."""
        names = {}
        for keys, first, length in self._terms(tokens):
            found = np.flatnonzero(np.isin(keys, wanted))
            found = found[np.unique(keys[found], return_index=True)[1]]
            for key, token in zip(keys[found].tolist(), first[found].tolist(), strict=True):
                names[key] = spelling.phrase(token, length) if length else spelling.stem(token)
        return names

    def _terms(self, tokens: Tokens) -> Iterator[tuple[Hashes, NDArray[np.intp], int]]:
        """Groups of terms: their keys, first tokens, and length in tokens (0 for stems)."""
        hashes = tokens.hashes
        is_punctuation = tokens.kinds >= PUNCTUATION
        yield _keys(hashes, is_punctuation * PUNCTUATION_TERM), np.arange(len(hashes)), 1
        if self.stems:
            yield _keys(tokens.stems, PHRASE), tokens.stemmed, 0
        room = _tokens_to_end(tokens.lengths)  # no n-gram runs past a headline or a text
        unspaced = all_unspaced = tokens.kinds == UNSPACED
        for length in range(2, self.ngrams + 1 + bool(unspaced.any())):
            hashes = scramble(hashes[:-1] * np.uint64(BASE) + tokens.hashes[length - 1 :])
            all_unspaced = all_unspaced[:-1] & unspaced[length - 1 :]
            valid = room[: len(hashes)] >= length
            # Characters say less than words, so their n-grams go one further.
            first = np.flatnonzero(valid & all_unspaced if length > self.ngrams else valid)
            kinds = ~all_unspaced[first] * PHRASE if length == 2 else PHRASE
            yield _keys(hashes[first], kinds), first, length


def _keys(hashes: Hashes, kinds: Hashes | np.uint64) -> Hashes:
    keys = hashes >> np.uint64(2)
    keys &= ~PLACE_MASK
    keys |= kinds
    return keys


def _tokens_to_end(lengths: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.repeat(np.cumsum(lengths), lengths) - np.arange(lengths.sum())


def _places(lengths: NDArray[np.intp]) -> Hashes:
    headline, body = lengths[::2], lengths[1::2]
    ending = np.minimum(body, _ENDING_TOKENS)
    zones = np.array([HEADLINE, MIDDLE, ENDING], np.uint64)
    places = np.arange(len(body), dtype=np.uint64)[:, None] << np.uint64(2) | zones
    return np.repeat(places.ravel(), np.stack([headline, body - ending, ending], 1).ravel())
