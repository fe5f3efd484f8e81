"""The plain training loop, `--solver adam`. The layers and the loss are in `dacombo/nn.py`."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from dacombo.config import Settings
from dacombo.core.tensors import Views, random_source
from dacombo.nn import Batch, Concatenation, Head


def train(
    concatenation: Concatenation,
    head: Head,
    views: Views,
    targets: Tensor,
    is_target: Tensor,
    settings: Settings,
) -> Iterator[float]:
    """Yield the mean loss before training and then of each epoch. `Batch` describes the rows."""
    count, shuffler = len(targets), random_source(settings.random_state)

    def loss_of(rows: Tensor, progress: float) -> Tensor:
        rows = rows.to(targets.device)
        inputs = concatenation(views.take(rows))
        return head.loss(Batch(inputs, targets[rows], is_target[rows], progress))

    # Adam adds the L2 penalty's gradient itself, in a fraction of autograd's time.
    penalties = head.penalties(settings.penalty)
    groups = [
        {"params": [parameter], "weight_decay": penalties.get(name, 0) / count}
        for name, parameter in head.named_parameters()
    ]
    optimiser = torch.optim.Adam(groups, settings.learning_rate or head.learning_rate, fused=True)

    # Batches of one size, give or take a row: a small last one would be a noisy step.
    batches = math.ceil(count / settings.batch_size)
    steps = settings.epochs * batches
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
    model = torch.nn.Sequential(concatenation, head).eval()
    losses = [loss_of(rows, progress=0) for rows in torch.arange(count).tensor_split(batches)]
    yield torch.stack(losses).mean().item()

    for _ in range(settings.epochs):
        model.train()
        losses = []
        for rows in torch.randperm(count, generator=shuffler).tensor_split(batches):
            with torch.enable_grad():
                loss = loss_of(rows, progress=schedule.last_epoch / steps)
                optimiser.zero_grad()
                loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(loss.detach())
        model.eval()
        yield torch.stack(losses).mean().item()
