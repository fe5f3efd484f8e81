"""What one file's labels say by themselves: their names and, if plain, their sentiments."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NoReturn

from dacombo.core.errors import DacomboError
from dacombo.core.inputs import check_classes
from dacombo.tables.columns import names_stars
from dacombo.tables.reviews import Reviews
from dacombo.tables.spelling import NEGATIVE, NEUTRAL, POSITIVE, SENTIMENT_OF_WORD, number

STARS = {"1", "2", "3", "4", "5"}
# Numbers with one usual meaning. A lone 1 has two; so has -1, which also marks "no label".
_NUMBER_SCALES = (
    {"0": NEGATIVE},
    {"0": NEGATIVE, "1": POSITIVE},
    {"-1": NEGATIVE, "1": POSITIVE},
    {"1": NEGATIVE, "2": POSITIVE},  # fastText's sentiment files
    {"0": NEGATIVE, "4": POSITIVE},  # Sentiment140
    {"0": NEGATIVE, "2": NEUTRAL, "4": POSITIVE},
)


@dataclass(frozen=True)
class Scale:
    file: Reviews
    name_of: dict[str, str]  # each label, after the user's map; those it leaves out are missing
    is_stars: bool
    is_stated: bool  # the map gave a label its class

    @classmethod
    def of(cls, file: Reviews) -> "Scale":
        name_of, is_stated = {}, False
        for label in dict.fromkeys(filter(None, file.labels)):
            stated = file.label_map.classes_of(label)
            if len(stated) > 1:
                refuse(file, {label}, "has two classes in --label-map")
            if not stated and label[0] in "[{":
                refuse(file, {label}, "is not one label; keep one, or add it to --label-map")
            is_stated |= any(stated)
            if name := next(iter(stated), label):
                name_of[label] = name
        names = set(name_of.values())
        check_classes(names, f"the label column of {file.name}")
        _check_one_kind(file, name_of)
        return cls(file, name_of, _is_stars(file, name_of), is_stated)

    @property
    def names(self) -> set[str]:
        return set(self.name_of.values())

    @property
    def sentiments(self) -> dict[str, str]:
        return sentiments(self.names, self.is_stars)

    def is_spelt_as(self, classes: Collection[str]) -> bool:
        """Whether its names are these classes. Numbers must also span them, as scales overlap."""
        if not self.names <= set(classes):
            return False
        values, known = (_numbers(names) for names in (self.names, classes))
        if self.is_stars:
            return are_stars(classes)
        return self.is_stated or values[:1] + values[-1:] in ([], known[:1] + known[-1:])


def sentiments(names: Collection[str], as_stars: bool) -> dict[str, str]:
    """What each name means, if all of them have one plain meaning."""
    if as_stars:
        return {
            name: POSITIVE if float(name) >= 4 else NEGATIVE if float(name) <= 2 else NEUTRAL
            for name in names
        }
    if set(names) <= SENTIMENT_OF_WORD.keys():
        return {name: SENTIMENT_OF_WORD[name] for name in names}
    return next((scale for scale in _NUMBER_SCALES if scale.keys() == set(names)), {})


def are_stars(classes: Collection[str]) -> bool:
    return set(classes) <= STARS and not {"4", "5"}.isdisjoint(classes)


def refuse(file: Reviews, labels: Collection[str], problem: str) -> NoReturn:
    rows = zip(file.lines, file.labels, strict=True)
    line, label = next(row for row in rows if row[1] in labels)
    raise DacomboError(f"{file.name}, line {line}: the label {label!r:.40} {problem}")


def listed(labels: Iterable[str]) -> str:
    ordered = sorted(labels, key=lambda label: (number(label) or 0, label))
    return ", ".join(f"{label:.20}" for label in ordered[:10]) + ", ..." * (len(ordered) > 10)


def _numbers(names: Iterable[str]) -> list[float]:
    return sorted(value for value in map(number, names) if value is not None)


def _check_one_kind(file: Reviews, name_of: dict[str, str]) -> None:
    numbers = {label for label, name in name_of.items() if number(name) is not None}
    words = name_of.keys() - numbers
    if numbers and words:
        counts = Counter(file.labels)
        odd = min(
            words,
            numbers,
            key=lambda kind: (
                all(name_of[label] != label for label in kind),  # not what the map has settled
                sum(counts[label] for label in kind),
            ),
        )
        refuse(
            file,
            odd,
            f"stands among {'numbers' if odd is words else 'words'}; correct it, or add "
            "LABEL=CLASS to --label-map (LABEL= leaves its rows out)",
        )


def _is_stars(file: Reviews, name_of: dict[str, str]) -> bool:
    values = _numbers(names := set(name_of.values()))
    if not values:
        return False
    if values[0] >= 1 and values[-1] <= 5:
        return values[-1] >= 4 or names_stars(file.label_column)
    if names_stars(file.label_column) and not sentiments(names, as_stars=False):
        outside = {label for label, name in name_of.items() if not 1 <= float(name) <= 5}
        if any(
            name_of[label] == label and not file.label_map.classes_of(label) for label in outside
        ):
            refuse(
                file,
                outside,
                "is not from 1 to 5; say what the numbers mean, as in "
                "--label-map 1..4=negative 5..6= 7..10=positive",
            )
    return False
