"""Accuracy beside the peers, ablations and lopsided targets: python benchmarks/accuracy.py

Needs the benchmarks extra, and Webis-CLS-10 and Blitzer's sorted_data_acl/ in $DACOMBO_DATA.
"""

import logging
from collections import defaultdict
from dataclasses import replace
from itertools import combinations

import numpy as np
import peers
from common import print_table, reviews, run_sections
from scipy.stats import binomtest
from trials import DEFAULT, amazon, mean, trials
from wild import wild

from dacombo import ComboClassifier
from dacombo.config import Settings, read_config
from dacombo.data.corpora import DOMAINS, parse_pairs

ENGLISH, JAPANESE, BLITZER = ("webis", "en"), ("webis", "ja"), ("blitzer", "en")
NAMES = {ENGLISH: "Webis English", JAPANESE: "Webis Japanese", BLITZER: "Blitzer"}
SEEDS = (0, 1, 2)
LETTERS = {"bow": "v", "doc2vec": "e", "svd": "g"}


TRUST = {
    "estimate_error": "estimate's error",
    "validation_error": "source validation's error",
    "half_width": "range, ±",
    "covered": "range covers",
    "calibration_error": "calibration error",
    "mix_error": "mix error",
}


def peer_hits(corpus, seed):
    """For each peer, which test reviews it gets right, pair by pair."""
    language, hits = corpus[1], defaultdict(dict)
    train, test = (
        {name: reviews(*corpus, name, split) for name in DOMAINS[corpus[0]]}
        for split in ("train", "test")
    )
    for source in train:
        source_only = {
            "TF-IDF + LinearSVC": peers.linear_svc(*train[source], language),
            "fastText": peers.fasttext(*train[source], language, seed),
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
    return {
        name: [by_pair[pair] for pair in parse_pairs("all", corpus[0])]
        for name, by_pair in hits.items()
    }


def paired_p_value(ours, theirs, corpus):
    """A sign test over test reviews. Each counts once, however many sources and seeds met it."""
    lead = defaultdict(int)
    for our_seed, their_seed in zip(ours, theirs, strict=True):
        for (_, target), one, other in zip(
            parse_pairs("all", corpus[0]), our_seed, their_seed, strict=True
        ):
            lead[target] = lead[target] + one.astype(int) - other
    leads = np.concatenate(list(lead.values()))
    return binomtest(int((leads > 0).sum()), int((leads != 0).sum())).pvalue


def against_peers():
    for corpus, title in NAMES.items():
        hits, adapted = defaultdict(list), []
        for seed in SEEDS:
            variants = {"dacombo": {}, "dacombo, no adaptation": {"adapt": False}}
            ours = trials(amazon(*corpus), variants, replace(DEFAULT, random_state=seed))
            adapted += ours["dacombo"]
            for name, results in ours.items():
                hits[name].append([scored["hits"] for scored in results])
            for name, by_pair in peer_hits(corpus, seed).items():
                hits[name].append(by_pair)
        rows = []
        for name, by_seed in hits.items():
            means = [100 * np.mean([pair.mean() for pair in pairs]) for pairs in by_seed]
            p = (
                ""
                if name == "dacombo"
                else f"{paired_p_value(hits['dacombo'], by_seed, corpus):.0e}"
            )
            rows.append([name, f"{np.mean(means):.1f}", " ".join(f"{m:.1f}" for m in means), p])
        print_table(title, ["", "mean", "by seed", "p"], rows)
        print_table(
            f"{title}: trust", list(TRUST.values()), [[mean(adapted, key) for key in TRUST]]
        )


def ceiling(corpus, settings):
    accuracies = []
    for domain in DOMAINS[corpus[0]]:
        (texts, labels), (test, truth) = (reviews(*corpus, domain, s) for s in ("train", "test"))
        accuracies.append(ComboClassifier(**vars(settings)).fit(texts, labels).score(test, truth))
    return f"{100 * np.mean(accuracies):.1f}"


def views():
    chosen = (names for size in (1, 2, 3) for names in combinations(LETTERS, size))
    variants = {" : ".join(LETTERS[name] for name in names): {"views": names} for names in chosen}
    header, columns = [""], []
    for name, settings in {
        "paper.toml": Settings(**read_config("paper")),
        "default, no adaptation": replace(DEFAULT, adapt=False),
    }.items():
        for corpus in (ENGLISH, JAPANESE):
            header.append(f"{name}, {corpus[1]}")
            columns.append(
                [
                    *map(mean, trials(amazon(*corpus), variants, settings).values()),
                    ceiling(corpus, settings),
                ]
            )
    print_table(
        "The paper's comparison",
        header,
        zip([*variants, "in-domain ceiling"], *columns, strict=True),
    )


def ablation():
    variants = {
        "default": {},
        "MLP head": {"head": "mlp"},
        "offset and mix only": {"rounds": 0},
        "no adaptation": {"adapt": False},
        "MLP head, no adaptation": {"head": "mlp", "adapt": False},
        "no naive Bayes": {"naive_bayes": False},
        "no block scales": {"scale_blocks": False},
        "v alone": {"views": ["bow"]},
    }
    other_terms = {
        "words only": {"ngrams": 1},
        "no stems": {"stems": False},
        "TF-IDF, no stress on headline or ending": {"weighting": "tfidf"},
    }
    columns = []
    for corpus in (ENGLISH, JAPANESE):
        results = trials(amazon(*corpus), variants)
        for name, changes in other_terms.items():
            results |= trials(amazon(*corpus), {name: {}}, replace(DEFAULT, **changes))
        columns.append(map(mean, results.values()))
    print_table(
        "Ablation",
        ["", "English", "Japanese"],
        zip([*variants, *other_terms], *columns, strict=True),
    )


def lopsided(
    corpora=(ENGLISH, JAPANESE), settings=DEFAULT, shares=(0.1, 0.15, 0.35, 0.65, 0.85, 0.9)
):
    trust = {
        key: name for key, name in TRUST.items() if key not in ("validation_error", "half_width")
    }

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


def encoder():
    english = Settings(**read_config("english"))
    multilingual = Settings(encoder="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    variants = {
        "v : e : g : p": {},
        "p alone": {"views": []},
        "distilled": {"distill": True},
        "no encoder": {"encoder": None},
    }
    rows = (
        [NAMES[corpus], name, mean(results), *(mean(results, key) for key in TRUST)]
        for corpus, settings in {ENGLISH: english, BLITZER: english, JAPANESE: multilingual}.items()
        for name, results in trials(amazon(*corpus), variants, settings).items()
    )
    print_table("With a pretrained encoder", ["", "", "accuracy", *TRUST.values()], rows)
    lopsided([ENGLISH], english, (0.15, 0.85))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    sections = {
        "peers": against_peers,
        "views": views,
        "ablation": ablation,
        "lopsided": lopsided,
        "encoder": encoder,
        "wild": wild,
    }
    run_sections(__doc__, sections)
