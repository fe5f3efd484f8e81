"""What the benchmarks share: data, clocks and Markdown tables."""

import argparse
import re
import time
from functools import cache

import numpy as np

from dacombo.data.corpora import Benchmark


@cache
def reviews(corpus, language, domain, split):
    """Texts and labels. Blitzer has one file a domain, which is both its splits."""
    found = Benchmark.find(corpus, language).read(domain, split)
    return found.texts, np.array(found.labels)


def recombined(texts, count, language, seed=0):
    """New reviews from real sentences. A made-up word in each keeps the vocabulary growing.

    A review takes its headline and half its sentences from one real review, and the rest from that
    review's neighbours. If the texts are sorted by label, it keeps one verdict.
    """
    rng = np.random.default_rng(seed)
    headlines = [text.partition("\n")[0][:200] for text in texts]
    sentences = [
        re.split(r"(?<=[.!?]) +|(?<=[。！？])", text.partition("\n")[2] or text) for text in texts
    ]
    for _ in range(count):
        base = int(rng.integers(len(texts)))
        draws = rng.random((len(sentences[base]), 3))
        body = []
        for own, neighbour, position in draws.tolist():
            donor = sentences[base if own < 0.5 else (base + int(neighbour * 40) - 20) % len(texts)]
            body.append(donor[int(position * len(donor))])
        yield f"{headlines[base]}\n{' '.join(body)} {language}{rng.zipf(1.1):x}"


def timed(work, repeats=1):
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def in_turns(works, repeats):
    """Each one's median seconds. They take turns, so that a slow spell hits all alike."""
    return np.median([[timed(work)[0] for work in works] for _ in range(repeats)], 0)


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def run_sections(description, sections):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)}; default: all")
    for name in parser.parse_args().sections or sections:
        sections[name]()
