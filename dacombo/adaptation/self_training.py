"""Rounds of: score held-out rows, estimate the target's mix, and label its confident rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dacombo.adaptation.assessment import Assessment, Assessor, Pool
from dacombo.adaptation.calibration import Floats
from dacombo.adaptation.folds import Learner
from dacombo.network.layers import Network

_PSEUDO_LABEL_WEIGHT = 1.5
_MAX_POOL_WEIGHT = 4  # times the source's: a large pool's guesses must not drown the true labels


@dataclass(frozen=True)
class Round:
    number: int
    pool_mass: Floats | None  # the labels with which one network on all rows repeats this round
    network: Network  # one fold's
    fold_scores: Floats  # (folds, rows, classes)
    held_out_scores: Floats  # (rows, classes)
    assessment: Assessment


class Adapter:
    def __init__(self, learner: Learner, pool: Pool, stated_mix: Floats | None) -> None:
        self.learner = learner
        self.assessor = Assessor(learner.source_mass, pool, stated_mix, learner.settings.adapt)

    def run(self, observer: Callable[[Round], None], teacher: Round | None = None) -> Round:
        """Adapt, or learn from a teacher that has. The final network repeats the round returned."""
        if teacher:
            observer(last := self._round(0, teacher, soft=True))
            return last
        observer(last := self._round(0, None))
        if last.assessment.is_adapted:
            for number in range(1, self.learner.settings.rounds + 1):
                observer(last := self._round(number, last))
        return last

    def _round(self, number: int, teacher: Round | None, soft: bool = False) -> Round:
        learner = self.learner
        if teacher is None:
            pool_mass, belief = None, None
            fold_scores, network = learner.fit_folds([None] * learner.settings.folds)
        else:
            # A fold learns from its own predecessor only. Labels from the other folds would carry
            # its held-out rows' labels back in, and flatter every estimate.
            pool_mass, *fold_masses = (
                self._labels(teacher.assessment, scores, soft)
                for scores in (teacher.fold_scores.mean(0), *teacher.fold_scores)
            )
            belief = teacher.assessment.belief
            fold_scores, network = learner.fit_folds(fold_masses)
        held_out = fold_scores[learner.folds, np.arange(len(learner.folds))]
        assessment = self.assessor.assess(held_out, belief)
        return Round(number, pool_mass, network, fold_scores, held_out, assessment)

    def _labels(self, teacher: Assessment, scores: Floats, soft: bool) -> Floats:
        """A teacher's probabilities as they are; the model's own only where it is confident."""
        source_rows = len(self.learner.source_mass)
        mass = teacher.target_calibration(scores[source_rows:])
        if not soft:
            mass = np.eye(2)[mass.argmax(1)] * np.diff(mass) ** 2
        cap = _MAX_POOL_WEIGHT * source_rows / max(float(mass.sum()), 1e-9)
        return mass * min(_PSEUDO_LABEL_WEIGHT, cap)
