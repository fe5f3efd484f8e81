"""The section of accuracy.py on unlike domains."""

from dataclasses import replace
from functools import partial
from itertools import starmap

import peers
from common import print_table
from trials import (
    DEFAULT,
    NO_SOURCE,
    OTHER_LANGUAGES,
    SMALL_ENCODER,
    THREE_CLASSES,
    TWO_CLASSES,
    Wild,
    figures,
    in_parallel,
    mean,
    trials,
    worst_loss,
)

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TABLES = {
    "Two classes, English": TWO_CLASSES,
    "Three classes, English": THREE_CLASSES,
    "Two classes, Arabic and Indonesian": OTHER_LANGUAGES,
}
COLUMNS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "mix_error": "mix error",
    "covered": "accuracy's range covers",
    "half_width": "half-width",
    "mix_covered": "mix's range covers",
    "mix_half_width": "half-width ",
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


def _rows(pairs):
    by_pair = in_parallel(_peers, pairs)
    yield from (row(name, [found[name] for found in by_pair]) for name in by_pair[0])
    on, off = trials(pairs, {"on": {}, "off": {"adapt": False}}).values()
    yield row("dacombo, adapt=False", off)
    yield row("dacombo", on, off)
    if pairs[0].target.startswith("en_"):
        yield row(
            "dacombo, starter=False", trials(pairs, {"": {}}, replace(DEFAULT, starter=False))[""]
        )
        variants = {"on": {}, "off": {"adapt": False}, "distilled": {"distill": True}}
        on, off, distilled = trials(
            pairs, variants, replace(DEFAULT, encoder=SMALL_ENCODER)
        ).values()
        yield row(f"dacombo, {SMALL_ENCODER}", on, off)
        yield row("the same, distilled", distilled)


def wild():
    for title, pairs in TABLES.items():
        print_table(title, ["", *COLUMNS.values(), "worst pair"], _rows(pairs))


def no_source():
    def rows(pairs, encoder):
        if pairs[0].target.startswith("en_"):
            by_pair = in_parallel(ready_made, pairs)
            yield from (row(name, [found[name] for found in by_pair]) for name in by_pair[0])
            yield row("dacombo", trials(pairs, {"": {}})[""])
        variants = {f"dacombo, {encoder}": {}, "the same, distilled": {"distill": True}}
        yield from starmap(row, trials(pairs, variants, replace(DEFAULT, encoder=encoder)).items())

    header = ["", *COLUMNS.values(), ""]
    print_table("No labels at all, English", header, rows(NO_SOURCE, SMALL_ENCODER))
    three = [replace(pair, classes=3) for pair in NO_SOURCE if pair.target != "en_steam"]
    print_table("No labels at all, three classes", header, rows(three, SMALL_ENCODER))


def multilingual():
    targets = ["ja_music", "ar_products", "ar_restaurants", "ar_tweets", "id_reviews", "id_tweets"]
    settings = replace(DEFAULT, encoder=MULTILINGUAL_ENCODER)
    results = trials([Wild("starter", target) for target in targets], {"": {}}, settings)[""]
    rows = (row(target, [found]) for target, found in zip(targets, results, strict=True))
    print_table(
        f"The English starter and {MULTILINGUAL_ENCODER}", ["", *COLUMNS.values(), ""], rows
    )
