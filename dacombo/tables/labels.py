"""Every file's labels -> the classes of one scheme.

Training chooses the classes, and a model brings its own. Either way, `_match` gives each label its
class: by spelling where that is safe, else by sentiment, else not at all.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NoReturn

from dacombo.core.errors import DacomboError
from dacombo.core.inputs import check_classes
from dacombo.tables.columns import names_stars
from dacombo.tables.reviews import Reviews, labels_of
from dacombo.tables.spelling import (
    NEGATIVE,
    NEUTRAL,
    POSITIVE,
    clean,
    named_sentiment,
    number,
    sentiments,
)
from dacombo.tables.table import line_error

_STARS = {"1", "2", "3", "4", "5"}
_SAY_SO = "say what the labels mean with --label-map, as in 0=negative 1=neutral 2=positive"


class _Scale:
    """What one file's labels say by themselves, after the user's map."""

    def __init__(self, file: Reviews) -> None:
        self.file, counts = file, Counter(filter(None, file.labels))
        stated = {label: file.label_map.classes_of(label) for label in counts}
        self.name_of = {key: name for key in counts for name in stated[key] or [key] if name}
        self.names = set(self.name_of.values())
        self.is_exact = any(map(any, stated.values()))  # its names need not span the classes
        self.refuse([key for key in counts if len(stated[key]) > 1], "has two classes in the map")
        unstated = [key for key in counts if not stated[key]]
        self.refuse([key for key in unstated if key[0] in "[{"], "is not one label")
        check_classes(self.names, f"the label column of {file.name}")
        numbers = {key for key, name in self.name_of.items() if number(name) is not None}
        if numbers and (words := self.name_of.keys() - numbers):
            odd = min(words, numbers, key=lambda kind: sum(counts[key] for key in kind))
            odd = odd if odd.intersection(unstated) else self.name_of.keys() - odd
            self.refuse(odd, f"stands among {'words' if odd == numbers else 'numbers'}")
        outside = {key for key in numbers if not 1 <= float(self.name_of[key]) <= 5}
        is_rating = bool(numbers) and names_stars(file.label_column)
        is_high = any(float(self.name_of[key]) >= 4 for key in numbers)
        self.is_stars = not outside and (is_rating or is_high)
        self.sentiments = sentiments(self.names, self.is_stars)
        if is_rating and not self.sentiments:
            advice = "say what they mean, as in --label-map 1..4=negative 5..6= 7..10=positive"
            self.refuse(outside.intersection(unstated), "is not from 1 to 5", advice)

    def refuse(self, labels: Collection[str], problem: str, advice: str = "") -> None:
        """At the first row that has one of these labels, if there are any."""
        advice = advice or "correct it, or add LABEL=CLASS to --label-map (LABEL= leaves it out)"
        if wanted := set(labels):
            rows = zip(self.file.lines, self.file.labels, strict=True)
            line, label = next(row for row in rows if row[1] in wanted)
            raise line_error(self.file.name, line, f"the label {label!r:.40} {problem}; {advice}")

    def labels_outside(self, names: Collection[str]) -> list[str]:
        return [label for label, name in self.name_of.items() if name not in names]


def label_training(
    sources: Sequence[Reviews], labelled: Sequence[Reviews] = (), wanted: int | None = None
) -> tuple[list[str], list[Reviews], list[Reviews]]:
    """The sorted classes, and both kinds of file with only the rows that have one.

    `wanted` is 3 or 5 if the user asked for that many classes.
    """
    given, added = list(map(_Scale, sources)), list(map(_Scale, labelled))
    # Yes or no, and 1 or 0, may answer any question, so they stay as they are.
    are_sentiments = all(of.is_stars or all(map(named_sentiment, of.names)) for of in added)
    if not given and wanted != 5 and are_sentiments:
        classes = _sentiment_classes(added, wanted)
        return classes, [], [_keep_added(scale, classes) for scale in added]
    if not (scales := given or added):
        raise DacomboError("--five-classes needs stars to learn from; give --source or --labelled")
    scheme = _scheme(scales, wanted)
    kept = [_keep(scale, scheme) for scale in scales]
    counts = Counter(filter(None, labels_of(kept)))
    if wanted != 5 and len(counts) > 2 and counts.total() >= 4 * len(counts):
        for scale in scales:
            _refuse_slips(scale, counts)
    found = set(counts)
    if wanted == 3 and found <= {NEGATIVE, POSITIVE}:
        found |= {NEUTRAL} & {name for scale in added for name in scale.sentiments.values()}
    if wanted == 3 and len(found) != 3:
        raise DacomboError(f"--three-classes was given, but the labels give {_listed(found)}")
    if not given and len(found) == 1:
        raise DacomboError(f"{labelled[0].name} is labelled only {_listed(found)}; {_SAY_SO}")
    classes = sorted(found)
    if not given:
        return classes, [], kept
    return classes, kept, [_keep_added(scale, classes) for scale in added]


def label_for_scoring(file: Reviews, classes: Sequence[Any]) -> Reviews:
    """Keep the rows that have a class, spelt as `str` spells the model's classes."""
    return _keep(_Scale(file), classes)


