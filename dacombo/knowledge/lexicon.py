"""One language's lexicon, and what it finds in texts once negation and "but" are allowed for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import Indices, Mask, Singles, spans
from dacombo.knowledge import folders
from dacombo.knowledge.phrases import STEM_MARK, Matches, Phrase, PhraseTable, split
from dacombo.text.tokens import PUNCTUATION, UNSPACED, Spelling, Tokens, normalise

_OPINION = {
    "very negative": -3.0,
    "negative": -2.0,
    "mildly negative": -1.0,
    "mildly positive": 1.0,
    "positive": 2.0,
    "very positive": 3.0,
}
_CONNOTATION = {"bad connotation": -1.5, "good connotation": 1.5}
_ROLES = ("negators", "trailing negators", "but", "although", "wishes", "people")
SECTIONS = (*_OPINION, *_CONNOTATION, *_ROLES, "no opinion")
NEGATOR, TRAILING_NEGATOR, BUT, ALTHOUGH, WISH, PEOPLE = (1 << bit for bit in range(len(_ROLES)))
_HAS_NEGATOR = PEOPLE << 1  # so that a second one, as many languages want, does not undo it
_HASHTAG_WORDS = 3  # the most that a phrase may have to be known run together, as in #neveragain

# Saved models depend on these, as they do on the tokeniser.
_CONCEDED = 0.4  # the weight of what stands before "but", or after "although"
_NEGATED_COMPLAINT = 0.6  # "not bad" is faint praise, whereas "not good" is plain blame
_LONE_NEGATOR = -1.0  # its connotation: what did not happen is mostly missed
_INTRODUCTION = 5  # tokens beside a word for people, as in "I am a ... person."
_IS_SENTENCE_END = np.zeros(0x110000, bool)
_IS_SENTENCE_END[list(map(ord, ".!?。؟।"))] = True


class Reading(NamedTuple):
    """What a lexicon found, one item a match, negative for blame."""

    rows: Indices
    starts: Indices  # in tokens
    entries: Indices
    opinion: Singles
    connotation: Singles
    about_people: Indices  # the tokens that say who someone is


class Lexicon:
    """`arrays` is all that it needs, so a checkpoint keeps the lexicon that it was trained with."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.arrays, self.phrases = arrays, PhraseTable(arrays)

    def read(self, tokens: Tokens, spelling: Spelling, among: Indices | None = None) -> Reading:
        """In these tokens, or all."""
        matches = self.phrases.find(tokens, spelling, among)
        starts, _, entries = matches
        roles = self.arrays["roles"].take(entries)
        opinion = self.arrays["opinion"].take(entries)
        connotation = self.arrays["connotation"].take(entries)
        parts, about_people = tokens.parts.take(starts), starts[:0]
        if np.count_nonzero(roles):
            marks = (tokens.kinds == PUNCTUATION).nonzero()[0]
            clauses = marks.searchsorted(starts) + parts + (roles & BUT > 0).cumsum()
            if np.count_nonzero(is_people := roles & PEOPLE > 0):
                is_polar = (opinion != 0) | (connotation != 0)
                about_people = _about_people(tokens, marks, matches, is_people, starts[is_polar])
            is_negated, is_lone = self._negation(matches, roles, clauses, opinion != 0)
            opinion *= np.where(is_negated, np.where(opinion < 0, -_NEGATED_COMPLAINT, -1), 1)
            connotation = np.where(is_negated, -connotation, connotation) + _LONE_NEGATOR * is_lone
            opinion *= ~(_follows(roles & WISH > 0, clauses) & (opinion > 0))

            ends = marks[_IS_SENTENCE_END.take(spelling.points.take(spelling.lasts.take(marks)))]
            sentences = ends.searchsorted(starts) + parts
            before_but = _follows((roles & BUT > 0)[::-1], sentences[::-1])[::-1]
            is_conceded = before_but | _follows(roles & ALTHOUGH > 0, clauses)
            weights = np.where(is_conceded, _CONCEDED, 1)
            opinion, connotation = opinion * weights, connotation * weights
        return Reading(parts >> 1, starts, entries, opinion, connotation, about_people)

    def _negation(
        self, matches: Matches, roles: Indices, clauses: Indices, is_opinion: Mask
    ) -> tuple[Mask, Mask]:
        """Which matches are negated, and which are negators that found no opinion to negate."""
        starts, stops, _ = matches
        reach_before, reach_after = self.arrays["reaches"].tolist()
        negator = _latest(roles & NEGATOR > 0)
        is_negated = (negator >= 0) & (clauses == clauses.take(negator))
        is_negated &= (starts - stops.take(negator) < reach_before) & (roles == 0)
        is_lone = roles & (NEGATOR | TRAILING_NEGATOR) > 0
        is_lone[negator[is_negated & is_opinion]] = False
        if reach_after:
            trailing = (is_lone & (roles & TRAILING_NEGATOR > 0)).nonzero()[0]
            word = _latest(is_opinion).take(trailing)
            reaches = (word >= 0) & (clauses.take(word) == clauses.take(trailing))
            reaches &= starts.take(trailing) - stops.take(word) < reach_after
            is_negated[word[reaches]], is_lone[trailing[reaches]] = True, False
        return is_negated, is_lone


