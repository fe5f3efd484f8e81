"""Speed and peak memory beside the peers, in one run: python benchmarks/speed.py

Needs the benchmarks extra, Webis-CLS-10 and wild/ in $DACOMBO_DATA, and an idle Unix.
"""

import csv
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import peers
from common import in_turns, print_table, recombined, reviews, run_sections, timed

import dacombo

ROOT = Path(__file__).resolve().parent.parent
LANGUAGES = ("en", "ja")
DOMAINS = ("books", "dvd", "music")
DACOMBO = ("-m", "dacombo")
SMALL_ENCODER = "intfloat/e5-small-v2"
HEADER = ["work", "dacombo", "peer", "ratio"]
GIGABYTE = 1e9 if sys.platform == "darwin" else 1e9 / 1024  # in ru_maxrss's unit


def spawned(work, *arguments):
    """Run in a fresh process. A child inherits its parent's peak memory, so this stays small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def process(*arguments, repeats=1, status=0):
    """The median seconds and peak gigabytes of a Python process."""

    def run():
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        child = subprocess.Popen([sys.executable, *map(str, arguments)], **quiet)
        _, outcome, usage = os.wait4(child.pid, 0)
        assert os.waitstatus_to_exitcode(outcome) == status, arguments
        return usage.ru_maxrss / GIGABYTE

    return timed(run, repeats)


def shown(seconds, gigabytes=None):
    duration = f"{seconds * 1000:.3g} ms" if seconds < 0.2 else f"{seconds:.3g} s"
    return duration if gigabytes is None else f"{duration}, {gigabytes:.2f} GB"


def row(work, ours, theirs):
    return [work, shown(*ours), shown(*theirs), f"{theirs[0] / ours[0]:.2f}x"]


def webis(language, domain, split="train"):
    return reviews("webis", language, domain, split)


def everything(language):
    return [
        text
        for domain in DOMAINS
        for split in ("train", "test")
        for text in webis(language, domain, split)[0]
    ]


def commands():
    def rows():
        for language in LANGUAGES:
            theirs = process(ROOT / "benchmarks" / "recipe.py", "books-music", language, repeats=3)
            for extra in ([], ["--no-adapt"]):
                flags = ["--pair", "books-music", "--language", language, *extra]
                ours = process(ROOT / "train.py", *flags, repeats=3)
                yield row(" ".join(["train.py", *flags]), ours, theirs)
        torch = process("-c", "import torch", repeats=5)
        yield row("dacombo --help", process(*DACOMBO, "--help", repeats=5), torch)
        yield row(
            "an unknown pair", process(*DACOMBO, "train", "--pair", "x", repeats=5, status=2), torch
        )

    print_table("Whole processes, beside the recipe by hand or `import torch`", HEADER, rows())


def _scoring_data(language):
    """A source, a pool, and batches of long and of short texts."""
    from trials import wild  # late: every child would inherit torch's memory as its peak

    def texts(*names):
        found = [text for name in names for text in wild(name, 0, None, 3)[0]]
        return (found * 4)[:12_000]

    if language == "es":
        source, pool = wild("es_restaurants", 0, 2000), wild("es_tweets", 500, 2000)[0]
        return source, pool, {"reviews": texts("es_restaurants"), "short texts": texts("es_tweets")}
    short = ("en_apps", "en_airline_tweets", "en_tweeteval") if language == "en" else ("ja_hotels",)
    batches = {"reviews": everything(language), "short texts": texts(*short)}
    return webis(language, "books"), webis(language, "music")[0], batches


def _scoring(language):
    (texts, labels), pool, batches = _scoring_data(language)
    fasttext = peers.FastText(texts, labels, language)
    fasttext.model.save_model(f"{language}.bin")
    few, rows = batches["reviews"][4000:4300], []
    for head in ("logistic", "mlp"):
        dacombo.ComboClassifier(head=head).fit(texts, labels, pool).save(f"{language}-{head}")
        predictor = dacombo.load_predictor(f"{language}-{head}")
        for name, batch in batches.items():
            spaced = peers.spaced(batch, language)
            works = (
                (predictor.predict_proba, batch),
                (fasttext, batch),
                (fasttext.model.predict, spaced),
            )
            ours, theirs, bare = in_turns([partial(*work) for work in works], 7)
            rows.append([*row(f"{language}, {head}: 12,000 {name}", [ours], [theirs]), shown(bare)])
        singly = [
            lambda work=work: [work([text]) for text in few]
            for work in (predictor.predict_proba, fasttext)
        ]
        ours, theirs = in_turns(singly, 7) / len(few)
        rows.append([*row(f"{language}, {head}: one review, warm", [ours], [theirs]), ""])
    return rows


def scoring():
    rows = [found for language in (*LANGUAGES, "es") for found in spawned(_scoring, language)]
    theirs = process(
        "-c", "import fasttext; fasttext.load_model('en.bin').predict(['fine'])", repeats=7
    )
    for name, arguments in {
        "load_predictor": [
            "-c",
            "import dacombo; dacombo.load_predictor('en-logistic').predict(['fine'])",
        ],
        "dacombo predict": [*DACOMBO, "predict", "en-logistic", "--text", "fine"],
        "dacombo explain": [*DACOMBO, "explain", "en-logistic", "--text", "fine"],
    }.items():
        rows.append([*row(f"a new process: {name}", process(*arguments, repeats=7), theirs), ""])
    print_table("Scoring, beside fastText", [*HEADER, "the peer without tokenising"], rows)


def _doc2vec(language):
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import normalize

    from dacombo.config import Settings
    from dacombo.text.vocabulary import Vocabulary
    from dacombo.views.doc2vec import Doc2Vec

    settings, figures = Settings(ngrams=1, stems=False), []
    for first, second in zip(DOMAINS, (*DOMAINS[1:], DOMAINS[0]), strict=True):
        train = [webis(language, domain) for domain in (first, second)]
        test = [webis(language, domain, "test") for domain in (second, first)]
        known, unseen, size = train[0][0] + train[1][0], test[0][0] + test[1][0], len(train[0][0])

        def accuracy(vectors, others, train=train, test=test, size=size):
            halves = slice(size), slice(size, None)
            return np.mean(
                [
                    LogisticRegression(C=3, max_iter=1000)
                    .fit(vectors[rows], source[1])
                    .score(others[rows], target[1])
                    for rows, source, target in zip(halves, train, test, strict=True)
                ]
            )

        vocabulary = Vocabulary.fit(known, settings)
        documents, later = vocabulary.read(known), vocabulary.read(unseen)
        our_fit, (view, vectors) = timed(lambda d=documents: Doc2Vec.fit(d, settings), 3)
        our_inference, inferred = timed(lambda v=view, d=later: v.embed(d), 3)
        tokens, later_tokens = peers.tokenize(known, language), peers.tokenize(unseen, language)
        their_fit, model = timed(lambda t=tokens: peers.gensim_doc2vec(t))
        their_inference, theirs = timed(
            lambda m=model, t=later_tokens: [m.infer_vector(words) for words in t]
        )
        centre = model.dv.vectors.mean(0)
        their_accuracy = accuracy(normalize(model.dv.vectors - centre), normalize(theirs - centre))
        figures.append(
            [
                our_fit,
                their_fit,
                our_inference,
                their_inference,
                accuracy(vectors, inferred),
                their_accuracy,
            ]
        )
    means = np.mean(figures, 0)
    return [
        row(f"{language}: train on 4,000 reviews", means[:1], means[1:2]),
        row(f"{language}: infer 4,000 reviews", means[2:3], means[3:4]),
        [f"{language}: six-pair accuracy", *(f"{100 * share:.1f}" for share in means[4:]), ""],
    ]


def doc2vec():
    print_table(
        "doc2vec alone, from tokens, beside gensim",
        HEADER,
        (found for language in LANGUAGES for found in spawned(_doc2vec, language)),
    )


def _fit(kind, language, size):
    """Seconds and peak memory, and accuracy on the real test file."""
    (texts, labels), (test, truth) = webis(language, "books"), webis(language, "music", "test")
    pool, verdicts = webis(language, "music")
    labelled = dacombo.Labelled(pool[::20], verdicts[::20]) if kind == "100 labels" else None
    if size > len(pool):
        pool = list(
            recombined([pool[row] for row in verdicts.argsort(kind="stable")], size, language)
        )
    if kind == "three classes":  # only to be timed: Webis has no neutral reviews
        labels = np.where(np.arange(len(labels)) % 5, labels, "neutral")
    model, start = dacombo.ComboClassifier(), time.perf_counter()
    if kind == "recipe":
        recipe = peers.Recipe(texts + pool, language)
        classify = recipe.classifier(slice(len(texts)), labels)
        seconds, predicted = time.perf_counter() - start, classify(recipe.embed(test))
    else:
        model.fit(texts, labels, pool, labelled=labelled)
        seconds, predicted = time.perf_counter() - start, model.predict(test)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / GIGABYTE
    accuracy = "" if kind == "three classes" else f", {100 * np.mean(predicted == truth):.1f}%"
    return shown(seconds, peak) + accuracy


def fits():
    kinds = ("default", "100 labels", "three classes", "recipe")
    plans = [
        ("en", 2000, 4),
        ("ja", 2000, 4),
        ("en", 40_000, 4),
        ("ja", 40_000, 3),
        ("en", 400_000, 1),
    ]
    rows = (
        [f"{language}, {size:,}", *(spawned(_fit, kind, language, size) for kind in kinds[:count])]
        for language, size, count in plans
    )
    print_table("Fitting in Python, with 2,000 source reviews", ["pool", *kinds], rows)


def _write_large_file(language, size=100_000):
    made = list(recombined(everything(language), size, language))
    with Path("large.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "day", "text", "label"])
        writer.writerows(
            [at, date(2024, 1, 1) + timedelta(at % 365), text, at % 2]
            for at, text in enumerate(made)
        )
    return made


def _python_rate(language):
    made, predictor = _write_large_file(language), dacombo.load_predictor("run")
    return timed(lambda: predictor.predict_proba(made), 3)[0]


def large_files():
    def rows():
        for language in LANGUAGES:
            process(
                ROOT / "train.py",
                "--pair",
                "books-music",
                "--language",
                language,
                "--out",
                "run",
                "--overwrite",
            )
            in_python = spawned(_python_rate, language)
            yield [f"{language}: the same texts in Python", shown(in_python), ""]
            for command, *flags in (
                ["predict", "--output", "scored.csv"],
                ["evaluate"],
                ["suggest"],
                ["shares", "--by", "day", "--period", "week"],
            ):
                ours = process(
                    *DACOMBO,
                    command,
                    "run",
                    "large.csv",
                    *flags,
                    repeats=2 if command == "predict" else 1,
                )
                yield [f"{language}: {command}", shown(*ours), f"{ours[0] / in_python:.2f}"]

    print_table("Commands on 100,000 CSV rows", ["work", "time", "over Python's"], rows())


def _pipeline_seconds(rows=200):
    texts = _write_large_file("en")
    peers.run_pipeline(texts[:8])
    seconds = {
        size: timed(partial(peers.run_pipeline, texts[:rows], size))[0] for size in (1, 4, 16)
    }
    return min(seconds.values()) * len(texts) / rows


def distillation():
    theirs = spawned(_pipeline_seconds)
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, DACOMBO_CACHE=empty):
        flags = "--encoder", SMALL_ENCODER, "--distill", "--label-column", "", "--out", "distilled"
        training = process(*DACOMBO, "train", "--target", "large.csv", *flags)
    scoring = process(*DACOMBO, "predict", "distilled", "large.csv", "--output", "scored.csv")
    ours = training[0] + scoring[0], max(training[1], scoring[1])
    rows = [row("train with --distill and score, 100,000 reviews", ours, [theirs])]
    print_table(
        "Beside the transformers pipeline, timed on a part at its best batch size", HEADER, rows
    )


def _write_mixed_file(size=100_000, timed_rows=160):
    """The multilingual pipeline's seconds for the whole file, from a part of it."""
    from trials import OTHER_TARGETS, wild

    names = ["en_apps", "en_hotels", *(pair.target for pair in OTHER_TARGETS)]
    each = size // len(names)
    made = [text for name in names for text in recombined(wild(name, 0, None, 3)[0], each, "")]
    made = [made[at] for at in np.random.default_rng(0).permutation(len(made))]
    with Path("mixed.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text"], *([text] for text in made)])
    rate = peers.multilingual_stars.func
    loading = min(timed(partial(rate, made[:1]))[0] for _ in range(2))
    return (timed(partial(rate, made[:timed_rows]))[0] - loading) * size / timed_rows