def label_for_evaluation(
    file: Reviews, classes: Sequence[Any], three_classes: bool = False
) -> tuple[Reviews, dict[Any, list[int]]]:
    """The rows that have a class, and for each class the model's own that it stands for.

    A file may have fewer classes than the model: two or three for its five, two for its three.
    """
    scale, names = _Scale(file), list(_by_name(classes))
    meanings = sentiments(names, _are_stars(names))
    if three_classes and NEUTRAL not in meanings.values():
        raise DacomboError(f"--three-classes was given, but the model knows {_listed(names)}")
    groups = {
        sentiment: members
        for sentiment in _sentiment_classes([scale], 3 if three_classes or scale.is_stars else None)
        if (members := [at for at, name in enumerate(names) if meanings.get(name) == sentiment])
    }
    as_rated = _are_stars(names) and scale.is_stars and not three_classes
    if as_rated or not scale.sentiments or not 2 <= len(groups) < len(names):
        return _keep(scale, classes), {label: [at] for at, label in enumerate(classes)}
    kept = _keep(scale, list(groups))
    kept.remarks.append(f"the model's {len(names)} classes are scored as {_listed(groups)}")
    return kept, groups


def _scheme(scales: Sequence[_Scale], wanted: int | None) -> list[str]:
    """The labels as they are spelt, unless they are stars or a sentiment is spelt in two ways."""
    rated = [scale for scale in scales if scale.is_stars]
    for scale in scales:
        scale.is_exact |= all(len(other.names) == 1 for other in scales)  # a file for each class
        if wanted == 5 and scale.is_stars:
            scale.refuse(scale.labels_outside(_STARS), "is not a whole number of stars")
            scale.is_stars, scale.is_exact = False, all(other.names <= _STARS for other in scales)
        elif scale.names == {"1", "2"} and not scale.is_stars:  # these may be bad ratings too
            for other in rated:
                if scale.file.label_column == other.file.label_column:
                    _refuse_unlike(scale, other)
    if wanted != 5 and all(scale.sentiments for scale in scales):
        names = {name for scale in scales for name in scale.names}
        meant = {sentiment for scale in scales for sentiment in scale.sentiments.values()}
        if rated or wanted == 3 or len(names) > len(meant):
            return _sentiment_classes(scales, wanted)
    own = {s: set(_sentiment_classes([], wanted)) if s.is_stars else s.names for s in scales}
    widest = max(own, key=lambda scale: len(own[scale]))
    for scale, names in own.items():
        has_words, beside_words = not _span(names), not _span(own[widest])
        is_apart = has_words and len(names) > 1 and names.isdisjoint(own[widest])
        if names and (has_words != beside_words or is_apart):
            _refuse_unlike(scale, widest)
    return sorted(set[str]().union(*own.values()))


def _refuse_slips(scale: _Scale, counts: Counter[str]) -> None:
    """A label that stands once, or is a letter off a far commoner one, would become a class."""
    for label, name in scale.name_of.items():
        if counts[name] == 1:
            scale.refuse([label], "stands in no other row")
        elif counts[name] and name.isalpha() and not scale.file.label_map.classes_of(label):
            commoner = [other for other in counts if counts[other] >= 4 * counts[name]]
            for meant in get_close_matches(name, commoner, cutoff=0.8):
                if abs(len(meant) - len(name)) <= 1:  # unlike "unhappy" and "happy"
                    scale.refuse([label], f"looks like a slip for {meant!r}")


