"""The one supervised fit. Folds, self-training and distillation all call it."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, Self

import torch
from torch import Tensor

from dacombo.config import Settings
from dacombo.core.tensors import SparseTensor, TensorBlock, TensorBlocks, random_source
from dacombo.network.forward import Network
from dacombo.network.modules import TrainableHead
from dacombo.network.solver import minimise
from dacombo.training.naive_bayes import NaiveBayes

_EVIDENCE_SCALE = 0.1
_CHUNK_ROWS = 16_384
_OWN_SHARE = 0.75  # other rows would make up for the rest of a missing row's influence


class Solution(NamedTuple):
    """Where a fit ended, from which one to similar labels can start."""

    coefficients: Tensor  # (documents, units)
    head: dict[str, Tensor]


class _Inputs:
    """A block as the solver sees it, X, and the way from X's weights back to the block's own."""

    def __init__(
        self, block: TensorBlock, targets: Tensor, scale: float, naive_bayes: bool
    ) -> None:
        self.block, self.scale = block, scale
        self.counted = None
        if naive_bayes and isinstance(block, SparseTensor):
            # X = [block * term scales : held-out naive-Bayes logits]
            self.counted = NaiveBayes(block, targets)
            self.squared_scales = self.counted.term_scales().square()
            self.evidence = self.counted.leave_one_out_logits() * _EVIDENCE_SCALE

    def kernel(self, coefficients: Tensor) -> Tensor:
        """X X' A."""
        products = self.block @ self._term_weights(coefficients)
        if self.counted:
            products.addmm_(self.evidence, self.evidence.T @ coefficients, alpha=self.scale)
        return products * self.scale

    def self_influence(self, coefficients: Tensor) -> Tensor:
        """About how much of each row's X X' A comes from that row's own label."""
        if not (self.counted and isinstance(self.block, SparseTensor)):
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


class SupervisedFit:
    """Trains a network on `targets`, (documents, classes): soft labels times sample weights.

    A row whose targets are zero has no say, which is how folds hold rows out.
    """

    def __init__(
        self,
        blocks: TensorBlocks,
        targets: Tensor,
        scales: dict[str, float],
        settings: Settings,
        start: Solution | None = None,
    ) -> None:
        self.targets, self.penalty = targets, settings.penalty
        self._inputs = [
            _Inputs(blocks[name], targets, scale, settings.naive_bayes)
            for name, scale in scales.items()
        ]
        self._widths, self._scales = {name: blocks[name].shape[1] for name in scales}, scales
        generator = random_source(settings.random_state)
        self._head = TrainableHead(targets.shape[1], settings, generator).to(targets.device)
        if start:
            self._head.load_state_dict(start.head)
            coefficients = start.coefficients
        else:
            noise = torch.randn(len(targets), self._head.units, generator=generator)
            coefficients = noise.to(targets.device) * self._head.noise
        self._coefficients = coefficients * targets.any(1, keepdim=True)

    def steps(self) -> Iterator[float]:
        """Descend, yielding the mean loss before each step and at the end."""
        descent = minimise(self._head, self._kernel, self._coefficients, self.targets, self.penalty)
        for loss, self._coefficients in descent:
            yield loss / float(self.targets.sum())

    def run(self) -> Self:
        deque(self.steps(), 0)
        return self

    def solution(self) -> Solution:
        return Solution(self._coefficients, self._head.state_dict())

    def network(self) -> Network:
        """As it stands now."""
        weight = torch.cat([part.weights(self._coefficients) for part in self._inputs])
        return Network(self._widths, list(self._scales.values()), weight, self._head.snapshot())

    def leave_one_out_logits(self) -> Tensor:
        """About what each row would get had it not been trained on."""
        own = sum(part.self_influence(self._coefficients) for part in self._inputs)
        logits: Tensor = self._head(self._kernel(self._coefficients) - own)
        return logits

    def _kernel(self, coefficients: Tensor) -> Tensor:
        return torch.stack([part.kernel(coefficients) for part in self._inputs]).sum(0)
