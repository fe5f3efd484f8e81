"""Texts -> tokens in any script, as NumPy arrays over code points.

A token is known by a hash that this file defines. Saved models depend on it: a change to a token's
extent or hash needs a new checkpoint format. Python's Unicode tables give each character's kind and
folded form, so a text with a character that only a later Python knows may be read otherwise there.
"""

import re
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import spans
from dacombo.core.errors import import_extra

Hashes = NDArray[np.uint64]

# Kinds of character. A run of letters is a token; any other visible character is one by itself.
_UNSEEN, _SPACE, _MARK, LETTER, SYMBOL, PUNCTUATION, UNSPACED = range(7)
# Scripts that put no spaces between words, or (Hangul) several morphemes in each.
_UNSPACED_SCRIPTS = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff"
    "\U00020000-\U0003ffff]"
)
# Soft hyphens, joiners, direction marks, variation selectors and the byte-order mark.
_INVISIBLE = re.compile("[\u00ad\u200c-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_UNPARSABLE = re.compile("[\0\ud800-\udfff]")  # by MeCab
_HEADLINE = re.compile(r"\s*+[^\r\n]++(?=\s++\S)")
_STEM_LENGTH = 5
BASE, _MIXER, _HALF = (
    np.array(number, np.uint64) for number in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93, 32)
)
_kinds = np.zeros(0x110000, np.uint8)  # filled as characters are met: all at once takes 0.5 s
_mecab_lock = threading.Lock()


@dataclass(slots=True)
class Tokens:
    hashes: Hashes  # (tokens,)
    kinds: NDArray[np.uint8]  # (tokens,)
    lengths: NDArray[np.intp]  # tokens in each text's headline, then in its body: (2 * texts,)
    bounds: NDArray[np.intp]  # where each of those parts starts, and the last ends
    parts: NDArray[np.intp]  # (tokens,): the part that each is in
    stemmed: NDArray[np.intp]  # which tokens are long enough to have a stem
    stems: Hashes  # the hashes of their first letters

    @property
    def rows(self) -> NDArray[np.intp]:
        """(tokens,): the text that each is in."""
        return self.parts >> 1

    @property
    def text_bounds(self) -> NDArray[np.intp]:
        """Where each text's tokens start, and the last one's end."""
        return self.bounds[::2]

    def keeping(self, kept: NDArray[np.bool_]) -> "Tokens":
        """As if the texts had only these."""
        before = np.concatenate([np.zeros(1, np.intp), kept.cumsum()])
        bounds, has_stem = before.take(self.bounds), kept.take(self.stemmed)
        return Tokens(
            self.hashes[kept],
            self.kinds[kept],
            bounds[1:] - bounds[:-1],
            bounds,
            self.parts[kept],
            before.take(self.stemmed[has_stem]),
            self.stems[has_stem],
        )

    def fingerprints(self) -> Hashes:
        """(texts,): a hash of each text's tokens in their order, which is 0 if it has none."""
        powers, inverse_powers = _powers(max(len(self.hashes).bit_length(), 10))
        running = np.zeros(len(self.hashes) + 1, np.uint64)
        np.cumsum(self.hashes * powers[: len(self.hashes)], out=running[1:])
        sums = running.take(self.text_bounds)
        found: Hashes = (sums[1:] - sums[:-1]) * inverse_powers.take(self.text_bounds[:-1])
        return found

    def ngrams(self, length: int) -> tuple[Hashes, NDArray[np.intp]]:
        """The hash and the first token of each run of so many tokens within a text."""
        count = max(len(self.hashes) - length + 1, 0)
        hashes = np.zeros(count, np.uint64)
        for step in range(length):
            hashes *= BASE
            hashes += self.hashes[step : step + count]
        rows = self.rows
        firsts = (rows[:count] == rows[length - 1 : length - 1 + count]).nonzero()[0]
        return hashes.take(firsts), firsts


