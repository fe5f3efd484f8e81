"""Scored rows -> the few sums for each cell that its shares depend on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dacombo.analysis.cells import NO_CELL, Cells
from dacombo.core.arrays import Floats, Indices, Mask
from dacombo.inference.groups import GroupModel
from dacombo.inference.model import Model, Scored
from dacombo.text.tokens import Hashes


@dataclass(frozen=True)
class Totals:
    unreadable: Indices  # (cells,); the other fields are of the readable rows
    rows: Indices  # (cells, languages)
    means: Floats  # (cells, languages, classes), of their probabilities
    variances: Floats  # (cells, languages), of the same, summed over the classes
    independent_rows: Floats  # (cells, languages)
    overlap: Floats  # (cells, languages), with the pool
    design_effects: Floats  # (cells,): how far repeats add to the variance of the cell's change

    @cached_property
    def all_rows(self) -> Indices:
        counts: Indices = self.rows.sum(1) + self.unreadable
        return counts


class Tally:
    """Takes scored rows in any number of batches. It keeps no text, and 17 bytes a row."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.group_models = dict[int, GroupModel]()  # for each language that has rows
        self._languages = len(model.assessment.domains)
        none = np.zeros(0, int)
        self._unreadable = [none]  # their keys
        # A stratum is one language's rows under one key or, later, in one cell.
        self._sums = np.zeros((0, len(model.classes) + 1))  # of probabilities, then their squares
        # Each row's stratum, its original, and whether that is the pool's.
        self._rows = [(none, none.astype(np.uint64), none.astype(bool))]

    def add(self, scored: Scored, keys: Indices) -> None:
        self._unreadable.append(keys[~scored.is_readable])
        keys, scored = keys[scored.is_readable], scored.take(scored.is_readable)
        strata = keys * self._languages + scored.languages
        if (missing := strata.max(initial=-1) + 1 - len(self._sums)) > 0:
            self._sums = np.pad(self._sums, ((0, missing), (0, 0)))
        for language in np.unique(scored.languages).tolist():
            own = scored.languages == language
            probabilities = self._group_model(language).probabilities(scored.logits[own])
            np.add.at(self._sums, strata[own], np.c_[probabilities, (probabilities**2).sum(1)])

        originals, is_in_pool = scored.fingerprints, np.zeros(len(keys), bool)
        if pool := self.model.pool:
            places, is_in_pool = pool.find(originals)
            originals = np.where(is_in_pool, pool.originals[places], originals)
        self._rows.append((strata, originals, is_in_pool))

    def totals(self, cells: Cells) -> Totals:
        shape = len(cells), self._languages
        merged = (cells.of_key[:, None] * self._languages + np.arange(self._languages)).ravel()
        sums = np.zeros((len(cells) * self._languages, self._sums.shape[1]))
        np.add.at(sums, merged[: len(self._sums)], self._sums)
        strata, originals, is_in_pool = map(np.concatenate, zip(*self._rows, strict=True))
        strata = merged[strata]
        firsts, repeats = _distinct(originals, strata)[1:]

        def over_texts(values: Indices | Mask | None) -> Floats:
            return np.bincount(strata[firsts], values, len(sums)).astype(float).reshape(shape)

        rows = over_texts(repeats)
        moments = sums.reshape(*shape, sums.shape[1]) / rows.clip(1)[..., None]
        means, squares = moments[..., :-1], moments[..., -1]
        pool_texts = [of.pool_texts if of else 0 for of in self.model.assessment.domains]
        overlap = over_texts(is_in_pool[firsts]) ** 2 / (over_texts(None) * pool_texts).clip(1)
        return Totals(
            unreadable=np.bincount(
                cells.of_key[np.concatenate(self._unreadable)], None, len(cells)
            ),
            rows=rows.astype(int),
            means=means,
            variances=(squares - (means**2).sum(-1)).clip(0),
            # A text's repeats are right or wrong together (Kish's effective sample size).
            independent_rows=rows**2 / over_texts(repeats**2).clip(1),
            overlap=overlap.clip(0, 1),
            design_effects=_design_effects(originals, strata // self._languages, cells.previous),
        )

    def _group_model(self, language: int) -> GroupModel:
        if language not in self.group_models:
            found = self.model.assessment
            domain = found.domains[language]
            assert domain, "rows of a language without a domain are unreadable"
            self.group_models[language] = GroupModel(domain, *found.group_sds)
        return self.group_models[language]


def _distinct(texts: Hashes, places: Indices) -> tuple[Hashes, Indices, Indices]:
    """For each text in each place: a sorted key, its first row, and how many rows it has."""
    return np.unique(texts + places.astype(np.uint64), return_index=True, return_counts=True)


def _design_effects(texts: Hashes, cells: Indices, previous: Indices) -> Floats:
    """Kish's, for a difference: an error on a text that is as common in both periods cancels."""
    if not len(texts) or (previous == NO_CELL).all():
        return np.ones(len(previous))
    keys, firsts, repeats = _distinct(texts, cells)
    texts, cells = texts[firsts], cells[firsts]
    earlier_keys = texts + previous[cells].astype(np.uint64)
    places = keys.searchsorted(earlier_keys).clip(max=len(keys) - 1)
    earlier_repeats = np.where(keys[places] == earlier_keys, repeats[places], 0)

    rows = np.bincount(cells, repeats, len(previous)).clip(1)
    squares = np.bincount(cells, repeats**2, len(previous)) / rows**2
    products = np.bincount(cells, repeats * earlier_repeats, len(previous)) / rows / rows[previous]
    variances = squares + squares[previous] - 2 * products
    effects: Floats = (variances / (1 / rows + 1 / rows[previous])).clip(1)
    return effects
