"""The terms a model knows, and the documents that they make of texts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacombo.config import Settings
from dacombo.core.arrays import Indices, Mask
from dacombo.core.errors import DacomboError
from dacombo.core.inputs import batches
from dacombo.core.sparse import SparseRows
from dacombo.text.documents import (
    CHUNK_CHARACTERS,
    ENDING,
    HEADLINE,
    MAX_CHUNK_TEXTS,
    MIDDLE,
    Documents,
    by_chunk,
)
from dacombo.text.lookup import Lookup
from dacombo.text.terms import PHRASE, PUNCTUATION_TERM, ROOM, TermRule
from dacombo.text.tokens import Hashes, Tokens, tokenize

_COLUMN_BITS = 20
MAX_TERMS = 1 << _COLUMN_BITS
_ENDING_TOKENS = 25
_ZONES = np.array([HEADLINE, MIDDLE, ENDING])
_TEXT_PLACES = np.arange(MAX_CHUNK_TEXTS + 1)[:, None] << _COLUMN_BITS + 2
_SPELLING_CHUNKS = 10  # enough text to show which of a stem's words is commonest
NO_KEYS = np.zeros(0, np.uint64)


class Vocabulary:
    def __init__(self, keys: Hashes, settings: Settings, ignored: Hashes = NO_KEYS) -> None:
        self.keys = keys  # sorted: a term's column is its position here
        self.ignored = ignored  # words that are known, and known to say nothing
        self._settings, self._ignored_lookup = settings, Lookup(ignored)
        self.rule = TermRule(settings.ngrams, settings.stems)
        self.mecab = settings.tokenizer == "mecab"
        self.first_punctuation, self.first_phrase = keys.searchsorted(
            [PUNCTUATION_TERM, PHRASE]
        ).tolist()
        self._kind_starts = np.array([0, self.first_punctuation]) << 2
        self._lookup = Lookup(keys)

    @classmethod
    def fit(cls, texts: Sequence[str], settings: Settings) -> "Vocabulary":
        """Keep the terms found in two texts or more, the most widespread first."""
        empty = cls(NO_KEYS, settings)
        keys = np.concatenate(by_chunk(empty._keys_by_text, texts, "tokenising"))
        keys.sort()
        if least_frequency(len(texts)) > 1:
            keys = keys[1:][keys[1:] == keys[:-1]]
        starts, frequency = _runs(keys)
        keys = np.sort(keys[starts[np.argsort(-frequency, kind="stable")[:MAX_TERMS]]])
        vocabulary = cls(keys, settings)
        if not vocabulary.first_punctuation:
            raise DacomboError("the texts have no word in common, so there is nothing to learn")
        return vocabulary

    def ignoring(self, columns: Mask) -> "Vocabulary":
        """Without these terms, unless no word would be left."""
        if columns[: self.first_punctuation].all():
            return self
        words = self.keys[: self.first_punctuation][columns[: self.first_punctuation]]
        return Vocabulary(self.keys[~columns], self._settings, words)

    def read(self, chunk: Sequence[str], tokens: Tokens | None = None) -> Documents:
        """One of `by_chunk`'s chunks, as if it were clean and of one language."""
        tokens = tokens or tokenize(chunk, self.mecab)[0]
        count = len(chunk)
        keys, firsts = self.rule.occurrences(tokens)
        known, columns = self._lookup.find(keys)
        # One sort groups the occurrences by text, then by term, with the best zone first.
        entries = _places(tokens).take(firsts.take(known))
        entries |= columns << 2
        entries.sort()
        starts, repeats = _runs(entries >> 2)
        entries, values = entries.take(starts), repeats.astype(np.float32)
        columns = entries >> 2 & MAX_TERMS - 1
        edges = entries.searchsorted(_TEXT_PLACES[: count + 1] + self._kind_starts)
        offsets, in_words = edges[:, 0], (columns < self.first_phrase).nonzero()[0]

        is_unknown_word = keys < PUNCTUATION_TERM
        is_unknown_word[known] = False
        unknown = is_unknown_word.nonzero()[0]
        if len(ignored := self._ignored_lookup.find(keys.take(unknown))[0]):
            unknown = np.delete(unknown, ignored)
        pairs = _distinct(keys.take(unknown), tokens.parts.take(firsts.take(unknown)))
        return Documents(
            chunk,
            chunk,
            np.zeros(count, np.intp),
            np.zeros((count, 0), np.float32),
            SparseRows(offsets, columns, values, len(self.keys)),
            (entries & 3).astype(np.uint8),
            SparseRows(
                in_words.searchsorted(offsets),
                columns.take(in_words),
                values.take(in_words),
                self.first_phrase,
            ),
            edges[:-1, 1] - offsets[:-1],
            np.bincount((pairs & ROOM).view(np.intp), minlength=count),
            tokens.fingerprints(),
            None if self.mecab else tokens,
        )

    def feature_names(self, columns: Sequence[int], texts: Sequence[str]) -> list[str]:
        """Write terms out. Only hashes are kept, so this searches texts that have the terms."""
        wanted = self.keys[list(columns)]
        found: Counter[tuple[int, str]] = Counter()
        for number, chunk in enumerate(batches(texts, CHUNK_CHARACTERS), 1):
            found += self.rule.spellings(*tokenize(chunk, self.mecab), wanted)
            if number >= _SPELLING_CHUNKS and {key for key, _ in found} >= set(wanted.tolist()):
                break
        names = dict(pair for pair, _ in reversed(found.most_common()))
        return [names[key] for key in wanted.tolist()]

    def _keys_by_text(self, chunk: Sequence[str]) -> Hashes:
        """Each term, once for each text that has it."""
        tokens = tokenize(chunk, self.mecab)[0]
        keys, firsts = self.rule.occurrences(tokens)
        return _distinct(keys, tokens.parts.take(firsts)) & ~ROOM


def least_frequency(texts: int) -> int:
    """In how many of the texts a term must stand. With few, no evidence can be spared."""
    return 2 if texts >= 100 else 1


def _distinct(keys: Hashes, parts: Indices) -> Hashes:
    """The distinct pairs of term and text, with the text's number in the key's room."""
    pairs = keys | (parts >> 1).view(np.uint64)
    pairs.sort()
    return pairs.take(_runs(pairs)[0])


def _places(tokens: Tokens) -> Indices:
    """For each token, its text's number and its zone, with room between them for a column."""
    sizes = np.empty((len(tokens.lengths) // 2, 3), np.intp)
    sizes[:, :2] = tokens.lengths.reshape(-1, 2)
    sizes[:, 1] -= np.minimum(sizes[:, 1], _ENDING_TOKENS, out=sizes[:, 2])
    places: Indices = (_TEXT_PLACES[: len(sizes)] | _ZONES).repeat(sizes.ravel())
    return places


def _runs(ordered: NDArray[Any]) -> tuple[Indices, Indices]:
    """Where each run of equal values starts, and its length."""
    is_edge = np.empty(len(ordered) + 1, bool)
    is_edge[0] = is_edge[-1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    return edges[:-1], edges[1:] - edges[:-1]
