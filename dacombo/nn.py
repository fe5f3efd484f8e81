"""The paper's model as PyTorch modules (Shinnou, Zhao and Komiya 2018).

    v, bag of words --+
    e, doc2vec -------+--> Concatenation --> LogisticHead or MlpHead --> cross_entropy
    g, SVD -----------+      [v : e : g]

`training/loop.py` trains these with Adam, and `network/solver.py` with L-BFGS.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from dacombo.core.formulas import logits_of, mlp_logits, outputs_for
from dacombo.core.tensors import concatenate, matmul


class Concatenation(nn.Module):
    """[s1 v : s2 e : s3 g]: the views side by side, as one (rows, width) tensor.

    That is a sparse CSR tensor if any view is, as v has a column for each of some 100,000 terms.
    A view's scale is one number, or one for each of its columns.
    """

    scales: Tensor

    def __init__(
        self,
        widths: Mapping[str, int],
        scales: Mapping[str, float | Tensor] | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.widths, self.width = dict(widths), sum(widths.values())
        self.dropout = nn.Dropout(dropout)
        self.register_buffer("scales", torch.ones(self.width))
        for name, columns in zip(widths, self.scales.split([*widths.values()]), strict=True):
            columns[:] = (scales or {}).get(name, 1.0)

    def forward(self, views: Mapping[str, Tensor]) -> Tensor:
        joined = concatenate([views[name] for name in self.widths])
        if isinstance(joined, Tensor):
            scaled: Tensor = self.dropout(joined * self.scales)
            return scaled
        return joined.with_values(self.dropout(joined.values * joined.by_column(self.scales))).csr()


class Batch(NamedTuple):
    """What a loss sees of some rows. No target label is here, unless it was given to learn from."""

    inputs: Tensor  # (rows, width): the concatenation
    targets: Tensor  # (rows, classes): a label or pseudo-label times its weight; else zeros
    is_target: Tensor  # (rows,): whether the row is of the target domain
    progress: float  # of training, from 0 to 1


class Head(nn.Module):
    """From the whole concatenation to logits, (rows, classes). Subclass it for a head of your own.

    dacombo builds it as `head(width, classes)`.
    """

    takes_concatenation: ClassVar[bool] = True  # how settings know one without importing torch
    learning_rate: ClassVar[float] = 0.01  # Adam's, unless the setting gives one

    def loss(self, batch: Batch) -> Tensor:
        """A mean over the rows. If you override it, batches also hold the unlabelled rows."""
        return cross_entropy(self(batch.inputs), batch.targets) / len(batch.targets)

    def penalties(self, strength: float) -> dict[str, float]:
        """The strength of the L2 penalty on each parameter that has one: by default, matrices."""
        return {name: strength for name, weight in self.named_parameters() if weight.ndim > 1}


class LinearFirst(Head):
    """A head that starts with a linear layer. L-BFGS can train it, holding `weight` its own way."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(width, units))
        self.bias = nn.Parameter(torch.zeros(units))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.top(self.units(inputs))

    def units(self, inputs: Tensor) -> Tensor:
        """The first layer: (rows, width) -> (rows, units)."""
        return matmul(inputs, self.weight) + self.bias

    def top(self, units: Tensor) -> Tensor:
        """The rest: (rows, units) -> (rows, classes)."""
        raise NotImplementedError


class LogisticHead(LinearFirst):
    """Logistic regression."""

    learning_rate = 0.3  # rows have unit length, so a telling term needs a weight of several units

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, outputs_for(classes))

    def top(self, units: Tensor) -> Tensor:
        logits: Tensor = logits_of(units)
        return logits


class MlpHead(LinearFirst):
    """One hidden layer, of SiLU units."""

    learning_rate = LogisticHead.learning_rate

    def __init__(
        self,
        width: int,
        classes: int,
        hidden_units: int = 16,
        generator: torch.Generator | None = None,
    ) -> None:
        outputs = outputs_for(classes)
        units = max(hidden_units, outputs)
        super().__init__(width, units)
        self.output_weight = nn.Parameter(torch.randn(units, outputs, generator=generator))
        self.output_bias = nn.Parameter(torch.zeros(outputs))

    def top(self, units: Tensor) -> Tensor:
        logits: Tensor = mlp_logits(units, self.output_weight, self.output_bias)
        return logits

    def penalties(self, strength: float) -> dict[str, float]:
        """Not on the output weights, which are used at unit length."""
        found = super().penalties(strength)
        del found["output_weight"]
        return found


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Summed over the rows. `targets` is (rows, classes): soft labels times the rows' weights."""
    return -(targets.T * logits.T.log_softmax(0)).sum()  # transposed, as that is faster


def l2_penalty(head: Head, strengths: Mapping[str, float]) -> Tensor | float:
    """Both solvers minimise this plus the cross-entropy of all rows. See `Head.penalties`."""
    return sum(
        strength * head.get_parameter(name).square().sum() / 2
        for name, strength in strengths.items()
    )
