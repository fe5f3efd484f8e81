"""The three stages, for the estimator and for runs alike: views, supervised fit, adaptation."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dacombo.adaptation.self_training import SelfTrainer
from dacombo.adaptation.shared_terms import domain_distance
from dacombo.adaptation.starter import check_source, with_starter
from dacombo.config import Settings
from dacombo.core.arrays import Floats
from dacombo.core.devices import choose_device
from dacombo.core.errors import DacomboError
from dacombo.core.tensors import SparseTensor, TensorBlocks, take_rows, to_tensors, torch_defaults
from dacombo.inference.model import Model, Seen, SelfInfluence
from dacombo.network.modules import to_numpy
from dacombo.text.tokens import Hashes
from dacombo.training.folds import Learner, as_floats
from dacombo.training.training_set import STARTER, TrainingSet
from dacombo.views import chosen_views
from dacombo.views.embedder import Embedder

logger = logging.getLogger(__name__)
# A larger pool is sampled down to these, as more rows cost time and gain nothing measurable.
MAX_POOL_TEXTS = 100_000
_FOLD_POOL_TEXTS = 10_000
_TEACHER_POOL_TEXTS = 5_000
# The most, if a view reads every language. Words then say little, but each language has its offset.
_TRANSLATED_DISTANCE = 0.75
# Told of a stage ("adaptation" or "training"), its step, some figures and the model so far.
Observer = Callable[[str, int, dict[str, float], Model], None]


@dataclass(frozen=True)
class Corpus:
    """A training set in every saved view. Several heads can share one."""

    rows: TrainingSet
    seen: Seen
    embedder: Embedder
    blocks: TensorBlocks
    fingerprints: Hashes
    distance: float
    uses_starter: bool


@dataclass(frozen=True)
class Trained:
    model: Model
    rows: TrainingSet  # those that the folds had
    held_out_logits: Floats  # for each of them


@torch_defaults()
def prepare(rows: TrainingSet, settings: Settings) -> Corpus:
    """Stage one: fit the views."""
    _stated_prior(settings, rows.classes)  # fail before the long work
    device = choose_device(settings.device)
    if settings.distill and rows.is_true.all():
        raise DacomboError("distill needs unlabelled target texts for the encoder to label")
    is_multilingual = any(view.is_multilingual(settings) for view in chosen_views(settings))
    rows = check_source(rows, is_multilingual)
    members = {"source": rows.in_source, "pool": rows.in_pool, "labelled": rows.is_labelled}
    seen = {name: np.sort(rows.identities[chosen]) for name, chosen in members.items()}
    rows, _ = rows.sample(MAX_POOL_TEXTS)
    extended = with_starter(rows) if settings.starter else None
    rows, settings = extended or rows, replace(settings, starter=extended is not None)
    views = [view for view in chosen_views(settings) if view.is_saved(settings)]
    embedder, blocks, documents = Embedder.fit(rows.texts.tolist(), views, settings)
    distance = domain_distance(SparseTensor.of(documents.words, device), rows)
    distance = min(distance, _TRANSLATED_DISTANCE) if is_multilingual else distance
    tensors = to_tensors(blocks, device)
    return Corpus(rows, seen, embedder, tensors, documents.fingerprints, distance, settings.starter)


@torch_defaults()
def train(corpus: Corpus, settings: Settings, observer: Observer | None = None) -> Trained:
    """Stages two and three, on those of the corpus's views that `settings` names."""
    used = replace(settings, starter=settings.starter and corpus.uses_starter)
    views = [view.name for view in chosen_views(used) if view.is_saved(used)]
    kept = used.starter | (corpus.rows.domains != STARTER)
    rows, blocks = corpus.rows[kept], take_rows({name: corpus.blocks[name] for name in views}, kept)
    # Folds only calibrate and teach, for which a sample of the pool is enough.
    sample, sampled = rows.sample(_TEACHER_POOL_TEXTS if used.distill else _FOLD_POOL_TEXTS)
    learner = Learner(take_rows(blocks, sampled), sample, used)
    assemble = partial(Model, settings, rows.classes, corpus.embedder.only(views), corpus.seen)

    stated = _stated_prior(settings, rows.classes)
    trainer = SelfTrainer(
        _teacher(corpus, learner) if used.distill else learner, corpus.distance, stated
    )
    for last in trainer.distil(learner) if used.distill else trainer.rounds():
        if observer and (estimates := last.assessment.estimates):
            figures = {
                "estimated_target_accuracy": estimates.accuracy,
                "estimated_last_class_share": estimates.class_mix[-1],
            }
            model = assemble(to_numpy(last.folds.networks[0]), last.assessment)
            observer("adaptation", last.number, figures, model)
    if note := last.assessment.note:
        logger.warning("Not self-training: %s.", note)

    whole = last.folds.learner
    if not sampled.all():
        whole = Learner(blocks, rows, used, whole.scales, whole.term_scales)
    fit = whole.start(last.labels_for(whole, sampled))
    for step, loss in enumerate(fit.steps()):
        if observer:
            model = assemble(to_numpy(whole.network(fit)), last.assessment)
            observer("training", step, {"loss": loss}, model)
    network = whole.network(fit)
    logits = whole.logits(fit, network)
    if last.teacher:
        logits *= trainer.deflation(logits, rows)
    # A teacher's label is knowledge, and a true one too. Only the model's own guesses are echoes.
    guessed = ~rows.is_true & ~(sampled & used.distill) & bool(last.teacher)
    echoes = as_floats(network(blocks)) - logits
    influence = _self_influence(echoes[guessed], corpus.fingerprints[kept][guessed])
    assessment = last.assessment
    if (unlabelled := ~sample.is_true).any():
        # `shares` would take any offset between this network and its folds for a change of prior.
        offset = (logits[sampled] - last.folds.held_out)[unlabelled].mean(0)
        assessment = replace(assessment, posterior=assessment.posterior.shifted(offset))
    model = assemble(to_numpy(network), assessment, influence)
    if observer:
        observer("training", step + 1, {"loss": loss}, model)
    return Trained(model, sample, last.folds.held_out)


def _self_influence(echoes: Floats, fingerprints: Hashes) -> SelfInfluence | None:
    keys, firsts = np.unique(fingerprints.view(np.int64), return_index=True)
    return SelfInfluence(keys, echoes[firsts].astype(np.float32)) if len(keys) else None


def _teacher(corpus: Corpus, student: Learner) -> Learner:
    """The student's rows, also in the views that are not saved."""
    settings = student.settings
    documents = corpus.embedder.vocabulary.read_all(student.rows.texts.tolist())
    unsaved = (view for view in chosen_views(settings) if not view.is_saved(settings))
    blocks = {view.name: view.fit(documents, settings)[1] for view in unsaved}
    return Learner(student.blocks | to_tensors(blocks, student.device), student.rows, settings)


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
