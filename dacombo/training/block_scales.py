"""One rule for every block's scale: how well it tells held-out source rows apart by itself."""

import torch
from torch import Tensor

from dacombo.core.sparse import Block, Blocks, SparseRows
from dacombo.training.naive_bayes import NaiveBayes, contrast

_POWER = 1.5
_DENSE_SCALE = 0.4  # a dense block's norm is spread over far fewer directions than a sparse one's
_RIDGE = 3.0
_NOISE_ROWS = 20  # with few rows, every block gets the benefit of the doubt


def choose_scales(blocks: Blocks, mass: Tensor) -> dict[str, float]:
    strengths = {
        name: _signal_to_noise(_held_out_scores(block, mass), mass) + _NOISE_ROWS / len(mass)
        for name, block in blocks.items()
    }
    best = max(strengths.values())
    return {
        name: (strength / best) ** _POWER
        * (1 if isinstance(blocks[name], SparseRows) else _DENSE_SCALE)
        for name, strength in strengths.items()
    }


def _held_out_scores(block: Block, mass: Tensor) -> Tensor:
    """Leave-one-out scores in closed form: naive Bayes if sparse, ridge regression if dense."""
    if isinstance(block, SparseRows):
        return NaiveBayes(block, mass).held_out_scores()
    weights, targets = _weights_and_targets(mass)
    rows = torch.cat([block, torch.ones_like(weights)], 1)
    gram = rows.T @ (rows * weights) + _RIDGE * torch.eye(rows.shape[1], device=rows.device)
    influence = torch.linalg.solve(gram, (rows * weights).T)
    leverage = (rows * influence.T).sum(1, keepdim=True).clamp_max(0.999)
    scores: Tensor = (rows @ (influence @ targets) - leverage * targets) / (1 - leverage)
    return scores


def _signal_to_noise(scores: Tensor, mass: Tensor) -> float:
    weights, targets = _weights_and_targets(mass)
    scores, targets = (
        (part - (part * weights).sum(0) / weights.sum()) * weights.sqrt()
        for part in (scores, targets)
    )
    correlation = float(torch.cosine_similarity(scores.flatten(), targets.flatten(), dim=0))
    explained = min(max(correlation, 0), 0.95) ** 2
    return explained / (1 - explained)


def _weights_and_targets(mass: Tensor) -> tuple[Tensor, Tensor]:
    weights = mass.sum(1, keepdim=True)
    return weights, contrast((mass / weights).T)
