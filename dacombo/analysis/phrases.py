"""Words -> the phrases that recur, and the rows that have each.

Longer phrases grow only from shorter ones that recur (Apriori; Agrawal and Srikant 1994). In spaced
scripts a phrase is its words' stems in any order, so "luggage was lost" is "lost luggage".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacombo.analysis import variants
from dacombo.analysis.words import CONTENT, WEAK, Places, Words
from dacombo.core.arrays import Floats, Indices, Mask
from dacombo.text.lookup import Lookup
from dacombo.text.tokens import BASE, Hashes

LEAST_ROWS = 3
_MOST_WORDS, _MOST_CHARACTERS = 3, 12
_PIECE = 200_000
_MOST_STEMMED = 20_000  # the commonest words
# A function word belongs to a phrase, as in "on hold", if it leads that word mostly, and so many
# times as often as it leads any.
_LEAST_LEAD_SHARE, _LEAST_LEAD_LIFT = 0.5, 12.0
# A run of characters is a word if each end comes so many times as often as chance would have it,
_LEAST_COHESION, _MOST_CHANCE = 6.0, 0.05
_MOST_CONTINUED = 0.8  # and no one character continues it more often than this.


class _Found(NamedTuple):
    """Phrases of one length, and their occurrences in order of place."""

    length: int
    firsts: Places  # (occurrences,), each one's first word
    phrases: Places  # (occurrences,)
    counts: Indices  # (phrases,), among the words that count
    has_lead: bool = False  # they start with the function word before their first word

    def mean(self, values: NDArray[Any]) -> Floats:
        """For each phrase, over its occurrences."""
        sums, counts = (np.bincount(self.phrases, of, len(self.counts)) for of in (values, None))
        means: Floats = sums / counts.clip(1)
        return means

    def any_first(self) -> Indices:
        """For each phrase, where one of its occurrences starts."""
        firsts = np.zeros(len(self.counts), int)
        firsts[self.phrases] = self.firsts
        return firsts

    def at(self, firsts: Indices) -> Places:
        """The phrases that start at these words, each of which must start one."""
        return self.phrases[self.firsts.searchsorted(firsts.astype(np.int32))]

    def only(self, is_kept: Mask) -> "_Found":
        kept, numbers = is_kept[self.phrases], is_kept.cumsum(dtype=np.int32) - 1
        phrases = numbers[self.phrases[kept]]
        return self._replace(firsts=self.firsts[kept], phrases=phrases, counts=self.counts[is_kept])


@dataclass(frozen=True)
class Phrases:
    stems: Hashes  # (words,): the same for a word's variants
    lengths: Indices  # (phrases,), in words
    has_lead: Mask
    content_words: Floats  # how many of its words are no verdict, on average
    is_topic: Mask
    may_rise: Mask
    firsts: Indices  # (occurrences,): the first in each row that has the phrase, by place
    rows: Indices  # (phrases,): how many occurrences each has

    @classmethod
    def find(cls, words: Words, counted: int, prefixes: Sequence[str]) -> "Phrases":
        """Those that recur in the first `counted` words."""
        stems = _stems(words, prefixes)
        parts = [_described(found, words) for found in _candidates(words, stems, counted)]
        return cls(stems, *map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def bounds(self) -> Indices:
        """(phrases + 1,): where each one's occurrences start."""
        bounds: Indices = np.r_[0, self.rows.cumsum()]
        return bounds


def _described(found: _Found, words: Words) -> tuple[NDArray[Any], ...]:
    """The fields of `Phrases`, but for the stems."""
    roles = np.stack([words.roles[found.firsts + step] for step in range(found.length)])
    content_words = (roles == CONTENT).sum(0, np.uint8)
    is_unspaced = words.is_unspaced[found.any_first()]
    return (
        np.full(len(found.counts), found.length),
        np.full(len(found.counts), found.has_lead),
        np.where(is_unspaced, 1, found.mean(content_words)),
        found.mean(content_words > 0) > 0.5,
        found.mean(roles.min(0) <= WEAK) > 0.5,
        *_once_a_row(found, words),
    )


def _stems(words: Words, prefixes: Sequence[str]) -> Hashes:
    keys, counts = np.unique(words.hashes[~words.is_unspaced], return_counts=True)
    keys = keys[np.argsort(-counts, kind="stable")[:_MOST_STEMMED]]
    numbers = _numbers(keys, words.hashes)
    any_place = np.zeros(len(keys) + 1, int)  # the last is for the words without a number
    any_place[numbers] = np.arange(len(numbers), dtype=np.int32)
    heads = variants.heads(words.spelt(any_place[:-1]), prefixes)
    stems: Hashes = np.r_[keys[heads], np.zeros(1, np.uint64)][numbers]
    stems[numbers < 0] = words.hashes[numbers < 0]
    return stems


