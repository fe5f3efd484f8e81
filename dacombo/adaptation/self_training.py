"""Rounds of: score held-out rows, estimate the target's mix, and label its confident rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from dacombo.adaptation.assessment import Assessment, Assessor, Pool
from dacombo.adaptation.shared_terms import fade_unshared
from dacombo.network.layers import Network
from dacombo.training.calibration import Floats
from dacombo.training.folds import Learner

_PSEUDO_LABEL_WEIGHT = 1.5
_FOLD_POOL_ROWS = 10_000
_CONFIDENCE_POWER = 1.5
_MAX_POOL_WEIGHT = 4  # times the source's: a large pool's guesses must not drown the true labels


@dataclass(frozen=True)
class Round:
    number: int
    network: Network  # trained on all rows
    scores: Floats  # (rows, classes): that network's, less each row's own pull
    fold_scores: Floats  # (folds, rows, classes)
    held_out_scores: Floats  # (rows, classes)
    assessment: Assessment


class RoundObserver(Protocol):
    def round(self, finished: Round) -> None: ...

    def step(self, assessment: Assessment, step: int, loss: float, network: Network) -> None:
        """Told of each step of the last round's network."""


class Adapter:
    def __init__(self, learner: Learner, pool: Pool, stated_mix: Floats | None) -> None:
        # Folds only calibrate and estimate, for which a sample of a large pool is enough.
        source_rows = len(learner.source_mass)
        rows = source_rows + max(_FOLD_POOL_ROWS, _MAX_POOL_WEIGHT * source_rows)
        sampled = pool.rows < rows
        pool = replace(pool, rows=pool.rows[sampled], repeats=pool.repeats[sampled])
        self.learner, self.fold_learner = learner, learner
        if rows < len(learner.folds):
            self.fold_learner = learner.with_blocks(
                {name: learner.blocks[name][:rows] for name in learner.scales}
            )
        self.assessor = Assessor(learner.source_mass, pool, stated_mix, learner.settings.adapt)

    def run(self, teacher: Round | None = None, observer: RoundObserver | None = None) -> Round:
        """Adapt, or learn from a teacher that has. The last round's network is the model's."""
        if teacher:
            return self._round(0, teacher, observer, rounds=0, soft=True)
        rounds = self.learner.settings.rounds
        last = self._round(0, None, observer, rounds)
        while not _is_final(last.number, rounds, last.assessment):
            last = self._round(last.number + 1, last, observer, rounds)
        return last

    def _round(
        self,
        number: int,
        teacher: Round | None,
        observer: RoundObserver | None,
        rounds: int,
        soft: bool = False,
    ) -> Round:
        learner = self.learner
        masses: list[Floats | None] = [None] * (1 + learner.settings.folds)
        if teacher:
            # A fold learns from its own predecessor only. Labels from the other folds would carry
            # its held-out rows' labels back in, and flatter every estimate.
            predecessors = teacher.scores, *teacher.fold_scores
            masses = [self._labels(teacher.assessment, scores, soft) for scores in predecessors]
        fold_scores = self.fold_learner.fit_folds(masses[1:])
        held_out = self.fold_learner.held_out(fold_scores)
        assessment = self.assessor.assess(held_out, teacher.assessment.belief if teacher else None)
        if not teacher and (belief := self._second_opinion(assessment)) is not None:
            assessment = self.assessor.assess(held_out, belief)
        is_final = _is_final(number, rounds, assessment)
        on_step = partial(observer.step, assessment) if observer and is_final else None
        network, scores = learner.fit(masses[0], observer=on_step)
        finished = Round(number, network, scores, fold_scores, held_out, assessment)
        if observer:
            observer.round(finished)
        return finished

    def _second_opinion(self, first: Assessment) -> Floats | None:
        """The belief about the mix, averaged with that of the terms both domains use alike."""
        if first.belief is None or not first.estimates or self.assessor.stated_mix is not None:
            return None
        learner, mass = self.fold_learner, self.learner.source_mass
        # Terms chosen to fit a guess confirm it a little, so the guess is held back a little.
        guess = 0.8 * np.array(first.estimates.class_mix) + 0.2 * mass.sum(0) / mass.sum()
        gauge = learner.with_blocks(
            {name: fade_unshared(learner.blocks[name], mass, guess) for name in learner.scales}
        )
        scores = gauge.held_out(gauge.fit_folds([None] * gauge.settings.folds))
        second = self.assessor.assess(scores, None).belief
        return None if second is None else (first.belief + second) / 2

    def _labels(self, teacher: Assessment, scores: Floats, soft: bool) -> Floats:
        """A teacher's probabilities as they are; the model's own only where it is confident."""
        source_rows = len(self.learner.source_mass)
        mass = teacher.target_calibration(scores[source_rows:])
        if not soft:
            mass = np.eye(2)[mass.argmax(1)] * np.abs(np.diff(mass)) ** _CONFIDENCE_POWER
        cap = _MAX_POOL_WEIGHT * source_rows / max(float(mass.sum()), 1e-9)
        return mass * min(_PSEUDO_LABEL_WEIGHT, cap)


def _is_final(number: int, rounds: int, assessment: Assessment) -> bool:
    return number == rounds or not assessment.is_adapted
