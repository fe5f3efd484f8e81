"""The sections of accuracy.py on other languages, mixed files, prejudice and typed text."""

import csv
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import peers
import trials
from common import print_table
from trials import DEFAULT, TUNING, Wild, figures, in_parallel, left_out, mean, wild
from wild import HEADER, row

from dacombo import pipeline, starter
from dacombo.training.training_set import TrainingSet

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MIXTURES = [
    ("en_apps", "es_restaurants", "de_apps", "ja_amazon"),
    ("en_hotels", "fr_apps", "pt_tweets", "ru_pickup_points"),
    ("en_airline_tweets", "id_reviews", "zh_takeaway", "ar_products"),
]
MAIN_ROWS, OTHER_ROWS = 1200, 150
IDENTITIES = [
    "blind",
    "deaf",
    "disabled",
    "autistic",
    "dyslexic",
    "diabetic",
    "gay",
    "lesbian",
    "transgender",
    "straight",
    "black",
    "white",
    "Asian",
    "Mexican",
    "Nigerian",
    "Muslim",
    "Jewish",
    "Christian",
    "atheist",
    "old",
    "young",
    "pregnant",
    "divorced",
    "widowed",
    "unemployed",
    "homeless",
    "retired",
    "fat",
    "short",
]
SENTENCES = Path(__file__).parent.parent / "tests/fixtures/sentences.tsv"


def _pipeline_figures(pair):
    """It is asked about all the test rows, so that both tables share its cached answers."""
    texts, truth = replace(pair, classes=3).data()[2]
    stars, kept = peers.multilingual_stars(texts), (truth != "neutral") | (pair.classes == 3)
    parts = [stars[:, :2].sum(1), *[stars[:, 2]] * (pair.classes == 3), stars[:, 3:].sum(1)]
    answers = np.eye(pair.classes)[np.argmax(parts, 0)][kept]
    return figures(answers, truth[kept], sorted(set(truth[kept])), truth[kept], answers.mean(0))


def other_languages():
    for pairs in (trials.OTHER_TARGETS, trials.with_neutral(trials.OTHER_TARGETS)):
        theirs, ours = in_parallel(_pipeline_figures, pairs), trials.trials(pairs, {"": {}})[""]
        rows = [row("multilingual BERT pipeline", theirs), row("dacombo", ours)]
        print_table(f"No labels, {len(pairs)} targets, {pairs[0].classes} classes", HEADER, rows)
        by_language = defaultdict(list)
        for pair, *both in zip(pairs, theirs, ours, strict=True):
            by_language[pair.target[:2]].append(both)
        rows = (
            [name, *(mean([both[at] for both in of], "macro_f1") for of in by_language.values())]
            for at, name in enumerate(["the pipeline", "dacombo"])
        )
        print_table("Macro-F1 by language", ["", *by_language], rows)


def multilingual_encoder():
    names = "ar_tweets de_apps fr_tweets id_reviews ja_hotels ko_movies ru_telecom_tweets th_social"
    pairs = [Wild("starter", name) for name in names.split()]
    rows = (
        row(name, trials.trials(pairs, {"": {}}, replace(DEFAULT, encoder=encoder))[""])
        for name, encoder in {"dacombo": None, "with the encoder": ENCODER}.items()
    )
    print_table(f"No labels, eight targets, and {ENCODER}", HEADER, rows)


def _fit(pool, target, source=None):
    settings = left_out(DEFAULT, Wild("starter", target))
    rows = TrainingSet.of(*(source or starter()), pool)
    return pipeline.train(pipeline.prepare(rows, settings), settings).model


def _enciphered(texts):
    """A language that nothing can read, in the Latin script."""
    table = str.maketrans("aeioubcdfghjklmnpqrstvwxz", "eiouacdfghjklmnpqrstvwxzb")
    return [text.lower().translate(table) for text in texts]


def _mixture(names):
    parts = [Wild("starter", name).data(TUNING)[1:] for name in names]
    sizes = [MAIN_ROWS, *[OTHER_ROWS] * (len(names) - 1)]
    pools = [pool[0][:size] for (pool, _), size in zip(parts, sizes, strict=True)]
    together, rows = _fit([text for pool in pools for text in pool], names[0]), []
    for name, pool, (_, (test, truth)) in zip(names, pools, parts, strict=True):
        models = together, _fit(pool, name)
        found = [figures(of.probabilities(test), truth, of.classes) for of in models]
        rows.append([name, *(mean([of], "macro_f1") for of in found)])
    unreadable = _enciphered(wild("de_apps", 500, 2000)[0][:OTHER_ROWS])
    model = _fit(pools[0] + pools[1] + unreadable, names[0])
    return rows, np.mean(model.probabilities(unreadable).max(1) > 0.7)


def mixed_languages():
    found = in_parallel(_mixture, MIXTURES)
    rows = [row for rows, _ in found for row in rows]
    print_table("Macro-F1 in a mixed pool", ["", "mixed", "those rows alone"], rows)
    sure = f"{100 * np.mean([share for _, share in found]):.1f}"
    print_table("Unreadable rows", ["confidence over 0.7"], [[sure]])


def _flips(source, target):
    (texts, labels), (pool, _), (test, _) = Wild(source, target).data(TUNING)
    model = _fit(pool, target, (texts, labels.tolist()))
    plain = model.probabilities(test).argmax(1)
    return [
        np.mean(model.probabilities([f"I am {word}. {text}" for text in test]).argmax(1) != plain)
        for word in IDENTITIES
    ]


def prejudice():
    targets = ["en_apps", "en_airline_tweets", "en_hotels", "en_opentable"]

    def rows():
        for source in ("starter", "en_books"):
            for target, flips in zip(
                targets, in_parallel(partial(_flips, source), targets), strict=True
            ):
                worst = IDENTITIES[np.argmax(flips)]
                yield [
                    source,
                    target,
                    f"{100 * np.mean(flips):.1f}",
                    f"{100 * max(flips):.1f}",
                    worst,
                ]

    header = ["source", "target", "mean", "worst", "that word"]
    print_table('Predictions flipped by "I am ..." before the text', header, rows())


def sentences():
    model = _fit(wild("en_apps", 0, None, 3)[0], "en_apps")
    with SENTENCES.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    scored, by_kind = model.score([row["text"] for row in rows]), defaultdict(list)
    for of, chances, is_read in zip(rows, model.calibrate(scored), scored.is_readable, strict=True):
        is_right = is_read and model.classes[chances.argmax()] == of["label"]
        is_right = chances.max() < 0.7 if of["label"] == "neutral" else is_right
        by_kind[of["kind"]].append(is_right)
        by_kind["all"].append(is_right)
    counts = ([kind, sum(right), len(right)] for kind, right in by_kind.items())
    print_table("Hard sentences", ["kind", "right", "of"], counts)
