"""The three stages, for the estimator and for runs alike: views, supervised fit, adaptation."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dacombo.adaptation.assessor import Assessor, Target
from dacombo.adaptation.corpus import Corpus, embed_rows
from dacombo.adaptation.estimates import for_whole_pool
from dacombo.adaptation.languages import readable_languages
from dacombo.adaptation.pivots import distances
from dacombo.adaptation.self_training import SelfTrainer
from dacombo.adaptation.sources import weighed_by_proof
from dacombo.config import Settings
from dacombo.core.arrays import Floats, Indices, Mask
from dacombo.core.errors import DacomboError
from dacombo.core.tensors import SparseTensor, take_rows, to_tensors, torch_defaults
from dacombo.inference.model import Model, Pool
from dacombo.knowledge.polarity import OPINION
from dacombo.network.modules import to_numpy, warn_of_idle_dropout
from dacombo.training.folds import Learner, as_floats
from dacombo.training.training_set import TrainingSet
from dacombo.views import chosen_views
from dacombo.views.polarity import WordPolarity

logger = logging.getLogger(__name__)
# A larger pool is sampled down to these, as more rows cost time and gain nothing measurable.
MAX_POOL_TEXTS = 100_000
_FOLD_POOL_TEXTS = 10_000
_TEACHER_POOL_TEXTS = 5_000
# Told of a stage ("adaptation" or "training"), its step, some figures and the model so far.
Observer = Callable[[str, int, dict[str, float], Model], None]


@dataclass(frozen=True)
class Trained:
    model: Model
    rows: TrainingSet  # those that the folds had
    held_out_logits: Floats  # for each of them
    assessor: Assessor


@torch_defaults()
def prepare(rows: TrainingSet, settings: Settings) -> Corpus:
    """Stage one: fit the views."""
    _stated_prior(settings, rows.classes)  # fail before the long work
    if settings.distill and rows.is_true.all():
        raise DacomboError("distill needs unlabelled target texts for the encoder to label")
    return embed_rows(rows, settings, MAX_POOL_TEXTS)


@torch_defaults()
def train(corpus: Corpus, settings: Settings, observer: Observer | None = None) -> Trained:
    """Stages two and three, on those of the corpus's views that `settings` names."""
    warn_of_idle_dropout(settings, len(corpus.rows.classes))
    used = replace(settings, starter=settings.starter and corpus.uses_starter)
    views = [view.name for view in chosen_views(used) if view.is_saved(used)]
    rows, kept, is_readable = _learnable(corpus, used)
    blocks = take_rows({name: corpus.blocks[name] for name in views}, kept)
    # Folds only calibrate and teach, for which a sample of the pool is enough.
    sample, sampled = rows.sample(_TEACHER_POOL_TEXTS if used.distill else _FOLD_POOL_TEXTS)
    target = _target(corpus, sample, np.flatnonzero(kept)[sampled], is_readable, used)
    if used.adapt and target.opinions is not None:
        sample = weighed_by_proof(sample, target.words, target.opinions)
        rows.weights[sampled] = sample.weights
    learner = Learner(take_rows(blocks, sampled), sample, used)
    assemble = partial(Model, settings, rows.classes, corpus.embedder.only(views), corpus.seen)

    trainer = SelfTrainer(_teacher(corpus, learner) if used.distill else learner, target)
    for last in trainer.distil(learner) if used.distill else trainer.rounds():
        if observer and (estimates := last.assessment.estimates):
            figures = {
                "estimated_target_accuracy": estimates.accuracy,
                "estimated_last_class_share": estimates.class_mix[-1],
            }
            model = assemble(to_numpy(last.folds.networks[0]), last.assessment)
            observer("adaptation", last.number, figures, model)

    whole = last.folds.learner
    if not sampled.all():
        whole = Learner(blocks, rows, used, whole.scales, whole.term_scales)
    fit = whole.start(last.labels_for(whole, sampled))
    for step, loss in enumerate(fit.steps()):
        if observer:
            model = assemble(to_numpy(whole.network(fit)), last.assessment)
            observer("training", step, {"loss": loss}, model)
    network = whole.network(fit)

    # A teacher's label is knowledge, and a true one too. Only a model's own labels are taken out.
    is_own = ~rows.is_true & ~(sampled & used.distill) & bool(last.teacher)
    logits = as_floats(network(blocks))
    self_influence = (logits - whole.logits(fit, network)) * is_own[:, None]
    as_if_new = (logits - self_influence)[sampled]
    as_if_new[sample.is_true] = last.folds.held_out[sample.is_true]
    assessment = trainer.assessor.transferred(last.assessment, as_if_new)
    model = _with_pool(assemble(to_numpy(network), assessment), corpus, kept, self_influence)
    if note := model.assessment.note:
        logger.warning("Not self-training: %s.", note)
    if observer:
        observer("training", step + 1, {"loss": loss}, model)
    return Trained(model, sample, last.folds.held_out, trainer.assessor)


