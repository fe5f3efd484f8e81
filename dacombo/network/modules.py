"""The heads as torch modules, for training, and the way from them to NumPy."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from dacombo.config import Settings
from dacombo.core.arrays import Singles
from dacombo.core.errors import DacomboError
from dacombo.network.forward import Head, Network


class TrainableHead(nn.Module):
    """The logistic head, the MLP, or a user's module on `hidden_units` linear units."""

    def __init__(self, classes: int, settings: Settings, generator: torch.Generator) -> None:
        super().__init__()
        outputs, is_linear = 1 if classes == 2 else classes, settings.head == "logistic"
        self.units = outputs if is_linear else max(settings.hidden_units, outputs)
        self.steps = 100 if is_linear else 40  # the most that the solver may take
        self.noise = 0.0 if is_linear else 0.01  # that the first layer needs to break its symmetry
        self.bias = nn.Parameter(torch.zeros(self.units))
        self.module: nn.Module | None = None
        if settings.head == "mlp":
            self.output_weight = nn.Parameter(torch.randn(self.units, outputs, generator=generator))
            self.output_bias = nn.Parameter(torch.zeros(outputs))
        elif not is_linear:
            self.module = build_module(settings, self.units, classes)
        self.requires_grad_(False)

    def forward(self, products: Tensor) -> Tensor:
        logits: Tensor = Head(dict(self.named_parameters(recurse=False)), self.module)(products)
        return logits

    def penalty(self) -> Tensor | float:
        """On a user's weights. Were they free to grow, the first layer would escape its penalty."""
        weights = self.module.parameters() if self.module is not None else ()
        return sum(weight.square().sum() / 2 for weight in weights if weight.ndim > 1)

    def snapshot(self) -> Head:
        """A copy that later steps leave alone."""
        own = {name: tensor.clone() for name, tensor in self.named_parameters(recurse=False)}
        return Head(own, deepcopy(self.module))


@dataclass(frozen=True)
class OnArrays:
    """A user's module, called with NumPy's arrays."""

    module: nn.Module

    def __call__(self, units: Singles) -> Singles:
        with torch.no_grad():
            logits: Singles = self.module(torch.from_numpy(units).float()).numpy()
        return logits

    def arrays(self) -> dict[str, Any]:
        return {name: tensor.numpy() for name, tensor in self.module.state_dict().items()}

    @classmethod
    def restore(cls, module: nn.Module, arrays: dict[str, Any]) -> "OnArrays":
        try:
            module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        except RuntimeError as error:
            raise DacomboError(f"that head does not fit this checkpoint: {error}") from error
        return cls(module)


def build_module(settings: Settings, units: int, classes: int) -> nn.Module:
    assert not isinstance(settings.head, str)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(settings.random_state)
        module = settings.head(units, classes)
    # L-BFGS needs the same loss from the same point, so there is no dropout.
    if not isinstance(module, nn.Module) or module.eval()(torch.zeros(3, units)).shape != (
        3,
        classes,
    ):
        raise DacomboError(
            "head(units, classes) must be an nn.Module from (rows, units) to (rows, classes)"
        )
    return module.float()


def to_numpy(network: Network) -> Network:
    head = network.head
    parameters = {name: tensor.detach().cpu().numpy() for name, tensor in head.parameters.items()}
    module = OnArrays(deepcopy(head.module).cpu()) if isinstance(head.module, nn.Module) else None
    return replace(network, weight=network.weight.cpu().numpy(), head=Head(parameters, module))
