"""Settings -> a head of `dacombo.nn`, and the ways between such heads and a scoring `Network`."""

import logging
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dacombo.config import Settings, solver_of, takes_concatenation
from dacombo.core.arrays import Array, Floats, Singles
from dacombo.core.errors import DacomboError
from dacombo.core.formulas import outputs_for
from dacombo.core.sparse import SparseRows
from dacombo.core.tensors import Views, plain_modes, seeded, to_tensors, torch_defaults
from dacombo.network.dann import Dann
from dacombo.network.forward import Network, Top
from dacombo.nn import Concatenation, Head, LinearFirst, LogisticHead, MlpHead

logger = logging.getLogger(__name__)
_CPU = torch.device("cpu")
_CHUNK_ROWS = 256  # a user's head may make its rows dense


class OnUnits(LinearFirst):
    """A user's `head(units, classes)`, behind a first layer of ours."""

    def __init__(self, width: int, units: int, module: nn.Module) -> None:
        super().__init__(width, units)
        self.module = module

    def top(self, units: Tensor) -> Tensor:
        logits: Tensor = self.module(units)
        return logits

    def penalties(self, strength: float) -> dict[str, float]:
        """Were the user's weights free to grow, the first layer would escape its penalty."""
        return super().penalties(1.0) | {"weight": strength}


@torch_defaults()
def build_head(
    settings: Settings, width: int, classes: int, generator: torch.Generator | None = None
) -> Head:
    """Untrained, on the CPU and in evaluation mode."""
    if settings.head == "logistic":
        return LogisticHead(width, classes).eval()
    if settings.head == "mlp":
        return MlpHead(width, classes, settings.hidden_units, generator).eval()
    with seeded(settings.random_state):
        if isinstance(settings.head, str):
            return Dann(width, classes, settings.hidden_units, settings.domain_weight).eval()
        if takes_concatenation(settings.head):
            head: Head = _checked(settings.head(width, classes), width, classes)
            return head
        units = max(settings.hidden_units, outputs_for(classes))
        if isinstance(module := settings.head(units, classes), Head):
            raise DacomboError(
                "give a dacombo.nn.Head as its class, or as a functools.partial of that"
            )
        return OnUnits(width, units, _checked(module, units, classes)).eval()


def _checked(module: Any, width: int, classes: int) -> Any:
    if isinstance(module, nn.Module):
        module = module.float().eval()
        if module(torch.zeros(3, width)).shape == (3, classes):
            return module
    raise DacomboError(
        "head(width, classes) must be an nn.Module from (rows, width) to (rows, classes)"
    )


def warn_of_idle_dropout(settings: Settings, classes: int) -> None:
    """L-BFGS needs the same loss from the same point, so it trains in evaluation mode."""
    if isinstance(settings.head, str) or solver_of(settings) == "adam":
        return
    layers = build_head(settings, 0, classes).modules()
    if any("Dropout" in type(layer).__name__ for layer in layers):
        logger.warning("The head's dropout does nothing under L-BFGS; choose solver adam.")


def snapshot(head: Head) -> Top:
    """All but a first layer of ours, as a copy that later steps leave alone."""
    if isinstance(head, OnUnits):
        return Top({"bias": head.bias.detach().clone()}, deepcopy(head.module))
    state = head.state_dict()
    return Top({name: tensor.clone() for name, tensor in state.items() if name != "weight"})


@dataclass(frozen=True)
class OnArrays:
    """A user's module, called with NumPy's arrays."""

    module: nn.Module

    @plain_modes()
    def __call__(self, units: Singles) -> Singles:
        logits: Singles = self.module(torch.from_numpy(units).float()).numpy()
        return logits

    def arrays(self) -> dict[str, Any]:
        return {name: tensor.numpy() for name, tensor in self.module.state_dict().items()}


@dataclass(frozen=True)
class WholeTop(Top):
    """A user's head over the whole concatenation."""

    def __call__(self, products: Array) -> Array:
        assert self.module is not None
        return self.module(products)

    @plain_modes()
    def mean_slopes(self, points: Floats) -> Floats:
        """By autograd, as there are too many columns to nudge each."""
        assert isinstance(self.module, OnArrays)
        with torch.enable_grad():
            inputs = torch.from_numpy(points).float().requires_grad_()
            by_class = self.module.module(inputs).sum(0)
            slopes = [torch.autograd.grad(of, inputs, retain_graph=True)[0] for of in by_class]
        return np.stack([of.mean(0).numpy() for of in slopes], 1)


