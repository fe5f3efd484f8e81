"""The sections of accuracy.py on unlike domains."""

from dataclasses import replace
from functools import partial

import numpy as np
import peers
from common import print_table
from disturbances import KINDS
from trials import (
    DEFAULT,
    MORE_ENGLISH,
    NO_SOURCE,
    OTHER_LANGUAGES,
    SMALL_ENCODER,
    THREE_CLASSES,
    TWO_CLASSES,
    Disturbed,
    Wild,
    figures,
    in_parallel,
    mean,
    trials,
    with_neutral,
    worst,
    worst_loss,
)

TABLES = {
    "Two classes, English": TWO_CLASSES,
    "Three classes, English": THREE_CLASSES,
    "Two classes, other languages": OTHER_LANGUAGES,
}
COLUMNS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "mix_error": "mix error",
    "covered": "accuracy's range covers",
    "half_width": "±",
    "mix_covered": "mix's range covers",
    "mix_half_width": "± ",
}
HEADER = ["", *COLUMNS.values(), "furthest outside", "worst pair"]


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
    fitted = peers.tfidf_with_corrections(texts, labels.tolist(), pool, test, pair.target[:2])
    classes = sorted(set(labels))
    return ready_made(pair) | {
        name: figures(probabilities, truth, classes, pool_labels, prior)
        for name, (probabilities, prior) in fitted.items()
    }


def row(name, results, unadapted=None):
    loss = worst_loss(results, unadapted) if unadapted else ""
    return [name, *(mean(results, key) for key in COLUMNS), worst(results), loss]


def _rows(pairs):
    on, off = trials(pairs, {"on": {}, "off": {"adapt": False, "own_views": True}}).values()
    yield row("dacombo, adapt=False", off)
    yield row("dacombo", on, off)


def wild():
    for title, pairs in TABLES.items():
        print_table(title, HEADER, _rows(pairs))


def no_source():
    english = NO_SOURCE + MORE_ENGLISH
    print_table("No labels at all, English", HEADER, _rows(english))
    print_table("No labels at all, English, three classes", HEADER, _rows(with_neutral(english)))


def wild_peers():
    for title, pairs in TABLES.items():
        by_pair = in_parallel(_peers, pairs)
        print_table(title, HEADER, (row(name, [of[name] for of in by_pair]) for name in by_pair[0]))


def no_starter():
    def rows():
        for title, pairs in TABLES.items():
            variants = {"on": {}, "off": {"adapt": False}}
            yield row(title, *trials(pairs, variants, replace(DEFAULT, starter=False)).values())

    print_table("Without shipped knowledge", HEADER, rows())


def english_encoder():
    variants = {f"dacombo, {SMALL_ENCODER}": {}, "the same, distilled": {"distill": True}}
    results = trials(NO_SOURCE, variants, replace(DEFAULT, encoder=SMALL_ENCODER))
    results = trials(NO_SOURCE, {"dacombo": {}}) | results
    print_table("No labels, ten English targets", HEADER, (row(*of) for of in results.items()))


def disturbed():
    names = ("airline_tweets", "apps", "hotels", "opentable")
    pairs = [Wild("starter", f"en_{name}") for name in names]
    plain = trials(pairs, {"": {}})[""]

    def rows():
        for kind in KINDS:
            results = trials([Disturbed(pair, kind) for pair in pairs], {"": {}})[""]
            moves = [abs(a["mix"][0] - b["mix"][0]) for a, b in zip(results, plain, strict=True)]
            both = [{"covered": (of["covered"] + of["mix_covered"]) / 2} for of in results]
            moved = f"{100 * np.max(moves):.1f}"
            yield [kind, worst_loss(results, plain), moved, mean(both, "covered"), worst(results)]

    header = ["", "worst change in macro-F1", "in the mix", "ranges cover", "furthest outside"]
    print_table("Disturbed pools", header, rows())
