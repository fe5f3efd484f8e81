"""The three stages, for the estimator and for runs alike: views, supervised fit, adaptation."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dacombo.adaptation.self_training import SelfTrainer
from dacombo.config import Settings
from dacombo.core.arrays import Floats
from dacombo.core.errors import DacomboError
from dacombo.core.sparse import Blocks
from dacombo.inference.model import Model
from dacombo.training.folds import Learner
from dacombo.training.training_set import TrainingSet
from dacombo.views import chosen_views
from dacombo.views.embedder import Embedder

logger = logging.getLogger(__name__)
# Told of a stage ("adaptation" or "training"), its step, some figures and the model so far.
Observer = Callable[[str, int, dict[str, float], Model], None]


@dataclass(frozen=True)
class Corpus:
    """A training set in every view. Several heads can share one."""

    rows: TrainingSet
    embedder: Embedder
    blocks: Blocks
    words_per_text: float  # the median in the source or the target, whichever is shorter


@dataclass(frozen=True)
class Trained:
    model: Model
    held_out_probabilities: Floats  # for the source's rows


def prepare(rows: TrainingSet, settings: Settings) -> Corpus:
    """Stage one: fit the views."""
    _stated_prior(settings, rows.classes)  # fail before the long work
    embedder, blocks, words = Embedder.fit(rows.texts.tolist(), settings)
    sides = words[rows.in_source], np.repeat(words, rows.pool_counts)
    return Corpus(
        rows, embedder, blocks, float(min(np.median(side) for side in sides if len(side)))
    )


def train(corpus: Corpus, settings: Settings, observer: Observer | None = None) -> Trained:
    """Stages two and three, on those of the corpus's views that `settings` names."""
    rows = corpus.rows

    def trainer(views: list[str]) -> SelfTrainer:
        learner = Learner({name: corpus.blocks[name] for name in views}, rows, settings)
        return SelfTrainer(learner, _stated_prior(settings, rows.classes), corpus.words_per_text)

    views = [view.name for view in chosen_views(settings) if view.is_saved(settings)]
    student = trainer(views)
    rounds = student.rounds()
    if settings.distill:
        if rows.is_true.all():
            raise DacomboError("distill needs unlabelled target texts for the encoder to label")
        teacher = trainer([view.name for view in chosen_views(settings)])
        *_, taught = teacher.rounds()
        rounds = iter([student.distil(taught, teacher.learner.logits(taught.fit.run()))])

    seen = {"source": rows.identities[rows.in_source], "pool": rows.identities[rows.in_pool]}
    seen = {name: np.sort(keys) for name, keys in seen.items()}
    assemble = partial(Model, settings, rows.classes, corpus.embedder.only(views), seen)
    for last in rounds:
        if last.is_last:
            for step, loss in enumerate(last.fit.steps()):
                if observer:
                    model = assemble(last.fit.network(), last.assessment)
                    observer("training", step, {"loss": loss}, model)
        if observer and (estimates := last.assessment.estimates):
            figures = {
                "estimated_target_accuracy": estimates.accuracy,
                "estimated_last_class_share": estimates.class_mix[-1],
            }
            observer(
                "adaptation", last.number, figures, assemble(last.fit.network(), last.assessment)
            )
    if note := last.assessment.note:
        logger.warning("Not adapting beyond the shared views: %s.", note)
    network, echoes = last.fit.network(), None
    if last.number:
        influence = network(corpus.blocks).cpu().numpy() - student.learner.logits(last.fit)
        influence[rows.is_true] = 0  # a true label is no echo
        echoes = influence[rows.in_pool][rows.identities[rows.in_pool].argsort()].astype(np.float32)
    model = assemble(network, last.assessment, echoes)
    if observer:
        observer("training", step + 1, {"loss": loss}, model)
    held_out = last.held_out_logits[student.fold_learner.rows.in_source]
    return Trained(model, last.assessment.source_calibration(held_out))


def _stated_prior(settings: Settings, classes: list[Any]) -> Floats | None:
    stated, names = settings.target_prior, [str(label) for label in classes]
    if stated is None:
        return None
    if len(stated) != len(names) or (isinstance(stated, Mapping) and set(stated) != set(names)):
        raise DacomboError(
            f"target_prior needs a share for each of {', '.join(names)}, not {stated}"
        )
    shares = np.array([stated[name] for name in names] if isinstance(stated, Mapping) else stated)
    prior: Floats = shares / shares.sum()
    return prior
