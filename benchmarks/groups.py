"""The section of accuracy.py on shares by group."""

from dataclasses import dataclass, replace

import numpy as np
import trials
from common import print_table
from trials import DEFAULT, TUNING, Wild, family, in_parallel, left_out, mean, take, wild

from dacombo import pipeline
from dacombo.analysis.shares import shares_of_scored
from dacombo.training.training_set import TrainingSet

LEAST_ROWS = 60
GROUP_ROWS, GROUP_SHARES = 300, (0.1, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class Natural:
    """A whole file with its own groups, and so many random labels."""

    pair: Wild
    labels: int
    draw: int = 0

    def data(self, tuning):
        """The pool, and the texts to give shares for, with their labels and groups."""
        rows = trials.wild_records(self.pair.target)[2000 * tuning :]
        rows = [row for row in rows if self.pair.classes > 2 or row["label"] != "neutral"]
        texts = [row["text"] for row in rows]
        labels, groups = (np.array([str(row[key]) for row in rows]) for key in ("label", "group"))
        return (texts, labels), (texts, labels, groups)


@dataclass(frozen=True)
class ByMix(Natural):
    """Groups of new rows that differ in their mix alone, drawn with replacement."""

    def data(self, tuning):
        _, pool, test = self.pair.data(tuning)
        if not tuning:
            more = wild(self.pair.target, 3000, None)
            test = test[0] + more[0], np.array([*test[1], *more[1]])
        rng, rows = np.random.default_rng(0), []
        for share in GROUP_SHARES:
            for label, part in (("positive", share), ("negative", 1 - share)):
                rows += rng.choice(
                    np.flatnonzero(test[1] == label), round(GROUP_ROWS * part)
                ).tolist()
        return pool, (*take(test, rows), np.repeat(GROUP_SHARES, GROUP_ROWS).astype(str))


@dataclass(frozen=True)
class Retweeted(Natural):
    """One group, in which a few texts are repeated very often under other names."""

    def data(self, tuning):
        pool = self.pair.data(tuning)[1]
        copies = np.random.default_rng(self.draw).zipf(2.0, len(pool[0])).clip(0, 400)
        texts, labels = take(pool, np.arange(len(copies)).repeat(copies))
        texts = [f"RT @user{at % 50}: {text}" for at, text in enumerate(texts)]
        return (texts, labels), (texts, labels, np.full(len(texts), "all"))


def natural(labels, draws=1):
    return [
        Natural(Wild("starter", name, classes), labels, draw)
        for name in ("en_by_airline", "en_by_candidate", "fr_by_app")
        for classes in (2, 3)
        for draw in range(draws)
    ]


def by_mix(labels, pairs=trials.TWO_CLASSES[::2]):
    return [ByMix(pair, labels) for pair in pairs]


def scored_groups(case, tuning=TUNING, settings=None):
    settings = settings or left_out(DEFAULT, case)
    (pool, pool_labels), (texts, labels, groups) = case.data(tuning)
    source, source_labels = case.pair.data(tuning)[0]
    picked = np.random.default_rng([case.draw, tuning]).permutation(len(pool))[: case.labels]
    labelled = [(pool[at], str(pool_labels[at])) for at in picked]
    rows = TrainingSet.of(source, source_labels.tolist(), pool, labelled=labelled)
    model = pipeline.train(pipeline.prepare(rows, settings), settings).model
    scored = model.score(texts)
    return {
        "family": family(case),
        "model": replace(model, embedder=None, network=None),  # all that a tally needs
        "scored": scored,
        "counted": model.calibrate(scored).argmax(1) == 0,
        "is_negative": labels == "negative",
        "groups": groups,
    }


def group_errors(found, group_sds=None):
    """Figures for each group's share of negatives."""
    model, results = found["model"], []
    if group_sds:
        model = replace(model, assessment=replace(model.assessment, group_sds=group_sds))
    for share in shares_of_scored(model, found["scored"], found["groups"].tolist()):
        own = found["groups"] == share["group"]
        if share["class"] == "negative" and own.sum() >= LEAST_ROWS:
            truth = found["is_negative"][own].mean()
            outside = max(share["low"] - truth, truth - share["high"], 0)
            results.append(
                {
                    "error": abs(share["share"] - truth),
                    "counting": abs(found["counted"][own].mean() - truth),
                    "covered": not outside,
                    "half_width": (share["high"] - share["low"]) / 2,
                    "outside": outside,
                }
            )
    return results


def _errors(case):
    return group_errors(scored_groups(case))


def groups():
    tweets = [Wild("starter", f"en_{name}") for name in ("airline_tweets", "politics_tweets")]
    tables = {
        "natural, no labels": natural(0),
        "natural, 100 labels": natural(100, draws=3),
        "mix alone, no labels": by_mix(0),
        "mix alone, 100 labels": by_mix(100),
        "retweets, 100 labels": [Retweeted(of, 100, draw) for of in tweets for draw in range(5)],
    }

    def row(name, cases):
        results = [result for found in in_parallel(_errors, cases) for result in found]
        keys = ("error", "counting", "covered", "half_width")
        return [name, len(results), *(mean(results, key) for key in keys), trials.worst(results)]

    header = ["", "groups", "error", "counting's", "covers", "half-width", "furthest outside"]
    print_table("Shares by group", header, (row(*table) for table in tables.items()))