@dataclass(frozen=True)
class WholeNetwork(Network):
    """For such a head, the first layer only scales: `weight` is (width, 1), a factor a column."""

    @plain_modes()
    def __call__(self, blocks: Mapping[str, Any]) -> Array:
        head, chosen = self.head.module, {name: blocks[name] for name in self.widths}
        if on_arrays := isinstance(head, OnArrays):
            head, chosen = head.module, to_tensors(chosen, _CPU)
        assert head is not None
        views = Views.of(chosen)
        logits = torch.cat([head(self.concatenation(of)) for of in views.chunks(_CHUNK_ROWS)])
        return logits.numpy() if on_arrays else logits

    @cached_property
    def concatenation(self) -> Concatenation:
        factors = torch.as_tensor(self.weight)
        layer = Concatenation(self.widths, dict(zip(self.widths, self.scales, strict=True)))
        layer.to(factors.device, torch.float32).scales.mul_(factors[:, 0])
        return layer.eval()

    def products(self, blocks: Mapping[str, Any]) -> list[Array]:
        """Each block's part of the concatenation, as dense (documents, width)."""
        from scipy.sparse import csr_array

        def rows(block: Any) -> Any:
            if isinstance(block, SparseRows):
                return csr_array((block.values, block.columns, block.offsets), block.shape)
            return csr_array(block)

        return [(rows(blocks[name]) @ weight).toarray() for name, weight in self.weights.items()]

    @cached_property
    def weights(self) -> dict[str, Array]:
        """Each block's rows of the diagonal matrix that the scaling amounts to."""
        from scipy.sparse import diags_array

        diagonal = diags_array(self.concatenation.scales.numpy(), format="csr")
        ends = np.cumsum([*self.widths.values()])
        return {
            name: diagonal[end - width : end]
            for (name, width), end in zip(self.widths.items(), ends, strict=True)
        }


def to_numpy(network: Network) -> Network:
    top = network.head
    parameters = {name: tensor.detach().cpu().numpy() for name, tensor in top.parameters.items()}
    module = OnArrays(deepcopy(top.module).cpu()) if isinstance(top.module, nn.Module) else None
    return replace(network, weight=network.weight.cpu().numpy(), head=type(top)(parameters, module))


@torch_defaults()
def with_own_head(
    network: Network, settings: Settings, classes: int, arrays: Mapping[str, Any]
) -> Network:
    """A checkpoint's network, with the user's module built anew and given its saved arrays."""
    is_whole = not network.head.parameters
    if is_whole != takes_concatenation(settings.head):
        kind = "a" if is_whole else "no"
        raise DacomboError(f"that head does not fit this checkpoint, whose own is {kind} nn.Head")
    head = build_head(settings, len(network.weight) * is_whole, classes)
    module = head.module if isinstance(head, OnUnits) else head
    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise DacomboError(f"that head does not fit this checkpoint: {error}") from error
    if is_whole:
        top = WholeTop({}, OnArrays(module))
        return WholeNetwork(network.widths, network.scales, network.weight, top)
    return replace(network, head=Top(network.head.parameters, OnArrays(module)))


def to_layers(network: Network, settings: Settings, classes: int) -> tuple[Concatenation, Head]:
    """A fitted network as layers of `dacombo.nn`, which share no memory with it."""
    scales = dict(zip(network.widths, network.scales, strict=True))
    concatenation = Concatenation(network.widths, scales, settings.dropout)
    own = network.head.module
    if isinstance(network, WholeNetwork):
        assert isinstance(own, OnArrays) and isinstance(own.module, Head)
        concatenation.load_state_dict(network.concatenation.state_dict())
        return concatenation, deepcopy(own.module)
    head = build_head(settings, concatenation.width, classes, torch.Generator())
    state = {"weight": network.weight, **network.head.parameters}
    if isinstance(own, OnArrays):
        state |= {f"module.{name}": array for name, array in own.arrays().items()}
    head.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
    return concatenation, head
