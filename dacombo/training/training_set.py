"""Every text that a fit knows of, with what is known of its label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import Floats, Indices, Mask
from dacombo.core.errors import DacomboError
from dacombo.core.inputs import MAX_TRAINING_CHARACTERS, check_classes, identity, is_missing

TARGET, SOURCE = "target", "source"


@dataclass(frozen=True)
class TrainingSet:
    """One row for each distinct text, so that repeats cannot straddle a fold."""

    classes: list[Any]
    texts: NDArray[np.object_]
    identities: NDArray[np.int64]
    domains: NDArray[np.str_]
    labels: Floats  # (rows, classes): soft, and all zero where there is none
    weights: Floats
    is_true: Mask  # the label was given, and is no model's guess
    label_counts: Indices  # in how many given rows the text stood with a label
    pool_counts: Indices  # how often the target has the text, which a source may have too

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        labels: Sequence[Any],
        pool: Sequence[str],
        sample_weight: Floats | None = None,
        seed: int = 0,
    ) -> Self:
        """The source's rows, then the pool's, shuffled so that its first rows are a fair sample."""
        if len(texts) != len(labels):
            raise DacomboError(f"there are {len(texts)} texts but {len(labels)} labels")
        if (size := sum(map(len, [*texts, *pool]))) > MAX_TRAINING_CHARACTERS:
            raise DacomboError(
                f"the texts have {size:,} characters; the limit for training is "
                f"{MAX_TRAINING_CHARACTERS:,}, so give a sample of the target"
            )
        distinct: list[str] = []
        row_of: dict[int, int] = {}

        def row(text: str) -> int:
            if (found := row_of.setdefault(identity(text), len(distinct))) == len(distinct):
                distinct.append(text)
            return found

        given = np.ones(len(texts)) if sample_weight is None else sample_weight
        kept = [at for at, text in enumerate(texts) if text.strip() and given[at]]
        classes = _classes([labels[at] for at in kept])
        rows = [row(texts[at]) for at in kept]
        order = np.random.default_rng(seed).permutation(len(pool)).tolist()
        pool_rows = [row(pool[at]) for at in order if pool[at].strip()]
        weighted = np.zeros((len(distinct), len(classes)))
        np.add.at(weighted, (rows, [classes.index(labels[at]) for at in kept]), given[kept])
        weights = weighted.sum(1)
        is_true = weights > 0
        return cls(
            classes,
            np.array(distinct, object),
            np.array(list(row_of), np.int64),
            np.where(is_true, SOURCE, TARGET),
            weighted / np.where(is_true, weights, 1)[:, None],
            weights,
            is_true,
            np.bincount(rows, minlength=len(distinct)),
            np.bincount(np.array(pool_rows, np.intp), minlength=len(distinct)),
        )

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Mask | slice) -> Self:
        columns = {name: part[rows] for name, part in vars(self).items() if name != "classes"}
        return replace(self, **columns)

    @property
    def weighted_labels(self) -> Floats:
        return self.labels * self.weights[:, None]

    @property
    def in_source(self) -> Mask:
        found: Mask = self.domains != TARGET
        return found

    @property
    def in_pool(self) -> Mask:
        return self.pool_counts > 0

    def with_pseudo_labels(self, labels: Floats, weights: Floats) -> Self:
        """Each has a row for every text. True labels stay as they are."""
        return replace(
            self,
            labels=np.where(self.is_true[:, None], self.labels, labels),
            weights=np.where(self.is_true, self.weights, weights),
        )

    def without(self, rows: Mask) -> Self:
        """These rows keep their place, and have no say."""
        return replace(self, weights=self.weights * ~rows)

    def balanced(self) -> Floats:
        """The weighted labels, with each domain's classes at the geometric mean of their totals.

        A network trained on these gives logits that say nothing of any domain's class prior.
        """
        weighted = self.weighted_labels
        for domain in np.unique(self.domains):
            totals = weighted[self.domains == domain].sum(0)
            if (present := totals > 0).any():
                even = np.exp(np.log(totals[present]).mean())
                weighted[self.domains == domain] *= even / np.where(present, totals, 1)
        return weighted


def _classes(labels: list[Any]) -> list[Any]:
    if not labels:
        raise DacomboError("there is no labelled text to train on")
    if any(map(is_missing, labels)):
        raise DacomboError("a label is missing (None or NaN); unlabelled texts go in target_texts")
    kinds = {type(label) for label in labels}
    if not (kinds == {str} or kinds <= {bool, int, float}):
        names = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise DacomboError(f"labels must be all strings or all numbers, one a text, not {names}")
    classes = sorted(set(labels))
    if len(classes) < 2:
        raise DacomboError(f"the labels have one class only, {classes[0]!r}; training needs two")
    check_classes(classes, "the source")
    return classes
