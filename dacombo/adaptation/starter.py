"""Whether the shipped English knowledge fits a user's labels, and which label is which."""

from dataclasses import replace

import numpy as np

from dacombo.config import Settings
from dacombo.core.arrays import Floats
from dacombo.core.errors import DacomboError
from dacombo.core.inputs import identity
from dacombo.data.starter import starter
from dacombo.training.training_set import STARTER, TrainingSet
from dacombo.views.polarity import WordPolarity, english_share

_JUDGED_ROWS = 2000
# The area under the ROC curve, less two standard errors: from no use at all to full weight.
_AGREEMENT_RAMP = (0.6, 0.7)
_MIN_ENGLISH_SHARE = 0.5
_MIDDLE = (0.15, 0.9)  # where a neutral class lies between the outer ones' polarities


def check_source(rows: TrainingSet, is_multilingual: bool) -> TrainingSet:
    """Note whether the source is the starter. If it cannot read the target, it is of no use."""
    source, pool = rows.identities[rows.in_source], rows.texts[rows.in_pool][:_JUDGED_ROWS].tolist()
    texts, _ = starter(classes=3)
    if not (len(source) > len(texts) / 2 and np.isin(source, [*map(identity, texts)]).all()):
        return rows
    if is_multilingual or not pool or english_share(pool) >= _MIN_ENGLISH_SHARE:
        return replace(rows, starter_is_source=True)
    if rows.labels[rows.is_labelled].any(0).all():
        return rows[~rows.in_source]
    raise DacomboError(
        "the shipped starter is English, and cannot read these texts; give labelled reviews in "
        "their language (--source), labelled rows of each class (--labelled), or a multilingual "
        "encoder (--encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2)"
    )


def with_starter(rows: TrainingSet) -> TrainingSet | None:
    """The rows and the starter's, under the user's labels. None if word polarity does not apply."""
    known = rows[rows.is_true]
    # The rarest classes come first, so that a sample of a lopsided source keeps them.
    rarity = known.labels @ known.labels.sum(0)
    known = known[(np.random.default_rng(0).random(len(known)) * rarity).argsort()[:_JUDGED_ROWS]]
    texts = known.texts.tolist()
    if english_share(texts) < _MIN_ENGLISH_SHARE:
        return None
    polarity = WordPolarity.shipped(Settings()).read(texts)[:, 0].astype(float)
    classes = known.labels.argmax(1)
    means = polarity @ known.labels / known.labels.sum(0).clip(1e-9)
    order = means.argsort()
    agreement = _least_agreement(polarity[classes == order[0]], polarity[classes == order[-1]])
    if not (weight := float(np.interp(agreement, _AGREEMENT_RAMP, (0, 1)))):
        return None
    if not _is_a_scale(means):
        return rows
    # Classes below the middle of the order are negative, those above it positive.
    sides = np.sign(order.argsort() - (len(order) - 1) / 2)
    texts, names = starter(classes=3)
    values = np.array([{"negative": -1, "neutral": 0, "positive": 1}[name] for name in names])
    members = (values[:, None] == sides).astype(float)
    rows = replace(rows, order=tuple(order.tolist()))
    return rows.extended(texts, members * weight / members.sum(1, keepdims=True).clip(1), STARTER)


def _least_agreement(low: Floats, high: Floats) -> float:
    if not (len(low) and len(high)):
        return 0.0
    area = float(np.sign(high[:, None] - low).mean() + 1) / 2
    return area - 2 * float(np.sqrt((len(low) + len(high) + 1) / (12 * len(low) * len(high))))


def _is_a_scale(means: Floats) -> bool:
    """Whether the classes are degrees of one sentiment, unlike anger, fear and joy."""
    if len(means) <= 3:
        low, *middle, high = np.sort(means)
        return all(_MIDDLE[0] < (mean - low) / (high - low) < _MIDDLE[1] for mean in middle)
    steps = np.diff(np.sort(means)) / np.ptp(means)
    return bool(steps.max() < 2 / (len(means) - 1))
