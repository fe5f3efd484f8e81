"""Each class's share of a group of texts, corrected for the classifier's errors."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any, NamedTuple, TypedDict

import numpy as np

from dacombo.core.arrays import Floats, Indices, Mask
from dacombo.core.errors import DacomboError
from dacombo.inference.calibration import (
    DRAWS,
    RANGE_QUANTILES,
    any_mix,
    dirichlet,
    standard_normals,
)
from dacombo.inference.groups import GroupModel
from dacombo.inference.model import Model, Scored
from dacombo.text.tokens import Hashes

MAX_GROUPS = 10_000
_BATCH_VALUES = 1_000_000  # draws by groups by classes, at a time
Share = TypedDict(
    "Share", {"group": Any, "rows": int, "class": Any, "share": float, "low": float, "high": float}
)


class _Cells(NamedTuple):
    """One language's rows in each group."""

    rows: Floats  # (groups,)
    means: Floats  # (groups, classes)
    independent_rows: Floats
    overlap: Floats


class ShareTally:
    """Takes scored texts in any number of batches. It keeps no text, and 17 bytes a row."""

    def __init__(self, model: Model, will_merge: bool = False) -> None:
        """Groups that `will_merge`, as days into years, are held to the limit only afterwards."""
        self._will_merge = will_merge
        found = model.assessment
        self.model = model
        self.group_models = [
            GroupModel(domain, *found.group_sds) if domain else None for domain in found.domains
        ]
        self.non_answers = 0
        self.unreadable: Counter[Hashable] = Counter()
        self._numbers: dict[Hashable, int] = {}  # of the groups, as they came
        self._names: dict[Hashable, Hashable] = {}  # where they were renamed
        self._sums = np.zeros((0, len(model.classes)))  # by group, then language
        self._rows: list[tuple[Indices, Hashes, Mask]] = []  # cell, original, and is it the pool's?

    @property
    def groups(self) -> list[Hashable]:
        """In order."""
        names = {self._names.get(group, group) for group in self._numbers}
        try:
            return sorted(names, key=lambda group: (group is None, group))
        except TypeError:
            return sorted(names, key=str)

    def add(self, scored: Scored, groups: Iterable[Hashable]) -> None:
        """Non-answers are counted, and left out."""
        self.non_answers += int((~scored.is_answer).sum())
        names = [name for name, is_kept in zip(groups, scored.is_answer, strict=True) if is_kept]
        scored = scored.take(scored.is_answer)
        numbers = np.array([self._numbers.setdefault(of, len(self._numbers)) for of in names], int)
        if not self._will_merge:
            _check_groups(self._numbers)
        self.unreadable.update(names[at] for at in np.flatnonzero(~scored.is_readable))
        numbers, scored = numbers[scored.is_readable], scored.take(scored.is_readable)

        languages = len(self.group_models)
        cells = numbers * languages + scored.languages
        missing = len(self._numbers) * languages - len(self._sums)
        self._sums = np.pad(self._sums, ((0, missing), (0, 0))) if missing else self._sums
        for language, group_model in enumerate(self.group_models):
            own = scored.languages == language
            if group_model and own.any():
                np.add.at(self._sums, cells[own], group_model.probabilities(scored.logits[own]))
        originals, is_in_pool = scored.fingerprints, np.zeros(len(cells), bool)
        if pool := self.model.pool:
            places, is_in_pool = pool.find(originals)
            originals = np.where(is_in_pool, pool.originals[places], originals)
        self._rows.append((cells, originals, is_in_pool))

    def merge(self, new_groups: Mapping[Any, Hashable]) -> None:
        """Rename groups. Those that get the same name become one."""
        for group in self._numbers:
            name = self._names.get(group, group)
            self._names[group] = new_groups.get(name, name)

    def shares(self) -> list[Share]:
        """A row for each group and class, with a 90% range."""
        found: list[Share] = []
        for groups, rows, draws in self.draws():
            figures = np.stack([draws.mean(0), *np.quantile(draws, RANGE_QUANTILES, 0)], -1)
            for group, count, by_class in zip(groups, rows, figures.round(4).tolist(), strict=True):
                found += [
                    {
                        "group": group,
                        "rows": count,
                        "class": label,
                        "share": share,
                        "low": low,
                        "high": high,
                    }
                    for label, (share, low, high) in zip(self.model.classes, by_class, strict=True)
                ]
        return found

    def draws(self) -> Iterator[tuple[Sequence[Hashable], list[int], Floats]]:
        """In batches: some groups, their numbers of rows, and (draws, groups, classes)."""
        groups, classes = self.groups, len(self.model.classes)
        _check_groups(groups)
        place = {group: at for at, group in enumerate(groups)}
        places = np.array([place[self._names.get(of, of)] for of in self._numbers], np.intp)
        unreadable = np.bincount(places, [self.unreadable[of] for of in self._numbers], len(groups))
        by_language = self._cells(places, len(groups))
        readable = np.sum([cells.rows for cells in by_language], 0)
        noise = standard_normals(len(by_language) * (classes - 1) + 1)[:, 1:]
        size = max(_BATCH_VALUES // (DRAWS * classes), 1)
        for batch in (slice(start, start + size) for start in range(0, len(groups), size)):
            rows = readable[batch] + unreadable[batch]
            counts = (
                any_mix(classes)[:, None] * (unreadable[batch] * (readable[batch] == 0))[:, None]
            )
            for group_model, cells, own_noise in zip(
                self.group_models, by_language, np.hsplit(noise, len(by_language)), strict=True
            ):
                present = cells.rows[batch].nonzero()[0]
                if group_model and len(present):
                    own = _Cells(*(column[batch][present] for column in cells))
                    shares = group_model.draws(
                        own.means, own.independent_rows, own.overlap, own_noise[:, None]
                    )
                    counts[:, present] += shares * own.rows[:, None]
            # Rows that the model cannot read may be like the rest, or nearly all of one class.
            mixed = (unreadable[batch] * readable[batch]).nonzero()[0]
            like_rest = counts[:, mixed].mean(0) / readable[batch][mixed, None]
            unknown = dirichlet(like_rest)
            unknown += like_rest - unknown.mean(0)
            counts[:, mixed] += unknown * unreadable[batch][mixed, None]
            yield groups[batch], rows.astype(int).tolist(), (counts / rows[:, None]).clip(0, 1)

    def _cells(self, places: Indices, groups: int) -> list[_Cells]:
        languages = len(self.group_models)
        merged = (places[:, None] * languages + np.arange(languages)).ravel()
        sums = np.zeros((groups * languages, self._sums.shape[1]))
        np.add.at(sums, merged, self._sums)
        if not self._rows:
            return [_Cells(*[np.zeros(0)] * 4)] * languages
        cells, originals, is_in_pool = map(np.concatenate, zip(*self._rows, strict=True))
        cells = merged[cells]
        # A text's repeats are right or wrong together (Kish's effective sample size).
        _, firsts, repeats = np.unique(
            originals + cells.astype(np.uint64), return_index=True, return_counts=True
        )
        rows, squares, distinct, shared = (
            np.bincount(cells[firsts], weights, len(sums)).astype(float).reshape(groups, languages)
            for weights in (repeats, repeats**2, np.ones(len(firsts)), is_in_pool[firsts])
        )
        pool_texts = np.array([of.pool_texts if of else 0 for of in self.model.assessment.domains])
        overlap = (shared**2 / (distinct * pool_texts).clip(1)).clip(0, 1)
        means = sums.reshape(groups, languages, -1) / rows.clip(1)[..., None]
        independent = rows**2 / squares.clip(1)
        return [
            _Cells(rows[:, at], means[:, at], independent[:, at], overlap[:, at])
            for at in range(languages)
        ]


def _check_groups(groups: Sized) -> None:
    if len(groups) > MAX_GROUPS:
        raise DacomboError(f"there are over {MAX_GROUPS:,} groups; choose a coarser grouping")
