"""Whether the shipped knowledge of sentiment fits a user's labels, and which label is which."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dacombo.adaptation.languages import LEAST_ROWS
from dacombo.config import Settings
from dacombo.core.arrays import Floats, Indices, area_under_curve
from dacombo.core.devices import choose_device
from dacombo.core.errors import DacomboError
from dacombo.core.tensors import take_rows, to_tensors
from dacombo.knowledge.folders import SENTIMENTS, shipped_languages, starter_rows
from dacombo.knowledge.polarity import EMPHASIS
from dacombo.tables.spelling import named_sentiment
from dacombo.text.vocabulary import Vocabulary
from dacombo.training.calibration import fit_calibration
from dacombo.training.folds import Learner
from dacombo.training.training_set import TrainingSet
from dacombo.views.bow import BagOfWords
from dacombo.views.polarity import WordPolarity
from dacombo.views.reader import Reader

_JUDGED_ROWS = 600
_LEAST_AGREEMENT = 0.6  # the area under the ROC curve of polarity, for the two outer classes


def with_knowledge(rows: TrainingSet, reader: Reader) -> TrainingSet | None:
    """The rows and the starter's, under the user's labels. None if the knowledge does not apply.

    Labels named as sentiments have it while they agree with it. Any others must prove that it
    helps, on their own held-out rows.
    """
    codes = reader.languages.codes
    is_shipped = np.isin(codes, shipped_languages())
    judged = _judged_rows(rows[rows.is_true & is_shipped[rows.languages]])
    scores = reader.read_all(judged.texts.tolist()).polarity[:, :EMPHASIS].sum(1).astype(float)
    named = [named_sentiment(str(label)) for label in rows.classes]
    if None not in named and {"negative", "positive"} <= set(named):
        sides = np.array([SENTIMENTS.index(str(name)) - 1 for name in named])
        area, error = _agreement(scores, judged, sides)
        if not is_shipped.any():
            return None
        fits = rows.starter_is_source or area + 2 * error > _LEAST_AGREEMENT
        fits = fits or _helps(_with_starter(judged, codes, sides), reader)
        return _with_starter(rows, codes, sides) if fits else None

    if not judged.labels.any(0).all():
        return None
    means = scores @ judged.labels / judged.labels.sum(0)
    sides = means.argsort().argsort() - (len(means) - 1) / 2
    area, error = _agreement(scores, judged, sides)
    if area - error < _LEAST_AGREEMENT:
        return None
    if not _is_a_scale(means):
        return rows if _helps(judged, reader) else None
    helps = _helps(_with_starter(judged, codes, sides), reader)
    return _with_starter(rows, codes, sides) if helps else None


def _with_starter(rows: TrainingSet, codes: Sequence[str], sides: Floats | Indices) -> TrainingSet:
    """Classes below the middle of the scale share the negative texts, and so on."""
    rows = replace(rows, sides=tuple(sides.tolist()))
    for language, code in enumerate(codes):
        if code in shipped_languages():
            texts, names = zip(*starter_rows(code), strict=True)
            signs = np.array([SENTIMENTS.index(name) - 1 for name in names])
            members = (signs[:, None] == np.sign(sides)).astype(float)
            shared = members / members.sum(1, keepdims=True).clip(1)
            rows = rows.with_starter(texts, shared, language)
    return rows


def _judged_rows(known: TrainingSet) -> TrainingSet:
    """A sample that keeps the rare classes of a lopsided source."""
    commonness = known.labels @ known.labels.sum(0)
    draws = np.random.default_rng(0).random(len(known)) * commonness
    return known[np.sort(draws.argsort()[:_JUDGED_ROWS])]


def _agreement(scores: Floats, rows: TrainingSet, sides: Floats | Indices) -> tuple[float, float]:
    """How well the scores rank the top class above the bottom one, and the standard error."""
    own = sides[rows.labels.argmax(1)]
    low, high = scores[own == sides.min()], scores[own == sides.max()]
    if not (len(low) and len(high)):
        return 0.5, 1.0
    error = np.sqrt((len(low) + len(high) + 1) / (12 * len(low) * len(high)))
    return area_under_curve(low, high), float(error)


def _is_a_scale(means: Floats) -> bool:
    """Whether the classes are degrees of one sentiment, unlike anger, fear and joy."""
    steps = np.diff(np.sort(means)) / np.ptp(means) * (len(means) - 1)  # 1 if they are even
    return bool(steps.max() < 1.75 if len(means) == 3 else steps.max() < 2)


def _helps(rows: TrainingSet, reader: Reader) -> bool:
    """Whether the user's held-out rows get likelier labels with the knowledge than without."""
    settings, texts, own = Settings(folds=3), rows.texts.tolist(), ~rows.in_starter
    if own.sum() < 2 * LEAST_ROWS:
        return True
    try:
        vocabulary = Vocabulary.fit(texts, settings)
    except DacomboError:  # no two rows share a word
        return True
    documents = replace(reader, vocabulary=vocabulary).read_all(texts)
    blocks = {view.name: view(settings).embed(documents) for view in (BagOfWords, WordPolarity)}
    tensors = to_tensors(blocks, choose_device("cpu"))

    def loss(learner: Learner) -> float:
        mine = ~learner.rows.in_starter
        logits = learner.fit_folds([learner.rows] * settings.folds).held_out[mine]
        targets = learner.rows.balanced()[mine]
        return -float((targets * np.log(fit_calibration(logits, targets)(logits) + 1e-9)).sum())

    alone = Learner(take_rows({"bow": tensors["bow"]}, own), rows[own], settings)
    return loss(Learner(tensors, rows, settings)) < loss(alone)