def _about_people(
    tokens: Tokens, marks: Indices, matches: Matches, is_people: Mask, polar: Indices
) -> Indices:
    """Each word for people; and its whole clause if that says little else, as "I am blind." does."""
    starts, stops = matches.starts[is_people], matches.stops[is_people]
    parts, ends = tokens.parts.take(starts), np.concatenate([[0], marks + 1, [len(tokens.parts)]])
    firsts = np.maximum(ends.take(marks.searchsorted(starts)), tokens.bounds.take(parts))
    lasts = np.minimum(ends.take(marks.searchsorted(stops) + 1), tokens.bounds.take(parts + 1))
    room = _INTRODUCTION * (1 + (tokens.kinds.take(starts) == UNSPACED))
    is_bare = (lasts - firsts) - (stops - starts) <= room
    is_bare &= polar.searchsorted(firsts) == polar.searchsorted(lasts)
    return spans(np.where(is_bare, firsts, starts), np.where(is_bare, lasts, stops))


def _latest(chosen: Mask) -> Indices:
    """For each item, the last chosen one up to it, or -1."""
    return np.maximum.accumulate(np.where(chosen, np.arange(len(chosen)), -1))


def _follows(chosen: Mask, spans: Indices) -> Mask:
    """Whether each item has a chosen one before it in its span."""
    latest = _latest(chosen)
    follows: Mask = (latest >= 0) & (spans.take(latest) == spans)
    return follows


@cache
def shipped_lexicon(code: str) -> Lexicon:
    """For `UNKNOWN`, the emoji, emoticons and ratings that all languages share."""
    described = folders.description(code) if code != folders.UNKNOWN else {}
    opinion: dict[Phrase, float] = {}
    connotation: dict[Phrase, float] = {}
    roles: dict[Phrase, int] = defaultdict(int)
    for section, entries in folders.lexicon_entries(code, SECTIONS).items():
        joined = [entry.replace("'", "") for entry in entries if "'" in entry]
        for phrase in split(entries + joined):
            roles[phrase] |= 1 << _ROLES.index(section) if section in _ROLES else 0
            if section in _OPINION:
                opinion.setdefault(phrase, _OPINION[section])
            elif section in _CONNOTATION:
                connotation.setdefault(phrase, _CONNOTATION[section])
    for phrase in opinion:
        if len(phrase) > 1 and roles.get(phrase[:1], 0) & NEGATOR:
            roles[phrase] |= _HAS_NEGATOR
    for word, score in folders.word_scores(code).items():
        if (word,) not in roles:
            roles[word,], connotation[word,] = 0, score

    numbers = {phrase: number for number, phrase in enumerate(filter(None, roles), 1)}
    hashtags = {
        ("#", "".join(phrase)): numbers[phrase]
        for phrase in opinion
        if 1 < len(phrase) <= _HASHTAG_WORDS and _can_be_run_together(phrase)
    }
    respellings = [
        str.maketrans(
            {
                normalise(letter): typed
                for letter, typed in table.items()
                if len(normalise(letter)) == 1
            }
        )
        for table in described.get("respellings", [])
    ]
    prefixes = ["", *described.get("prefixes", [])]

    def spellings(word: str) -> Iterator[str]:
        for typed in dict.fromkeys([word, *map(word.translate, respellings)]):
            yield from (prefix + typed for prefix in prefixes if typed != word or prefix)

    arrays: dict[str, NDArray[Any]] = {
        "roles": np.array([0, *map(roles.get, numbers)], np.uint8),
        "opinion": np.array([0, *(opinion.get(of, 0) for of in numbers)], np.float32),
        "connotation": np.array([0, *(connotation.get(of, 0) for of in numbers)], np.float32),
        "reaches": np.array([described.get(f"reach_{side}", 0) for side in ("before", "after")]),
    }
    return Lexicon(arrays | dict(PhraseTable.build(hashtags | numbers, spellings).arrays))


def _can_be_run_together(phrase: Phrase) -> bool:
    letters = "".join(phrase)
    return letters.isalpha() and STEM_MARK not in letters and len(letters) > 2 * len(phrase)
