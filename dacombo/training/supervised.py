"""The one supervised fit. Folds, self-training and distillation all call it."""

from collections.abc import Callable

import torch
from torch import Tensor

from dacombo.config import Settings
from dacombo.core.sparse import Block, Blocks, SparseRows
from dacombo.network.layers import Network
from dacombo.network.solver import minimise
from dacombo.training.naive_bayes import NaiveBayes

_EVIDENCE_SCALE = 0.1
_CHUNK_ROWS = 16_384
_OWN_SHARE = 0.75  # other rows would make up for the rest of a missing row's pull
# Receives the step, the mean loss, and the network as it then stands.
StepObserver = Callable[[int, float, Network], None]


class _Inputs:
    """A block as the solver sees it, X, and the way from X's weights back to the block's own."""

    def __init__(self, block: Block, mass: Tensor, scale: float, naive_bayes: bool) -> None:
        self.block, self.scale = block, scale
        self.counted = None
        if naive_bayes and isinstance(block, SparseRows):
            # X = [block * term scales : held-out naive-Bayes scores]
            self.counted = NaiveBayes(block, mass)
            self.squared_scales = self.counted.term_scales().square()
            self.evidence = self.counted.held_out_scores() * _EVIDENCE_SCALE

    def kernel(self, coefficients: Tensor) -> Tensor:
        """X X' A."""
        products = self.block @ self._term_weights(coefficients)
        if self.counted:
            products.addmm_(self.evidence, self.evidence.T @ coefficients, alpha=self.scale)
        return products * self.scale

    def own_pull(self, coefficients: Tensor) -> Tensor:
        """About how much of each row's X X' A comes from that row's own label."""
        if not (self.counted and isinstance(self.block, SparseRows)):
            return torch.zeros_like(coefficients)
        chunks = (chunk for _, chunk in self.block.chunks(_CHUNK_ROWS))
        squares = (chunk.with_values(chunk.values.square()) for chunk in chunks)
        squared_norms = torch.cat([chunk @ self.squared_scales for chunk in squares])
        return coefficients * squared_norms * (_OWN_SHARE * self.scale**2)

    def weights(self, coefficients: Tensor) -> Tensor:
        """X' A. The naive-Bayes parts are linear in the block, so they fold into its weights."""
        weights = self._term_weights(coefficients)
        if self.counted:
            by_evidence = self.evidence.T @ coefficients * (_EVIDENCE_SCALE * self.scale)
            weights.addmm_(self.counted.log_ratios, by_evidence)
        return weights

    def _term_weights(self, coefficients: Tensor) -> Tensor:
        weights = self.block.T @ (coefficients * self.scale)
        return weights.mul_(self.squared_scales) if self.counted else weights


def fit_network(
    blocks: Blocks,
    mass: Tensor,
    scales: dict[str, float],
    settings: Settings,
    observer: StepObserver | None = None,
) -> tuple[Network, Tensor]:
    """Train on `mass`, (documents, classes): soft labels times row weights.

    A row without mass has no say, which is how folds hold rows out. With the network come
    the rows' unflattered scores: about what each would get had it not been trained on.
    """
    inputs = [
        _Inputs(blocks[name], mass, scale, settings.naive_bayes) for name, scale in scales.items()
    ]
    network = Network({name: blocks[name].shape[1] for name in scales}, mass.shape[1], settings)
    network.concatenation.scales.copy_(torch.tensor(list(scales.values())))
    generator = torch.Generator().manual_seed(settings.random_state)
    noise = network.head.initialise(generator)
    head = network.to(mass.device).head
    start = torch.randn(len(mass), len(head.bias), generator=generator).to(mass.device)
    start *= noise * mass.any(1, keepdim=True)

    def kernel(coefficients: Tensor) -> Tensor:
        return torch.stack([part.kernel(coefficients) for part in inputs]).sum(0)

    def settle(coefficients: Tensor) -> Network:
        head.weight = torch.cat([part.weights(coefficients) for part in inputs])
        return network

    for step, (loss, coefficients) in enumerate(
        minimise(head, kernel, start, mass, settings.penalty)
    ):
        if observer:
            observer(step, loss / float(mass.sum()), settle(coefficients))
    products = kernel(coefficients) - sum(part.own_pull(coefficients) for part in inputs)
    return settle(coefficients), head(products)