def _candidates(words: Words, stems: Hashes, counted: int) -> Iterator[_Found]:
    continues = words.continues & (stems != np.roll(stems, 1))
    spaced = np.flatnonzero(~words.is_unspaced).astype(np.int32)
    for found in _grown(spaced, stems, continues, counted, _MOST_WORDS, in_order=False):
        yield found
        if found.length == 1:
            yield _with_leads(found, words, stems, counted)

    unspaced = np.flatnonzero(words.is_unspaced).astype(np.int32)
    if len(unspaced):
        runs = _grown(unspaced, stems, words.continues, counted, _MOST_CHARACTERS, in_order=True)
        yield from _whole_words(runs, words)


def _grown(
    firsts: Places, stems: Hashes, continues: Mask, counted: int, longest: int, in_order: bool
) -> Iterator[_Found]:
    keys = stems[firsts]
    for length in range(1, longest + 1):
        found, keys = _recurring(length, keys, firsts, counted)
        grows = np.zeros(len(keys), bool)
        grows[:-1] = (np.diff(found.firsts) == 1) & continues[found.firsts[:-1] + length]
        firsts, keys = found.firsts[grows], keys[grows]
        yield found
        keys = (keys * BASE if in_order else keys) + stems[firsts + length]


def _recurring(length: int, keys: Hashes, firsts: Places, counted: int) -> tuple[_Found, Hashes]:
    """Also gives the keys of the occurrences that are kept."""
    distinct, counts = np.unique(keys[: firsts.searchsorted(np.int32(counted))], return_counts=True)
    distinct, counts = distinct[counts >= LEAST_ROWS], counts[counts >= LEAST_ROWS]
    phrases = _numbers(distinct, keys)
    is_kept = phrases >= 0
    return _Found(length, firsts[is_kept], phrases[is_kept], counts), keys[is_kept]


def _numbers(distinct: Hashes, keys: Hashes) -> Places:
    """Each key's place among the distinct ones, or -1. Pieces keep the memory small."""
    lookup, numbers = Lookup(distinct), np.full(len(keys), -1, np.int32)
    for start in range(0, len(keys), _PIECE):
        places, found = lookup.find(keys[start : start + _PIECE])
        numbers[start + places] = found
    return numbers


def _with_leads(single: _Found, words: Words, stems: Hashes, counted: int) -> _Found:
    firsts = single.firsts[words.leads[single.firsts] > 0]
    keys = stems[firsts] + words.leads[firsts].astype(np.uint64)
    found = _recurring(1, keys, firsts, counted)[0]._replace(has_lead=True)
    examples = found.any_first()
    shares = found.counts / single.counts[single.at(examples)]
    chances = np.bincount(words.leads[:counted])[words.leads[examples]] / max(counted, 1)
    return found.only((shares >= _LEAST_LEAD_SHARE) & (shares >= _LEAST_LEAD_LIFT * chances))


def _whole_words(runs: Iterator[_Found], words: Words) -> Iterator[_Found]:
    """Of runs of characters, those that neither cut a word nor join two by chance."""
    characters = next(runs)
    chances = (characters.counts / max(characters.counts.sum(), 1)).clip(max=_MOST_CHANCE)
    is_inside = np.r_[words.is_inside, False]
    shorter = characters
    for found, longer in pairwise(_then_nothing(runs)):
        firsts, is_whole = found.any_first(), np.ones(len(found.counts), bool)
        for end, rest in ((firsts, firsts + 1), (firsts + found.length - 1, firsts)):
            share = found.counts / shorter.counts[shorter.at(rest)]
            is_whole &= share >= _LEAST_COHESION * chances[characters.at(end)]
        for step in (0, 1):
            parts = found.at(longer.any_first() + step)
            is_whole[parts[longer.counts >= _MOST_CONTINUED * found.counts[parts]]] = False
        is_whole &= (
            found.mean(is_inside[found.firsts] | is_inside[found.firsts + found.length]) < 0.5
        )
        yield found.only(is_whole)
        shorter = found


def _then_nothing(runs: Iterator[_Found]) -> Iterator[_Found]:
    yield from runs
    none = np.zeros(0, np.int32)
    yield _Found(0, none, none, np.zeros(0, int))


def _once_a_row(found: _Found, words: Words) -> tuple[Places, Indices]:
    """Occurrences by phrase and then place, without a row's repeats; and each phrase's rows."""
    places = max(len(words.rows), 1)
    keys = found.phrases * np.int64(places)
    keys += found.firsts
    keys.sort()
    phrases, firsts = (keys // places).astype(np.int32), (keys % places).astype(np.int32)
    is_new = np.ones(len(keys), bool)
    is_new[1:] = (np.diff(phrases) != 0) | (np.diff(words.rows[firsts]) != 0)
    return firsts[is_new], np.bincount(phrases[is_new], None, len(found.counts))
