"""One cell's phrases -> a few topics that together cover its rows (greedy weighted set cover)."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dacombo.analysis.mentions import Mentions
from dacombo.analysis.quotes import Quotes
from dacombo.core.arrays import Floats, Indices

_COVERED_WORTH = 0.2  # of a row that a topic has already
_WHOLE_SHARE = 0.6  # a longer phrase that has so many of a phrase's rows stands for it
_RELATED_ROWS = 0.2  # of a topic's: a phrase that has so many, and one of its words, repeats it
_SAME_ROWS = 0.6  # as does any phrase that shares so many of the rows that have either


@dataclass(eq=False)
class Candidate:
    mentions: Mentions
    entry: int
    count: int
    weight: float  # for each of its rows
    p_value: float
    is_rising: bool

    @cached_property
    def rows(self) -> Indices:
        return self.mentions.words.rows[self.mentions.firsts(self.entry)].astype(int)

    @cached_property
    def stems(self) -> set[int]:
        phrases, phrase = self.mentions.phrases, self.mentions.phrase_of[self.entry]
        first = self.mentions.firsts(self.entry)[0]
        own = phrases.stems[first : first + phrases.lengths[phrase]].tolist()
        return {*own, 0} if phrases.has_lead[phrase] else set(own)

    @cached_property
    def quotes(self) -> Quotes:
        return Quotes(self.mentions, self.entry)

    def shared_rows(self, other: "Candidate") -> int:
        places = other.rows.searchsorted(self.rows)
        return int(np.count_nonzero(other.rows.take(places, mode="clip") == self.rows))

    def repeats(self, topic: "Candidate") -> bool:
        """Whether it would say again what that topic says."""
        if self.stems <= topic.stems:
            return True
        shared = self.shared_rows(topic)
        if self.stems & topic.stems:
            return shared >= _RELATED_ROWS * topic.count
        return shared >= _SAME_ROWS * (self.count + topic.count - shared)


class Selection:
    """`is_name` says whether a wording names the group, which is no topic."""

    def __init__(self, candidates: list[Candidate], is_name: Callable[[str], bool]) -> None:
        self._candidates, self._is_name = candidates, is_name
        self._chosen: list[Candidate] = []
        self._first_row = min(candidate.rows[0] for candidate in candidates)
        last_row = max(candidate.rows[-1] for candidate in candidates)
        self._worths: Floats = np.ones(last_row + 1 - self._first_row)

    def choose(self, top: int) -> list[Candidate]:
        """What rose comes first, the surest first; then the rest, the commonest first."""
        rising = [candidate for candidate in self._candidates if candidate.is_rising]
        for candidate in sorted(rising, key=lambda of: (of.p_value, -of.weight)):
            is_new = self._worths[candidate.rows - self._first_row].mean() > _WHOLE_SHARE
            if len(self._chosen) < top and is_new:
                self._offer(candidate)
        risen = len(self._chosen)

        # A gain only falls, so it need be worked out again only when it comes to the top.
        others = [candidate for candidate in self._candidates if not candidate.is_rising]
        queue = sorted((-of.weight * of.count, at) for at, of in enumerate(others))
        while queue and len(self._chosen) < top:
            at = heapq.heappop(queue)[1]
            gain = others[at].weight * self._worths[others[at].rows - self._first_row].sum()
            if queue and (-gain, at) > queue[0]:
                heapq.heappush(queue, (-gain, at))
            else:
                self._offer(others[at])
        return self._chosen[:risen] + sorted(self._chosen[risen:], key=lambda of: -of.count)

    def _offer(self, candidate: Candidate) -> None:
        if self._is_allowed(candidate):
            whole = next(filter(self._is_allowed, self._longer(candidate)), candidate)
            self._chosen.append(whole)
            self._worths[whole.rows - self._first_row] *= _COVERED_WORTH

    def _is_allowed(self, candidate: Candidate) -> bool:
        is_repeat = any(map(candidate.repeats, self._chosen))
        return not (is_repeat or self._is_name(candidate.quotes.wording))

    def _longer(self, part: Candidate) -> list[Candidate]:
        """The phrases that it mostly stands in, the longest first."""
        found = [
            whole
            for whole in self._candidates
            if _WHOLE_SHARE * part.count <= whole.count <= part.count
            and whole.is_rising == part.is_rising
            and whole.stems > part.stems
        ]
        return sorted(found, key=lambda whole: (-len(whole.stems), -whole.count))
