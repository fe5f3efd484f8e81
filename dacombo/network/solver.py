"""L-BFGS for a head whose first layer is far wider than the data is long.

The penalised first layer is always W = X' A for some A with a row per document. So the search
runs over A: every vector u is carried with its image K u (K = X X'), and <u, v> = u . K v is the
ordinary inner product of the two W's. The steps are those of plain L-BFGS on W, but vectors are
short, and the line search never touches X. (torch.optim also takes a second to import.)
"""

import math
from collections import deque
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from dacombo.nn import LinearFirst, LogisticHead, cross_entropy, l2_penalty

_HISTORY = 8
_MOST_STEPS, _MOST_LOGISTIC_STEPS = 40, 100
_TOLERANCE = 5e-4  # a step that gains less than this share of the loss ends the search
_HEAD_STEP = 0.02  # the head's own few parameters touch every row, so they are far stiffer


def _dot(u: Tensor, v: Tensor) -> float:
    return float(u[0] @ v[1])


def minimise(
    head: LinearFirst,
    kernel: Callable[[Tensor], Tensor],
    start: Tensor,
    targets: Tensor,
    penalty: float,
) -> Iterator[tuple[float, Tensor]]:
    """Descend on sum(targets * -log softmax) + penalty/2 |W|^2, yielding the loss and A each step.

    A stands for the head's `weight`. Its other parameters are updated in place.
    """
    parameters = [parameter for parameter in head.parameters() if parameter is not head.weight]
    penalties = head.penalties(penalty)
    del penalties["weight"]
    sizes = [start.numel(), *(parameter.numel() for parameter in parameters)]
    first = slice(0, sizes[0])

    def pair(coefficients: Tensor, rest: list[Tensor]) -> Tensor:
        """(2, size): a vector over A and the head's parameters, and its image."""
        flat = torch.cat([part.flatten() for part in rest])
        return torch.stack(
            [
                torch.cat([coefficients.flatten(), flat]),
                torch.cat([kernel(coefficients).flatten(), flat * _HEAD_STEP]),
            ]
        )

    def evaluate(point: Tensor) -> tuple[float, list[Tensor]]:
        products, *values = point[1].split(sizes)
        for parameter, value in zip(parameters, values, strict=True):
            parameter.copy_(value.view_as(parameter)).requires_grad_()
        with torch.enable_grad():
            products = products.view_as(start).clone().requires_grad_()
            logits = head.top(products + head.bias)
            loss = cross_entropy(logits, targets) + l2_penalty(head, penalties)
            gradients = list(
                torch.autograd.grad(loss, [products, *parameters], materialize_grads=True)
            )
        for parameter in parameters:
            parameter.requires_grad_(False)
        gradients[0] += penalty * point[0, first].view_as(start)
        return float(loss.detach()) + penalty / 2 * _dot(*[point[:, first]] * 2), gradients

    point = pair(start, [parameter.detach() / _HEAD_STEP for parameter in parameters])
    loss, (by_row, *rest) = evaluate(point)
    gradient = pair(by_row, rest)
    history: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=_HISTORY)
    small_gains = 0
    for _ in range(_MOST_LOGISTIC_STEPS if isinstance(head, LogisticHead) else _MOST_STEPS):
        yield loss, point[0, first].view_as(start)
        direction = _direction(gradient, history)
        slope = _dot(direction, gradient)
        for _ in range(20):
            new_loss, (by_row, *rest) = evaluate(point + direction)
            if new_loss <= loss + 1e-4 * slope:
                break
            direction, slope = direction / 3, slope / 3
        else:
            evaluate(point)  # float32 resolves no further gain
            break
        point = point + direction
        small_gains = small_gains + 1 if loss - new_loss <= _TOLERANCE * loss else 0
        loss = new_loss
        if small_gains == 2:
            break
        change, gradient = -gradient, pair(by_row, rest)
        change += gradient
        if (curvature := _dot(direction, change)) > 1e-10:
            history.append((direction, change, curvature))
    yield loss, point[0, first].view_as(start)


def _direction(gradient: Tensor, history: deque[tuple[Tensor, Tensor, float]]) -> Tensor:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    direction = -gradient
    if not history:
        return direction / math.sqrt(max(_dot(gradient, gradient), 1e-12))
    weights = []
    for move, change, curvature in reversed(history):
        weights.append(_dot(move, direction) / curvature)
        direction.sub_(change, alpha=weights[-1])
    _, change, curvature = history[-1]
    direction *= curvature / max(_dot(change, change), 1e-12)
    for (move, change, curvature), weight in zip(history, reversed(weights), strict=True):
        direction.add_(move, alpha=weight - _dot(change, direction) / curvature)
    return direction
