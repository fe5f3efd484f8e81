"""The rows of one class -> how many of each cell's rows have each phrase."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from dacombo.analysis.cells import Cells
from dacombo.analysis.phrases import Phrases
from dacombo.analysis.word_lists import WordLists, prefixes
from dacombo.analysis.words import Words
from dacombo.core.arrays import Floats, Indices, Mask
from dacombo.inference.model import Model
from dacombo.knowledge import folders
from dacombo.text.repetition import Boilerplate, judged_rows
from dacombo.text.typed import clean_all

_PERVASIVE_SHARE = 0.35


class Texts(NamedTuple):
    texts: list[str]
    keys: Indices
    languages: Indices
    probabilities: Floats  # of the class

    def take(self, rows: Indices) -> "Texts":
        texts = [self.texts[row] for row in rows.tolist()]
        return Texts(texts, self.keys[rows], self.languages[rows], self.probabilities[rows])

    @staticmethod
    def join(parts: Sequence["Texts"]) -> "Texts":
        texts, *columns = zip(*parts, strict=True)
        return Texts([text for part in texts for text in part], *map(np.concatenate, columns))


class Mentions:
    """The class's rows are numbered by cell. After them come two backgrounds to compare with.

    A *set* is the class's rows in one cell, or one group's `others`, or the shipped starter, which
    shows what people write about anything. An *entry* is one phrase in one set.
    """

    def __init__(self, model: Model, own: Texts, others: Texts, cells: Cells) -> None:
        own = own.take(cells.of_key[own.keys].argsort(kind="stable"))
        others = others.take(cells.of_key[others.keys].argsort(kind="stable"))
        lists = _word_lists(model, own, others)
        others = others.take(np.flatnonzero(np.isin(others.languages, list(lists))))
        starter = [
            (text, language)
            for language, listed in lists.items()
            for code in listed.codes
            for text, _ in folders.starter_rows(code)
        ]
        self.own = own
        self.words = words = Words.read(
            [*own.texts, *others.texts, *(text for text, _ in starter)],
            np.r_[own.languages, others.languages, [language for _, language in starter]].astype(
                int
            ),
            lists,
            _boilerplate(model, own, others),
        ).without_addressees(range(len(own.texts), len(own.texts) + len(others.texts)))
        self.row_bounds = words.rows.searchsorted(
            np.arange(len(own.texts) + 1, dtype=np.int32)
        )  # in words
        codes = [code for listed in lists.values() for code in listed.codes]
        self.phrases = phrases = Phrases.find(words, self.row_bounds[-1], prefixes(codes))

        self.others_of = len(cells) + cells.group_ranks  # each cell's set of other rows
        self.starter_set = int(self.others_of.max()) + 1
        set_of_row = np.r_[
            cells.of_key[own.keys],
            self.others_of[cells.of_key[others.keys]],
            np.full(len(starter), self.starter_set),
        ].astype(np.int32)
        set_of_word = set_of_row[words.rows]
        self.set_words = np.bincount(set_of_word, minlength=self.starter_set + 1)

        sets = set_of_word[phrases.firsts]
        is_first = sets != np.roll(sets, 1)
        is_first[phrases.bounds[:-1]] = True
        self._starts = np.flatnonzero(is_first)  # of each entry's occurrences
        self.counts = np.diff(self._starts, append=len(sets))
        self.phrase_of = phrases.bounds.searchsorted(self._starts, "right") - 1
        self.set_of = sets[self._starts].astype(int)
        self._keys = self._key(self.phrase_of, self.set_of)  # ascending

    def count(self, phrases: Indices, sets: Indices | int) -> Indices:
        """The rows with each of these phrases, in each of these sets."""
        keys = self._key(phrases, sets)
        entries = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[entries] == keys, self.counts[entries], 0)

    def firsts(self, entry: int) -> Indices:
        """The word at which the phrase starts, in each of the entry's rows."""
        start = self._starts[entry]
        return self.phrases.firsts[start : start + self.counts[entry]]

    def _key(self, phrases: Indices, sets: Indices | int) -> Indices:
        return phrases * (self.starter_set + 1) + sets


def _word_lists(model: Model, own: Texts, others: Texts) -> dict[int, WordLists]:
    def among(texts: Texts, language: int) -> list[str]:
        chosen: Mask = texts.languages == language
        return list(compress(texts.texts, chosen.tolist()))

    codes = model.embedder.reader.languages.codes
    return {
        language: WordLists.of(codes[language], among(own, language), among(others, language))
        for language in np.unique(own.languages).tolist()
    }


def _boilerplate(model: Model, own: Texts, others: Texts) -> Boilerplate:
    """The pool's, and the file's own: a fixed wording that other classes have too, or most rows.

    One that only some of the class's rows have, such as a quoted error message, is a topic.
    """
    ours, rest = (clean_all([of.texts[at] for at in judged_rows(of.texts)]) for of in (own, others))
    found = (
        model.embedder.reader.boilerplate,
        Boilerplate.find(rest),
        Boilerplate.find(ours + rest, least_share=_PERVASIVE_SHARE),
    )
    return Boilerplate.union(found)