def _learnable(corpus: Corpus, settings: Settings) -> tuple[TrainingSet, Mask, Mask]:
    """The rows to learn from, which of the corpus's those are, and the languages they can read.

    A near-duplicate counts as a repeat of its original.
    """
    rows = corpus.rows
    has_label = rows.is_true & (~rows.in_starter | settings.starter | rows.starter_is_source)
    is_multilingual = any(view.is_multilingual(settings) for view in chosen_views(settings))
    is_readable = readable_languages(rows[has_label], len(corpus.languages), is_multilingual)
    counts = np.bincount(corpus.originals, rows.pool_counts, len(rows)).astype(np.intp)
    counts *= is_readable[rows.languages] & corpus.embedded.is_answer
    kept = has_label | (counts > 0)
    if not settings.starter:
        rows = replace(rows, sides=None)
    return replace(rows, pool_counts=counts)[kept], kept, is_readable


def _target(
    corpus: Corpus, rows: TrainingSet, places: Indices, is_readable: Mask, settings: Settings
) -> Target:
    """For these rows, which have these places in the corpus."""
    chosen = np.isin(np.arange(len(corpus.rows)), places)
    words = take_rows({"": corpus.words}, chosen)[""]
    assert isinstance(words, SparseTensor)
    opinions = None
    if rows.sides is not None:
        opinions = np.asarray(corpus.embedded.blocks[WordPolarity.name], float)[places, OPINION]
    stated = _stated_prior(settings, rows.classes)
    return Target(distances(words, rows, len(is_readable)), is_readable, words, opinions, stated)


def _with_pool(model: Model, corpus: Corpus, kept: Mask, self_influence: Floats) -> Model:
    """The model as it knows its pool again, with the estimates for all of that."""
    rows, embedded, found = corpus.rows, corpus.embedded, model.assessment
    if not rows.in_pool.any():
        return model
    influence = np.zeros(rows.labels.shape, np.float32)
    influence[kept] = self_influence
    keys, firsts = np.unique(embedded.fingerprints[rows.in_pool], return_index=True)
    members = np.flatnonzero(rows.in_pool)[firsts]
    originals = corpus.originals[members]
    model = replace(model, pool=Pool(keys, influence[originals], embedded.fingerprints[originals]))

    scored = model.score_embedded(embedded)
    independent = np.unique(originals[scored.is_readable[members]])
    texts = np.bincount(rows.languages[independent], minlength=len(found.domains)).tolist()
    domains = [of and replace(of, pool_texts=texts[at]) for at, of in enumerate(found.domains)]
    note = found.note
    if not any(texts):
        note = "the labels say too little about the target's texts, which are in another language"
    model = replace(model, assessment=replace(found, domains=domains, note=note))
    pool = scored.take(np.arange(len(rows)).repeat(rows.pool_counts))
    estimates = for_whole_pool(model, pool, _stated_prior(model.settings, rows.classes))
    return replace(
        model,
        assessment=replace(model.assessment, estimates=estimates),
        language_rows=corpus.language_rows,
    )


def _teacher(corpus: Corpus, student: Learner) -> Learner:
    """The student's rows, also in the views that are not saved."""
    settings = student.settings
    documents = corpus.embedder.reader.read_all(student.rows.texts.tolist())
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
