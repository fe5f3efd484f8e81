"""Pairs of domains, and what becomes of dacombo on each."""

import gzip
import json
import logging
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import recombined, reviews
from disturbances import disturbed

from dacombo import pipeline, starter
from dacombo.adaptation.hyperparameters import Hyperparameters
from dacombo.adaptation.quantifiers import JointModel
from dacombo.config import Settings
from dacombo.data.corpora import parse_pairs
from dacombo.runs.scores import one_hot, score
from dacombo.training.training_set import TrainingSet

DEFAULT = Settings()
SMALL_ENCODER = "intfloat/e5-small-v2"
# DACOMBO_SPLIT=dev scores rows that no test figure uses. Defaults are tuned on those.
TUNING = os.environ.get("DACOMBO_SPLIT") == "dev"
LEFT_OUT = Path(__file__).with_name("left_out.json")  # written by hyperparameters.py
# These files share texts, or products, so they are left out together.
_FAMILIES = {
    "en_by_airline": "en_airline_tweets",
    "en_by_candidate": "en_politics_tweets",
    "fr_by_app": "fr_apps",
}


def family(pair):
    while hasattr(pair, "pair"):
        pair = pair.pair
    if isinstance(pair, Amazon):
        return f"{pair.language}_{pair.target}"
    return _FAMILIES.get(pair.target, pair.target)


def left_out(settings, pair):
    """The settings, with hyperparameters that were fitted without the pair's target."""
    if settings.quantifier != "joint":
        return settings
    folds = json.loads(LEFT_OUT.read_text())
    (fitted,) = (fold["fitted"] for fold in folds if family(pair) in fold["left_out"])
    return replace(settings, quantifier=JointModel(Hyperparameters(**fitted)))


@dataclass(frozen=True)
class Wild:
    """A pair of unlike domains. docs/accuracy.md gives the protocol."""

    source: str
    target: str
    classes: int = 2

    def data(self, tuning=TUNING):
        """The source, the pool and the test, each as texts and labels."""
        test = (2000, 3000) if tuning else (0, 500)
        if tuning and len(_wild_rows(self.target)) < 2400:
            test = (500, 2000)
        target = [wild(self.target, *span, self.classes) for span in ((500, 2000), test)]
        if self.source == "starter":
            texts, labels = starter(self.classes)
            return (texts, np.array(labels)), *target
        return wild(self.source, 0, 2000, self.classes), *target


