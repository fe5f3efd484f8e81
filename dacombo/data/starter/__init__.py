"""The English knowledge that the package ships. README.md beside this file says what it is."""

from functools import cache
from pathlib import Path

from dacombo.core.errors import check_choice

TEXTS, WORDS = (Path(__file__).with_name(name) for name in ("texts.tsv", "words.tsv"))


def starter(classes: int = 2) -> tuple[list[str], list[str]]:
    """Model-written English texts and their labels: negative, positive and, of three, neutral."""
    check_choice("number of classes", classes, (2, 3))
    rows = [row for row in _rows(TEXTS) if classes == 3 or row[1] != "neutral"]
    return [text for _, _, text in rows], [label for _, label, _ in rows]


def word_polarities() -> dict[str, float]:
    """In standard deviations over all words."""
    return {word: float(polarity) for word, polarity in _rows(WORDS)}


@cache
def _rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n")[1:-1]]