def _sentiment_classes(scales: Sequence[_Scale], wanted: int | None) -> list[str]:
    said = any(NEUTRAL in scale.sentiments.values() for scale in scales if not scale.is_stars)
    return [NEGATIVE, NEUTRAL, POSITIVE] if said or wanted == 3 else [NEGATIVE, POSITIVE]


def _match(scale: _Scale, classes: Sequence[Any]) -> dict[str, str]:
    """The class of each of a file's names that has one."""
    known, span = _by_name(classes), _span(scale.names)
    # Scales overlap, so numbers are the same classes only if they have the same ends.
    alike = _are_stars(known) if scale.is_stars else scale.is_exact or span in ([], _span(known))
    if alike and scale.names <= known.keys():
        return known
    meanings = sentiments(known, _are_stars(known))
    class_of = {sentiment: known[name] for name, sentiment in meanings.items()}
    class_of = class_of if len(class_of) == len(known) else known
    if scale.sentiments and {NEGATIVE, POSITIVE} <= class_of.keys():
        return {name: class_of[its] for name, its in scale.sentiments.items() if its in class_of}
    if not span and len(scale.names & known.keys()) > 1:
        return known
    raise DacomboError(
        f"{scale.file.name} is labelled {_listed(scale.names)}, which may not mean the classes "
        f"{_listed(known)}; give each label its class with --label-map LABEL=CLASS"
    )


def _keep_added(scale: _Scale, classes: Sequence[str]) -> Reviews:
    """These were typed for this very model, so they may lack a class, but not bring a new one."""
    scale.is_exact = True
    if not scale.sentiments and not _span(scale.names):
        unknown = scale.labels_outside({*classes, NEGATIVE, NEUTRAL, POSITIVE})
        scale.refuse(unknown, f"is none of {_listed(classes)}", "correct or blank it")
    return _keep(scale, classes)


def _keep(scale: _Scale, classes: Sequence[Any]) -> Reviews:
    file, matched = scale.file, _match(scale, classes)
    kept = replace(file, texts=[], labels=[], lines=[], left_out=deepcopy(file.left_out))
    class_of = {label: matched[name] for label, name in scale.name_of.items() if name in matched}
    unknown = "3 stars" if scale.is_stars else "label unknown to the model"
    for text, label, line in zip(file.texts, file.labels, file.lines, strict=True):
        if label in class_of:
            kept.add(text, class_of[label], line)
        else:
            reason = unknown if label in scale.name_of else "by --label-map"
            kept.left_out[reason if label else "no label"].append(line)
    if not kept.texts:
        raise DacomboError(f"{file.name} has no row with both a text and a usable label")
    counts = []
    for name, count in sorted(Counter(map(str, kept.labels)).items()):
        written = {label for label in class_of if class_of[label] == name}
        counts.append(f"{count:,} {name}" + f" (from {_listed(written)})" * (written != {name}))
    kept.remarks = [*file.remarks, f"labels: {'; '.join(counts)}"]
    return kept


def _by_name(classes: Sequence[Any]) -> dict[str, str]:
    known = {clean(str(label)) or str(label): str(label) for label in classes}
    if len(known) < len(classes):
        raise DacomboError(f"the classes {_listed(map(str, classes))} differ only in spelling")
    return known


def _are_stars(classes: Collection[str]) -> bool:
    return set(classes) <= _STARS and not {"4", "5"}.isdisjoint(classes)


def _span(names: Iterable[str]) -> list[float]:
    """The lowest and the highest number. Empty for words."""
    values = sorted(value for value in map(number, names) if value is not None)
    return values[:1] + values[-1:]


def _listed(labels: Iterable[str]) -> str:
    ordered = sorted(labels, key=lambda label: (number(label) or 0, label))
    return ", ".join(f"{label:.20}" for label in ordered[:10]) + ", ..." * (len(ordered) > 10)


def _refuse_unlike(scale: _Scale, other: _Scale) -> NoReturn:
    raise DacomboError(
        f"{scale.file.name} is labelled {_listed(scale.names)}, but {other.file.name} "
        f"{_listed(other.names)}; give the sources the same labels, or {_SAY_SO}"
    )
