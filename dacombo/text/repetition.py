"""Text that rows have in common: boilerplate, which says nothing of a row, and near-duplicates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from dacombo.core.arrays import Indices, Mask
from dacombo.text.documents import by_chunk
from dacombo.text.lookup import Lookup
from dacombo.text.tokens import (
    BASE,
    PUNCTUATION,
    UNSPACED,
    Hashes,
    Spelling,
    Tokens,
    scramble,
    tokenize,
    without_tokens,
)
from dacombo.text.vocabulary import NO_KEYS

# A shingle is a run of tokens. In an unspaced script, where a token is a character, it is longer.
_SHINGLE, _UNSPACED_SHINGLE = 4, 8
_PARTS = {_SHINGLE: 3, _UNSPACED_SHINGLE: 5}  # a shingle less its first or last word
_JUDGED_TEXTS, _JUDGED_CHARACTERS = 3000, 1_000_000
_LEAST_ROWS, _LEAST_SHARE = 8, 0.03
# Of the rows with its first or its last part, a fixed wording has nearly all. People's own
# favourite phrases, such as "one of the best", have many variants.
FIXEDNESS = 0.8
_OWN_WORDS = 3  # a row with fewer besides is a copy of that text, as a retweet is
_DECISIVE = 0.95  # of the rows that have a wording
_COPIED_SHARE = 0.25  # of a near-duplicate's shingles
_COPIED_CHARACTERS = 1000


class Boilerplate:
    """Signatures, prompts, disclaimers and templates, known by the hashes of their shingles."""

    def __init__(self, keys: Hashes) -> None:
        self.keys = keys

    @classmethod
    def find(cls, texts: Sequence[str], least_share: float = _LEAST_SHARE) -> "Boilerplate":
        """In one domain's distinct texts."""
        return cls(_shared_shingles([texts[at] for at in judged_rows(texts)], least_share))

    @classmethod
    def union(cls, parts: Sequence["Boilerplate"]) -> "Boilerplate":
        return cls(np.unique(np.concatenate([part.keys for part in parts])))

    def strip(self, texts: Sequence[str]) -> Sequence[str]:
        if not len(self.keys):
            return texts
        tokens, spelling = tokenize(texts)
        return without_tokens(texts, tokens, spelling, self.covers(tokens, spelling))

    def covers(self, tokens: Tokens, spelling: Spelling) -> Mask:
        """Which tokens stand in one of the shingles."""
        covered = np.zeros(len(tokens.hashes), bool)
        for length, firsts, _ in self._occurrences(_numbers_alike(tokens, spelling)):
            covered[firsts[:, None] + np.arange(length)] = True
        return covered

    def unless_decisive(self, texts: Sequence[str], classes: Indices) -> "Boilerplate":
        """Without the wordings that go with one class alone, as a form's ready-made answers do.

        `classes` has each text's, or -1.
        """
        tokens = _numbers_alike(*tokenize(texts))
        is_member = classes[:, None] == np.arange(classes.max(initial=0) + 1)
        counts = np.zeros((len(self.keys), is_member.shape[1]))
        for _, firsts, shingles in self._occurrences(tokens):
            np.add.at(counts, shingles, is_member[tokens.rows[firsts]])
        is_pure = counts >= np.maximum(_DECISIVE * counts.sum(1, keepdims=True), _LEAST_ROWS)
        is_open = is_member.sum(0) < FIXEDNESS * is_member.sum()
        return Boilerplate(self.keys[~(is_pure & is_open).any(1)])

    def _occurrences(self, tokens: Tokens) -> Iterator[tuple[int, Indices, Indices]]:
        """For each length: the first tokens of the shingles that are found, and which those are."""
        for length in _lengths(tokens):
            hashes, firsts = tokens.ngrams(length)
            found, shingles = self._lookup.find(hashes)
            yield length, firsts.take(found), shingles

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.keys)


def originals(texts: Sequence[str]) -> Indices:
    """For each text, the earlier one that it copies much of, or else itself."""

    def shingles(chunk: Sequence[str]) -> tuple[Hashes, Indices]:
        tokens = tokenize([text[:_COPIED_CHARACTERS] for text in chunk])[0]
        hashes, firsts = _shingles(tokens, stretch=1.5)
        return hashes, np.bincount(tokens.rows.take(firsts), minlength=len(chunk))

    hashes, counts = map(np.concatenate, zip(*by_chunk(shingles, texts, "comparing"), strict=True))
    rows = np.arange(len(texts)).repeat(counts)
    # With a row's number in the low bits, one sort lists each shingle's rows in order.
    row_bits = np.uint64(len(texts).bit_length())
    pairs = np.sort(scramble(hashes) >> row_bits << row_bits | rows.view(np.uint64))
    rows = (pairs - (pairs >> row_bits << row_bits)).view(np.intp)
    is_first = np.diff(pairs >> row_bits, prepend=np.uint64(1 << 63)) != 0
    first_rows = rows[is_first][is_first.cumsum() - 1]
    copied = first_rows < rows
    is_copy = np.bincount(rows[copied], minlength=len(texts)) > _COPIED_SHARE * counts
    is_copy &= counts >= _OWN_WORDS  # short texts agree by chance

    found = np.arange(len(texts))
    copied &= is_copy[rows]
    links, strengths = np.unique(rows[copied] * len(texts) + first_rows[copied], return_counts=True)
    copies, sources = np.divmod(links[strengths.argsort(kind="stable")], len(texts))
    found[copies] = sources  # the strongest link is written last
    while (found != found[found]).any():
        found = found[found]
    return found


