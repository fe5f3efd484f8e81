"""The one supervised fit, by either solver. Folds, self-training and distillation all call it."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from copy import deepcopy
from math import isfinite
from typing import NamedTuple, Self

import torch
from torch import Tensor

from dacombo.config import Settings, takes_concatenation
from dacombo.core.errors import DacomboError
from dacombo.core.tensors import (
    SparseTensor,
    TensorBlock,
    TensorBlocks,
    Views,
    random_source,
    seeded,
)
from dacombo.network.forward import Network
from dacombo.network.modules import WholeNetwork, WholeTop, build_head, snapshot
from dacombo.network.solver import minimise
from dacombo.nn import Concatenation, Head, LinearFirst, LogisticHead
from dacombo.training import loop
from dacombo.training.naive_bayes import NaiveBayes

_EVIDENCE_SCALE = 0.1
_CHUNK_ROWS = 16_384
_OWN_SHARE = 0.75  # other rows would make up for the rest of a missing row's influence
_START_NOISE = 0.01  # that a hidden layer needs to break its symmetry


class Solution(NamedTuple):
    """Where an L-BFGS fit ended, from which one to similar labels can start."""

    coefficients: Tensor  # (documents, units)
    head: dict[str, Tensor]


class _Inputs:
    """A block as the solver sees it, X, and the way from X's weights back to the block's own."""

    def __init__(
        self, block: TensorBlock, targets: Tensor, scale: float, settings: Settings
    ) -> None:
        self.block, self.scale = block, scale
        self.counted, self.evidence = None, None
        if settings.naive_bayes and isinstance(block, SparseTensor):
            # X = [block * term scales : held-out naive-Bayes logits]
            self.counted = NaiveBayes(block, targets)
            self.squared_scales = self.counted.term_scales().square()
            # Only a first layer of ours can take the logits' weights into the terms' afterwards.
            if not takes_concatenation(settings.head):
                self.evidence = self.counted.leave_one_out_logits() * _EVIDENCE_SCALE

    def term_scales(self) -> Tensor:
        """(columns, 1)."""
        if self.counted:
            return self.squared_scales.sqrt()
        return torch.ones(self.block.shape[1], 1, device=self.block.device)

    def kernel(self, coefficients: Tensor) -> Tensor:
        """X X' A."""
        products = self.block @ self._term_weights(coefficients)
        if self.evidence is not None:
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
        if self.counted and self.evidence is not None:
            by_evidence = self.evidence.T @ coefficients * (_EVIDENCE_SCALE * self.scale)
            weights.addmm_(self.counted.log_ratios, by_evidence)
        return weights

    def _term_weights(self, coefficients: Tensor) -> Tensor:
        weights = self.block.T @ (coefficients * self.scale)
        return weights.mul_(self.squared_scales) if self.counted else weights


class SupervisedFit(ABC):
    """Trains a network on `targets`, (documents, classes): soft labels times sample weights.

    A row whose targets are zero has no say, which is how folds hold rows out.
    """

    def __init__(
        self, blocks: TensorBlocks, targets: Tensor, scales: dict[str, float], settings: Settings
    ) -> None:
        self.targets, self.settings = targets, settings
        self._inputs = {
            name: _Inputs(blocks[name], targets, scale, settings) for name, scale in scales.items()
        }
        self._widths = {name: blocks[name].shape[1] for name in scales}
        self._scales = list(scales.values())

    @abstractmethod
    def steps(self) -> Iterator[float]:
        """Descend, yielding the mean loss at the start and after each step or epoch."""

    @abstractmethod
    def network(self) -> Network:
        """As it stands now."""

    @abstractmethod
    def leave_one_out_logits(self) -> Tensor:
        """About what each row would get had it not been trained on."""

    def solution(self) -> Solution | None:
        return None

    def run(self) -> Self:
        deque(self.steps(), 0)
        return self

    def _kernel(self, coefficients: Tensor) -> Tensor:
        return torch.stack([part.kernel(coefficients) for part in self._inputs.values()]).sum(0)

    def _self_influence(self, coefficients: Tensor) -> Tensor | float:
        return sum(part.self_influence(coefficients) for part in self._inputs.values())


