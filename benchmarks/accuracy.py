"""Accuracy beside the peers, ablations and lopsided targets: python benchmarks/accuracy.py

Needs the benchmarks extra, and Webis-CLS-10, Blitzer's sorted_data_acl/ and wild/ in $DACOMBO_DATA.
"""

import logging
from collections import defaultdict
from itertools import combinations

import numpy as np
import peers
from ablation import ablation, near_duplicates, pivots
from common import print_table, reviews, run_sections
from few_labels import labels, more_labels, setfit
from groups import groups
from heads import dann, solvers
from languages import mixed_languages, multilingual_encoder, other_languages, prejudice, sentences
from trials import DEFAULT, amazon, in_parallel, mean, trials
from wild import disturbed, english_encoder, no_source, no_starter, wild, wild_peers

from dacombo.config import Settings
from dacombo.data.corpora import DOMAINS

ENGLISH, JAPANESE, BLITZER = ("webis", "en"), ("webis", "ja"), ("blitzer", "en")
NAMES = {ENGLISH: "Webis English", JAPANESE: "Webis Japanese", BLITZER: "Blitzer"}


TRUST = {
    "estimate_error": "estimate's error",
    "half_width": "range, ±",
    "covered": "range covers",
    "calibration_error": "calibration error",
    "mix_error": "mix error",
    "mix_covered": "mix's range covers",
}


def peer_accuracies(corpus, seed=0):
    language, hits = corpus[1], defaultdict(dict)
    train, test = (
        {name: reviews(*corpus, name, split) for name in DOMAINS[corpus[0]]}
        for split in ("train", "test")
    )
    for source in train:
        source_only = {
            "TF-IDF + LinearSVC": peers.linear_svc(*train[source], language),
            "fastText": peers.FastText(*train[source], language, seed).predict,
        }
        for name, predict in source_only.items():
            for target in test.keys() - {source}:
                hits[name][source, target] = predict(test[target][0]) == test[target][1]
    for first, second in combinations(train, 2):  # both directions have the same unlabelled text
        size = len(train[first][0])
        for name, peer in {"skada CORAL": peers.Coral, "the recipe by hand": peers.Recipe}.items():
            fitted = peer(train[first][0] + train[second][0], language, seed)
            for source, target, rows in (
                (first, second, slice(size)),
                (second, first, slice(size, None)),
            ):
                predicted = fitted.classifier(rows, train[source][1])(fitted.embed(test[target][0]))
                hits[name][source, target] = predicted == test[target][1]
    return {name: np.mean([of.mean() for of in by_pair.values()]) for name, by_pair in hits.items()}


def benchmarks():
    def rows():
        for corpus, title in NAMES.items():
            for starter in (True, False)[: 1 + (corpus != BLITZER)]:
                variants = {"on": {}, "off": {"adapt": False}}
                on, off = trials(amazon(*corpus), variants, Settings(starter=starter)).values()
                trust = (mean(on, key) for key in TRUST)
                yield [title, "yes" if starter else "no", mean(on), mean(off), *trust]

    header = ["", "starter", "accuracy", "no adaptation", *TRUST.values()]
    print_table("Between Amazon categories", header, rows())


def amazon_peers():
    by_corpus = in_parallel(peer_accuracies, list(NAMES)[::-1])[::-1]
    rows = ([name, *(f"{100 * found[name]:.1f}" for found in by_corpus)] for name in by_corpus[0])
    print_table("Peers", ["", *NAMES.values()], rows)


def lopsided(corpora=(ENGLISH, JAPANESE), settings=DEFAULT, shares=(0.15, 0.35, 0.65, 0.85)):
    trust = {key: name for key, name in TRUST.items() if key not in ("half_width",)}

    def row(corpus, share):
        on, off = trials(
            amazon(*corpus, share), {"on": {}, "off": {"adapt": False}}, settings
        ).values()
        worst = min(one["accuracy"] - other["accuracy"] for one, other in zip(on, off, strict=True))
        both = (f"{mean(on, key)} / {mean(off, key)}" for key in ("accuracy", "macro_f1"))
        return [
            corpus[1],
            f"{share:.0%}",
            *both,
            mean(on, "majority_accuracy"),
            f"{100 * worst:+.1f}",
            *(mean(on, key) for key in trust),
        ]

    header = ["", "positive", "accuracy", "macro-F1", "majority", "worst pair", *trust.values()]
    title = f"Lopsided targets, with / without adaptation, encoder {settings.encoder}"
    print_table(title, header, (row(corpus, share) for corpus in corpora for share in shares))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    sections = (
        wild,
        no_source,
        other_languages,
        wild_peers,
        no_starter,
        english_encoder,
        multilingual_encoder,
        mixed_languages,
        prejudice,
        sentences,
        disturbed,
        groups,
        labels,
        more_labels,
        setfit,
        benchmarks,
        amazon_peers,
        solvers,
        dann,
        lopsided,
        ablation,
        pivots,
        near_duplicates,
    )
    run_sections(__doc__, {section.__name__: section for section in sections})
