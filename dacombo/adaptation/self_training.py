"""Rounds of: score held-out rows, estimate the target's prior, and label its confident rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dacombo.adaptation.assessor import Assessor
from dacombo.adaptation.shared_terms import fade_unshared
from dacombo.core.arrays import Floats
from dacombo.core.sparse import take_rows
from dacombo.inference.assessment import Assessment
from dacombo.training.folds import Learner
from dacombo.training.supervised import SupervisedFit
from dacombo.training.training_set import TrainingSet

_PSEUDO_LABEL_WEIGHT = 1.5
_FOLD_POOL_ROWS = 10_000
_CONFIDENCE_POWER = 1.5
_MAX_POOL_WEIGHT = 4  # times the source's: a large pool's guesses must not drown the true labels


@dataclass(frozen=True)
class Round:
    number: int
    fit: SupervisedFit  # on all rows; the last round's is not yet run
    fold_logits: Floats  # (folds, rows, classes)
    held_out_logits: Floats  # (rows, classes)
    assessment: Assessment
    posterior: Floats | None  # over the target's prior, if the calibration rests on one
    is_last: bool


class SelfTrainer:
    def __init__(self, learner: Learner, stated_prior: Floats | None, words: float) -> None:
        # Folds only calibrate and estimate, for which a sample of a large pool is enough.
        rows = learner.rows
        limit = max(_FOLD_POOL_ROWS, _MAX_POOL_WEIGHT * rows.is_true.sum())
        sampled = rows.is_true | (np.cumsum(~rows.is_true) <= limit)
        self.learner = self.fold_learner = learner
        if not sampled.all():
            blocks = take_rows(learner.blocks, sampled)
            self.fold_learner = Learner(blocks, rows[sampled], learner.settings, learner.scales)
        self.assessor = Assessor(rows[sampled], stated_prior, words, learner.settings.adapt)

    def rounds(self) -> Iterator[Round]:
        last = self._round(0, self.learner.rows, None)
        yield last
        while not last.is_last:
            logits = self.learner.logits(last.fit)
            last = self._round(last.number + 1, _labelled(self.learner.rows, last, logits), last)
            yield last

    def distil(self, teacher: Round, logits: Floats) -> Round:
        rows = _labelled(self.learner.rows, teacher, logits, soft=True)
        return self._round(0, rows, teacher, soft=True)

    def _round(
        self, number: int, rows: TrainingSet, teacher: Round | None, soft: bool = False
    ) -> Round:
        learner, settings = self.fold_learner, self.learner.settings
        by_fold = [learner.rows] * settings.folds
        if teacher:
            # A fold learns from its own predecessor only. Labels from the other folds would carry
            # its held-out rows' labels back in, and flatter every estimate.
            by_fold = [_labelled(learner.rows, teacher, own, soft) for own in teacher.fold_logits]
        fold_logits = learner.fit_folds(by_fold)
        held_out = learner.held_out(fold_logits)
        assessment, posterior = self.assessor.assess(
            held_out, teacher.posterior if teacher else None
        )
        if not teacher and (averaged := self._second_opinion(assessment, posterior)) is not None:
            assessment, posterior = self.assessor.assess(held_out, averaged)
        is_last = soft or number == settings.rounds or posterior is None
        fit = self.learner.start(rows)
        return Round(
            number,
            fit if is_last else fit.run(),
            fold_logits,
            held_out,
            assessment,
            posterior,
            is_last,
        )

    def _second_opinion(self, first: Assessment, posterior: Floats | None) -> Floats | None:
        """The posterior, averaged with that of the terms which both domains use alike."""
        if posterior is None or not first.estimates or self.assessor.stated_prior is not None:
            return None
        learner, rows = self.fold_learner, self.fold_learner.rows
        # Terms chosen to fit a guess confirm it a little, so the guess is held back a little.
        totals = rows.weighted_labels.sum(0)
        guess = 0.8 * np.array(first.estimates.class_mix) + 0.2 * totals / totals.sum()
        faded = {name: fade_unshared(block, rows, guess) for name, block in learner.blocks.items()}
        gauge = Learner(faded, rows, learner.settings, learner.scales)
        logits = gauge.held_out(gauge.fit_folds([rows] * gauge.settings.folds))
        second = self.assessor.assess(logits, None)[1]
        return None if second is None else (posterior + second) / 2


def _labelled(rows: TrainingSet, teacher: Round, logits: Floats, soft: bool = False) -> TrainingSet:
    """A teacher's probabilities as they are; the model's own only where it is confident."""
    labels, weights = teacher.assessment.target_calibration(logits), np.ones(len(rows))
    if not soft:
        labels, weights = (
            np.eye(2)[labels.argmax(1)],
            abs(np.diff(labels)[:, 0]) ** _CONFIDENCE_POWER,
        )
    cap = _MAX_POOL_WEIGHT * rows.is_true.sum() / max(float(weights[~rows.is_true].sum()), 1e-9)
    return rows.with_pseudo_labels(labels, weights * min(_PSEUDO_LABEL_WEIGHT, cap))
