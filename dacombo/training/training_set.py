"""Every text that a fit knows of, with what is known of its label."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import Floats, Indices, Mask
from dacombo.core.errors import DacomboError, check_choice
from dacombo.core.inputs import MAX_TRAINING_CHARACTERS, check_classes, identity, is_missing
from dacombo.knowledge.folders import Starter

TARGET, SOURCE, STARTER = "target", "source", "starter"
_LABELLED_WEIGHT = 3.0  # of a target row with a true label, beside a source row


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
    languages: Indices  # each text's place among the model's languages
    sides: tuple[int, ...] | None = None  # each class's place on the scale of sentiment, if known
    starter_is_source: bool = False  # the user gave no source, and asked for the starter's classes

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        labels: Sequence[Any],
        pool: Sequence[str] = (),
        *,
        sample_weight: Floats | None = None,
        sources: Sequence[Any] | None = None,
        labelled: Sequence[tuple[str, Any]] = (),
        seed: int = 0,
        starter: bool = True,
    ) -> Self:
        """`sources` names each source row's domain, and `labelled` has the target's true labels.

        The pool comes last, shuffled, so that its first rows are a fair sample of it. If `starter`
        allows, a `Starter` as the source only names the classes: the target's languages will
        decide which texts are added.
        """
        if len(texts) != len(labels):
            raise DacomboError(f"there are {len(texts)} texts but {len(labels)} labels")
        if sources is not None and len(sources) != len(texts):
            raise DacomboError(f"there are {len(texts)} texts but {len(sources)} source domains")
        named = []
        if starter and isinstance(texts, Starter) and sample_weight is None:
            texts, labels, sources, named = [], [], None, list(labels)
        weights = [1.0] * len(texts) if sample_weight is None else sample_weight.tolist()
        domains = [f"{SOURCE} {name}" for name in sources or [""] * len(texts)]
        spellings: dict[str, str] = {}

        def spelt(label: Any) -> Any:
            """Labels that differ only by Unicode form or width take the first one's spelling."""
            if isinstance(label, str):
                return spellings.setdefault(unicodedata.normalize("NFKC", label), label)
            return label

        labels, labelled = list(map(spelt, labels)), [(text, spelt(of)) for text, of in labelled]
        given = [*zip(texts, labels, weights, domains, strict=True)]
        given += [(text, label, _LABELLED_WEIGHT, TARGET) for text, label in labelled]
        given = [row for row in given if row[0].strip() and row[2]]
        pool = [text for text in pool if text.strip()]
        if len(pool) < len(labelled):  # then they say more of the target than the pool does
            present = set(map(identity, pool))
            pool += [text for text, _ in labelled if text.strip() and identity(text) not in present]
        if (
            size := sum(map(len, pool)) + sum(len(row[0]) for row in given)
        ) > MAX_TRAINING_CHARACTERS:
            raise DacomboError(
                f"the texts have {size:,} characters; the limit for training is "
                f"{MAX_TRAINING_CHARACTERS:,}, so give a sample of the target"
            )
        classes = _classes(named or [row[1] for row in given if row[3] != TARGET or not texts])
        for _, label in labelled:
            check_choice("label of a labelled target text:", label, classes)

        distinct: list[str] = []
        row_of: dict[int, int] = {}

        def row(text: str) -> int:
            if (found := row_of.setdefault(identity(text), len(distinct))) == len(distinct):
                distinct.append(text)
            return found

        rows = [row(text) for text, *_ in given]
        order = np.random.default_rng(seed).permutation(len(pool)).tolist()
        pool_rows = np.array([row(pool[at]) for at in order], np.intp)
        weighted, domain = np.zeros((len(distinct), len(classes))), [TARGET] * len(distinct)
        for at, (_, label, weight, its_domain) in zip(rows, given, strict=True):
            weighted[at, classes.index(label)] += weight
            domain[at] = its_domain
        totals = weighted.sum(1)
        return cls(
            classes,
            np.array(distinct, object),
            np.array(list(row_of), np.int64),
            np.array(domain, str),
            weighted / np.where(totals, totals, 1)[:, None],
            totals,
            totals > 0,
            np.bincount(np.array(rows, np.intp), minlength=len(distinct)),
            np.bincount(pool_rows, minlength=len(distinct)),
            np.zeros(len(distinct), np.intp),
            starter_is_source=bool(named),
        )

    def with_starter(self, texts: Sequence[str], weighted_labels: Floats, language: int) -> Self:
        """With these labelled texts first, but for those that it has labels for."""
        identities = np.array([identity(text) for text in texts], np.int64)
        weights, count = weighted_labels.sum(1), len(texts)
        added = type(self)(
            self.classes,
            np.array(texts, object),
            identities,
            np.full(count, STARTER),
            weighted_labels / np.where(weights, weights, 1)[:, None],
            weights,
            np.ones(count, bool),
            np.ones(count, np.intp),
            np.zeros(count, np.intp),
            np.full(count, language),
        )[(weights > 0) & ~np.isin(identities, self.identities[self.is_true])]
        columns = zip(added._columns().items(), self._columns().values(), strict=True)
        joined: dict[str, Any] = {name: np.concatenate([new, old]) for (name, new), old in columns}
        return replace(self, **joined)

    def _columns(self) -> dict[str, Any]:
        return {name: of for name, of in vars(self).items() if isinstance(of, np.ndarray)}

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Mask | Indices) -> Self:
        return replace(self, **{name: column[rows] for name, column in self._columns().items()})

    @property
    def weighted_labels(self) -> Floats:
        return self.labels * self.weights[:, None]

    @property
    def in_source(self) -> Mask:
        found: Mask = (self.domains != TARGET) & (self.domains != STARTER)
        return found

    @property
    def is_labelled(self) -> Mask:
        """The target's rows that came with a label."""
        found: Mask = (self.domains == TARGET) & self.is_true
        return found

    @property
    def is_validation(self) -> Mask:
        """The rows that give the source's accuracy: its own, or without a source the labelled."""
        source = self.in_starter if self.starter_is_source else self.in_source
        return source if source.any() else self.is_labelled

    @property
    def in_starter(self) -> Mask:
        found: Mask = self.domains == STARTER
        return found

    @property
    def in_pool(self) -> Mask:
        return self.pool_counts > 0

    def sample(self, pool_texts: int) -> tuple[Self, Mask]:
        """Every true label and the first texts of the shuffled pool, and which rows those are."""
        kept = self.is_true | (np.cumsum(~self.is_true) <= pool_texts)
        single = ~self.is_true & (self.pool_counts == 1)
        if (share := (1 + (kept & single).sum()) / (1 + single.sum())) == 1:
            return self[kept], kept
        # A repeated text is nearly sure to be drawn, so only its share of the repeats may count.
        counts = self.pool_counts[kept]
        thinned = counts * share / (1 - (1 - share) ** counts.clip(1))
        return replace(self[kept], pool_counts=thinned.round().astype(np.intp)), kept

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

    def source_only(self) -> Self:
        """Without the target's labels, in each language that has others."""
        others = self.languages[self.is_true & ~self.is_labelled]
        return self.without(self.is_labelled & np.isin(self.languages, others))

    def balanced(self) -> Floats:
        """The weighted labels, with each domain's classes at the geometric mean of their totals.

        A network trained on these gives logits that say nothing of any domain's class prior. Each
        language is a domain of its own, or else the language would be learnt as a class.
        """
        weighted = self.weighted_labels
        domains = np.unique(self.domains, return_inverse=True)[1] + self.languages * len(self)
        groups = [domains == domain for domain in np.unique(domains)]
        whole = [rows for rows in groups if weighted[rows].any(0).all()]
        # Domains that lack a class, as negative.csv and positive.csv do, are evened out as one.
        for rows in [*whole, ~np.any([np.zeros(len(self), bool), *whole], 0)]:
            totals = weighted[rows].sum(0)
            if (present := totals > 0).any():
                weighted[rows] *= np.exp(np.log(totals[present]).mean()) / np.where(
                    present, totals, 1
                )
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
    for label in classes:
        if isinstance(label, str) and re.fullmatch(r"\s*(\[(['\"].*['\"])?\])?\s*", label):
            raise DacomboError(
                f"the label {label!r:.40} is no class; give one plain label for each text, "
                "and unlabelled texts as target_texts"
            )
    if len(classes) < 2:
        raise DacomboError(f"the labels have one class only, {classes[0]!r}; training needs two")
    check_classes(classes, "the source")
    return classes
