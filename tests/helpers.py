import csv
import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

from dacombo import pipeline
from dacombo.data.corpora import Benchmark
from dacombo.training.training_set import TrainingSet

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "dacombo"]


@cache
def sample(domain, split="train"):
    reviews = Benchmark.find("sample").read(domain, split)
    return reviews.texts, reviews.labels


def shifted_reviews(domain, mix, count=600, seed=0, shared=0.1, own=0.1):
    """Made-up texts whose polar words are partly shared and partly their domain's own."""
    rng = np.random.default_rng([seed, *domain.encode()])
    labels = rng.choice(len(mix), count, p=mix)

    def word(label):
        kind = rng.random()
        side = label if rng.random() < 0.6 else rng.integers(len(mix))
        if kind < shared:
            return f"s{side}x{rng.integers(15)}"
        if kind < shared + own:
            return f"{domain[0]}{side}y{rng.integers(15)}"
        return f"f{rng.integers(400)}"

    return [" ".join(word(label) for _ in range(60)) for label in labels], labels


def corpus_of(texts, labels, settings):
    return pipeline.prepare(TrainingSet.of(texts, list(labels), []), settings)


def write_rows(path, rows, **dialect):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return str(path)


def write_csv(path, texts, labels=None):
    if labels is None:
        return write_rows(path, [["text"], *([text] for text in texts)])
    return write_rows(path, [["text", "label"], *zip(texts, labels, strict=True)])


def read_csv(path, **dialect):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, **dialect))


def metrics_of(folder):
    return json.loads((Path(folder) / "metrics.json").read_text())


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def python(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
