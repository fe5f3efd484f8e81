"""Labels as people write them -> classes."""

import re
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, NoReturn

from dacombo.core.errors import DacomboError
from dacombo.core.inputs import check_classes
from dacombo.tables.columns import names_stars
from dacombo.tables.reviews import Reviews

NEGATIVE, NEUTRAL, POSITIVE = "negative", "neutral", "positive"
_STARS = ["1", "2", "3", "4", "5"]
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?"}
_POLARITY = {
    **dict.fromkeys(["negative", "neg", "bad", "false", "no", "0", "-1", "-"], NEGATIVE),
    **dict.fromkeys(["positive", "pos", "good", "true", "yes", "1", "+"], POSITIVE),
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
    _refuse_mixed_scales(files)
    has_neutral = any(NEUTRAL in file.labels for file in files)
    meanings = [_meanings(file, five_classes, has_neutral) for file in files]
    classes = [set(meaning.values()) for meaning in meanings]
    if len(set().union(*classes)) > 2 and all(polarities := list(map(_polarities, classes))):
        meanings = list(map(_composed, meanings, polarities))
    elif not five_classes:
        for file, own in zip(files, classes, strict=True):
            if len(own) > 1 and own.isdisjoint(classes[0]):
                raise DacomboError(
                    f"{file.name} is labelled {_listed(own)}, but {files[0].name} "
                    f"{_listed(classes[0])}; give the sources the same labels"
                )
    labelled = list(map(_keep_labelled, files, meanings))
    if not five_classes:
        _refuse_strays(labelled)
    return labelled


def label_for_scoring(file: Reviews, classes: Sequence[Any]) -> Reviews:
    """Keep the rows that have a class, spelt as `str` spells the model's classes."""
    own = {clean(str(label)) or str(label): str(label) for label in classes}
    found = _found(file)
    meanings = _meanings(file, len(own) > 2 and own.keys() <= set(_STARS), NEUTRAL in own)
    if set(meanings.values()) <= own.keys():
        return _keep_labelled(file, _composed(meanings, own))
    theirs = _polarities(set(meanings.values()))
    ours = {polarity: own[label] for label, polarity in _polarities(set(own) - {NEUTRAL}).items()}
    if theirs and len(ours) == 2:
        return _keep_labelled(file, _composed(_composed(meanings, theirs), ours))
    if len(found & own.keys()) > 1:
        return _keep_labelled(file, own, "label unknown to the model")
    raise DacomboError(
        f"{file.name} is labelled {_listed(found)}, but the model knows {_listed(set(own))}"
    )


def _keep_labelled(file: Reviews, classes: dict[str, str], otherwise: str = "3 stars") -> Reviews:
    kept = replace(file, texts=[], labels=[], lines=[], left_out=deepcopy(file.left_out))
    for text, label, line in zip(file.texts, file.labels, file.lines, strict=True):
        if label in classes:
            kept.add(text, classes[label], line)
        else:
            kept.left_out[otherwise if label else "no label"].append(line)
    if not kept.texts:
        raise DacomboError(f"{file.name} has no row with both a text and a usable label")
    counts, found = [], _found(file)
    for name, count in sorted(Counter(map(str, kept.labels)).items()):
        written = {label for label in found if classes.get(label) == name}
        counts.append(f"{count:,} {name}" + f" (from {_listed(written)})" * (written != {name}))
    kept.remarks = [*file.remarks, f"labels: {'; '.join(counts)}"]
    return kept


def _found(file: Reviews) -> set[str]:
    return {label for label in file.labels if label}


def _composed(first: dict[str, str], then: dict[str, str]) -> dict[str, str]:
    return {label: then[meaning] for label, meaning in first.items()}


def _stars(file: Reviews) -> dict[str, float]:
    """Each label's value, if the file holds ratings."""
    found = _found(file)
    stars = {label: float(label) for label in found if re.fullmatch(r"[1-4](\.\d+)?|5", label)}
    odd = found - stars.keys()
    if names_stars(file.label_column):
        if not stars or (odd and found <= _POLARITY.keys()):
            return {}
    elif max(stars.values(), default=0) < 4 or any(map(_NUMBER.fullmatch, odd)):
        return {}
    if odd:
        _refuse(
            file,
            odd,
            "is not from 1 to 5; correct or blank it. A column named 'label' may hold any numbers",
        )
    return stars


def _meanings(file: Reviews, five_classes: bool, has_neutral: bool) -> dict[str, str]:
    check_classes(found := _found(file), f"the label column of {file.name}")
    stars = _stars(file)
    if five_classes and (halves := stars.keys() - set(_STARS)):
        _refuse(file, halves, "is not a whole number of stars")
    if not stars or five_classes:
        return {label: label for label in found}
    meanings = {
        label: POSITIVE if value >= 4 else NEGATIVE if value <= 2 else NEUTRAL
        for label, value in stars.items()
    }
    return {label: meant for label, meant in meanings.items() if has_neutral or meant != NEUTRAL}


def _polarities(labels: set[str]) -> dict[str, str]:
    """What each label means, if all of them are negative or positive."""
    if labels in ({"1", "2"}, {"2"}):  # as in fastText's sentiment files
        return {label: POSITIVE if label == "2" else NEGATIVE for label in labels}
    if not labels <= _POLARITY.keys() or {"-1", "0"} <= labels:
        return {}
    return {label: _POLARITY[label] for label in labels}


def _refuse_mixed_scales(files: Sequence[Reviews]) -> None:
    """Beside a file of stars, a 1 or a 2 may be a bad rating or the name of a class."""
    rated = [file for file in files if _stars(file)]
    for file in files:
        found = _found(file)
        as_in_fasttext = found == {"1", "2"} and all(names_stars(of.label_column) for of in rated)
        if rated and found and found <= set(_STARS) and not _stars(file) and not as_in_fasttext:
            raise DacomboError(
                f"{rated[0].name} holds stars, and the labels of {file.name} ({_listed(found)}) "
                "may or may not; name its column 'rating' if they do, and else use words"
            )


def _refuse_strays(files: Sequence[Reviews]) -> None:
    """A label that stands once among many rows is a slip, which would become a class."""
    counts = Counter(label for file in files for label in file.labels)
    if len(counts) > 2 and counts.total() >= 4 * len(counts):
        for file in files:
            if strays := {label for label in _found(file) if counts[label] == 1}:
                _refuse(file, strays, "stands in no other row; correct or blank it")


def _refuse(file: Reviews, labels: set[str], problem: str) -> NoReturn:
    rows = zip(file.lines, file.labels, strict=True)
    line, label = next(row for row in rows if row[1] in labels)
    raise DacomboError(f"{file.name}, line {line}: the label {label!r:.40} {problem}")


def _listed(labels: set[Any]) -> str:
    return ", ".join(f"{label:.20}" for label in sorted(labels)[:8])
