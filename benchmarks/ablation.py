"""The section of accuracy.py that takes each mechanism away. It runs on the tuning rows."""

from collections import defaultdict
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from common import print_table
from trials import (
    DEFAULT,
    OTHER_LANGUAGES,
    THREE_CLASSES,
    TWO_CLASSES,
    Amazon,
    Recombined,
    Reposted,
    SmallSource,
    amazon,
    mean,
    trials,
)

from dacombo.adaptation.prior_shift import draw_priors
from dacombo.core.arrays import softmax
from dacombo.inference.calibration import DRAWS
from dacombo.training.folds import as_floats


def _certain(prior):
    prior = prior.clip(0.01)
    return np.tile(prior / prior.sum(), (DRAWS, 1))


def plain_em(source, targets, pool, *rest):
    """Saerens, Latinne and Decaestecker 2002."""
    prior = np.ones(pool.shape[1])
    for _ in range(200):
        prior = softmax(pool + np.log(prior + 1e-12)).mean(0)
    return _certain(prior)


def bbse(source, targets, pool, *rest):
    """Lipton, Wang and Smola 2018."""
    decided, in_pool = (np.eye(pool.shape[1])[logits.argmax(1)] for logits in (source, pool))
    return _certain(np.linalg.lstsq(decided.T @ targets / targets.sum(0), in_pool.mean(0))[0])


def unordered(source, targets, pool, distance, rng, order):
    with patch("dacombo.adaptation.prior_shift.class_order", nothing):
        return draw_priors(source, targets, pool, distance, rng)


def in_sample_logits(learner, fit, network):
    return as_floats(network(learner.blocks))


def unchanged(first, *rest):
    return first


def whole(*arguments):
    return 1


def nothing(*arguments):
    return None


# A key with a dot is patched in the package; any other but own_views is a setting.
NETWORK = {
    "default": {},
    "no naive Bayes": {"naive_bayes": False},
    "no block scales": {"scale_blocks": False},
    "v alone": {"views": ["bow"]},
    "MLP head": {"head": "mlp"},
}
MECHANISMS = {
    "default": {},
    "no adaptation": {"adapt": False},
    "no self-training": {"rounds": 0},
    "prior by plain EM": {"adaptation.assessor.draw_priors": plain_em},
    "prior by BBSE": {"adaptation.assessor.draw_priors": bbse},
    "prior without the logits' shape": {"adaptation.prior_shift._SHAPE_ROWS": 0},
    "no order of classes": {"adaptation.assessor.draw_priors": unordered},
    "no caution about the prior": {"adaptation.prior_shift._CAUTION": 0},
    "no fading of unshared terms": {"adaptation.self_training.fade_unshared": unchanged},
    "guesses not leave-one-out": {"training.folds.Learner.logits": in_sample_logits},
    "guesses not weighted": {"adaptation.self_training._CONFIDENCE_POWER": 0},
    "no self-influence taken from pool texts": {"pipeline._self_influence": nothing},
    "no discount of the starter's slope": {"adaptation.assessor._starter_discount": whole},
    "no rollback": {"adaptation.self_training._MAX_LOSS": 1},
    "no word polarity": {"views.polarity.WordPolarity.is_saved": nothing},
    "no starter texts": {
        "training.training_set.TrainingSet.extended": unchanged,
        "own_views": True,
    },
}
NEAR_DUPLICATES = {
    "default": {},
    "no adaptation": {"adapt": False},
    "no deflation": {"adaptation.self_training._MAX_GROWTH": np.inf},
}
CONSTANTS = {
    f"{name}={value}": {f"{module}.{name}": value}
    for module, name, values in (
        ("adaptation.prior_shift", "_CAUTION", (0.5, 1.5)),
        ("adaptation.prior_shift", "_SHAPE_ROWS", (50, 400)),
        ("adaptation.self_training", "_GUESS_WEIGHT", (0.7, 3.0)),
        ("training.block_scales", "_DENSE_SCALE", (0.15, 0.4)),
    )
    for value in values
}
# Every second English pair, such that each target keeps two sources.
ENGLISH = [pair for at, pair in enumerate(sorted(TWO_CLASSES, key=lambda p: p.target)) if at % 2]
WEBIS = amazon("webis", "en")[::2] + amazon("webis", "ja")[1::2]
NO_STARTER = replace(DEFAULT, starter=False)
GROUPS = {
    "English": (ENGLISH, DEFAULT),
    "three classes": (THREE_CLASSES[::2], DEFAULT),
    "Arabic, Indonesian": (OTHER_LANGUAGES, DEFAULT),
    "Webis": (WEBIS, NO_STARTER),
    "100 source rows": (
        [SmallSource(pair) for pair in WEBIS[::2] + OTHER_LANGUAGES[::2]],
        NO_STARTER,
    ),
}


def _change(results, defaults, key):
    """The mean over all pairs, with its standard error."""
    changes = [100 * (one[key] - other[key]) for one, other in zip(results, defaults, strict=True)]
    return f"{np.mean(changes):+.2f} ± {np.std(changes, ddof=1) / len(changes) ** 0.5:.2f}"


def ablation(variants=MECHANISMS, groups=GROUPS):
    found = [trials(pairs, variants, settings, tuning=True) for pairs, settings in groups.values()]
    joined = {name: [result for of in found for result in of[name]] for name in variants}
    rows = (
        [
            name,
            *(f"{mean(of[name], 'macro_f1')} / {mean(of[name], 'mix_error')}" for of in found),
            *(
                _change(joined[name], joined["default"], key)
                for key in ("macro_f1", "pool_calibration_error")
            ),
        ]
        for name in variants
    )
    header = ["", *groups, "change in macro-F1", "in the pool's calibration error"]
    print_table("Macro-F1 / mix error", header, rows)


def near_duplicates():
    groups = {
        f"recombined, {share:.0%} positive": [
            Recombined(Amazon("webis", language, *pair, share))
            for language in ("en", "ja")
            for pair in (("books", "music"), ("dvd", "books"))
        ]
        for share in (0.5, 0.3)
    } | {"reposted": [Reposted(pair) for pair in WEBIS[::3] + OTHER_LANGUAGES[::2] + ENGLISH[::6]]}
    ablation(NEAR_DUPLICATES, {name: (pairs, NO_STARTER) for name, pairs in groups.items()})


def network_ablation():
    ablation(NETWORK)


def constants():
    """Choose among the defaults' neighbours without one target, and score the choice on it."""
    results, by_target = (
        trials(ENGLISH, {"default": {}} | CONSTANTS, tuning=True),
        defaultdict(list),
    )
    for at, pair in enumerate(ENGLISH):
        by_target[pair.target].append([found[at]["macro_f1"] for found in results.values()])
    scores = np.array([np.mean(rows, 0) for rows in by_target.values()])  # (targets, variants)
    chosen = (scores.sum(0) - scores).argmax(1)
    means = [*scores.mean(0), scores[np.arange(len(scores)), chosen].mean()]
    rows = zip(
        [*results, "chosen leaving the target out"],
        (f"{100 * of:.1f}" for of in means),
        strict=True,
    )
    print_table("Constants", ["", "macro-F1"], rows)
