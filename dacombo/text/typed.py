"""Text as people type it -> its words: without links and markup, stretched letters or run-on tags.

Saved models depend on these rules, as they do on the tokeniser's.
"""

import html
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LINK = re.compile(r"(?:https?://|\bwww\.)[!-~]+", re.IGNORECASE)
_TAG = re.compile(
    r"</?(?:a|b|br|div|em|font|h[1-6]|i|img|li|ol|p|span|strong|u|ul)(?:\s[^<>]{0,500})?/?>",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w{1,10};")  # html.unescape alone would take the "&not" of "this&nothing"
_JOINED_HASHTAG = re.compile(r"#[^\W_]*?(?:[a-zà-ÿа-я][A-ZÀ-ÞА-Я]|_)\w*")
_JOINT = re.compile(r"(?<=[a-zà-ÿа-я])(?=[A-ZÀ-ÞА-Я])|_")
_ARABIC_MARKS = re.compile("[\u0640\u064b-\u0652]")  # the stretching stroke, and optional vowels
_LETTER = "[A-Za-z\u00c0-\u06ff\u1e00-\u1eff]"  # of the scripts whose stretched words are misread
_STRETCH = re.compile(rf"({_LETTER})\1\1+")
_WORD = re.compile(f"{_LETTER}+")


def clean_all(texts: Sequence[str]) -> list[str]:
    cleaned = [
        _without_markup(text) if "&" in text or "#" in text or "/" in text or "<" in text else text
        for text in texts
    ]
    # Few texts need more, which NumPy finds out twenty times as fast as a pattern would.
    joined = " ".join(cleaned)
    if joined.isascii():
        points = np.frombuffer(joined.encode(), np.uint8)
    else:
        points = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
        if np.count_nonzero(points - np.uint32(0x640) <= 0x12) and _ARABIC_MARKS.search(joined):
            plain = [text if text.isascii() else _ARABIC_MARKS.sub("", text) for text in cleaned]
            return _unstretched(plain)
    return _unstretched(cleaned, points)


def _without_markup(text: str) -> str:
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if "<" in text:
        text = _TAG.sub(" ", text)
    if "://" in text:
        text = _LINK.sub(" ", text)
    if "#" in text:
        text = _JOINED_HASHTAG.sub(lambda tag: _JOINT.sub(" ", tag[0]), text)
    return text


def _unstretched(
    texts: list[str], points: NDArray[np.unsignedinteger[Any]] | None = None
) -> list[str]:
    """In place. `points` are those of the texts joined by spaces, if they are at hand."""
    if points is None:
        points = np.frombuffer(" ".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    doubled = points[1:] == points[:-1]
    places = (doubled[1:] & doubled[:-1]).nonzero()[0]
    places = places[points.take(places) >= ord("A")]
    if len(places):
        starts = np.r_[0, (np.fromiter(map(len, texts), np.intp, len(texts)) + 1).cumsum()]
        rows = starts.searchsorted(places, "right") - 1
        by_row: dict[int, list[int]] = {}
        for row, place in zip(rows.tolist(), (places - starts[rows]).tolist(), strict=True):
            by_row.setdefault(row, []).append(place)
        for row, own_places in by_row.items():
            texts[row] = _with_both_readings(texts[row], own_places)
    return texts


def _with_both_readings(text: str, stretches: list[int]) -> str:
    """Only a dictionary knows whether "goooood" has one o or two, so both are written."""
    pieces, done = [], 0
    for start in stretches:
        if start < done or not (word := _LINK.match(text, start) or _WORD.match(text, start)):
            continue
        readings = ""  # of a link that starts with "www"
        if word.re is _WORD:
            while start > done and _WORD.match(text, start - 1, start):
                start -= 1
            stretched = text[start : word.end()]
            readings = " ".join(_STRETCH.sub(r"\1" * times, stretched) for times in (1, 2))
        pieces += [text[done:start], readings]
        done = word.end()
    return "".join([*pieces, text[done:]])