class LbfgsFit(SupervisedFit):
    """The first layer is held as X' A, so the head itself is built with no columns."""

    def __init__(
        self,
        blocks: TensorBlocks,
        targets: Tensor,
        scales: dict[str, float],
        settings: Settings,
        start: Solution | None = None,
    ) -> None:
        super().__init__(blocks, targets, scales, settings)
        generator = random_source(settings.random_state)
        head = build_head(settings, 0, targets.shape[1], generator)
        assert isinstance(head, LinearFirst)
        self._head = head.requires_grad_(False).to(targets.device)
        if start:
            self._head.load_state_dict(start.head)
            coefficients = start.coefficients
        else:
            noise = torch.randn(len(targets), len(head.bias), generator=generator)
            size = 0.0 if isinstance(head, LogisticHead) else _START_NOISE
            coefficients = noise.to(targets.device) * size
        self._coefficients = coefficients * targets.any(1, keepdim=True)

    def steps(self) -> Iterator[float]:
        penalty = self.settings.penalty
        descent = minimise(self._head, self._kernel, self._coefficients, self.targets, penalty)
        for loss, self._coefficients in descent:
            yield loss / float(self.targets.sum())

    def solution(self) -> Solution:
        return Solution(self._coefficients, self._head.state_dict())

    def network(self) -> Network:
        weight = torch.cat([part.weights(self._coefficients) for part in self._inputs.values()])
        return Network(self._widths, self._scales, weight, snapshot(self._head))

    def leave_one_out_logits(self) -> Tensor:
        products = self._kernel(self._coefficients) - self._self_influence(self._coefficients)
        return self._head.top(products + self._head.bias)


class AdamFit(SupervisedFit):
    """Gives the plain loop the columns that L-BFGS has, and turns its layers into a network."""

    def __init__(
        self,
        blocks: TensorBlocks,
        targets: Tensor,
        scales: dict[str, float],
        settings: Settings,
        is_target: Tensor,
    ) -> None:
        super().__init__(blocks, targets, scales, settings)
        self._is_target = is_target
        columns: TensorBlocks = {}
        factors: dict[str, float | Tensor] = {}
        for name, part in self._inputs.items():
            columns[name], factors[name] = part.block, part.term_scales()[:, 0].cpu() * part.scale
            if part.evidence is not None:
                columns[f"{name}/evidence"] = part.evidence * part.scale
        self._views = Views.of(columns)
        widths = {name: block.shape[1] for name, block in columns.items()}
        self._concatenation = Concatenation(widths, factors, settings.dropout).to(targets.device)

        generator = random_source(settings.random_state)
        head = build_head(settings, self._concatenation.width, targets.shape[1], generator)
        if isinstance(head, LinearFirst) and not head.weight.any():
            head.weight.data.normal_(0, _START_NOISE, generator=generator)
        self._head = head.to(targets.device)

    def steps(self) -> Iterator[float]:
        views, targets, is_target = self._views, self.targets, self._is_target
        if type(self._head).loss is Head.loss:  # which has no use for a row without a label
            rows = targets.any(1).nonzero()[:, 0]
            views, targets, is_target = views.take(rows), targets[rows], is_target[rows]
        with seeded(self.settings.random_state, targets.device):
            layers = self._concatenation, self._head
            for loss in loop.train(*layers, views, targets, is_target, self.settings):
                if not isfinite(loss):
                    raise DacomboError(
                        f"the loss became {loss}; lower learning_rate, or check the head"
                    )
                yield loss
        self._head.zero_grad()

    def network(self) -> Network:
        if takes_concatenation(self.settings.head):
            factors = torch.cat([part.term_scales() for part in self._inputs.values()])
            top = WholeTop({}, deepcopy(self._head))
            return WholeNetwork(self._widths, self._scales, factors, top)
        assert isinstance(self._head, LinearFirst)
        learnt = iter(self._head.weight.detach().split([*self._concatenation.widths.values()]))
        weights = []
        for part in self._inputs.values():
            weights.append(next(learnt) * part.term_scales())
            if part.counted and part.evidence is not None:
                weights[-1].addmm_(part.counted.log_ratios, next(learnt), alpha=_EVIDENCE_SCALE)
        return Network(self._widths, self._scales, torch.cat(weights), snapshot(self._head))

    def leave_one_out_logits(self) -> Tensor:
        """Through the linear model that stands in for the head, whatever that is.

        At a linear head's optimum, A is the residuals times 1 / penalty. That factor is fitted
        here, by least squares on X' A, so that it also suits other heads and an early stop.
        """
        chunks = self._views.chunks(self.settings.batch_size)
        logits = torch.cat([self._head(self._concatenation(chunk)) for chunk in chunks])
        residuals = self.targets - self.targets.sum(1, keepdim=True) * logits.softmax(1)
        squared_norm = (residuals * self._kernel(residuals)).sum().clamp_min(1e-12)
        factor = ((residuals * logits).sum() / squared_norm).clamp_min(0)
        return logits - self._self_influence(residuals * factor)
