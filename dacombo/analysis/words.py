"""Texts -> the words that a topic may be made of, in NumPy arrays.

In Chinese, Japanese, Korean and Thai every character counts as a word here, function words too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacombo.analysis.word_lists import WordLists
from dacombo.core.arrays import Indices, Mask
from dacombo.knowledge.phrases import Matches
from dacombo.text.documents import chunk_slices, in_threads
from dacombo.text.lookup import Lookup
from dacombo.text.repetition import Boilerplate
from dacombo.text.tokens import LETTER, UNSPACED, Hashes, Spelling, Tokens, tokenize
from dacombo.text.typed import clean_all

# A word's role. A weak one is no topic by itself, but its rise is news: a mild verdict such as
# "crashes", a number, or hiragana, which mostly spells grammar.
CONTENT, WEAK, OPINION, FUNCTION = range(4)
_WEAK_INITIALS = ("09", "ぁゖ")  # ranges of characters
_MOST_SKIPPED = 2  # function words inside a phrase, as in "lost all my luggage"
_LEAST_ADDRESSED, _LEAST_ADDRESSED_SHARE, _LEAST_OPENINGS = 8, 0.02, 0.7
_HYPHEN, _AT = tokenize(["- @"])[0].hashes
Places = NDArray[np.int32]


@dataclass(frozen=True)
class Words:
    texts: NDArray[np.object_]  # (rows,), normalised; every other field is (words,)
    rows: Places
    starts: Places  # in the row's text
    stops: Places
    hashes: Hashes
    roles: NDArray[np.uint8]
    is_unspaced: Mask
    continues: Mask  # it may stand in one phrase with the word before
    is_inside: Mask  # it is not the first character of a word that the language's lists have
    leads: NDArray[np.int16]  # the number of the function word just before it, or 0
    lead_lengths: NDArray[np.uint8]  # from that word's start to its own, in characters

    @classmethod
    def read(
        cls,
        texts: Sequence[str],
        languages: Indices,
        lists: Mapping[int, WordLists],
        boilerplate: Boilerplate,
    ) -> "Words":
        def read_chunk(rows: slice) -> dict[str, NDArray[Any]]:
            words = _read(texts[rows], languages[rows], lists, boilerplate)
            return vars(words) | {"rows": words.rows + (rows.start or 0)}

        chunks = in_threads(read_chunk, chunk_slices(texts), "phrases")
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([chunk.pop(name) for chunk in chunks]) for name in names))

    def without_addressees(self, background: range) -> "Words":
        """A word that opens many `background` rows, and seldom stands elsewhere, is a name or a
        greeting. It becomes a function word that no phrase runs through.
        """
        opens = (self.starts == 0) & ~self.is_unspaced
        in_background = (self.rows >= background.start) & (self.rows < background.stop)
        keys, counts = np.unique(self.hashes[opens & in_background], return_counts=True)
        keys = keys[counts >= max(_LEAST_ADDRESSED_SHARE * len(background), _LEAST_ADDRESSED)]
        places, numbers = Lookup(keys).find(self.hashes)
        openings = np.bincount(numbers, opens[places]) / np.bincount(numbers)
        is_addressee = np.zeros(len(opens), bool)
        is_addressee[places] = openings[numbers] >= _LEAST_OPENINGS
        return replace(
            self,
            roles=np.where(is_addressee, FUNCTION, self.roles),
            continues=self.continues & ~is_addressee & ~np.roll(is_addressee, 1),
        )

    def spelt(self, firsts: Indices, length: int = 1, with_lead: bool = False) -> list[str]:
        """So many words from each of these on, with whatever stands between them."""
        starts = self.starts[firsts] - self.lead_lengths[firsts] * with_lead
        stops = self.stops[firsts + length - 1]
        places = zip(self.texts[self.rows[firsts]], starts.tolist(), stops.tolist(), strict=True)
        return [text[start:stop] for text, start, stop in places]


def _read(
    texts: Sequence[str],
    languages: Indices,
    lists: Mapping[int, WordLists],
    boilerplate: Boilerplate,
) -> Words:
    tokens, spelling = tokenize(clean_all(texts))
    rows, is_unspaced = tokens.rows, tokens.kinds == UNSPACED
    marks = _Marks(tokens, spelling)
    for language in np.unique(languages).tolist():
        marks.add(lists[language], np.flatnonzero(languages[rows] == language))

    touches = np.zeros(len(rows) + 1, bool)  # the token before, with no space between
    touches[1:-1] = spelling.befores[1:] == spelling.lasts[:-1]
    is_word = (tokens.kinds == LETTER) | is_unspaced
    is_word[1:] &= ~((tokens.hashes[:-1] == _AT) & touches[1:-1])  # who is addressed
    if len(boilerplate.keys):
        is_word &= ~boilerplate.covers(tokens, spelling)
    is_letter = spelling.lasts - spelling.befores == 1
    is_skipped = is_word & ~is_unspaced & ((marks.roles == FUNCTION) | is_letter)
    is_skipped |= (tokens.hashes == _HYPHEN) & touches[:-1] & touches[1:]
    kept = np.flatnonzero(is_word & ~is_skipped)

    clauses = ((~is_word & ~is_skipped).cumsum() + tokens.parts)[kept]
    is_unspaced, skipped = is_unspaced[kept], np.diff(kept) - 1
    continues = np.zeros(len(kept), bool)
    continues[1:] = np.where(is_unspaced[1:], touches[kept[1:]], skipped <= _MOST_SKIPPED)
    continues[1:] &= (clauses[1:] == clauses[:-1]) & (is_unspaced[1:] == is_unspaced[:-1])

    lead_firsts = marks.lead_firsts[kept]
    lead_lengths = spelling.befores[kept] - spelling.befores[lead_firsts]
    has_lead = is_skipped[lead_firsts] & (tokens.parts[lead_firsts] == tokens.parts[kept])
    has_lead &= lead_lengths <= np.iinfo(np.uint8).max
    edges = spelling.edges[rows[kept]]
    plain = [spelling.text[start + 1 : stop] for start, stop in pairwise(spelling.edges.tolist())]
    return Words(
        texts=np.array(plain, object),
        rows=rows[kept].astype(np.int32),
        starts=(spelling.befores[kept] - edges).astype(np.int32),
        stops=(spelling.lasts[kept] - edges).astype(np.int32),
        hashes=tokens.hashes[kept],
        roles=marks.roles[kept],
        is_unspaced=is_unspaced,
        continues=continues,
        is_inside=marks.is_inside[kept],
        leads=marks.leads[kept] * has_lead,
        lead_lengths=(lead_lengths * has_lead).astype(np.uint8),
    )


class _Marks:
    """What the lists say of each token."""

    def __init__(self, tokens: Tokens, spelling: Spelling) -> None:
        self._tokens, self._spelling, count = tokens, spelling, len(tokens.hashes)
        self.roles = np.full(count, CONTENT, np.uint8)
        points = np.frombuffer(spelling.text.encode("utf-32-le", "surrogatepass"), np.uint32)
        initials = points[spelling.befores + 1]
        for first, last in (map(ord, ends) for ends in _WEAK_INITIALS):
            self.roles[(initials >= first) & (initials <= last)] = WEAK
        self.is_inside = np.zeros(count, bool)
        self.leads, self.lead_firsts = np.zeros(count + 1, np.int16), np.zeros(count + 1, int)

    def add(self, lists: WordLists, among: Indices) -> None:
        for lexicon in lists.lexicons:
            found = lexicon.phrases.find(self._tokens, self._spelling, among)
            opinions = abs(lexicon.arrays["opinion"][found.values])
            # "Waste of money" is a verdict, but "money" is none in itself.
            is_one_word = found.stops - found.starts == 1
            is_one_word |= self._tokens.kinds[found.starts] == UNSPACED
            roles = np.where(is_one_word & (opinions > 1), OPINION, WEAK)
            self._mark(found, np.where(opinions > 0, roles, CONTENT))

        found = lists.known.find(self._tokens, self._spelling, among)
        is_function = found.values <= lists.function_words
        self._mark(found, np.where(is_function, FUNCTION, CONTENT))
        self.leads[found.stops] = found.values * is_function
        self.lead_firsts[found.stops] = found.starts

    def _mark(self, found: Matches, roles: Indices) -> None:
        lengths = found.stops - found.starts
        steps = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
        tokens = found.starts.repeat(lengths) + steps
        self.roles[tokens] = np.maximum(self.roles[tokens], roles.repeat(lengths))
        self.is_inside[tokens[steps > 0]] = True
