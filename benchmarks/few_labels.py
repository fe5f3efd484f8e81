"""The section of accuracy.py on a few target labels, and on shares."""

from dataclasses import replace
from functools import partial

import numpy as np
import peers
from common import print_table
from trials import (
    DEFAULT,
    SMALL_ENCODER,
    THREE_CLASSES,
    TUNING,
    TWO_CLASSES,
    figures,
    in_parallel,
    left_out,
    mean,
    model_figures,
    take,
    wild,
    worst,
    worst_loss,
)

from dacombo import pipeline
from dacombo.analysis.shares import shares_of_scored
from dacombo.inference.file_scoring import Verdicts
from dacombo.inference.suggestions import choose_rows
from dacombo.training.training_set import TrainingSet

# How many rows are labelled, how they are chosen, and in how many draws for each pair.
PLANS = [
    (0, "", 1),
    (30, "random", 1),
    (100, "random", 2),
    (100, "suggested", 1),
    (300, "random", 1),
]
SHORT_PLANS = [(0, "", 1), (30, "random", 1), (100, "random", 1), (300, "random", 1)]
GROUP_ROWS, GROUP_SHARES = 300, (0.1, 0.3, 0.5, 0.7, 0.9)
COLUMNS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "covered": "accuracy's range covers",
    "mix_covered": "mix's range covers",
    "mix_half_width": "its half-width",
}


def _rng(pair, draw):
    return np.random.default_rng([draw, *f"{pair.source} {pair.target}".encode()])


def _pair(settings, plans, pair):
    (texts, labels), (pool, pool_labels), (test, truth) = pair.data()
    settings, found = left_out(settings, pair), {}
    for count, how, draws in plans:
        for draw in range(draws):
            picked = _rng(pair, draw).permutation(len(pool))[:count]
            if how == "suggested":
                first = found[0, ""][0]["model"]
                picked = choose_rows(
                    replace(first, settings=replace(settings, random_state=draw)), pool, count
                )
            given, their_labels = take((pool, pool_labels), picked)
            labelled = list(zip(given, their_labels.tolist(), strict=True))
            corpus = pipeline.prepare(
                TrainingSet.of(texts, labels.tolist(), pool, labelled=labelled), settings
            )
            trained = pipeline.train(corpus, settings)
            model, embedded = trained.model, corpus.embedder.embed(test)
            probabilities = model.calibrate(model.score_embedded(embedded))
            result = model_figures(model, probabilities, truth, pool_labels)
            if settings.encoder and count:
                own = corpus.embedder.embed(given).blocks["encoder"]
                theirs = peers.logistic_regression(
                    own, their_labels, embedded.blocks["encoder"], model.classes
                )
                result["alone"] = figures(theirs, truth, model.classes)
            if not settings.encoder and len(model.classes) == 2:
                at, least = Verdicts(recall=("negative", 0.9)).threshold(model)
                result["caught"] = np.mean(probabilities[truth == "negative", at] >= least)
                if count in (0, 100) and how != "suggested" and not draw:
                    result["shares"] = _shares(pair, trained, with_peers=bool(count))
                if count == 100:
                    result["peer_ranges"] = _peer_ranges(trained, pool_labels)
            found.setdefault((count, how), []).append(result | {"model": model})
    return {
        plan: [{**result, "model": None} for result in results] for plan, results in found.items()
    }


def _held_out(trained):
    """The labelled rows' log-odds and labels, and the other pool rows' log-odds."""
    rows, odds = trained.rows, np.diff(trained.held_out_logits)[:, 0]
    return (
        odds[rows.is_labelled],
        rows.labels[rows.is_labelled].argmax(1),
        odds[rows.in_pool & ~rows.is_true],
    )


def _peer_ranges(trained, pool_labels):
    truth, ranges = np.mean(pool_labels == "positive"), peers.mix_ranges(*_held_out(trained))
    return {
        name: {"mix_covered": low <= truth <= high, "mix_half_width": (high - low) / 2}
        for name, (low, high) in ranges.items()
    }


