"""The supervised fit on a training set's rows, and held-out logits from its folds."""

from collections.abc import Sequence

import numpy as np
import torch

from dacombo.config import Settings
from dacombo.core.arrays import Floats, Indices
from dacombo.core.progress import bar
from dacombo.core.sparse import Blocks, take_rows
from dacombo.training.block_scales import choose_scales
from dacombo.training.supervised import SupervisedFit
from dacombo.training.training_set import TrainingSet


class Learner:
    """Fits networks to the same texts under changing labels."""

    def __init__(
        self,
        blocks: Blocks,
        rows: TrainingSet,
        settings: Settings,
        scales: dict[str, float] | None = None,
    ) -> None:
        self.blocks, self.rows, self.settings = blocks, rows, settings
        self.device = next(iter(blocks.values())).device
        self.folds = _deal(rows, settings)
        self._labelled_blocks = take_rows(blocks, rows.is_true)
        self.scales = scales or dict.fromkeys(blocks, 1.0)
        if settings.scale_blocks and not scales:
            self.scales = choose_scales(self._labelled_blocks, self._targets(rows[rows.is_true]))

    def start(self, rows: TrainingSet) -> SupervisedFit:
        """A fit to these labels, not yet run."""
        if rows.weights[~rows.is_true].any():
            return SupervisedFit(self.blocks, self._targets(rows), self.scales, self.settings)
        targets = self._targets(rows[rows.is_true])
        return SupervisedFit(self._labelled_blocks, targets, self.scales, self.settings)

    def logits(self, fit: SupervisedFit) -> Floats:
        """For every row, less the influence of the row's own label."""
        logits: Floats = fit.leave_one_out_logits().cpu().numpy().astype(np.float64)
        if len(logits) == len(self.rows):
            return logits
        every: Floats = fit.network()(self.blocks).cpu().numpy().astype(np.float64)
        every[self.rows.is_true] = logits
        return every

    def fit_folds(self, by_fold: Sequence[TrainingSet]) -> Floats:
        """(folds, rows, classes): each fold's logits, trained without its own rows."""
        return np.stack(
            [
                self.logits(self.start(rows.without(self.folds == fold)).run())
                for fold, rows in enumerate(bar(by_fold, "folds"))
            ]
        )

    def held_out(self, fold_logits: Floats) -> Floats:
        """Each row's logits from the fold that left it out."""
        return fold_logits[self.folds, np.arange(len(self.folds))]

    def _targets(self, rows: TrainingSet) -> torch.Tensor:
        return torch.from_numpy(rows.balanced()).float().to(self.device)


def _deal(rows: TrainingSet, settings: Settings) -> Indices:
    """Deal shuffled rows out in turn, class by class, so that folds are stratified."""
    strata = np.where(rows.is_true, rows.labels.argmax(1), len(rows.classes))
    order = np.lexsort((np.random.default_rng(settings.random_state).random(len(rows)), strata))
    return np.argsort(order) % settings.folds
