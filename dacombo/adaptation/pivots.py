"""How two domains' use of terms differs. Those that both use are pivots (Blitzer et al. 2007)."""

import numpy as np
import torch
from torch import Tensor

from dacombo.core.arrays import Floats, Mask
from dacombo.core.tensors import SparseTensor
from dacombo.training.folds import Learner
from dacombo.training.training_set import TrainingSet

_TYPICAL_DISTANCE = 0.45  # between unlike English domains; two Amazon categories have 0.25


def distances(words: SparseTensor, rows: TrainingSet, languages: int) -> Floats:
    """For each language, the total variation between the labelled rows' words and the pool's."""
    weights, found = rows.source_only().balanced().sum(1), np.full(languages, _TYPICAL_DISTANCE)
    for language in np.unique(rows.languages[rows.in_pool]):
        own = rows.languages == language
        counts = _counts(words, weights * own, rows.in_pool & own)
        shares = counts / counts.sum(0).clamp_min(1e-30)
        found[language] = 1 - float(shares.amin(1).sum())
    return found


def favour_pivots(learner: Learner) -> Learner:
    """Scale each term by its frequency in the domain where it is rarer, over that in the other.

    Terms that one domain favours cause most of the offset in the other's logits.
    """
    term_scales = {}
    for name, block in learner.blocks.items():
        if isinstance(block, SparseTensor):
            # Not with classes evened out: that would let held-out labels into every fold.
            counts = _counts(block, learner.rows.source_only().weights, learner.rows.in_pool) + 1
            shares = counts / counts.sum(0)
            scales = shares.amin(1) / shares.amax(1)
            scaled = (block.by_column(scales) * block.values).norm().clamp_min(1e-12)
            term_scales[name] = scales * (block.values.norm() / scaled)
    return learner.with_term_scales(term_scales)


def _counts(terms: SparseTensor, weights: Floats, in_pool: Mask) -> Tensor:
    """(terms, 2): in how many rows of these weights each stands, and in how many of the pool."""
    sides = terms.values.new_tensor(np.stack([weights, in_pool], 1))
    return terms.with_values(torch.ones_like(terms.values)).T @ sides