def mixed_languages():
    theirs = spawned(_write_mixed_file)
    training = process(*DACOMBO, "train", "--target", "mixed.csv", "--out", "mixed")
    scoring = process(*DACOMBO, "predict", "mixed", "mixed.csv", "--output", "scored.csv")
    ours = training[0] + scoring[0], max(training[1], scoring[1])
    rows = [row("no labels: train on and score 100,000 rows", ours, [theirs])]
    print_table("Beside the multilingual BERT pipeline, timed on a part", HEADER, rows)


def _encoding(name):
    import torch
    from sentence_transformers import SentenceTransformer

    from dacombo.config import Settings
    from dacombo.pretrained.encoder import SentenceEncoder
    from dacombo.pretrained.locate import locate

    texts = [" ".join(text.split()) for text in everything("en")[::47]]
    folder, _ = locate(name)
    encoder = SentenceEncoder(folder, torch.device("cpu"), Settings.encoder_tokens)
    plain = SentenceTransformer(str(folder), device="cpu")
    ours, vectors = timed(lambda: encoder.encode(texts))
    theirs, exact = timed(lambda: plain.encode(texts, prompt=encoder.prompt))
    cosine = np.mean([vectors[text] @ vector for text, vector in zip(texts, exact, strict=True)])
    alone = max(abs(encoder.encode([text])[text] - vectors[text]).max() for text in texts[:20])
    return [
        *row(f"{name}, {len(texts)} reviews", [ours], [theirs]),
        f"{cosine:.3f}",
        f"{alone:.0e}",
    ]


def encoding():
    rows = (spawned(_encoding, name) for name in ("intfloat/e5-small-v2", "intfloat/e5-base-v2"))
    print_table(
        "Encoding, beside SentenceTransformer.encode",
        [*HEADER, "mean cosine", "alone against in a batch"],
        rows,
    )


if __name__ == "__main__":
    sections = (
        commands,
        scoring,
        mixed_languages,
        large_files,
        fits,
        distillation,
        doc2vec,
        encoding,
    )
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        run_sections(__doc__, {section.__name__: section for section in sections})
