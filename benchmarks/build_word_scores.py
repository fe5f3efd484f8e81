"""Rebuild the English scores.tsv from an encoder and the starter, in a few minutes:

python benchmarks/build_word_scores.py
"""

import re
import unicodedata
from pathlib import Path

import numpy as np
import torch

from dacombo.knowledge.folders import FOLDER, starter
from dacombo.pretrained.encoder import SentenceEncoder
from dacombo.pretrained.locate import locate

ENCODER, REVISION = "intfloat/e5-base-v2", "f52bf8ec8c7124536f0efb74aca902b2995e5bcd"
# A word's vector varies with its setting, and the mean over a few is less noisy than any one.
SETTINGS = ("{}", "it was {}.", "we went there, {} and so on")
EMOJI = [
    (0x1F440, 0x1F4B0),
    (0x1F600, 0x1F650),
    (0x1F910, 0x1F930),
    (0x1F970, 0x1F97B),
    (0x2639, 0x263B),
]
NOISE = 0.5  # in standard deviations: taken off every score, which leaves most words at zero


def reading(word):
    """The encoder knows no emoji, so it reads their names, less what only describes the glyph."""
    if word[0].isalnum():
        return word
    return re.sub(r"\b(heavy|black|white|sign) ?", "", unicodedata.name(word).lower())


def inflections(word):
    """Regular forms, which the encoder's vocabulary often lacks."""
    stem = re.sub(r"(?<=[^aeiou])y$", "i", word)
    joined = word + word[-1] if re.search(r"^[^aeiou]*[aeiou][bdgmnpt]$", word) else word
    yield word + "s" if stem == word and not word.endswith(("s", "sh", "ch", "x")) else stem + "es"
    yield from (stem + ending for ending in ("ly", "ness"))
    yield from (joined.removesuffix("e") + ending for ending in ("ing", "y"))
    yield from ((joined if stem == word else stem).removesuffix("e") + end for end in ("ed", "est"))


def without_prejudice(table):
    """The encoder ties groups, places and names to good or bad, and none may keep a polarity."""
    lines = Path(__file__).with_name("words_without_polarity.txt").read_text("utf-8").splitlines()
    listed = [word for line in lines if not line.startswith(("#", "[")) for word in line.split()]
    barred = {form for word in listed for form in (word, *inflections(word))}
    return {word: polarity for word, polarity in table.items() if word not in barred}


def write(table):
    lines = sorted(f"{word}\t{polarity}\n" for word, polarity in table.items() if polarity)
    text = "word\tpolarity\n" + "".join(lines)
    (FOLDER / "en" / "scores.tsv").write_text(text, "utf-8", newline="\n")


def main():
    encoder = SentenceEncoder(locate(ENCODER, REVISION)[0], torch.device("cpu"), 256)

    def encode(texts):
        vectors = encoder.encode(sorted(set(texts)))
        return np.array([vectors[text] for text in texts])

    texts, labels = starter(classes=3)
    vectors, labels = encode(texts), np.array(labels)
    direction = vectors[labels == "positive"].mean(0) - vectors[labels == "negative"].mean(0)

    running = re.findall(r"[a-z]+|[^\w\s\x00-\u25ff\ufe0f]", " ".join(texts).lower())
    emoji = [chr(point) for span in EMOJI for point in range(*span)]
    own = [word for word in encoder.tokenizer.get_vocab() if re.fullmatch("[a-z]{2,}", word)]
    words = sorted({*own, *running, *emoji})
    scores = (
        sum(encode([setting.format(reading(word)) for word in words]) for setting in SETTINGS)
        @ direction
    )
    # Zero is the middle of running text, so that a text's length does not move its sum.
    scores = (scores - np.median(scores[np.searchsorted(words, running)])) / scores.std()
    scores = (np.sign(scores) * (abs(scores) - NOISE).clip(0)).astype(float).round(1)

    table = dict(zip(words, scores.tolist(), strict=True))
    for word, found in list(table.items()):
        if len(word) > 2 and abs(found) >= 1 and not word.endswith(("ed", "ing", "ly")):
            for form in inflections(word):
                table.setdefault(form, found)
    write(without_prejudice(table))


if __name__ == "__main__":
    main()
