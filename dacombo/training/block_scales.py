"""One rule for every block's scale: how well it tells held-out source rows apart by itself."""

import numpy as np
import torch
from torch import Tensor

from dacombo.core.tensors import SparseTensor, TensorBlock, TensorBlocks
from dacombo.training.naive_bayes import NaiveBayes, contrast

_POWER = 0.5  # the source flatters its best view, so the others must keep a say
_DENSE_SCALE, _DENSE_WIDTH = 0.25, 100
_RIDGE = 3.0
_NOISE_ROWS = 20  # with few rows, every block gets the benefit of the doubt


def choose_scales(
    blocks: TensorBlocks, targets: Tensor, has_target_labels: bool
) -> dict[str, float]:
    strengths = {
        name: _signal_to_noise(_leave_one_out_logits(block, targets), targets)
        + _NOISE_ROWS / len(targets)
        for name, block in blocks.items()
    }
    best = max(strengths.values())
    return {
        name: (strength / best) ** _POWER * _full_scale(blocks[name], has_target_labels)
        for name, strength in strengths.items()
    }


def _full_scale(block: TensorBlock, has_target_labels: bool) -> float:
    """A dense block's norm is spread over far fewer directions than a sparse one's."""
    if isinstance(block, SparseTensor):
        return 1.0
    # More of a wide block, such as an encoder's, ranks the target better. It also adds an offset,
    # which only labels can tell from a change of prior.
    widening = max(block.shape[1] / _DENSE_WIDTH, 1) if has_target_labels else 1
    return _DENSE_SCALE * float(np.cbrt(widening))


def _leave_one_out_logits(block: TensorBlock, targets: Tensor) -> Tensor:
    """Leave-one-out logits in closed form: naive Bayes if sparse, ridge regression if dense."""
    if isinstance(block, SparseTensor):
        return NaiveBayes(block, targets).leave_one_out_logits()
    weights, contrasts = _weights_and_contrasts(targets)
    rows = torch.cat([block, torch.ones_like(weights)], 1)
    gram = rows.T @ (rows * weights) + _RIDGE * torch.eye(rows.shape[1], device=rows.device)
    influence = torch.linalg.solve(gram, (rows * weights).T)
    leverage = (rows * influence.T).sum(1, keepdim=True).clamp_max(0.999)
    logits: Tensor = (rows @ (influence @ contrasts) - leverage * contrasts) / (1 - leverage)
    return logits


def _signal_to_noise(logits: Tensor, targets: Tensor) -> float:
    weights, contrasts = _weights_and_contrasts(targets)
    logits, contrasts = (
        (part - (part * weights).sum(0) / weights.sum()) * weights.sqrt()
        for part in (logits, contrasts)
    )
    correlation = float(torch.cosine_similarity(logits.flatten(), contrasts.flatten(), dim=0))
    explained = min(max(correlation, 0), 0.95) ** 2
    return explained / (1 - explained)


def _weights_and_contrasts(targets: Tensor) -> tuple[Tensor, Tensor]:
    weights = targets.sum(1, keepdim=True)
    return weights, contrast((targets / weights).T)
