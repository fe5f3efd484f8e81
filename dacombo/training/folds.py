"""Scores that no fit has seen: each row is scored by a network trained without it."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from dacombo.config import Settings
from dacombo.core.progress import bar
from dacombo.core.sparse import Blocks
from dacombo.network.layers import Network
from dacombo.training.calibration import Floats
from dacombo.training.supervised import StepObserver, fit_network


class Learner:
    """The supervised fit, bound to a corpus whose first rows are the source's."""

    def __init__(
        self,
        blocks: Blocks,
        source_blocks: Blocks,
        source_mass: Floats,
        scales: dict[str, float],
        settings: Settings,
    ) -> None:
        self.blocks, self.source_blocks = blocks, source_blocks
        self.source_mass, self.scales, self.settings = source_mass, scales, settings
        first = next(iter(blocks.values()))
        self.device = first.device
        self.folds = _deal(source_mass, len(first), settings)

    def with_blocks(self, blocks: Blocks) -> "Learner":
        source = {name: block[: len(self.source_mass)] for name, block in blocks.items()}
        return Learner(blocks, source, self.source_mass, self.scales, self.settings)

    def fit(
        self,
        pool_mass: Floats | None = None,
        held_out: int | None = None,
        observer: StepObserver | None = None,
    ) -> tuple[Network, Floats]:
        """A network, and its score for every row, less what the row's own label added."""
        # Classes are evened out in each domain, so a score says nothing of either class mix.
        parts = [self.source_mass] if pool_mass is None else [self.source_mass, pool_mass]
        kept = np.split(self.folds != held_out, [len(self.source_mass)])
        mass = np.concatenate(
            [balance(part * rows[:, None]) for part, rows in zip(parts, kept, strict=False)]
        )
        network, scores = fit_network(
            self.source_blocks if pool_mass is None else self.blocks,
            torch.from_numpy(mass).float().to(self.device),
            self.scales,
            self.settings,
            observer,
        )
        if pool_mass is None:
            scores = torch.cat([scores, network(self.blocks)[len(scores) :]])
        return network, scores.cpu().numpy().astype(np.float64)

    def fit_folds(self, pool_masses: Sequence[Floats | None]) -> Floats:
        """Every fold's scores for every row."""
        scores = np.zeros((len(pool_masses), len(self.folds), self.source_mass.shape[1]))
        for fold, pool_mass in enumerate(bar(pool_masses, "folds")):
            _, scores[fold] = self.fit(pool_mass, held_out=fold)
        return scores

    def held_out(self, fold_scores: Floats) -> Floats:
        """Each row's scores from the fold that left it out."""
        return fold_scores[self.folds, np.arange(len(self.folds))]


def balance(mass: Floats) -> Floats:
    """Give every class the same total: the geometric mean of their totals."""
    totals = mass.sum(0)
    present = totals > 0
    even = np.exp(np.log(totals[present]).mean()) if present.any() else 0
    balanced: Floats = mass * (even / np.where(present, totals, 1))
    return balanced


def _deal(source_mass: Floats, rows: int, settings: Settings) -> NDArray[np.intp]:
    """Deal shuffled rows out in turn, class by class, so that folds are stratified."""
    strata = np.r_[source_mass.argmax(1), np.full(rows - len(source_mass), source_mass.shape[1])]
    order = np.lexsort((np.random.default_rng(settings.random_state).random(rows), strata))
    return np.argsort(order) % settings.folds
