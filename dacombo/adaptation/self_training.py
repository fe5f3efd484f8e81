"""Rounds of: score held-out rows, assess them, and train on the pool's pseudo-labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dacombo.adaptation.assessor import Assessor, Target
from dacombo.adaptation.pivots import favour_pivots
from dacombo.core.arrays import Floats, Mask
from dacombo.inference.assessment import Assessment
from dacombo.training.folds import Folds, Learner, as_floats
from dacombo.training.training_set import TrainingSet
from dacombo.views.polarity import WordPolarity

# Of a pool row beside a source row. More follows the target's words, and its mistakes too.
_PSEUDO_LABEL_WEIGHT = 1.5
_TEACHER_WEIGHT = 5.0
# Pseudo-labels follow the lexicon, so it would explain them all, and the target's terms nothing.
_POLARITY_SCALE = 0.4
_MIN_POOL_TEXTS = 100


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
        languages, probabilities = whole.rows.languages, np.zeros(whole.rows.labels.shape)
        if not sampled.all():
            labeller = self if self.is_distilled else self.teacher
            by_fold = [as_floats(network(whole.blocks)) for network in labeller.folds.networks]
            probabilities = labeller.assessment.probabilities(np.mean(by_fold, 0), languages)
        taught = self.teacher.folds.logits.mean(0)
        probabilities[sampled] = self.teacher.assessment.probabilities(taught, languages[sampled])
        return pseudo_labelled(whole.rows, probabilities, sampled & self.is_distilled)


class SelfTrainer:
    def __init__(self, learner: Learner, target: Target) -> None:
        """Fits the first folds, on true labels alone."""
        self.learner, rows, settings = learner, learner.rows, learner.settings
        self.has_pool = bool((~rows.is_true).sum() >= _MIN_POOL_TEXTS)
        # Opinion words are pivots by themselves. Later rounds learn the target's own terms.
        if settings.adapt and self.has_pool and not settings.starter:
            learner = favour_pivots(learner)
        self.first = reference = learner.fit_folds([rows] * settings.folds)
        if rows.is_labelled.any():  # a few can move every logit, above all if they lack a class
            reference = learner.fit_folds([rows.source_only()] * settings.folds)
        self.assessor = Assessor(rows, reference.held_out, target, settings)

    def rounds(self) -> Iterator[Round]:
        rows, settings = self.learner.rows, self.learner.settings
        is_wanted, note = settings.adapt and rows.in_pool.any(), None
        if is_wanted and not self.has_pool:
            note = f"the target has fewer than {_MIN_POOL_TEXTS} distinct unlabelled texts"
        last = Round(0, self.first, replace(self.assessor.assess(self.first.held_out), note=note))
        yield last
        learner = self.learner.with_scale(WordPolarity.name, _POLARITY_SCALE)
        for number in range(1, settings.rounds + 1) if is_wanted and not note else ():
            folds = _taught(learner, last, is_soft=False)
            last = Round(number, folds, self.assessor.assess(folds.held_out), last)
            yield last

    def distil(self, student: Learner) -> Iterator[Round]:
        """One round, in which a learner on the same rows takes the last round's soft labels."""
        *_, teacher = self.rounds()
        folds = _taught(student, teacher, is_soft=True)
        taught = teacher.assessment.probabilities(teacher.folds.held_out, student.rows.languages)
        yield Round(0, folds, self.assessor.assess(folds.held_out, taught), teacher, True)


def _taught(learner: Learner, teacher: Round, is_soft: bool) -> Folds:
    # A fold learns from its own predecessor only. Labels from the other folds would carry its
    # held-out rows' labels back in, and flatter every estimate.
    rows, soft = learner.rows, np.full(len(learner.rows), is_soft)
    by_fold = (
        teacher.assessment.probabilities(logits, rows.languages) for logits in teacher.folds.logits
    )
    return learner.fit_folds([pseudo_labelled(rows, own, soft) for own in by_fold], teacher.folds)


def pseudo_labelled(rows: TrainingSet, probabilities: Floats, is_soft: Mask) -> TrainingSet:
    """A teacher's probabilities as they are. A model's own label counts by its lead on the next."""
    second, first = np.sort(probabilities)[:, -2:].T
    likeliest = np.eye(len(rows.classes))[probabilities.argmax(1)]
    return rows.with_pseudo_labels(
        np.where(is_soft[:, None], probabilities, likeliest),
        np.where(is_soft, _TEACHER_WEIGHT, _PSEUDO_LABEL_WEIGHT * (first - second)),
    )
