"""A phrase as people wrote it, and the rows to read first."""

from collections import Counter
from functools import cached_property

import numpy as np

from dacombo.analysis.mentions import Mentions
from dacombo.core.arrays import Indices
from dacombo.text.tokens import normalise

EXAMPLES = 3
_JUDGED_ROWS = 60
_PADDING_WORDS = 6  # so that a text of two words is not the most typical
_MOST_SHARED = 0.7  # of two examples' words


class Quotes:
    """For one entry, from an even sample of its rows."""

    def __init__(self, mentions: Mentions, entry: int) -> None:
        self._mentions, phrases, phrase = mentions, mentions.phrases, mentions.phrase_of[entry]
        firsts = mentions.firsts(entry)
        firsts = firsts[:: len(firsts) // _JUDGED_ROWS + 1]
        self._rows: list[int] = mentions.words.rows[firsts].tolist()
        self._wordings = mentions.words.spelt(
            firsts, phrases.lengths[phrase], phrases.has_lead[phrase]
        )
        self.wording = Counter(self._wordings).most_common(1)[0][0]  # normalised

    def as_written(self) -> str:
        """With the capitals that most of the examples give it, and the fewest in a tie."""
        spellings = []
        for text in self.examples:
            if span := find_phrase(text, self.wording):
                spellings.append(text[span])
        counts = Counter(spellings or [self.wording])
        commonest = min(counts, key=lambda text: (sum(map(str.isupper, text)), -counts[text]))
        return " ".join(commonest.split())

    @cached_property
    def examples(self) -> list[str]:
        """Unlike each other, and with the commonest wording if that can be."""
        stems = [self._stems(row) for row in self._rows]
        chosen: list[int] = []
        for at in self._most_typical_first(stems).tolist():
            if not any(_are_alike(stems[at], stems[other]) for other in chosen):
                chosen.append(at)
            if len(chosen) == EXAMPLES:
                break
        texts = [self._mentions.own.texts[self._rows[at]] for at in chosen]
        rest = (self._mentions.own.texts[row] for row in self._rows)
        return list(dict.fromkeys([*texts, *rest]))[:EXAMPLES]

    def _most_typical_first(self, stems: list[set[int]]) -> Indices:
        """A typical row shares its words with the others, and is surely of the class."""
        rows_with = Counter(stem for own in stems for stem in own)
        shared = np.array([sum(rows_with[stem] ** 0.5 - 1 for stem in own) for own in stems])
        lengths = np.diff(self._mentions.row_bounds[np.add.outer(self._rows, [0, 1])])[:, 0]
        typicality = shared / (lengths + _PADDING_WORDS)
        typicality *= self._mentions.own.probabilities[self._rows]
        is_variant = [wording != self.wording for wording in self._wordings]
        return np.lexsort((-typicality, is_variant))

    def _stems(self, row: int) -> set[int]:
        start, stop = self._mentions.row_bounds[row : row + 2]
        return set(self._mentions.phrases.stems[start:stop].tolist())


def find_phrase(text: str, phrase: str) -> slice | None:
    """Where a text has a phrase, whatever its capitals; as a whole word, if it has that."""
    pieces = text.lower() if text.isascii() else [normalise(character) for character in text]
    folded, phrase = "".join(pieces), normalise(phrase)
    start = first = folded.find(phrase)
    while start > 0 and folded[start - 1].isalnum():
        start = folded.find(phrase, start + 1)
    start = max(start, first)
    if start < 0:
        return None
    if text.isascii():
        return slice(start, start + len(phrase))
    ends = np.cumsum([len(piece) for piece in pieces])
    last = int(ends.searchsorted(start + len(phrase)))
    return slice(int(ends.searchsorted(start, "right")), last + 1)


def _are_alike(one: set[int], other: set[int]) -> bool:
    return len(one & other) > _MOST_SHARED * len(one | other)
