"""Fading the terms that only one domain uses, as they cause most of the offset in its scores."""

import torch

from dacombo.core.sparse import Block, SparseRows
from dacombo.training.calibration import Floats

_POWER = 0.7


def fade_unshared(block: Block, source_mass: Floats, mix: Floats) -> Block:
    """Weigh each term by how near its target frequency is to what the source predicts at `mix`."""
    if not isinstance(block, SparseRows):
        return block
    source, target = block[: len(source_mass)], block[len(source_mass) :]
    members = torch.from_numpy(source_mass > 0).float().to(block.device)
    by_class = source.with_values(torch.ones_like(source.values)).T @ members + 0.5
    expected = (by_class / by_class.sum(0)) @ by_class.new_tensor(mix)
    found = target.column_spread() + 1.0
    ratio = found / found.sum() / expected
    values = block.by_column(torch.minimum(ratio, 1 / ratio) ** _POWER).mul_(block.values)
    return block.with_values(values.mul_(block.values.norm() / values.norm()))
