"""One spelling for each label, what the usual ones mean, and the user's own map."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

NEGATIVE, NEUTRAL, POSITIVE = "negative", "neutral", "positive"
_SENTIMENT_NAMES = {
    **dict.fromkeys([NEGATIVE, "neg", "bad", "-"], NEGATIVE),
    **dict.fromkeys([NEUTRAL, "neu"], NEUTRAL),
    **dict.fromkeys([POSITIVE, "pos", "good", "+"], POSITIVE),
}
# These can answer any question. They mean a sentiment only beside classes that are sentiments.
_ANSWERS = {"false": NEGATIVE, "no": NEGATIVE, "true": POSITIVE, "yes": POSITIVE}
_SENTIMENT_OF_WORD = _SENTIMENT_NAMES | _ANSWERS
# Numbers with one usual meaning. A lone 1 has two; so has -1, which also marks "no label".
_NUMBER_SCALES = (
    {"0": NEGATIVE},
    {"0": NEGATIVE, "1": POSITIVE},
    {"-1": NEGATIVE, "1": POSITIVE},
    {"1": NEGATIVE, "2": POSITIVE},  # fastText's sentiment files
    {"0": NEGATIVE, "4": POSITIVE},  # Sentiment140
    {"0": NEGATIVE, "2": NEUTRAL, "4": POSITIVE},
)
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"}
SPREADSHEET_ERRORS = {"#NAME?", "#VALUE!", "#REF!", "#N/A", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}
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


def is_usual_label(cell: str) -> bool:
    return len(cell) < 40 and (clean(cell) in _SENTIMENT_OF_WORD or number(cell) is not None)


def named_sentiment(label: str) -> str | None:
    """What a label means if it can only be a sentiment, unlike "yes" or 1."""
    return _SENTIMENT_NAMES.get(clean(label) or "")


def sentiments(names: Collection[str], as_stars: bool) -> dict[str, str]:
    """What each name means, if all of them have one plain meaning."""
    if as_stars:
        return {
            name: POSITIVE if float(name) >= 4 else NEGATIVE if float(name) <= 2 else NEUTRAL
            for name in names
        }
    if set(names) <= _SENTIMENT_OF_WORD.keys():
        return {name: _SENTIMENT_OF_WORD[name] for name in names}
    return next((scale for scale in _NUMBER_SCALES if scale.keys() == set(names)), {})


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