def _shares(pair, trained, with_peers):
    """Groups are drawn, with replacement, from rows that no fit has seen."""
    spans = (
        [(2000, 3000)]
        if TUNING and pair.data()[2][0] != pair.data()[1][0]
        else [(0, 500), (3000, None)]
    )
    parts = [wild(pair.target, *span) for span in spans]
    texts, is_positive = (
        [t for part in parts for t in part[0]],
        np.concatenate([part[1] for part in parts]) == "positive",
    )
    model, rng, found = trained.model, _rng(pair, 0), {}
    scored = model.score(texts)
    quantifiers = peers.quantifiers(*_held_out(trained)[:2]) if with_peers else {}
    for share in GROUP_SHARES:
        positives = round(GROUP_ROWS * share)
        rows = np.r_[
            rng.choice(np.flatnonzero(is_positive), positives),
            rng.choice(np.flatnonzero(~is_positive), GROUP_ROWS - positives),
        ]
        group = scored.take(rows)
        ours = shares_of_scored(model, group)[1]
        estimates = {
            "dacombo": ours["share"],
            "counting predictions": model.calibrate(group).argmax(1).mean(),
        }
        estimates |= {
            name: quantify(np.diff(group.logits)) for name, quantify in quantifiers.items()
        }
        for name, estimate in estimates.items():
            found.setdefault(name, []).append({"error": abs(estimate - share)})
        found["dacombo"][-1] |= {
            "covered": ours["low"] <= share <= ours["high"],
            "half_width": (ours["high"] - ours["low"]) / 2,
        }
    return found


def _gathered(results, key):
    by_name = {}
    for result in results:
        for name, found in result.get(key, {}).items():
            by_name.setdefault(name, []).extend(found if isinstance(found, list) else [found])
    return by_name


def curve(title, pairs, settings, plans):
    by_pair = in_parallel(partial(_pair, settings, plans), pairs)
    results = {plan: [result for found in by_pair for result in found[plan]] for plan in by_pair[0]}

    def row(plan):
        pair_means = [
            {"macro_f1": np.mean([r["macro_f1"] for r in found[plan]])} for found in by_pair
        ]
        alone = [result["alone"] for result in results[plan] if "alone" in result]
        return [
            f"{plan[0]} {plan[1]}",
            *(mean(results[plan], key) for key in (*COLUMNS, "caught")),
            worst(results[plan]),
            worst_loss(pair_means, results[0, ""]),
            mean(alone, "macro_f1") if alone else "",
        ]

    header = [
        "labels",
        *COLUMNS.values(),
        "recall at 0.9",
        "furthest outside",
        "worst pair",
        "the encoder on the labels alone",
    ]
    print_table(title, header, map(row, results))
    return results


def labels():
    results = curve("Two classes", TWO_CLASSES, DEFAULT, PLANS)
    keys = ("mix_covered", "mix_half_width")
    ranges = _gathered(results[100, "random"], "peer_ranges")
    rows = ([name, *(mean(found, key) for key in keys)] for name, found in ranges.items())
    print_table(
        "The mix's range from the same 100 random labels", ["", "covers", "half-width"], rows
    )
    keys = ("error", "covered", "half_width")
    rows = (
        [plan[0], name, *(mean(found, key) for key in keys)]
        for plan in ((0, ""), (100, "random"))
        for name, found in _gathered(results[plan], "shares").items()
    )
    print_table(f"Shares in groups of {GROUP_ROWS}", ["labels", "", *keys], rows)


def more_labels():
    with_encoder = replace(DEFAULT, encoder=SMALL_ENCODER)
    curve("Two classes, with the encoder", TWO_CLASSES, with_encoder, SHORT_PLANS)
    curve("Three classes", THREE_CLASSES, DEFAULT, SHORT_PLANS)
    curve("Three classes, with the encoder", THREE_CLASSES, with_encoder, SHORT_PLANS)


def _setfit(pair):
    _, pool, (test, truth) = pair.data()
    given, their_labels = take(pool, _rng(pair, 0).permutation(len(pool[0]))[:100])
    theirs = peers.setfit(SMALL_ENCODER, given, their_labels.tolist(), test)
    ours = _pair(replace(DEFAULT, encoder=SMALL_ENCODER), [(100, "random", 1)], pair)[100, "random"]
    found = figures(theirs, truth, sorted(set(truth)))
    return [pair.target, mean(ours, "macro_f1"), mean([found], "macro_f1")]


def setfit():
    targets = ("en_airline_tweets", "en_sst")
    pairs = [pair for pair in TWO_CLASSES if pair.source == "en_books" and pair.target in targets]
    header = ["target", "dacombo, from books", "SetFit"]
    print_table("Macro-F1 with the encoder and 100 labels", header, in_parallel(_setfit, pairs))
