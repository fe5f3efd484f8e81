"""One spelling for each label, and the user's own map from labels to classes."""

import re
import unicodedata
from dataclasses import dataclass

NEGATIVE, NEUTRAL, POSITIVE = "negative", "neutral", "positive"
SENTIMENT_OF_WORD = {
    **dict.fromkeys([NEGATIVE, "neg", "bad", "false", "no", "-"], NEGATIVE),
    **dict.fromkeys([NEUTRAL, "neu"], NEUTRAL),
    **dict.fromkeys([POSITIVE, "pos", "good", "true", "yes", "+"], POSITIVE),
}
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"}
_LIST_OF_ONE = re.compile(r"""\[ ?(['"]?)([^'",]*)\1 ?\]""")
_NUMBER = re.compile(
    r"([-+]?\d{1,15}(?:[.,]\d+)?(?:e[-+]?\d\d?)?)\s*(?:stars?|/\s*5|out of 5(?: stars)?)?"
)


def clean(label: str) -> str | None:
    """'Positive ' and "['positive']" are 'positive', '4.0 stars' is '4', and 'n/a' is None."""
    label = " ".join(unicodedata.normalize("NFKC", label).casefold().replace("−", "-").split())
    if listed := _LIST_OF_ONE.fullmatch(label):
        label = listed[2].strip()
    label = label.strip("'").removeprefix("__label__")
    if label in _MISSING:
        return None
    if re.fullmatch("★{1,5}☆*", label):
        return str(label.count("★"))
    found = _NUMBER.fullmatch(label)
    return f"{float(found[1].replace(',', '.')):.15g}" if found else label


def number(label: str) -> float | None:
    """The value of a label that is a number, however it is spelt."""
    cleaned = clean(label) if len(label) < 40 else None
    return float(cleaned) if cleaned and _NUMBER.fullmatch(cleaned) else None


@dataclass(frozen=True)
class LabelMap:
    """Cleaned labels, or ranges of numbers, and their classes. None leaves the rows out."""

    rules: tuple[tuple[str | tuple[float, float], str | None], ...] = ()

    def classes_of(self, label: str) -> set[str | None]:
        value = number(label)
        return {
            name
            for key, name in self.rules
            if key == label
            or (isinstance(key, tuple) and value is not None and key[0] <= value <= key[1])
        }
