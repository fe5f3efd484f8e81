"""The concatenation layer and the two heads."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from dacombo.config import Settings
from dacombo.core.sparse import Blocks


class Concatenation(nn.Module):
    """[s1 v : s2 e : s3 g] times a matrix, block by block so that v stays sparse."""

    scales: Tensor

    def __init__(self, widths: Mapping[str, int]) -> None:
        super().__init__()
        self.widths = dict(widths)
        self.register_buffer("scales", torch.ones(len(widths)))

    def split(self, weight: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.widths, weight.split(list(self.widths.values())), strict=True))

    def forward(self, blocks: Blocks, weight: Tensor) -> Tensor:
        """Each block's part of the product, as (blocks, documents, units)."""
        parts = [blocks[name] @ rows for name, rows in self.split(weight).items()]
        return torch.stack(parts) * self.scales[:, None, None]


class Head(nn.Module):
    """A linear layer over the concatenation; `top` turns its units into class logits."""

    weight: Tensor  # a buffer, as the solver finds it through the training rows
    steps: int  # the most that the solver may take

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(width, units))
        self.bias = nn.Parameter(torch.zeros(units))

    def top(self, units: Tensor) -> Tensor:
        return units

    def forward(self, products: Tensor) -> Tensor:
        logits = self.top(products + self.bias)
        # Two classes need one score only, which halves the work.
        return torch.cat([-logits, logits], 1) / 2 if logits.shape[1] == 1 else logits

    def initialise(self, generator: torch.Generator) -> float:
        """Draw starting parameters, and return how much noise the first layer needs."""
        return 0.0


class LogisticHead(Head):
    steps = 100


class MlpHead(Head):
    steps = 40

    def __init__(self, width: int, units: int, outputs: int) -> None:
        super().__init__(width, units)
        self.output_weight = nn.Parameter(torch.zeros(units, outputs))
        self.output_bias = nn.Parameter(torch.zeros(outputs))

    def top(self, units: Tensor) -> Tensor:
        # Unit output weights: were they free to grow, the first layer would escape its penalty.
        weight = nn.functional.normalize(self.output_weight, dim=0)
        return nn.functional.silu(units) @ weight + self.output_bias

    def initialise(self, generator: torch.Generator) -> float:
        with torch.no_grad():
            self.output_weight.copy_(torch.randn(self.output_weight.shape, generator=generator))
        return 0.01


class Network(nn.Module):
    def __init__(self, widths: Mapping[str, int], classes: int, settings: Settings) -> None:
        super().__init__()
        self.concatenation = Concatenation(widths)
        width, outputs = sum(widths.values()), 1 if classes == 2 else classes
        self.head: Head = (
            MlpHead(width, max(settings.hidden_units, outputs), outputs)
            if settings.head == "mlp"
            else LogisticHead(width, outputs)
        )
        self.requires_grad_(False)

    def forward(self, blocks: Blocks) -> Tensor:
        """Uncalibrated logits, as (documents, classes)."""
        logits: Tensor = self.head(self.concatenation(blocks, self.head.weight).sum(0))
        return logits
