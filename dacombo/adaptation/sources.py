"""How much each source knows of the target, by the evidence of the pool's opinion words."""

from dataclasses import replace

import numpy as np

from dacombo.adaptation.languages import LEAST_ROWS
from dacombo.core.arrays import Floats, Mask, area_under_curve
from dacombo.core.tensors import SparseTensor
from dacombo.training.folds import as_floats
from dacombo.training.naive_bayes import NaiveBayes
from dacombo.training.training_set import TrainingSet

# Of its skill over the starter's. More trusts the starter sooner; see the `ablation` benchmark.
_POWER = 4
_LEAST_WEIGHT = 0.01


def weighed_by_proof(rows: TrainingSet, words: SparseTensor, opinions: Floats) -> TrainingSet:
    """A source that ranks the pool's opinions worse than the starter does counts for less."""
    assert rows.sides is not None
    outer, weights = np.argsort(rows.sides)[[0, -1]], rows.weights.copy()
    labels = rows.balanced()[:, outer]

    def skill(teachers: Mask, pool: Mask) -> float:
        counted = NaiveBayes(words, words.values.new_tensor(labels * teachers[:, None]))
        odds = as_floats(words @ counted.log_ratios)[:, 0]
        area = area_under_curve(odds[pool & (opinions < 0)], odds[pool & (opinions > 0)])
        return max(2 * area - 1, 0)

    for language in np.unique(rows.languages[rows.in_source]):
        own = rows.languages == language
        pool = own & rows.in_pool & ~rows.in_source
        if min((opinions[pool] < 0).sum(), (opinions[pool] > 0).sum()) < LEAST_ROWS:
            continue
        standard = skill(own & rows.in_starter, pool)
        for name in np.unique(rows.domains[own & rows.in_source]):
            source = own & (rows.domains == name)
            if standard and labels[source].any(0).all():
                proof = (skill(source, pool) / standard) ** _POWER
                weights[source] *= np.clip(proof, _LEAST_WEIGHT, 1)
    return replace(rows, weights=weights)