def judged_rows(texts: Sequence[str]) -> range:
    """Enough of the texts to show their boilerplate, spread over the file."""
    rows = range(0, len(texts), len(texts) // _JUDGED_TEXTS + 1)
    return rows[:: sum(len(texts[at]) for at in rows) // _JUDGED_CHARACTERS + 1]


def _shared_shingles(sample: Sequence[str], least_share: float) -> Hashes:
    least = max(_LEAST_ROWS, least_share * len(sample))
    written, spelling = tokenize(sample)
    tokens = _numbers_alike(written, spelling)
    hashes, firsts = _shingles(tokens)
    keys, counts = _rows_with(hashes, tokens.rows.take(firsts), least)
    if not len(keys):
        return NO_KEYS

    places, columns = Lookup(keys).find(hashes)
    examples = np.zeros(len(keys), np.intp)
    examples[columns] = firsts[places]
    is_fixed = np.zeros(len(keys), bool)
    for length in _lengths(tokens):
        whole, starts = tokens.ngrams(length)
        if not len(whole):
            continue
        has_length = whole.take(starts.searchsorted(examples), mode="clip") == keys
        part = _PARTS[length]
        parts, starts = tokens.ngrams(part)
        part_keys, part_counts = _rows_with(parts, tokens.rows.take(starts), least)
        own = starts.searchsorted(examples[has_length])[:, None] + [0, length - part]
        widest = part_counts[part_keys.searchsorted(parts[own])].max(1)
        is_fixed[has_length] = counts[has_length] >= FIXEDNESS * widest
    if not is_fixed.any():
        return NO_KEYS

    is_own = ~Boilerplate(keys).covers(written, spelling) & (tokens.kinds != PUNCTUATION)
    has_own_words = np.bincount(tokens.rows[is_own], minlength=len(sample)) >= _OWN_WORDS
    rows = tokens.rows.take(firsts[places])
    in_own_rows = np.bincount(columns, has_own_words[rows]) >= least
    marks = (tokens.kinds[examples[:, None] + np.arange(_SHINGLE)] == PUNCTUATION).sum(1)
    is_boilerplate = is_fixed & in_own_rows & (marks <= 1)  # unlike ". even so ,"
    # A wording's first and last shingles may overlap with the common phrases of a language.
    is_inside = np.zeros(len(hashes) + 1, bool)
    is_inside[places] = is_boilerplate[columns]
    beside = np.bincount(columns, is_inside[places - 1] | is_inside[places + 1])
    shared: Hashes = keys[is_boilerplate | (beside >= FIXEDNESS * np.bincount(columns))]
    return shared


def _numbers_alike(tokens: Tokens, spelling: Spelling) -> Tokens:
    """A template's order numbers and dates differ from row to row."""
    is_number = spelling.points.take(spelling.befores + 1) - np.uint32(ord("0")) < 10
    return replace(tokens, hashes=np.where(is_number, BASE, tokens.hashes))


def _lengths(tokens: Tokens) -> tuple[int, ...]:
    has_unspaced = np.count_nonzero(tokens.kinds == UNSPACED)
    return (_SHINGLE, _UNSPACED_SHINGLE) if has_unspaced else (_SHINGLE,)


def _shingles(tokens: Tokens, stretch: float = 1) -> tuple[Hashes, Indices]:
    """The shingle that starts at each token, if there is room for one, and that token."""
    unspaced_before = np.r_[0, (tokens.kinds == UNSPACED).cumsum()]
    starts = np.arange(len(tokens.hashes))
    is_unspaced = unspaced_before.take(starts + _SHINGLE, mode="clip") - unspaced_before[:-1] > 1
    hashes, has_room = np.zeros(len(starts), np.uint64), np.zeros(len(starts), bool)
    for length, wanted in zip(_lengths(tokens), (~is_unspaced, is_unspaced), strict=False):
        found, firsts = tokens.ngrams(round(length * stretch))
        chosen = wanted.take(firsts)
        hashes[firsts[chosen]], has_room[firsts[chosen]] = found[chosen], True
    return hashes[has_room], starts[has_room]


def _rows_with(hashes: Hashes, rows: Indices, least: float) -> tuple[Hashes, Indices]:
    """The hashes that stand in at least so many rows, sorted, and in how many each does."""
    keys, counts = np.unique(hashes, return_counts=True)
    keys = keys[counts >= least]
    if not len(keys):
        return keys, counts[:0]
    places, columns = Lookup(keys).find(hashes)
    counts = np.bincount(np.unique(rows[places] * len(keys) + columns) % len(keys))
    return keys[counts >= least], counts[counts >= least]
