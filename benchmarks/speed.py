"""Speed and peak memory beside the peers, in one run: python benchmarks/speed.py

Needs the benchmarks extra, Webis-CLS-10 in $DACOMBO_DATA, and a Unix. Leave the machine idle.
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
from pathlib import Path

import numpy as np
import peers
from common import print_table, recombined, reviews, run_sections, timed

import dacombo

ROOT = Path(__file__).resolve().parent.parent
LANGUAGES = ("en", "ja")
DOMAINS = ("books", "dvd", "music")
DACOMBO = ("-m", "dacombo")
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
    return [work, shown(*ours), shown(*theirs), f"{theirs[0] / ours[0]:.1f}x"]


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
            for pair, repeats in (("books-music", 2), ("all", 1)):
                theirs = process(ROOT / "benchmarks" / "recipe.py", pair, language, repeats=repeats)
                for flags in ([], ["--no-adapt"]):
                    ours = process(
                        ROOT / "train.py",
                        "--pair",
                        pair,
                        "--language",
                        language,
                        *flags,
                        repeats=repeats,
                    )
                    yield row(
                        " ".join(["train.py --pair", pair, "--language", language, *flags]),
                        ours,
                        theirs,
                    )
        torch = process("-c", "import torch", repeats=5)
        yield row("dacombo --help", process(*DACOMBO, "--help", repeats=5), torch)
        yield row(
            "an unknown pair", process(*DACOMBO, "train", "--pair", "x", repeats=5, status=2), torch
        )

    print_table("Whole processes, beside the recipe by hand or `import torch`", HEADER, rows())


def _inference(language):
    (texts, labels), pool = webis(language, "books"), webis(language, "music")[0]
    many, few = everything(language), webis(language, "dvd")[0][:300]
    fasttext, recipe = peers.fasttext(texts, labels, language), peers.Recipe(texts + pool, language)
    classify = recipe.classifier(slice(len(texts)), labels)

    def each(work):
        return [np.median([timed(lambda text=text: work([text]))[0] for text in few])]

    rows = []
    for head in ("logistic", "mlp"):
        seconds, model = timed(
            lambda head=head: dacombo.ComboClassifier(head=head).fit(texts, labels, pool)
        )
        model.save(head)
        name = f"{language}, {head}"
        rows += [
            row(
                f"{name}: 12,000 reviews, beside fastText",
                timed(lambda m=model: m.predict_proba(many), 3)[:1],
                timed(lambda: fasttext(many), 3)[:1],
            ),
            row(
                f"{name}: one review, beside the recipe",
                each(model.predict_proba),
                each(lambda one: classify(recipe.embed(one))),
            ),
            [f"{name}: fit", shown(seconds), "", ""],
            [f"{name}: load", shown(timed(lambda head=head: dacombo.load(head), 3)[0]), "", ""],
            [f"{name}: explain", shown(*each(lambda one, m=model: m.explain(*one))), "", ""],
        ]
    return rows


def inference():
    print_table(
        "In Python, warm",
        HEADER,
        (found for language in LANGUAGES for found in spawned(_inference, language)),
    )


def _doc2vec(language):
    import torch
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import normalize

    from dacombo.config import Settings
    from dacombo.text.vocabulary import Vocabulary
    from dacombo.views.doc2vec import Doc2Vec

    cpu, settings, figures = torch.device("cpu"), Settings(ngrams=1, stems=False), []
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

        vocabulary, documents = Vocabulary.fit(known, settings, cpu)
        later = vocabulary.read(unseen, cpu)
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
                accuracy(vectors.numpy(), inferred.numpy()),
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


def _large_fit(tool, language, size):
    (texts, labels), (test, truth) = webis(language, "books"), webis(language, "music", "test")
    music, verdicts = webis(language, "music")
    pool = list(recombined([music[row] for row in verdicts.argsort(kind="stable")], size, language))
    start = time.perf_counter()
    if tool == "recipe":
        recipe = peers.Recipe(texts + pool, language)
        classify = recipe.classifier(slice(len(texts)), labels)
        seconds, predicted = time.perf_counter() - start, classify(recipe.embed(test))
    else:
        model = dacombo.ComboClassifier(adapt=tool == "adapted").fit(texts, labels, pool)
        seconds, predicted = time.perf_counter() - start, model.predict(test)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / GIGABYTE
    return (seconds, peak), np.mean(predicted == truth)


def large_fit(sizes=(("en", 40_000), ("en", 400_000))):
    def rows():
        for language, size in sizes:
            theirs, their_accuracy = spawned(_large_fit, "recipe", language, size)
            for tool in ("adapted", "unadapted"):
                ours, accuracy = spawned(_large_fit, tool, language, size)
                yield [
                    *row(f"{language}, {size:,}, {tool}", ours, theirs),
                    f"{100 * accuracy:.1f} / {100 * their_accuracy:.1f}",
                ]

    print_table(
        "Fitting on many unlabelled reviews, beside the recipe", [*HEADER, "accuracy"], rows()
    )


def _write_large_file(language, size):
    made = list(recombined(everything(language), 100_000, language))
    with Path("large.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "label"])
        writer.writerows(
            [index, f"{made[index % len(made)]} {index:x}", index % 2] for index in range(size)
        )
    model = dacombo.load("run")
    return timed(lambda: model.predict_proba(made))[0] * size / len(made)


def large_files():
    def rows():
        for language, sizes in (("en", (100_000, 1_000_000)), ("ja", (100_000,))):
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
            start_up = process(*DACOMBO, "predict", "run", "--text", "fine", repeats=3)
            yield [f"{language}: predict one text", shown(*start_up), "", ""]
            for command in (["explain", "run", "--text", "fine"], ["report", "run"]):
                yield [f"{language}: {command[0]}", shown(*process(*DACOMBO, *command)), "", ""]
            for size in sizes:
                in_python = spawned(_write_large_file, language, size)
                ours = process(*DACOMBO, "predict", "run", "large.csv", "--output", "scored.csv")
                yield [
                    f"{language}: predict {size:,} rows",
                    shown(*ours),
                    shown(in_python),
                    f"{ours[0] / in_python:.2f}",
                ]
                if size == sizes[0]:
                    yield [
                        f"{language}: evaluate {size:,} rows",
                        shown(*process(*DACOMBO, "evaluate", "run", "large.csv")),
                        "",
                        "",
                    ]

    print_table(
        "Commands on a saved model", ["work", "command", "at Python's rate", "time ratio"], rows()
    )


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
    sections = (commands, inference, doc2vec, large_fit, large_files, encoding)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        run_sections(__doc__, {section.__name__: section for section in sections})