@dataclass(frozen=True)
class Amazon:
    """A pair of Webis or Blitzer, with the target cut to a share of positives."""

    corpus: str
    language: str
    source: str
    target: str
    share: float = 0.5

    def data(self, tuning=TUNING):
        read = partial(reviews, self.corpus, self.language)
        pool, test = (
            _at_share(read(self.target, split), self.share) for split in ("train", "test")
        )
        if tuning:
            rows = np.random.default_rng(0).permutation(len(pool[0]))
            pool, test = (take(pool, part) for part in np.split(rows, [len(rows) * 2 // 3]))
        return read(self.source, "train"), pool, test


@dataclass(frozen=True)
class Recombined:
    """A pair whose pool is 4,000 texts made of the sentences of 500."""

    pair: Amazon

    def data(self, tuning=TUNING):
        source, pool, test = self.pair.data(tuning)
        pool, texts, labels = _some(pool, 500), [], []
        for label, count in zip(*np.unique(pool[1], return_counts=True), strict=True):
            texts += recombined(take(pool, np.flatnonzero(pool[1] == label))[0], 8 * count, "")
            labels += [label] * 8 * count
        return source, (texts, np.array(labels)), test


@dataclass(frozen=True)
class Reposted:
    """A pair whose pool has each text 2.5 times on average, under different signatures."""

    pair: Amazon | Wild

    def data(self, tuning=TUNING):
        source, pool, test = self.pair.data(tuning)
        copies = np.random.default_rng(0).geometric(0.4, len(pool[0]))
        texts, labels = take(pool, np.arange(len(copies)).repeat(copies))
        return source, ([f"{text} via user{at}" for at, text in enumerate(texts)], labels), test


@dataclass(frozen=True)
class NoisySource:
    """A pair with the labels of 60% of its source's rows shuffled."""

    pair: Wild

    def data(self, tuning=TUNING):
        (texts, labels), pool, test = self.pair.data(tuning)
        rng = np.random.default_rng(0)
        noisy = np.where(rng.random(len(labels)) < 0.6, rng.permutation(labels), labels)
        return (texts, noisy), pool, test


@dataclass(frozen=True)
class Disturbed:
    """A pair whose target's texts all get something that changes no opinion."""

    pair: Wild
    kind: str

    def data(self, tuning=TUNING):
        source, *target = self.pair.data(tuning)
        return source, *((disturbed(texts, self.kind), labels) for texts, labels in target)


def amazon(corpus, language, share=0.5):
    return [Amazon(corpus, language, *pair, share) for pair in parse_pairs("all", corpus)]


def _crossed(sources, targets, classes=2):
    return [
        Wild(f"en_{source}", f"en_{target}", classes)
        for source in sources.split()
        for target in targets.split()
        if source != target
    ]


TWO_CLASSES = _crossed(
    "books instruments hotels airline_reviews",
    "apps airline_tweets steam alexa sst opentable glassdoor hotels instruments airline_reviews",
)
THREE_CLASSES = _crossed(
    "hotels sst tweeteval", "apps airline_tweets opentable glassdoor airline_reviews hotels", 3
)
NO_SOURCE = [replace(pair, source="starter") for pair in TWO_CLASSES if pair.source == "en_books"]
MORE_ENGLISH = [
    Wild("starter", f"en_{name}")
    for name in ("tweeteval", "politics_tweets", "restaurant_reasons", "course_reasons")
]
_BOTH_WAYS = (
    "ar_products ar_restaurants, ar_restaurants ar_tweets, id_reviews id_tweets, "
    "ja_amazon ja_hotels, ko_movies ko_hotels, zh_amazon zh_takeaway, de_apps de_tweets, "
    "fr_apps fr_tweets, es_restaurants es_tweets, pt_marketplace pt_tweets, "
    "ru_pickup_points ru_telecom_tweets"
)
OTHER_LANGUAGES = [
    Wild(*names.split()[::way]) for names in _BOTH_WAYS.split(",") for way in (1, -1)
]
OTHER_TARGETS = [
    Wild("starter", target)
    for target in sorted({"it_tweets", "th_social", *(pair.target for pair in OTHER_LANGUAGES)})
]


def with_neutral(pairs):
    return [replace(of, classes=3) for of in pairs if of.target not in ("en_steam", "zh_takeaway")]


@cache
def _wild_rows(domain):
    if domain == "en_books":
        return list(zip(*reviews("webis", "en", "books", "train"), strict=True))
    return [(row["text"], row["label"]) for row in wild_records(domain)]


def wild_records(domain):
    with gzip.open(Path(os.environ["DACOMBO_DATA"], "wild", f"{domain}.jsonl.gz")) as file:
        return list(map(json.loads, file))


def wild(domain, start, stop, classes=2):
    rows = [row for row in _wild_rows(domain)[start:stop] if classes > 2 or row[1] != "neutral"]
    return [text for text, _ in rows], np.array([label for _, label in rows])


def take(data, rows):
    return [data[0][row] for row in rows], data[1][rows]


def _some(data, count):
    return take(data, np.random.default_rng(0).permutation(len(data[0]))[:count])


def _at_share(data, share):
    """The largest subset in which this share is positive."""
    rng = np.random.default_rng(0)
    sides = [rng.permutation(np.flatnonzero(data[1] == name)) for name in ("negative", "positive")]
    size = min(len(sides[0]) / (1 - share), len(sides[1]) / share)
    counts = round(size * (1 - share)), round(size * share)
    return take(data, np.sort(np.r_[sides[0][: counts[0]], sides[1][: counts[1]]]))


def figures(probabilities, truth, classes, pool_labels=None, prior=None):
    """What is reported of any tool on one pair."""
    found = vars(score(probabilities, one_hot(truth, classes)))
    if prior is not None:
        found["mix_error"] = abs(prior - one_hot(pool_labels, classes).mean(0)).sum() / 2
    return found


def model_figures(model, probabilities, truth, pool_labels):
    estimates = model.assessment.estimates
    found = figures(probabilities, truth, model.classes, pool_labels, estimates.class_mix)
    low, high = estimates.accuracy_range
    ends, true_mix = (
        np.transpose(estimates.class_mix_range),
        one_hot(pool_labels, model.classes).mean(0),
    )
    return found | {
        "estimate_error": abs(estimates.accuracy - found["accuracy"]),
        "covered": low <= found["accuracy"] <= high,
        "half_width": (high - low) / 2,
        "mix_covered": np.mean((ends[0] <= true_mix) & (true_mix <= ends[1])),
        "mix_half_width": np.mean(ends[1] - ends[0]) / 2,
        "outside": max(
            0,
            low - found["accuracy"],
            found["accuracy"] - high,
            *(ends[0] - true_mix),
            *(true_mix - ends[1]),
        ),
        "mix": estimates.class_mix,
    }


def _trial(variants, prepared, tuning, pair):
    (texts, labels), (pool, pool_labels), (test, truth) = pair.data(tuning)
    rows = TrainingSet.of(texts, labels.tolist(), pool, seed=prepared.random_state)

    def prepare(**changes):
        corpus = pipeline.prepare(rows, replace(prepared, **changes))
        return corpus, corpus.embedder.embed(test), tuning and corpus.embedder.embed(pool)

    shared, results = prepare(), []
    for variant in variants:
        changes = {key: value for key, value in variant.items() if "." not in key}
        with ExitStack() as patches:
            for key in variant.keys() - changes.keys():
                patches.enter_context(patch(f"dacombo.{key}", variant[key]))
            corpus, embedded, own = (
                prepare(**changes) if changes.pop("own_views", False) else shared
            )
            model = pipeline.train(corpus, left_out(replace(prepared, **changes), pair)).model
        found = model_figures(
            model, model.calibrate(model.score_embedded(embedded)), truth, pool_labels
        )
        if own:
            in_pool = figures(
                model.calibrate(model.score_embedded(own)), pool_labels, model.classes
            )
            found["pool_calibration_error"] = in_pool["calibration_error"]
        results.append(found)
    return results


def trials(pairs, variants, prepared=DEFAULT, tuning=TUNING):
    """For each variant, its figures on every pair. The variants share the views of `prepared`."""
    by_pair = in_parallel(partial(_trial, list(variants.values()), prepared, tuning), pairs)
    return dict(zip(variants, zip(*by_pair, strict=True), strict=True))


@cache
def _workers():
    os.environ["OMP_NUM_THREADS"] = "1"  # also makes the figures the same on any number of cores
    quiet = {"initializer": logging.disable, "initargs": (logging.WARNING,)}
    return ProcessPoolExecutor(min(os.cpu_count(), 8), get_context("spawn"), **quiet)


def in_parallel(work, items):
    return list(_workers().map(work, items))


def mean(results, key="accuracy"):
    return f"{100 * np.mean([found[key] for found in results]):.1f}" if key in results[0] else ""


def worst_loss(results, others, key="macro_f1"):
    gains = (one[key] - other[key] for one, other in zip(results, others, strict=True))
    return f"{100 * min(gains):+.1f}"


def worst(results, key="outside"):
    return f"{100 * max(found[key] for found in results):.1f}" if key in results[0] else ""
