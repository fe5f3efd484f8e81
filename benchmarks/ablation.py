"""The sections of accuracy.py that take each mechanism away. They run on the tuning rows."""

from dataclasses import replace

import numpy as np
import trials
from common import print_table
from trials import DEFAULT, Amazon, Disturbed, NoisySource, Recombined, Reposted, amazon, mean

from dacombo.adaptation.quantifiers import JointModel
from dacombo.training.folds import as_floats


def without_opinions(evidence):
    return JointModel()(replace(evidence, opinions=None))


def in_sample_logits(learner, fit, network):
    return as_floats(network(learner.blocks))


def no_topics(rows, cleaned, vocabulary, lexicons):
    return vocabulary, lexicons


def centre(posterior, pool):
    return posterior.centre


def unchanged(first, *rest):
    return first


def nothing(*arguments):
    return None


def each_its_own(texts):
    return np.arange(len(texts))


# A key with a dot is patched in the package; any other but own_views is a setting.
MECHANISMS = {
    "default": {},
    "no adaptation": {"adapt": False},
    "no self-training": {"rounds": 0},
    "mix by EM": {"quantifier": "em"},
    "mix by BBSE": {"quantifier": "bbse"},
    "no opinion words as a witness": {"quantifier": without_opinions},
    "threshold for accuracy": {"adaptation.assessor.decision_rule": centre},
    "no flattening of middle classes": {"adaptation.assessor.Assessor._flattening": nothing},
    "topics are learnt": {"adaptation.corpus.without_topics": no_topics, "own_views": True},
    "every source counts fully": {"adaptation.sources._POWER": 0},
    "pseudo-labels not leave-one-out": {"training.folds.Learner.logits": in_sample_logits},
    "no naive Bayes": {"naive_bayes": False},
    "no block scales": {"scale_blocks": False},
    "v and w alone": {"views": ["bow"]},
}
NO_STARTER = replace(DEFAULT, starter=False)
GROUPS = {
    "English": trials.NO_SOURCE[1:7:2] + trials.TWO_CLASSES[19:21],
    "other languages": trials.OTHER_TARGETS[::4] + trials.OTHER_LANGUAGES[1::5],
    "three classes": trials.with_neutral(trials.NO_SOURCE[:6:2] + trials.OTHER_TARGETS[3::9]),
    "noisy source": [NoisySource(pair) for pair in trials.OTHER_LANGUAGES[2::6]],
    "disturbed": [
        Disturbed(pair, kind)
        for pair in trials.NO_SOURCE[:2]
        for kind in ("symptoms", "flattering brand")
    ],
}


def _change(results, defaults, key):
    """The mean over all pairs, with its standard error."""
    changes = [100 * (one[key] - other[key]) for one, other in zip(results, defaults, strict=True)]
    return f"{np.mean(changes):+.1f} ± {np.std(changes, ddof=1) / len(changes) ** 0.5:.1f}"


def ablation(variants=MECHANISMS, groups=GROUPS, settings=DEFAULT):
    found = [trials.trials(pairs, variants, settings, tuning=True) for pairs in groups.values()]
    joined = {name: [result for of in found for result in of[name]] for name in variants}
    keys = ("macro_f1", "mix_error", "pool_calibration_error")
    rows = (
        [
            name,
            *(mean(of[name], "macro_f1") for of in found),
            *(_change(joined[name], joined["default"], key) for key in keys),
        ]
        for name in variants
    )
    header = ["", *groups, "change in macro-F1", "in mix error", "in calibration error"]
    print_table("Macro-F1", header, rows)


def pivots():
    variants = {"default": {}, "no pivots": {"adaptation.self_training.favour_pivots": unchanged}}
    groups = {"English": trials.TWO_CLASSES[::5], "other languages": trials.OTHER_LANGUAGES[::2]}
    ablation(variants, groups | {"Webis": amazon("webis", "en")[::2]}, NO_STARTER)


def near_duplicates():
    variants = {
        "default": {},
        "no adaptation": {"adapt": False},
        "copies are learnt": {"adaptation.corpus.originals": each_its_own, "own_views": True},
    }
    groups = {
        f"recombined, {share:.0%} positive": [
            Recombined(Amazon("webis", language, "books", "music", share))
            for language in ("en", "ja")
        ]
        for share in (0.5, 0.3)
    }
    reposted = [Reposted(pair) for pair in trials.OTHER_LANGUAGES[::6] + trials.NO_SOURCE[:3]]
    ablation(variants, groups | {"reposted": reposted})
