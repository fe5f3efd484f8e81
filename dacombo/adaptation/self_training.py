"""Rounds of: score held-out rows, assess them, and train on the pool's confident guesses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dacombo.adaptation.assessor import Assessor
from dacombo.adaptation.shared_terms import fade_unshared
from dacombo.core.arrays import Floats, Mask
from dacombo.inference.assessment import Assessment
from dacombo.training.calibration import accuracy, fit_calibration, spread
from dacombo.training.folds import Folds, Learner, as_floats
from dacombo.training.training_set import TARGET, TrainingSet

_GUESS_WEIGHT = 1.5
_TEACHER_WEIGHT = 5.0
_CONFIDENCE_POWER = 1.5
_MIN_POOL_TEXTS = 100
_MIN_SPREAD = 0.25  # of the pool's calibrated logits; with less, they are all but noise
_MAX_DISTANCE = 0.85  # beyond it, the domains hardly share a word
_MAX_GROWTH = 1.5  # of the target's spread over the source's; distinct texts seldom pass it
_MAX_LOSS = 0.03  # of held-out accuracy on the true labels, beyond its own noise


@dataclass(frozen=True)
class Round:
    number: int
    folds: Folds
    assessment: Assessment
    teacher: "Round | None" = None  # whose labels for the pool it learnt from
    is_distilled: bool = False

    def labels_for(self, whole: Learner, sampled: Mask) -> TrainingSet:
        """This round's labels for all rows, of which its folds had the `sampled` ones."""
        if not self.teacher:
            return whole.rows
        taught, guesser = (
            self.teacher.folds.logits.mean(0),
            self if self.is_distilled else self.teacher,
        )
        logits = np.zeros(whole.rows.labels.shape)
        if not sampled.all():
            logits = np.mean(
                [as_floats(network(whole.blocks)) for network in guesser.folds.networks], 0
            )
        probabilities = guesser.assessment.target_calibration(logits)
        probabilities[sampled] = self.teacher.assessment.target_calibration(taught)
        return pseudo_labelled(whole.rows, probabilities, sampled & self.is_distilled)


class SelfTrainer:
    def __init__(self, learner: Learner, distance: float, stated_prior: Floats | None) -> None:
        """Fits the first folds, on true labels alone."""
        self.learner, rows, settings = learner, learner.rows, learner.settings
        self.has_pool = bool((~rows.is_true).sum() >= _MIN_POOL_TEXTS)
        # Word polarity holds the offset by itself; fading would only pull the prior to even.
        if settings.adapt and self.has_pool and not settings.starter:
            learner = fade_unshared(learner)  # for this round: later ones learn the target's terms
        self.first = reference = learner.fit_folds([rows] * settings.folds)
        if rows.is_labelled.any():  # a few can move every logit, above all if they lack a class
            reference = learner.fit_folds([rows.source_only()] * settings.folds)
        self.assessor = Assessor(rows, reference.held_out, distance, stated_prior, settings.adapt)

    def rounds(self) -> Iterator[Round]:
        """Every round up to the first that fails its check."""
        rows, settings = self.learner.rows, self.learner.settings
        is_wanted = settings.adapt and rows.in_pool.any()
        note = self._obstacle() if is_wanted else None
        last = Round(0, self.first, replace(self.assessor.assess(self.first.held_out), note=note))
        yield last
        for number in range(1, settings.rounds + 1) if is_wanted and not note else ():
            folds = self._taught(self.learner, last, is_soft=False)
            if self._true_accuracy(folds) < self._least_accuracy:
                return
            yield (last := Round(number, folds, self.assessor.assess(folds.held_out), last))

    def distil(self, student: Learner) -> Iterator[Round]:
        """One round, in which a learner on the same rows takes the last round's soft labels."""
        *_, teacher = self.rounds()
        folds, pool = self._taught(student, teacher, is_soft=True), student.rows.in_pool
        # The teacher is calibrated, so its labels can calibrate the student as true ones would.
        taught = teacher.assessment.target_calibration(teacher.folds.held_out[pool])
        slope = fit_calibration(folds.held_out[pool], taught).slope
        yield Round(
            0, folds, self.assessor.assess(folds.held_out, slope), teacher, is_distilled=True
        )

    def _obstacle(self) -> str | None:
        if not self.has_pool:
            return f"the target has fewer than {_MIN_POOL_TEXTS} distinct unlabelled texts"
        pool = self.assessor.reference[self.learner.rows.in_pool]
        if spread(pool) < _MIN_SPREAD or self.assessor.distance > _MAX_DISTANCE:
            return "the source's labels say too little about the target's texts"
        return None

    def deflation(self, logits: Floats, rows: TrainingSet) -> Floats:
        """(rows, 1): factors that put a taught network's target logits on a new text's scale.

        Near-duplicates echo each other's labels, even across folds. Their logits grow far beyond
        any new text's, and a threshold that was set among them could lie anywhere.
        """
        usual = max(_relative_spread(self.first.held_out, self.learner.rows), 1)
        factor = min(_MAX_GROWTH * usual / _relative_spread(logits, rows), 1)
        return np.where(rows.domains == TARGET, factor, 1)[:, None]

    def _taught(self, learner: Learner, teacher: Round, is_soft: bool) -> Folds:
        # A fold learns from its own predecessor only. Labels from the other folds would carry its
        # held-out rows' labels back in, and flatter every estimate.
        by_fold = map(teacher.assessment.target_calibration, teacher.folds.logits)
        soft = np.full(len(learner.rows), is_soft)
        folds = learner.fit_folds([pseudo_labelled(learner.rows, own, soft) for own in by_fold])
        factors = self.deflation(folds.held_out, learner.rows)
        return replace(folds, logits=folds.logits * factors, held_out=folds.held_out * factors)

    @cached_property
    def _least_accuracy(self) -> float:
        rows = self.learner.rows
        noise = 0.5 / float(np.sqrt(rows.balanced()[rows.is_true].sum()))
        return self._true_accuracy(self.first) - _MAX_LOSS - noise

    def _true_accuracy(self, folds: Folds) -> float:
        rows = self.learner.rows
        logits, targets = folds.held_out[rows.is_true], rows.balanced()[rows.is_true]
        return accuracy(fit_calibration(logits, targets)(logits), targets)


def _relative_spread(logits: Floats, rows: TrainingSet) -> float:
    """Of the target's logits over the other domains', or 1 if it has no others to go by."""
    in_target = rows.domains == TARGET
    return 1.0 if in_target.all() else spread(logits[in_target]) / spread(logits[~in_target])


def pseudo_labelled(rows: TrainingSet, probabilities: Floats, is_soft: Mask) -> TrainingSet:
    """A teacher's probabilities as they are. A model's own guess counts by its lead on the next."""
    second, first = np.sort(probabilities)[:, -2:].T
    guesses = np.eye(len(rows.classes))[probabilities.argmax(1)]
    return rows.with_pseudo_labels(
        np.where(is_soft[:, None], probabilities, guesses),
        np.where(is_soft, _TEACHER_WEIGHT, _GUESS_WEIGHT * (first - second) ** _CONFIDENCE_POWER),
    )
