"""What the rows of one class talk about in each cell, and what rose since the period before."""

from collections.abc import Iterator
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple, TypedDict

import numpy as np

from dacombo.analysis import rising
from dacombo.analysis.cells import Cells
from dacombo.analysis.group_names import GroupName
from dacombo.analysis.mentions import Mentions, Texts
from dacombo.analysis.phrases import LEAST_ROWS
from dacombo.analysis.selection import Candidate, Selection
from dacombo.core.arrays import Floats, Indices
from dacombo.core.errors import DacomboError, check_choice
from dacombo.inference.model import Model, Scored
from dacombo.tables.spelling import clean

_OTHER_CHARACTERS = 2_000_000  # of the other classes' texts, which are only a background
_CANDIDATES = 20  # for each topic that is asked for
# The benchmark's `topics` section set these three, on the airline tweets.
_PADDING_ROWS = 3.0  # made-up rows at the class's own rate, so that a rare phrase's lift is modest
_WORD_BONUS = 2.0  # for each further word of content, as whole phrases say more
_STARTER_WEIGHT = 0.3


class Topic(TypedDict):
    group: Any
    period: Any
    topic: str
    rows: int
    share: float
    rising: bool
    examples: list[str]


class TopicRequest(NamedTuple):
    column: int  # the class's place among the model's
    top: int

    @classmethod
    def checked(cls, model: Model, label: Any, top: int) -> "TopicRequest":
        if not isinstance(top, Integral) or top < 1:
            raise DacomboError(f"top must be a whole number from 1 up, not {top!r}")
        if label in model.classes:
            return cls(model.classes.index(label), top)
        names = [clean(str(name)) for name in model.classes]
        check_choice("class", clean(str(label)), names)
        return cls(names.index(clean(str(label))), top)


class TopicSearch:
    """Keeps the texts that the model gives the class, and an even sample of the others."""

    def __init__(self, model: Model, wanted: TopicRequest) -> None:
        self._model, self._wanted = model, wanted
        none = Texts([], np.zeros(0, int), np.zeros(0, int), np.zeros(0))
        self._own, self._others, self._stride = [none], none, 1

    def add(self, texts: list[str], scored: Scored, keys: Indices) -> None:
        probabilities = self._model.calibrate(scored)
        is_own = probabilities.argmax(1) == self._wanted.column
        rows = Texts(texts, keys, scored.languages, probabilities[:, self._wanted.column])
        self._own.append(rows.take(np.flatnonzero(scored.is_readable & is_own)))
        others = rows.take(np.flatnonzero(scored.is_readable & ~is_own)[:: self._stride])
        self._others = Texts.join([self._others, others])
        while sum(map(len, self._others.texts)) > _OTHER_CHARACTERS:
            self._others = self._others.take(np.arange(1, len(self._others.texts), 2))
            self._stride *= 2

    def topics(self, cells: Cells, rows: Indices) -> list[Topic]:
        """`rows` has each cell's number of rows, of all classes."""
        own, top = Texts.join(self._own), self._wanted.top
        if not own.texts:
            return []
        mentions = Mentions(self._model, own, self._others, cells)
        found: list[Topic] = []
        for cell, candidates in _candidates(mentions, cells, rows, top):
            group = cells.groups[cell]
            for topic in Selection(candidates, GroupName(group).is_in).choose(top):
                found.append(
                    Topic(
                        group=group,
                        period=cells.periods[cell],
                        topic=topic.quotes.as_written(),
                        rows=topic.count,
                        share=round(topic.count / int(rows[cell]), 4),
                        rising=topic.is_rising,
                        examples=topic.quotes.examples,
                    )
                )
        return found


def _candidates(
    mentions: Mentions, cells: Cells, rows: Indices, top: int
) -> Iterator[tuple[int, list[Candidate]]]:
    """Each cell's likeliest topics."""
    p_values, is_rising = rising.rises(mentions, cells, rows)
    is_frequent = (mentions.set_of < len(cells)) & (mentions.counts >= LEAST_ROWS)
    is_topic = mentions.phrases.is_topic[mentions.phrase_of]
    entries = np.flatnonzero(is_frequent & (is_topic | is_rising))
    p_values, is_rising = p_values[entries], is_rising[entries]
    counts, weights = mentions.counts[entries], _weights(mentions, entries)

    order = np.lexsort((-counts * weights, ~is_rising, mentions.set_of[entries]))
    bounds = mentions.set_of[entries[order]].searchsorted(np.arange(len(cells) + 1))
    for cell, (start, stop) in enumerate(pairwise(bounds.tolist())):
        chosen = order[start:stop]
        chosen = chosen[: is_rising[chosen].sum() + _CANDIDATES * max(top, 10)]
        columns = (of[chosen].tolist() for of in (entries, counts, weights, p_values, is_rising))
        if len(chosen):
            yield cell, [Candidate(mentions, *row) for row in zip(*columns, strict=True)]


def _weights(mentions: Mentions, entries: Indices) -> Floats:
    """What a row with the phrase is worth: more, the more the phrase is this class's own."""
    phrases, cells = mentions.phrase_of[entries], mentions.set_of[entries]
    rates = mentions.counts[entries] / mentions.set_words[cells]
    backgrounds = []
    for sets in (mentions.others_of[cells], mentions.starter_set):
        expected = rates * mentions.set_words[sets]
        backgrounds.append(
            (mentions.count(phrases, sets) + _PADDING_ROWS) / (expected + _PADDING_ROWS)
        )
    lifts = 1 / (backgrounds[0] + _STARTER_WEIGHT * backgrounds[1])
    further_words = (mentions.phrases.content_words[phrases] - 1).clip(0, 1)
    weights: Floats = lifts * (1 + _WORD_BONUS * further_words)
    return weights
