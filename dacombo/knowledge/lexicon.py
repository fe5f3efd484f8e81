"""One language's lexicon, and what it finds in texts once negation and "but" are allowed for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import Indices, Mask, Singles, spans
from dacombo.knowledge.phrases import Matches, PhraseTable
from dacombo.text.tokens import PUNCTUATION, UNSPACED, Spelling, Tokens

ROLES = ("negators", "trailing negators", "but", "although", "wishes", "people")
NEGATOR, TRAILING_NEGATOR, BUT, ALTHOUGH, WISH, PEOPLE = (1 << bit for bit in range(len(ROLES)))
HAS_NEGATOR = PEOPLE << 1  # so that a second one, as many languages want, does not undo it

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
        # Most short texts have few of the roles, and each step is skipped without its own.
        if present := int(np.bitwise_or.reduce(roles)):
            marks = (tokens.kinds == PUNCTUATION).nonzero()[0]
            clauses = marks.searchsorted(starts) + parts
            if present & BUT:
                clauses += (roles & BUT > 0).cumsum()
            if present & PEOPLE:
                polar = starts[(opinion != 0) | (connotation != 0)]
                about_people = _about_people(tokens, marks, matches, roles & PEOPLE > 0, polar)
            if present & (NEGATOR | TRAILING_NEGATOR):
                negated, lone = self._negation(matches, roles, clauses, opinion != 0)
                opinion[negated] *= np.where(opinion[negated] < 0, -_NEGATED_COMPLAINT, -1)
                connotation[negated] *= -1
                connotation[lone] += _LONE_NEGATOR
            if present & WISH:
                wished = _rest_of_span(_having(roles, WISH), clauses)
                opinion[wished] = np.minimum(opinion[wished], 0)
            if present & (BUT | ALTHOUGH):
                points = spelling.points.take(spelling.lasts.take(marks))
                sentences = marks[_IS_SENTENCE_END.take(points)].searchsorted(starts) + parts
                buts = _having(roles, BUT)
                is_last = np.diff(sentences.take(buts), append=-1) != 0
                before_but = spans(sentences.searchsorted(sentences[buts[is_last]]), buts[is_last])
                after_although = _rest_of_span(_having(roles, ALTHOUGH), clauses)
                conceded = np.concatenate([before_but, after_although])
                opinion[conceded] *= _CONCEDED
                connotation[conceded] *= _CONCEDED
        return Reading(parts >> 1, starts, entries, opinion, connotation, about_people)

    def _negation(
        self, matches: Matches, roles: Indices, clauses: Indices, is_opinion: Mask
    ) -> tuple[Indices, Indices]:
        """The matches that are negated, and the negators that found no opinion to negate."""
        starts, stops, _ = matches
        reach_before, reach_after = self.arrays["reaches"].tolist()
        negators = _having(roles, NEGATOR)
        ends = np.minimum(
            starts.searchsorted(stops.take(negators) + reach_before),
            clauses.searchsorted(clauses.take(negators), "right"),
        )
        np.minimum(ends[:-1], negators[1:] + 1, out=ends[:-1])  # the next one takes over
        negated, by = spans(negators + 1, ends), negators.repeat(ends - negators - 1)
        is_plain = roles.take(negated) == 0
        negated, by = negated[is_plain], by[is_plain]
        is_lone = roles & (NEGATOR | TRAILING_NEGATOR) > 0
        is_lone[by[is_opinion.take(negated)]] = False
        if reach_after and len(opinions := is_opinion.nonzero()[0]):
            trailing = (is_lone & (roles & TRAILING_NEGATOR > 0)).nonzero()[0]
            word = opinions.take(opinions.searchsorted(trailing) - 1)
            reaches = (word < trailing) & (clauses.take(word) == clauses.take(trailing))
            reaches &= starts.take(trailing) - stops.take(word) < reach_after
            is_lone[trailing[reaches]] = False
            negated = np.concatenate([negated, word[reaches]])
        return negated, is_lone.nonzero()[0]


def _about_people(
    tokens: Tokens, marks: Indices, matches: Matches, is_people: Mask, polar: Indices
) -> Indices:
    """Each word for people; and its clause if that says little else, as "I am blind." does."""
    starts, stops = matches.starts[is_people], matches.stops[is_people]
    parts, ends = tokens.parts.take(starts), np.concatenate([[0], marks + 1, [len(tokens.parts)]])
    firsts = np.maximum(ends.take(marks.searchsorted(starts)), tokens.bounds.take(parts))
    lasts = np.minimum(ends.take(marks.searchsorted(stops) + 1), tokens.bounds.take(parts + 1))
    room = _INTRODUCTION * (1 + (tokens.kinds.take(starts) == UNSPACED))
    is_bare = (lasts - firsts) - (stops - starts) <= room
    is_bare &= polar.searchsorted(firsts) == polar.searchsorted(lasts)
    return spans(np.where(is_bare, firsts, starts), np.where(is_bare, lasts, stops))


def _having(roles: Indices, role: int) -> Indices:
    return (roles & role > 0).nonzero()[0]


def _rest_of_span(matches: Indices, span_numbers: Indices) -> Indices:
    """What follows these matches in their spans."""
    ends = span_numbers.searchsorted(span_numbers.take(matches), "right")
    np.minimum(ends[:-1], matches[1:], out=ends[:-1])  # so that nothing is listed twice
    return spans(matches, ends)
