"""Labels as people write them -> classes."""

import re
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from dacombo.data.columns import names_stars
from dacombo.data.reviews import Reviews
from dacombo.errors import DacomboError
from dacombo.inputs import check_classes

NEGATIVE, POSITIVE = "negative", "positive"
_STARS = ["1", "2", "3", "4", "5"]
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?"}
_POLARITY = {
    **dict.fromkeys(["negative", "neg", "bad", "false", "no", "0", "-1"], NEGATIVE),
    **dict.fromkeys(["positive", "pos", "good", "true", "yes", "1"], POSITIVE),
}
_NUMBER = re.compile(
    r"([-+]?\d{1,15}(?:[.,]\d+)?(?:e[-+]?\d\d?)?)\s*(?:stars?|/\s*5|out of 5(?: stars)?)?"
)


def clean(label: str) -> str | None:
    """One spelling for each label: 'Positive ' is 'positive', and '4.0 stars' is '4'."""
    label = " ".join(label.casefold().replace("−", "-").split()).removeprefix("'")
    if label in _MISSING:
        return None
    if re.fullmatch("★{1,5}☆*", label):
        return str(label.count("★"))
    number = _NUMBER.fullmatch(label)
    return f"{float(number[1].replace(',', '.')):.15g}" if number else label


def looks_like_labels(cells: Sequence[str], any_word: bool) -> bool:
    """Whether the opening cells of a column are labels, with no header above them."""
    labels = [label for cell in cells if (label := clean(cell))]
    if not labels or max(map(len, labels)) > 30:
        return False
    usual = all(label in _POLARITY or label in _STARS for label in labels)
    if not any_word:
        return usual and len(set(labels)) > 1
    return usual or (labels.count(labels[0]) > 1 and len(set(labels)) * 2 <= len(labels))


def label_sources(files: Sequence[Reviews], five_classes: bool = False) -> list[Reviews]:
    """Keep the rows that have a class. Files that spell two polarities differently are unified."""
    labelled = [keep_labelled(file, _classes_of(file, five_classes)) for file in files]
    found = {label for file in labelled for label in file.labels if label}
    if len(found) > 2 and not five_classes:
        polarities = [_polarities({label for label in file.labels if label}) for file in labelled]
        if all(polarities):
            return [keep_labelled(*both) for both in zip(labelled, polarities, strict=True)]
        class_sets = [set(file.labels) for file in labelled]
        for file, classes in zip(labelled, class_sets, strict=True):
            if len(classes) > 1 and classes.isdisjoint(class_sets[0]):
                raise DacomboError(
                    f"{file.name} is labelled {_listed(classes)}, but {labelled[0].name} "
                    f"{_listed(class_sets[0])}; give the sources the same labels"
                )
        _refuse_strays(labelled)
    return labelled


def label_for_scoring(file: Reviews, classes: Sequence[Any]) -> Reviews:
    """Keep the rows that have a class, spelt as `str` spells the model's classes."""
    own = {clean(str(label)) or str(label): str(label) for label in classes}
    found = {label for label in file.labels if label}
    rated = names_stars(file.label_column) and "0" not in found and "-1" not in found
    if found <= own.keys() and not (rated and len(own) == 2):
        return keep_labelled(file, own)
    meanings = _classes_of(file, five_classes=len(own) > 2)
    theirs = _polarities(set(meanings.values()))
    ours = {polarity: own[label] for label, polarity in _polarities(set(own)).items()}
    if theirs and len(ours) == 2:
        return keep_labelled(
            file, {label: ours[theirs[meant]] for label, meant in meanings.items()}
        )
    if len(found & own.keys()) > 1:
        return keep_labelled(file, own, "label unknown to the model")
    raise DacomboError(
        f"{file.name} is labelled {_listed(found)}, but the model knows {_listed(set(own))}"
    )


def keep_labelled(file: Reviews, classes: dict[str, str], otherwise: str = "3 stars") -> Reviews:
    kept = replace(file, texts=[], labels=[], lines=[], left_out=deepcopy(file.left_out))
    for text, label, line in zip(file.texts, file.labels, file.lines, strict=True):
        if label in classes:
            kept.add(text, classes[label], line)
        else:
            kept.left_out[otherwise if label else "no label"].append(line)
    if not kept.texts:
        raise DacomboError(f"{file.name} has no row with both a text and a usable label")
    return kept


def _classes_of(file: Reviews, five_classes: bool) -> dict[str, str]:
    found = {label for label in file.labels if label}
    check_classes(found, f"the label column of {file.name}")
    stars = {label: float(label) for label in found if re.fullmatch(r"[1-4](\.\d+)?|5", label)}
    if names_stars(file.label_column) and not (found <= _POLARITY.keys() and found != {"1"}):
        if stars and (odd := found - stars.keys()):
            line, label = next(
                pair for pair in zip(file.lines, file.labels, strict=True) if pair[1] in odd
            )
            raise DacomboError(
                f"{file.name}, line {line}: the rating {label!r:.40} is not from 1 to 5; "
                "correct or blank it, or rename the column to 'label' to make each value a class"
            )
    elif found != stars.keys() or max(stars.values(), default=0) < 4:
        stars = {}
    if not stars or five_classes:
        return {label: label for label in found}
    return {
        label: POSITIVE if value >= 4 else NEGATIVE
        for label, value in stars.items()
        if not 2 < value < 4
    }


def _polarities(labels: set[str]) -> dict[str, str]:
    """What each label means, if all of them are negative or positive."""
    if labels in ({"1", "2"}, {"2"}):  # as in fastText's sentiment files
        return {label: POSITIVE if label == "2" else NEGATIVE for label in labels}
    if not labels <= _POLARITY.keys() or {"-1", "0"} <= labels:
        return {}
    return {label: _POLARITY[label] for label in labels}


def _refuse_strays(files: Sequence[Reviews]) -> None:
    """A label that stands once among many rows is a slip, which would become a class."""
    counts = Counter(label for file in files for label in file.labels)
    if counts.total() < 4 * len(counts):
        return
    for file in files:
        for line, label in zip(file.lines, file.labels, strict=True):
            if counts[label] == 1:
                raise DacomboError(
                    f"{file.name}, line {line}: no other row has the label {label!r:.40}; "
                    "correct or blank it"
                )


def _listed(labels: set[Any]) -> str:
    return ", ".join(f"{label:.20}" for label in sorted(labels)[:8])
