"""Fading the terms that only one domain uses, as they cause most of the offset in its scores."""

import torch

from dacombo.core.arrays import Floats
from dacombo.core.sparse import Block, SparseRows, take_rows
from dacombo.training.training_set import TrainingSet

_POWER = 0.7


def fade_unshared(block: Block, rows: TrainingSet, mix: Floats) -> Block:
    """Weigh each term by how near its target frequency is to what the source predicts at `mix`."""
    if not isinstance(block, SparseRows):
        return block
    source, target = (
        take_rows({"": block}, side)[""] for side in (rows.in_source, ~rows.in_source)
    )
    assert isinstance(source, SparseRows) and isinstance(target, SparseRows)
    members = torch.from_numpy(rows.labels[rows.in_source] > 0).float().to(block.device)
    by_class = source.with_values(torch.ones_like(source.values)).T @ members + 0.5
    expected = (by_class / by_class.sum(0)) @ by_class.new_tensor(mix)
    found = target.document_frequency() + 1.0
    ratio = found / found.sum() / expected
    values = block.by_column(torch.minimum(ratio, 1 / ratio) ** _POWER).mul_(block.values)
    return block.with_values(values.mul_(block.values.norm() / values.norm()))
