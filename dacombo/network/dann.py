"""A domain-adversarial network (Ganin et al. 2016), written as any head with a loss of its own."""

import math

from torch import Tensor, nn
from torch.nn import functional

from dacombo.nn import Batch, MlpHead, cross_entropy


class Dann(MlpHead):
    """The paper's shallow network for reviews: one hidden layer, and two logistic regressions.

    One tells the class. The other tells the domain, and the hidden layer learns to defeat it.
    """

    learning_rate = 0.01  # at the MLP's, the two sides overshoot each other

    def __init__(
        self, width: int, classes: int, hidden_units: int = 16, domain_weight: float = 0.1
    ) -> None:
        super().__init__(width, classes, hidden_units)
        self.domain_weight = domain_weight
        self.discriminator = nn.Linear(len(self.bias), 1)

    def loss(self, batch: Batch) -> Tensor:
        units = self.units(batch.inputs)
        label_loss = cross_entropy(self.top(units), batch.targets) / len(units)

        # The paper's schedule: the hidden layer ignores the discriminator until that has learnt.
        strength = self.domain_weight * math.tanh(5 * batch.progress)
        hidden = reverse_gradient(functional.silu(units), strength)
        domain_loss = functional.binary_cross_entropy_with_logits(
            self.discriminator(hidden)[:, 0], batch.is_target.float()
        )
        return label_loss + domain_loss


def reverse_gradient(features: Tensor, strength: float) -> Tensor:
    """The same values, whose gradient is multiplied by -strength on its way back."""
    return features.detach() - strength * (features - features.detach())
