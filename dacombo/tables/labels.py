"""Every file's labels -> the classes of one scheme."""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.tables.reviews import Reviews
from dacombo.tables.scales import STARS, Scale, are_stars, listed, refuse, sentiments
from dacombo.tables.spelling import NEGATIVE, NEUTRAL, POSITIVE, clean, number

_SAY_SO = "say what the labels mean with --label-map, as in 0=negative 1=neutral 2=positive"


def label_training(
    sources: Sequence[Reviews], labelled: Sequence[Reviews] = (), wanted: int | None = None
) -> tuple[list[str], list[Reviews], list[Reviews]]:
    """The sorted classes, and both kinds of file with only the rows that have one.

    `wanted` is 3 or 5 if the user asked for that many classes.
    """
    given, added = ([Scale.of(file) for file in files] for files in (sources, labelled))
    if not given and wanted != 5 and all(scale.sentiments for scale in added):
        neutral = wanted == 3 or any(map(_says_neutral, added))
        classes = [NEGATIVE, *[NEUTRAL] * neutral, POSITIVE]
        return classes, [], [_label_added(scale, classes) for scale in added]
    if not given and not added:
        raise DacomboError("--five-classes needs stars to learn from; give --source or --labelled")
    kept = _label_together(given or added, wanted)
    found = {label for file in kept for label in file.labels if label}
    if wanted == 3 and found <= {NEGATIVE, POSITIVE}:
        found |= {NEUTRAL} & {name for scale in added for name in scale.sentiments.values()}
    if wanted == 3 and len(found) != 3:
        raise DacomboError(f"--three-classes was given, but the labels give {listed(found)}")
    if not given and len(found) == 1:
        raise DacomboError(f"{labelled[0].name} is labelled only {listed(found)}; {_SAY_SO}")
    classes = sorted(found)
    if not given:
        return classes, [], kept
    return classes, kept, [_label_added(scale, classes) for scale in added]


def label_for_scoring(file: Reviews, classes: Sequence[Any]) -> Reviews:
    """Keep the rows that have a class, spelt as `str` spells the model's classes."""
    scale = Scale.of(file)
    return _keep(scale, _match(scale, classes))


def label_for_evaluation(
    file: Reviews, classes: Sequence[Any], three_classes: bool = False
) -> tuple[Reviews, dict[Any, list[int]]]:
    """The rows that have a class, and for each class the model's own that it stands for.

    A file may have fewer classes than the model: two or three for its five, two for its three.
    """
    scale, names = Scale.of(file), list(_by_name(classes))
    meanings = sentiments(names, are_stars(names))
    if three_classes and NEUTRAL not in meanings.values():
        raise DacomboError(f"--three-classes was given, but the model knows {listed(names)}")
    neutral = three_classes or scale.is_stars or NEUTRAL in scale.sentiments.values()
    groups = {
        sentiment: [at for at, name in enumerate(names) if meanings.get(name) == sentiment]
        for sentiment in [NEGATIVE, *[NEUTRAL] * neutral, POSITIVE]
    }
    groups = {sentiment: members for sentiment, members in groups.items() if members}
    as_rated = are_stars(names) and scale.is_stars and not three_classes
    if as_rated or not scale.sentiments or not 2 <= len(groups) < len(names):
        return _keep(scale, _match(scale, classes)), {
            label: [at] for at, label in enumerate(classes)
        }
    kept = _keep(scale, _match(scale, list(groups)))
    kept.remarks.append(f"the model's {len(names)} classes are scored as {listed(groups)}")
    return kept, groups


def _label_together(scales: Sequence[Scale], wanted: int | None) -> list[Reviews]:
    """Labels stay as they are spelt, unless they are stars or a sentiment is spelt in two ways."""
    for scale in scales:
        if not scale.names:
            raise _no_labels(scale.file)
        if wanted == 5 and scale.is_stars and (halves := scale.names - STARS):
            labels = {label for label, name in scale.name_of.items() if name in halves}
            refuse(scale.file, labels, "is not a whole number of stars; add it to --label-map")
    names = {name for scale in scales for name in scale.names}
    meant = {sentiment for scale in scales for sentiment in scale.sentiments.values()}
    rated = [scale for scale in scales if scale.is_stars]
    if wanted != 5 and all(scale.sentiments for scale in scales):
        _check_beside_stars(scales, rated)
        if rated or wanted == 3 or len(names) > len(meant):
            neutral = wanted == 3 or any(map(_says_neutral, scales))
            classes = [NEGATIVE, *[NEUTRAL] * neutral, POSITIVE]
            return _without_strays([_keep(scale, _match(scale, classes)) for scale in scales])
    if wanted != 5 and rated and any(map(_has_words, scales)):
        # Stars beside words that go beyond the sentiments, such as "mixed".
        neutral = wanted == 3 or NEUTRAL in names
        scales = [_stars_as_words(scale, neutral) if scale.is_stars else scale for scale in scales]
    elif wanted != 5 and rated:
        raise _unlike(next(scale for scale in scales if not scale.sentiments), rated[0])
    _check_one_scale(scales)
    kept = [_keep(scale, {name: name for name in scale.names}) for scale in scales]
    return kept if wanted == 5 else _without_strays(kept)


