"""Texts -> tokens in any script, as NumPy arrays over code points.

A token is known by a hash that this file defines, so no library's release can change it. Saved
models depend on it: a change to a token's extent or hash needs a new checkpoint format.
"""

import re
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
_LINE_BREAK = re.compile("[\r\n]")
_STEM_LENGTH = 5
BASE = 0x9E3779B97F4A7C15
_kinds = np.zeros(0x110000, np.uint8)  # filled as characters are met: all at once takes 0.5 s
_mecab_lock = threading.Lock()


@dataclass(frozen=True)
class Tokens:
    hashes: Hashes  # (tokens,)
    kinds: NDArray[np.uint8]  # (tokens,)
    lengths: NDArray[np.intp]  # tokens in each text's headline, then in its body: (2 * texts,)
    stemmed: NDArray[np.intp]  # which tokens are long enough to have a stem
    stems: Hashes  # the hashes of their first letters


@dataclass(frozen=True)
class Spelling:
    """Where the tokens stand in the normalised text, for showing terms to people."""

    text: str
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]

    def phrase(self, first: int, length: int) -> str:
        return " ".join(self.text[self.starts[first] : self.ends[first + length - 1]].split())

    def stem(self, token: int) -> str:
        return self.phrase(token, 1)[:_STEM_LENGTH] + "*"


def tokenize(texts: Sequence[str], mecab: bool = False) -> tuple[Tokens, Spelling]:
    parts = [part for text in texts for part in _headline_and_body(text, mecab)]
    text = " " + " ".join(parts) + " "
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    kinds = _kinds_of(points)
    if mecab:
        kinds[kinds == UNSPACED] = LETTER
    marks = kinds == _MARK  # accents and vowel signs stay with the character before them
    letters = kinds == LETTER
    continues = marks[1:] & (kinds[:-1] > _SPACE) | letters[1:] & letters[:-1]
    if marks.any():
        bases = np.maximum.accumulate(np.where(marks, 0, np.arange(len(kinds))))
        continues |= letters[1:] & letters[bases[:-1]]
    visible = kinds > _SPACE
    starts = np.flatnonzero(visible[1:] & ~continues) + 1
    ends = np.flatnonzero(visible[:-1] & ~continues) + 1

    # A polynomial hash of any span is a difference of two running sums, shifted back to zero.
    powers, inverse_powers = _powers(max(len(points).bit_length(), 10))
    sums = np.cumsum(points * powers[: len(points)])
    before, shift = sums.take(starts - 1), inverse_powers.take(starts)
    stemmed = np.flatnonzero(ends - starts >= _STEM_LENGTH)
    stem_sums = sums.take(starts.take(stemmed) + (_STEM_LENGTH - 1)) - before.take(stemmed)
    part_starts = np.cumsum([1, *(len(part) + 1 for part in parts)])
    tokens = Tokens(
        hashes=scramble((sums.take(ends - 1) - before) * shift),
        kinds=kinds.take(starts),
        lengths=np.diff(np.searchsorted(starts, part_starts)),
        stemmed=stemmed,
        stems=scramble(~(stem_sums * shift.take(stemmed))),
    )
    return tokens, Spelling(text, starts, ends)


def scramble(hashes: Hashes) -> Hashes:
    """Spread every bit over the high ones, in place."""
    hashes ^= hashes >> np.uint64(32)
    hashes *= np.uint64(0xD6E8FEB86659FD93)
    return hashes


def normalise(text: str) -> str:
    if text.isascii():
        return text.lower()
    # NFKC would turn an acute accent typed for an apostrophe into a space and a loose accent.
    text = _INVISIBLE.sub("", text).replace("\u00b4", "'")
    # Folding İ leaves a dot behind that would tell "İyi" from "iyi".
    return unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")


def _headline_and_body(text: str, mecab: bool) -> tuple[str, str]:
    text = normalise(text).strip()
    if "\r" in text:
        text = _LINE_BREAK.sub("\n", text)
    headline, _, body = text.partition("\n") if "\n" in text else ("", "", text)
    return (_segment(headline), _segment(body)) if mecab else (headline, body)


def _kinds_of(points: NDArray[np.uint32]) -> NDArray[np.uint8]:
    kinds = _kinds.take(points)
    if kinds.all():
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
    bases = BASE, pow(BASE, -1, 2**64)
    return [np.cumprod(np.full(1 << bits, base, np.uint64), dtype=np.uint64) for base in bases]


@cache
def _tagger() -> Any:
    import_extra("unidic_lite", "mecab")
    return import_extra("fugashi", "mecab").Tagger("-Owakati")


def _segment(text: str) -> str:
    with _mecab_lock:
        return str(_tagger().parse(text.replace("\0", " ")))
