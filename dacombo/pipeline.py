"""The three stages, for the estimator and for runs alike: views, supervised fit, adaptation."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from dacombo.adaptation.assessment import Assessment, Pool
from dacombo.adaptation.self_training import Adapter, Round
from dacombo.config import Settings
from dacombo.core.errors import DacomboError
from dacombo.core.inputs import MAX_TRAINING_CHARACTERS, check_classes, identity, is_missing
from dacombo.core.sparse import Blocks
from dacombo.inference.model import Model, Seen
from dacombo.network.layers import Network
from dacombo.training.block_scales import choose_scales
from dacombo.training.calibration import Floats
from dacombo.training.folds import Learner, balance
from dacombo.views.embedder import Embedder

logger = logging.getLogger(__name__)
# Told of a stage ("adaptation" or "training"), its step, some figures and the model so far.
Observer = Callable[[str, int, dict[str, float], Model], None]


@dataclass(frozen=True)
class Corpus:
    """Distinct texts in every view, the source's first. It holds no target label."""

    texts: list[str]
    classes: list[Any]
    source_mass: Floats  # (source texts, classes): how often each text came with each label
    pool: Pool
    seen: Seen
    embedder: Embedder
    blocks: Blocks
    source_blocks: Blocks


def prepare(
    source_texts: Sequence[str],
    labels: Sequence[Any],
    target_texts: Sequence[str],
    settings: Settings,
) -> Corpus:
    """Fit the views. Repeats of a text become one row, so they cannot straddle a fold."""
    if len(source_texts) != len(labels):
        raise DacomboError(f"there are {len(source_texts)} texts but {len(labels)} labels")
    if (size := sum(map(len, [*source_texts, *target_texts]))) > MAX_TRAINING_CHARACTERS:
        raise DacomboError(
            f"the texts have {size:,} characters; the limit for training is "
            f"{MAX_TRAINING_CHARACTERS:,}, so give a sample of the target"
        )
    texts: list[str] = []
    row_of: dict[int, int] = {}

    def row(text: str) -> int:
        if (found := row_of.setdefault(identity(text), len(texts))) == len(texts):
            texts.append(text)
        return found

    labelled = [
        (row(text), label) for text, label in zip(source_texts, labels, strict=True) if text.strip()
    ]
    classes = _classes([label for _, label in labelled])
    _stated_mix(settings, classes)  # fail before the long work
    source_mass = np.zeros((len(texts), len(classes)))
    for (index, label), count in Counter(labelled).items():
        source_mass[index, classes.index(label)] = count
    # Shuffled, so that the pool's first rows are a fair sample of it.
    order = np.random.default_rng(settings.random_state).permutation(len(target_texts)).tolist()
    rows = np.array([row(target_texts[at]) for at in order if target_texts[at].strip()], np.intp)
    embedder, blocks, words = Embedder.fit(texts, settings)
    source_blocks = {name: block[: len(source_mass)] for name, block in blocks.items()}
    lengths = [np.median(side) for side in (words[: len(source_mass)], words[rows]) if len(side)]
    keys = np.array(list(row_of), np.int64)
    pool_keys, first, repeats = np.unique(keys[rows], return_index=True, return_counts=True)
    pool = Pool(rows[first], repeats, words_per_text=float(min(lengths)))
    seen = {"source": np.sort(keys[: len(source_mass)]), "pool": pool_keys}
    return Corpus(texts, classes, source_mass, pool, seen, embedder, blocks, source_blocks)


def train(corpus: Corpus, settings: Settings, observer: Observer | None = None) -> Model:
    """Train a head on those of the corpus's views that `settings` names."""
    views = [*settings.views, *(["encoder"] if settings.encoder else [])]
    stated_mix, source_rows = _stated_mix(settings, corpus.classes), len(corpus.source_mass)
    teacher = None
    if settings.distill:
        if len(corpus.texts) == source_rows:
            raise DacomboError("distill needs unlabelled target texts for the encoder to label")
        teacher = Adapter(learner(corpus, views, settings), corpus.pool, stated_mix).run()
        views = list(settings.views)

    assemble = partial(Model, settings, corpus.classes, corpus.embedder.only(views), corpus.seen)
    relay = _Relay(observer, assemble) if observer else None
    last = Adapter(learner(corpus, views, settings), corpus.pool, stated_mix).run(teacher, relay)
    if note := last.assessment.note:
        logger.warning("Not adapting beyond the shared views: %s.", note)
    echoes = None
    if last.number:
        flattery = last.network(corpus.blocks).cpu().numpy() - last.scores
        flattery[:source_rows] = 0  # a true label is no echo
        echoes = flattery[corpus.pool.rows].astype(np.float32)
    held_out = last.assessment.source_calibration(last.held_out_scores[:source_rows])
    model = assemble(last.network, last.assessment, echoes, held_out)
    if relay:
        relay.finish(model)
    return model


@dataclass
class _Relay:
    """Shows an observer each network as a whole model."""

    observer: Observer
    assemble: Callable[[Network, Assessment], Model]
    last_step: tuple[int, float] = (0, 0.0)

    def round(self, finished: Round) -> None:
        if estimates := finished.assessment.estimates:
            figures = {
                "estimated_target_accuracy": estimates.accuracy,
                "estimated_last_class_share": estimates.class_mix[-1],
            }
            model = self.assemble(finished.network, finished.assessment)
            self.observer("adaptation", finished.number, figures, model)

    def step(self, assessment: Assessment, step: int, loss: float, network: Network) -> None:
        self.last_step = step, loss
        self.observer("training", step, {"loss": loss}, self.assemble(network, assessment))

    def finish(self, model: Model) -> None:
        step, loss = self.last_step
        self.observer("training", step + 1, {"loss": loss}, model)


def learner(corpus: Corpus, views: Sequence[str], settings: Settings) -> Learner:
    scales = dict.fromkeys(views, 1.0)
    if settings.scale_blocks:
        mass = torch.from_numpy(balance(corpus.source_mass)).float().to(corpus.embedder.device)
        scales = choose_scales({name: corpus.source_blocks[name] for name in views}, mass)
    return Learner(corpus.blocks, corpus.source_blocks, corpus.source_mass, scales, settings)


def _classes(labels: list[Any]) -> list[Any]:
    if not labels:
        raise DacomboError("there is no labelled text to train on")
    if any(map(is_missing, labels)):
        raise DacomboError("a label is missing (None or NaN); unlabelled texts go in target_texts")
    kinds = {type(label) for label in labels}
    if not (kinds == {str} or kinds <= {bool, int, float}):
        names = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise DacomboError(f"labels must be all strings or all numbers, one a text, not {names}")
    classes = sorted(set(labels))
    if len(classes) < 2:
        raise DacomboError(f"the labels have one class only, {classes[0]!r}; training needs two")
    check_classes(classes, "the source")
    return classes


def _stated_mix(settings: Settings, classes: list[Any]) -> Floats | None:
    stated, names = settings.target_prior, [str(label) for label in classes]
    if stated is None:
        return None
    if len(stated) != len(names) or (isinstance(stated, Mapping) and set(stated) != set(names)):
        raise DacomboError(
            f"target_prior needs a share for each of {', '.join(names)}, not {stated}"
        )
    shares = np.array([stated[name] for name in names] if isinstance(stated, Mapping) else stated)
    mix: Floats = shares / shares.sum()
    return mix
