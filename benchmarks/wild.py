"""The section of accuracy.py on unlike domains."""

from dataclasses import replace
from functools import partial

import peers
from common import print_table
from trials import (
    DEFAULT,
    OTHER_LANGUAGES,
    SMALL_ENCODER,
    THREE_CLASSES,
    TWO_CLASSES,
    figures,
    in_parallel,
    mean,
    trials,
    worst_loss,
)

TABLES = {
    "Two classes, English": TWO_CLASSES,
    "Three classes, English": THREE_CLASSES,
    "Two classes, Arabic and Indonesian": OTHER_LANGUAGES,
}
COLUMNS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "mix_error": "mix error",
    "covered": "range covers",
    "half_width": "half-width",
}


def ready_made(pair):
    """The peers that take no source."""
    test, truth = pair.data()[2]
    classes, found = sorted(set(truth)), {}
    for name, predict in {
        "VADER": partial(peers.vader, classes=len(classes)),
        "transformers pipeline": peers.sentiment_pipeline if len(classes) == 2 else None,
    }.items():
        if predict and pair.target.startswith("en_"):
            answers = predict(test)  # their mix is counted on the test rows, and held to those
            found[name] = figures(answers, truth, classes, truth, answers.mean(0))
    return found


def _peers(pair):
    (texts, labels), (pool, pool_labels), (test, truth) = pair.data()
    fitted = peers.tfidf_with_corrections(texts, labels.tolist(), pool, test)
    classes = sorted(set(labels))
    return ready_made(pair) | {
        name: figures(probabilities, truth, classes, pool_labels, prior)
        for name, (probabilities, prior) in fitted.items()
    }


def row(name, results, unadapted=None):
    loss = worst_loss(results, unadapted) if unadapted else ""
    return [name, *(mean(results, key) for key in COLUMNS), loss]


def _rows(pairs, encoder):
    by_pair = in_parallel(_peers, pairs)
    yield from (row(name, [found[name] for found in by_pair]) for name in by_pair[0])
    on, off = trials(pairs, {"on": {}, "off": {"adapt": False}}).values()
    yield row("dacombo, adapt=False", off)
    yield row("dacombo", on, off)
    if encoder and pairs[0].target.startswith("en_"):
        variants = {"on": {}, "off": {"adapt": False}, "distilled": {"distill": True}}
        on, off, distilled = trials(pairs, variants, replace(DEFAULT, encoder=encoder)).values()
        yield row(f"dacombo, {encoder}", on, off)
        yield row("the same, distilled", distilled)


def wild(encoder=SMALL_ENCODER):
    for title, pairs in TABLES.items():
        print_table(title, ["", *COLUMNS.values(), "worst pair"], _rows(pairs, encoder))