@dataclass(slots=True)
class Spelling:
    """Where the tokens stand in the normalised texts, which are joined by spaces."""

    text: str
    befores: NDArray[np.intp]  # the place before each token's first character
    lasts: NDArray[np.intp]
    edges: NDArray[np.intp]  # the place before each text, and the last one's end
    sums: Hashes  # the running hash at each character
    points: NDArray[np.uint32]  # the text's code points

    def keeping(self, kept: NDArray[np.bool_]) -> "Spelling":
        return replace(self, befores=self.befores[kept], lasts=self.lasts[kept])

    def prefix_hashes(self, tokens: NDArray[np.intp], lengths: NDArray[np.intp]) -> Hashes:
        """The hash that each of these tokens would have if it ended after so many characters."""
        befores = self.befores.take(tokens)
        _, inverse_powers = _powers(max(len(self.sums).bit_length(), 10))
        spans = self.sums.take(befores + lengths) - self.sums.take(befores)
        return scramble(spans * inverse_powers.take(befores + 1))

    def words(self, chosen: NDArray[np.intp] | slice = slice(None)) -> list[str]:
        """These tokens, or all, written out."""
        starts, stops = (self.befores[chosen] + 1).tolist(), (self.lasts[chosen] + 1).tolist()
        return [self.text[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def phrase(self, first: int, length: int) -> str:
        return " ".join(
            self.text[self.befores[first] + 1 : self.lasts[first + length - 1] + 1].split()
        )


def tokenize(texts: Sequence[str], mecab: bool = False) -> tuple[Tokens, Spelling]:
    plain = [text.lower() if text.isascii() else normalise(text) for text in texts]
    cuts = [_headline_end(text) if "\n" in text or "\r" in text else 0 for text in plain]
    if mecab:
        halves = [
            (_segment(text[:cut]), _segment(text[cut:]))
            for text, cut in zip(plain, cuts, strict=True)
        ]
        plain, cuts = list(map(" ".join, halves)), [len(headline) for headline, _ in halves]
    text = " ".join(["", *plain, ""])
    encoded = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    points = encoded.astype(np.intp)
    kinds = _kinds_of(points)
    if mecab:
        kinds[kinds == UNSPACED] = LETTER
    letters, visible = kinds == LETTER, kinds > _SPACE
    continues = letters[1:] & letters[:-1]
    # Accents and vowel signs stay with the character before them.
    if not text.isascii() and np.count_nonzero(marks := kinds == _MARK):
        at = marks.nonzero()[0]
        continues[at - 1] = visible.take(at - 1)
        bases = np.maximum.accumulate((at - 1) * ~marks.take(at - 1))
        continues[at] |= letters.take(at + 1) & letters.take(bases)
    befores = (visible[1:] > continues).nonzero()[0]  # each token's start, less one
    lasts = (visible[:-1] > continues).nonzero()[0]

    # A polynomial hash of any span is a difference of two running sums, shifted back to zero.
    powers, inverse_powers = _powers(max(len(points).bit_length(), 10))
    sums = points.view(np.uint64)
    sums *= powers[: len(sums)]
    sums.cumsum(out=sums)
    before, shift = sums.take(befores), inverse_powers[1:].take(befores)
    stemmed = (lasts - befores >= _STEM_LENGTH).nonzero()[0]
    stem_sums = sums[_STEM_LENGTH:].take(befores.take(stemmed)) - before.take(stemmed)
    edges = np.zeros(2 * len(plain) + 1, np.intp)  # where each headline and each body starts
    edges[2::2] = (np.fromiter(map(len, plain), np.intp, len(plain)) + 1).cumsum()
    edges[1::2] = edges[:-1:2] + np.array(cuts, np.intp)
    bounds = befores.searchsorted(edges)
    lengths = bounds[1:] - bounds[:-1]
    tokens = Tokens(
        hashes=scramble((sums.take(lasts) - before) * shift),
        kinds=kinds[1:].take(befores),
        lengths=lengths,
        bounds=bounds,
        parts=np.arange(len(lengths)).repeat(lengths),
        stemmed=stemmed,
        stems=scramble(~(stem_sums * shift.take(stemmed))),
    )
    return tokens, Spelling(text, befores, lasts, edges[::2], sums, encoded)


def without_tokens(
    texts: Sequence[str], tokens: Tokens, spelling: Spelling, dropped: NDArray[np.bool_]
) -> list[str]:
    """The tokenised texts, less these tokens. A text that loses one comes back normalised."""
    kept = list(texts)
    at = dropped.nonzero()[0]
    if not len(at):
        return kept
    points = spelling.points.copy()
    points[spans(spelling.befores.take(at) + 1, spelling.lasts.take(at) + 1)] = ord(" ")
    blanked, edges = points.tobytes().decode("utf-32-le", "surrogatepass"), spelling.edges.tolist()
    for row in np.unique(tokens.rows.take(at)).tolist():
        kept[row] = blanked[edges[row] + 1 : edges[row + 1]].strip()
    return kept


def scramble(hashes: Hashes) -> Hashes:
    """Spread every bit over the high ones, in place."""
    hashes ^= hashes >> _HALF
    hashes *= _MIXER
    return hashes


def normalise(text: str) -> str:
    # NFKC would turn an acute accent typed for an apostrophe into a space and a loose accent.
    text = _INVISIBLE.sub("", text).replace("\u00b4", "'")
    # Folding İ leaves a dot behind that would tell "İyi" from "iyi".
    return unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")


def _headline_end(text: str) -> int:
    """Where the first of several lines ends, or 0."""
    found = _HEADLINE.match(text)
    return found.end() if found else 0


def _kinds_of(points: NDArray[np.intp]) -> NDArray[np.uint8]:
    kinds = _kinds.take(points)
    if np.count_nonzero(kinds) == len(kinds):
        return kinds
    for point in np.flatnonzero(np.bincount(points[kinds == _UNSEEN])).tolist():
        _kinds[point] = _kind(chr(point))
    return _kinds.take(points)


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    # Splitting at apostrophes gives "don't like" and "didn't like" a common "t like".
    if category[0] == "Z" or category in ("Cc", "Cf", "Cs") or character in "'’‘`":
        return _SPACE
    if category[0] == "M":
        return _MARK
    if category[0] in "LN":
        return UNSPACED if _UNSPACED_SCRIPTS.match(character) else LETTER
    # An emoji newer than this Python's tables is unassigned, and a symbol all the same.
    return SYMBOL if category in ("So", "Cn", "Co") else PUNCTUATION


@cache
def _powers(bits: int) -> list[Hashes]:
    bases = int(BASE), pow(int(BASE), -1, 2**64)
    return [np.cumprod(np.full(1 << bits, base, np.uint64), dtype=np.uint64) for base in bases]


@cache
def _tagger() -> Any:
    # Left to itself, fugashi prefers the full UniDic where that is installed, whose words differ.
    folder = Path(import_extra("unidic_lite", "mecab").DICDIR).as_posix()
    return import_extra("fugashi", "mecab").GenericTagger(
        f'-Owakati -r "{folder}/mecabrc" -d "{folder}"'
    )


def _segment(text: str) -> str:
    with _mecab_lock:
        return str(_tagger().parse(_UNPARSABLE.sub(" ", text)))
