"""Text as people type it -> its words: without links and markup, stretched letters or run-on tags.

Saved models depend on these rules, as they do on the tokeniser's.
"""

import html
import re
from collections.abc import Sequence

import numpy as np

_LINK = re.compile(r"(?:https?://|\bwww\.)[!-~]+", re.IGNORECASE)
_TAG = re.compile(
    r"</?(?:a|b|br|div|em|font|h[1-6]|i|img|li|ol|p|span|strong|u|ul)(?:\s[^<>]{0,500})?/?>",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w{1,10};")  # html.unescape alone would take the "&not" of "this&nothing"
_HASHTAG = re.compile(r"#\w+")
_JOINT = re.compile(r"(?<=[a-zà-ÿа-я])(?=[A-ZÀ-ÞА-Я])|_")
_ARABIC_MARKS = re.compile("[\u0640\u064b-\u0652]")  # the stretching stroke, and optional vowels
_LETTER = "[A-Za-z\u00c0-\u06ff\u1e00-\u1eff]"  # of the scripts whose stretched words are misread
_STRETCH = re.compile(rf"({_LETTER})\1\1+")
_WORD = re.compile(f"{_LETTER}+")

_MAY_NEED_CLEANING = np.zeros(0x110000, bool)
_MAY_NEED_CLEANING[[*map(ord, "/<&#"), 0x640, *range(0x64B, 0x653)]] = True


def clean_all(texts: Sequence[str]) -> list[str]:
    """Most texts need nothing, which NumPy finds out ten times as fast as the patterns would."""
    joined = " ".join(texts).encode("utf-32-le", "surrogatepass")
    points = np.frombuffer(joined, np.uint32)
    doubled = points[1:] == points[:-1]
    thirds = (doubled[1:] & doubled[:-1]).nonzero()[0]
    stretches = thirds[points.take(thirds) >= ord("A")]
    marks = _MAY_NEED_CLEANING.take(points).nonzero()[0]
    cleaned = list(texts)
    if len(marks) or len(stretches):
        ends = (np.fromiter(map(len, texts), np.intp, len(texts)) + 1).cumsum()
        for places, clean in ((marks, _without_markup), (stretches, _unstretched)):
            for row in set(ends.searchsorted(places, "right").tolist()):
                cleaned[row] = clean(cleaned[row])
    return cleaned


def _without_markup(text: str) -> str:
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if "<" in text:
        text = _TAG.sub(" ", text)
    if "://" in text:
        text = _LINK.sub(" ", text)
    if "#" in text:
        text = _HASHTAG.sub(lambda tag: _JOINT.sub(" ", tag[0]), text)
    return text if text.isascii() else _ARABIC_MARKS.sub("", text)


def _unstretched(text: str) -> str:
    """Only a dictionary knows whether "goooood" has one o or two, so both readings are written."""
    text = _LINK.sub(" ", text)  # "www" is a stretch
    pieces, done = [], 0
    while stretch := _STRETCH.search(text, done):
        start = stretch.start()
        while start > done and _WORD.match(text, start - 1, start):
            start -= 1
        word = _WORD.match(text, start)
        assert word
        readings = (_STRETCH.sub(r"\1" * times, word[0]) for times in (1, 2))
        pieces += [text[done:start], " ".join(readings)]
        done = word.end()
    return "".join([*pieces, text[done:]])