def _check_one_scale(scales: Sequence[Scale]) -> None:
    widest = max(scales, key=lambda scale: len(scale.names))
    for scale in scales:
        if _has_words(scale) != _has_words(widest):
            alike = False
        elif _has_words(scale):
            alike = len(scale.names) == 1 or not scale.names.isdisjoint(widest.names)
        else:
            alike = (
                len(widest.names) == 1  # a file for each class
                or scale.is_stated
                or (scale.is_stars and widest.is_stars)
                or scale.is_spelt_as(widest.names)
            )
        if not alike and scale is not widest:
            raise _unlike(scale, widest)


def _check_beside_stars(scales: Sequence[Scale], rated: Sequence[Scale]) -> None:
    """Where one file's stars are plain labels, another's 1 and 2 may be bad ratings too."""
    for scale in scales:
        for other in rated:
            alike = scale.file.label_column == other.file.label_column
            if alike and not scale.is_stars and scale.names == {"1", "2"}:
                raise _unlike(scale, other)


def _stars_as_words(scale: Scale, neutral: bool) -> Scale:
    meant = {label: scale.sentiments[name] for label, name in scale.name_of.items()}
    name_of = {label: name for label, name in meant.items() if neutral or name != NEUTRAL}
    return replace(scale, name_of=name_of, is_stars=False)


def _label_added(scale: Scale, classes: Sequence[str]) -> Reviews:
    """These were typed for this very model, so they may lack a class, but not bring a new one."""
    if scale.names <= set(classes) and not (scale.is_stars and not are_stars(classes)):
        return _keep(scale, {name: name for name in scale.names})
    if _has_words(scale) and not scale.sentiments:
        known = {*classes, NEGATIVE, NEUTRAL, POSITIVE}
        if unknown := {label for label, name in scale.name_of.items() if name not in known}:
            refuse(scale.file, unknown, f"is none of {listed(classes)}; correct or blank it")
    return _keep(scale, _match(scale, classes))


def _match(scale: Scale, classes: Sequence[Any]) -> dict[str, str]:
    """The class of each of a file's names: by spelling where that is safe, else by sentiment."""
    known = _by_name(classes)
    if scale.is_spelt_as(known):
        return known
    meanings = sentiments(known, are_stars(known))
    class_of = {sentiment: known[name] for name, sentiment in meanings.items()}
    if scale.sentiments and len(class_of) == len(known):
        return {
            name: class_of[meant] for name, meant in scale.sentiments.items() if meant in class_of
        }
    if scale.is_stars and {NEGATIVE, POSITIVE} <= known.keys():
        return {name: known[meant] for name, meant in scale.sentiments.items() if meant in known}
    if _has_words(scale) and len(scale.names & known.keys()) > 1:
        return known
    raise DacomboError(
        f"{scale.file.name} is labelled {listed(scale.names)}, which may not mean the model's "
        f"{listed(known)}; give each label its class with --label-map LABEL=CLASS"
    )


def _keep(scale: Scale, class_of: dict[str, str]) -> Reviews:
    file = scale.file
    kept = replace(file, texts=[], labels=[], lines=[], left_out=deepcopy(file.left_out))
    classes = {label: class_of[name] for label, name in scale.name_of.items() if name in class_of}
    unknown = "3 stars" if scale.is_stars else "label unknown to the model"
    for text, label, line in zip(file.texts, file.labels, file.lines, strict=True):
        if label in classes:
            kept.add(text, classes[label], line)
        else:
            reason = unknown if label in scale.name_of else "by --label-map"
            kept.left_out[reason if label else "no label"].append(line)
    if not kept.texts:
        raise _no_labels(file)
    counts = []
    for name, count in sorted(Counter(map(str, kept.labels)).items()):
        written = {label for label in classes if classes[label] == name}
        counts.append(f"{count:,} {name}" + f" (from {listed(written)})" * (written != {name}))
    kept.remarks = [*file.remarks, f"labels: {'; '.join(counts)}"]
    return kept


def _without_strays(files: list[Reviews]) -> list[Reviews]:
    """A label that stands once among many rows is a slip, which would become a class."""
    counts = Counter(label for file in files for label in file.labels if label)
    if len(counts) > 2 and counts.total() >= 4 * len(counts):
        for file in files:
            if strays := {label for label in file.labels if label and counts[label] == 1}:
                refuse(file, strays, "stands in no other row; correct it, or use --label-map")
    return files


def _by_name(classes: Sequence[Any]) -> dict[str, str]:
    names = [clean(str(label)) or str(label) for label in classes]
    if len(set(names)) < len(names):
        raise DacomboError(
            f"the model's classes {listed(map(str, classes))} differ only in spelling"
        )
    return dict(zip(names, map(str, classes), strict=True))


def _says_neutral(scale: Scale) -> bool:
    return not scale.is_stars and NEUTRAL in scale.sentiments.values()


def _has_words(scale: Scale) -> bool:
    return any(number(name) is None for name in scale.names)


def _unlike(scale: Scale, other: Scale) -> DacomboError:
    return DacomboError(
        f"{scale.file.name} is labelled {listed(scale.names)}, but {other.file.name} "
        f"{listed(other.names)}; give the sources the same labels, or {_SAY_SO}"
    )


def _no_labels(file: Reviews) -> DacomboError:
    return DacomboError(f"{file.name} has no row with both a text and a usable label")
