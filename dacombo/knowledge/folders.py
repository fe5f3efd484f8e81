"""The data in languages/: a folder for each shipped language."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from dacombo.core.errors import check_choice

FOLDER = Path(__file__).with_name("languages")
UNKNOWN = "unknown"  # every language without a folder
SENTIMENTS = ("negative", "neutral", "positive")
_SECTION = re.compile(r"\[([a-z -]+)\]")
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")


class Starter(list[str]):
    """The English starter's texts. As a source, they stand for those of the target's languages."""


def starter(classes: int = 2) -> tuple[list[str], list[str]]:
    """Model-written texts and their labels: negative, positive and, of three, neutral.

    The texts are English. Given to `fit` as they are, they bring the target's languages with them.
    """
    check_choice("number of classes", classes, (2, 3))
    rows = [row for row in starter_rows("en") if classes == 3 or row[1] != "neutral"]
    return Starter(text for text, _ in rows), [label for _, label in rows]


@cache
def shipped_languages() -> tuple[str, ...]:
    return tuple(sorted(path.parent.name for path in FOLDER.glob("*/language.toml")))


def language_name(code: str) -> str:
    return str(description(code)["name"]) if code in shipped_languages() else code


@cache
def description(code: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads((FOLDER / code / "language.toml").read_text(encoding="utf-8"))


@cache
def starter_rows(code: str) -> list[tuple[str, str]]:
    """Each text and its label."""
    return [(text, label) for _, label, text in _table(FOLDER / code / "starter.tsv")]


def word_scores(code: str) -> dict[str, float]:
    """An encoder's polarity for each word, in standard deviations. Few languages have them."""
    path = FOLDER / code / "scores.tsv"
    return {word: float(score) for word, score in _table(path)} if path.is_file() else {}


def word_lists(code: str) -> dict[str, list[str]]:
    """The "function words" and the "common words", each with the commonest first."""
    return _word_lists(FOLDER / code / "words.txt")


def other_word_lists() -> dict[str, list[str]]:
    """The commonest words of some languages that are not shipped, by code."""
    lists = _word_lists(FOLDER / "others.txt")
    return {code: words for code, words in lists.items() if code not in shipped_languages()}


def lexicon_entries(code: str, sections: Collection[str]) -> dict[str, list[str]]:
    """By section, with alternatives written out, and with those that all languages share."""
    paths = [FOLDER / "symbols.txt"]
    if code != UNKNOWN:
        paths.insert(0, FOLDER / code / "lexicon.txt")
    entries: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        for section, lines in _sections(path).items():
            for line in lines if section in sections else ():
                for entry in line.removesuffix(",").split(", "):
                    entries[section] += _written_out(entry)
    return entries


def _written_out(entry: str) -> list[str]:
    if "{" not in entry:
        return [entry]
    pieces = _ALTERNATIVES.split(entry)  # plain text and alternatives, in turn
    choices = (piece.split("|") if at % 2 else [piece] for at, piece in enumerate(pieces))
    return list(map("".join, product(*choices)))


def _word_lists(path: Path) -> dict[str, list[str]]:
    return {section: " ".join(lines).split() for section, lines in _sections(path).items()}


def _sections(path: Path) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in map(str.strip, path.read_text(encoding="utf-8").splitlines()):
        if heading := _SECTION.fullmatch(line):
            lines = sections.setdefault(heading[1], [])
        elif line and not line.startswith("# "):
            lines.append(line)
    return sections


def _table(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n")[1:] if line]
