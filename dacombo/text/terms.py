"""Tokens -> terms: words, stems and n-grams, each known by a 64-bit key.

bits 63-62   the term's kind, so that words sort first
bits 61-14   its hash
bits 13-0    zero, which leaves room for a text's number
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dacombo.core.arrays import Indices
from dacombo.text.tokens import BASE, PUNCTUATION, UNSPACED, Hashes, Spelling, Tokens, scramble

# A word, of kind 0, means something alone. With punctuation goes each character of an unspaced
# script, where every pair of characters stands in for a word.
PUNCTUATION_TERM, PHRASE = (np.array(kind << 62, np.uint64) for kind in (1, 2))
ROOM = np.uint64((1 << 14) - 1)
# As arrays: NumPy converts a scalar anew in each call, which shows when scoring one text.
_TWO, _HASH_BITS = np.array(2, np.uint64), np.array(~ROOM)
_KIND_OF_TOKEN = (np.arange(UNSPACED + 1) >= PUNCTUATION) * PUNCTUATION_TERM


@dataclass(frozen=True)
class TermRule:
    ngrams: int
    stems: bool

    def occurrences(self, tokens: Tokens) -> tuple[Hashes, Indices]:
        """Every term of a chunk of texts: its key, and its first token."""
        keys, firsts, _ = zip(*self._terms(tokens), strict=True)
        return np.concatenate(keys), np.concatenate(firsts)

    def spellings(
        self, tokens: Tokens, spelling: Spelling, wanted: Hashes
    ) -> Counter[tuple[int, str]]:
        """How often each wanted term is written in each way. A stem is its word with a star."""
        found: Counter[tuple[int, str]] = Counter()
        for keys, first, length in self._terms(tokens):
            at = np.flatnonzero(np.isin(keys, wanted))
            if length:  # one occurrence shows a word or a phrase
                at = at[np.unique(keys[at], return_index=True)[1]]
            found.update(
                (key, spelling.phrase(token, length or 1) + "*" * (not length))
                for key, token in zip(keys[at].tolist(), first[at].tolist(), strict=True)
            )
        return found

    def _terms(self, tokens: Tokens) -> Iterator[tuple[Hashes, Indices, int]]:
        """Groups of terms: their keys, first tokens, and length in tokens (0 for stems)."""
        hashes, parts = tokens.hashes, tokens.parts
        yield _keys(hashes, _KIND_OF_TOKEN.take(tokens.kinds)), np.arange(len(hashes)), 1
        if self.stems:
            yield _keys(tokens.stems, PHRASE), tokens.stemmed, 0
        unspaced = all_unspaced = tokens.kinds == UNSPACED
        has_unspaced = bool(np.count_nonzero(unspaced))
        for length in range(2, self.ngrams + 1 + has_unspaced):
            hashes = scramble(hashes[:-1] * BASE + tokens.hashes[length - 1 :])
            valid = parts[: len(hashes)] == parts[length - 1 :]  # within one headline or body
            if has_unspaced:
                all_unspaced = all_unspaced[:-1] & unspaced[length - 1 :]
            # Characters say less than words, so their n-grams go one further.
            first = (valid & all_unspaced if length > self.ngrams else valid).nonzero()[0]
            kinds = ~all_unspaced[first] * PHRASE if has_unspaced and length == 2 else PHRASE
            yield _keys(hashes.take(first), kinds), first, length


def _keys(hashes: Hashes, kinds: Hashes) -> Hashes:
    keys = hashes >> _TWO
    keys &= _HASH_BITS
    keys |= kinds
    return keys
