"""The supervised fit on a training set's rows, and held-out logits from its folds."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dacombo.config import Settings, solver_of
from dacombo.core.arrays import Floats, Indices
from dacombo.core.progress import bar
from dacombo.core.tensors import SparseTensor, TensorBlocks, take_rows
from dacombo.network.forward import Network
from dacombo.training.block_scales import choose_scales
from dacombo.training.supervised import AdamFit, LbfgsFit, Solution, SupervisedFit
from dacombo.training.training_set import TrainingSet

TermScales = dict[str, Tensor]  # for a sparse block, a factor for each of its columns


@dataclass(frozen=True)
class Folds:
    learner: "Learner"
    solutions: list[Solution | None]  # of the L-BFGS fits that had all rows
    networks: list[Network]  # each trained without its own fold
    logits: Floats  # (folds, rows, classes), less the influence of each row's own label
    held_out: Floats  # (rows, classes): each row's from the network that left it out


class Learner:
    """Fits networks to the same texts under changing labels."""

    def __init__(
        self,
        blocks: TensorBlocks,
        rows: TrainingSet,
        settings: Settings,
        scales: dict[str, float] | None = None,
        term_scales: TermScales | None = None,
    ) -> None:
        self.blocks, self.rows, self.settings = blocks, rows, settings
        self.device = next(iter(blocks.values())).device
        self.folds = _deal(rows, settings)
        self.term_scales = term_scales or {}
        self._scaled = blocks | {
            name: block.with_values(block.by_column(self.term_scales[name]) * block.values)
            for name, block in blocks.items()
            if name in self.term_scales and isinstance(block, SparseTensor)
        }
        self._labelled = take_rows(self._scaled, rows.is_true)
        self.scales = scales or dict.fromkeys(blocks, 1.0)
        if settings.scale_blocks and not scales:
            targets = self._targets(rows[rows.is_true])
            self.scales = choose_scales(self._labelled, targets, bool(rows.is_labelled.any()))

    def with_term_scales(self, term_scales: TermScales) -> "Learner":
        return Learner(self.blocks, self.rows, self.settings, self.scales, term_scales)

    def with_scale(self, name: str, factor: float) -> "Learner":
        """With that block's scale, if it has one, times this factor."""
        changed = copy(self)
        changed.scales = dict(self.scales)
        if name in self.scales:
            changed.scales[name] *= factor
        return changed

    def start(self, rows: TrainingSet, near: Solution | None = None) -> SupervisedFit:
        """A fit to these labels, not yet run."""
        blocks = self._scaled
        if solver_of(self.settings) == "adam":  # a head's own loss may want the unlabelled rows
            is_target = torch.from_numpy(rows.in_pool | rows.is_labelled).to(self.device)
            return AdamFit(blocks, self._targets(rows), self.scales, self.settings, is_target)
        if not rows.weights[~rows.is_true].any():
            blocks, rows, near = self._labelled, rows[rows.is_true], None
        return LbfgsFit(blocks, self._targets(rows), self.scales, self.settings, near)

    def network(self, fit: SupervisedFit) -> Network:
        """The fit's, for blocks without the term scales."""
        network = fit.network()
        for name, weights in zip(
            network.widths, network.weight.split([*network.widths.values()]), strict=True
        ):
            if name in self.term_scales:
                weights *= self.term_scales[name][:, None]
        return network

    def logits(self, fit: SupervisedFit, network: Network) -> Floats:
        """For every row, less the influence of the row's own label."""
        if len(fit.targets) == len(self.rows):
            return as_floats(fit.leave_one_out_logits())
        return as_floats(network(self.blocks))

    def fit_folds(self, by_fold: Sequence[TrainingSet], near: Folds | None = None) -> Folds:
        """Each fold may start from its own in `near`. Another's has seen its held-out rows."""
        solutions, networks, logits = [], [], []
        for fold, rows in enumerate(bar(by_fold, "folds")):
            start = near.solutions[fold] if near and near.learner is self else None
            fit = self.start(rows.without(self.folds == fold), start).run()
            solutions.append(fit.solution() if len(fit.targets) == len(rows) else None)
            networks.append(self.network(fit))
            logits.append(self.logits(fit, networks[-1]))
        stacked = np.stack(logits)
        held_out = stacked[self.folds, np.arange(len(self.folds))]
        return Folds(self, solutions, networks, stacked, held_out)

    def _targets(self, rows: TrainingSet) -> Tensor:
        return torch.from_numpy(rows.balanced()).float().to(self.device)


def as_floats(tensor: Tensor) -> Floats:
    return np.asarray(tensor.cpu().numpy(), np.float64)


def _deal(rows: TrainingSet, settings: Settings) -> Indices:
    """Deal shuffled rows out in turn, by domain and class, so that folds are stratified."""
    classes = np.where(rows.is_true, rows.labels.argmax(1), -1)
    shuffle = np.random.default_rng(settings.random_state).random(len(rows))
    return np.lexsort((shuffle, classes, rows.domains)).argsort() % settings.folds
