"""What a table calls each run's row and column. Runs that share both are seeds of one cell."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from dacombo.config import read_config, shipped_configs
from dacombo.runs.plan import CONFIG, corpus_name
from dacombo.runs.result import RunResult

_LETTERS = {"bow": "v", "doc2vec": "e", "svd": "g"}
_MEANINGS = {
    "v": "bag of words",
    "e": "doc2vec",
    "g": "SVD",
    "w": "the shipped lexicon, with the starter's texts",
    "(w)": "the shipped lexicon and starter, in some runs only",
    "p": "a pretrained encoder",
}
_NO_SETTING = ("corpus", "language", "pair", "seed", "device", "head", "views")
Values = dict[str, Any]


@dataclass(frozen=True)
class _SetUp:
    """A run's settings, as a config's name and their departures from it."""

    config: str  # empty for the default
    head: str  # empty if it is the config's
    letters: tuple[str, ...]  # but for w, which the settings alone do not decide
    changes: tuple[str, ...]

    def name(self, uses_starter: list[bool]) -> str:
        """`uses_starter` is of each of the column's runs: it must agree with their labels."""
        starter = ["w" if all(uses_starter) else "(w)"] if any(uses_starter) else []
        letters = sorted([*self.letters, *starter], key=lambda letter: letter == "p")
        title = " ".join(filter(None, [self.config, self.head, f"[{':'.join(letters)}]"]))
        return ", ".join([title, *self.changes])


@dataclass(frozen=True)
class Columns:
    of_runs: list[str]
    in_order: list[str]
    legend: str  # the letters, and the changes that all columns have

    @classmethod
    def of(cls, runs: list[Path], results: list[RunResult]) -> Self:
        values = list(map(_values, runs, results))
        configs = list(map(_config_name, values, results))
        changes = [
            _changes(
                own, config, [of for of, its in zip(values, configs, strict=True) if its == config]
            )
            for own, config in zip(values, configs, strict=True)
        ]
        common = [change for change in changes[0] if all(change in other for other in changes)]
        set_ups = [
            _set_up(own, config, [change for change in changed if change not in common])
            for own, config, changed in zip(values, configs, changes, strict=True)
        ]
        uses_starter = defaultdict(list)
        for set_up, result in zip(set_ups, results, strict=True):
            uses_starter[set_up].append(bool(result.starter))
        names = {set_up: set_up.name(uses) for set_up, uses in uses_starter.items()}
        in_order = [names[set_up] for set_up in sorted(names, key=_place)]

        shown = {letter for set_up in names for letter in set_up.letters}
        shown |= {"w" if all(uses) else "(w)" for uses in uses_starter.values() if any(uses)}
        legend = (
            "; ".join(f"{key}: {text}" for key, text in _MEANINGS.items() if key in shown) + "."
        )
        if common:
            legend += f" All with {', '.join(common)}."
        return cls([names[set_up] for set_up in set_ups], in_order, legend)


def _values(run: Path, result: RunResult) -> Values:
    # A run lacks the keys that came after it, and before the starter it did without one.
    values = _shipped()["default"] | {"starter": False} | read_config(str(run / CONFIG))
    return values | ({"labelled": result.labelled_rows} if result.labelled_rows else {})


@cache
def _shipped() -> dict[str, Values]:
    """Each shipped config in full, the default first."""
    paths = shipped_configs()
    default = read_config(str(paths["default"]))
    whole = {name: default | read_config(str(path)) for name, path in paths.items()}
    return {"default": default} | whole


def _config_name(values: Values, result: RunResult) -> str:
    """That of the user's own file, or else of the nearest shipped config."""
    shipped = _shipped()
    if result.config and result.config not in (*shipped, Path(CONFIG).stem):
        return result.config
    return min(shipped, key=lambda name: len(_differing([values, shipped[name]])))


def _differing(configs: list[Values]) -> list[str]:
    keys = dict.fromkeys(key for config in configs for key in config if key not in _NO_SETTING)
    return [key for key in keys if any(of.get(key) != configs[0].get(key) for of in configs)]


def _changes(values: Values, config: str, namesakes: list[Values]) -> list[str]:
    """From a shipped config. A user's file is not at hand, so its runs are compared instead."""
    keys = _differing([values, _shipped()[config]] if config in _shipped() else namesakes)
    words = {True: "", False: " off", None: " off"}
    return [
        key + (words[value] if isinstance(value, bool | None) else f"={value}")
        for key, value in zip(keys, map(values.get, keys), strict=True)
    ]


def _set_up(values: Values, config: str, changes: list[str]) -> _SetUp:
    letters = [_LETTERS.get(view, view) for view in values["views"]]
    if values.get("encoder") and not values["distill"]:  # a teacher is no part of the model
        letters.append("p")
    if config == "default":
        return _SetUp("", values["head"], tuple(letters), tuple(changes))
    is_usual = values["head"] == _shipped().get(config, _shipped()["default"])["head"]
    return _SetUp(config, "" if is_usual else values["head"], tuple(letters), tuple(changes))


def _place(set_up: _SetUp) -> tuple[Any, ...]:
    """v, e and g come before their combinations."""
    order = [*_MEANINGS, *set_up.letters]
    letters = [order.index(letter) for letter in set_up.letters]
    return set_up.config, set_up.head, set_up.changes, len(letters), letters


def row_names(results: list[RunResult]) -> list[str]:
    """The pair, and whatever else tells apart the data of runs that have the same one."""
    corpora = [corpus_name({"corpus": of.corpus, "language": of.language or ""}) for of in results]
    names = [
        f"{corpus} " * (len(set(corpora)) > 1) + of.pair + " (transductive)" * of.transductive
        for corpus, of in zip(corpora, results, strict=True)
    ]
    names = _told_apart(names, ["/".join(map(str, of.classes)) for of in results])
    names = _told_apart(names, [_sizes(of) for of in results])
    # A run from before there were digests may stand with any.
    return _told_apart(names, [of.data and f"data {of.data[:6]}" for of in results])


def _sizes(result: RunResult) -> str:
    source = sum(file["used"] for file in result.files if file["role"] == "source")
    target = sum(file["used"] for file in result.files if file["role"] == "target test")
    return f"{source:,} source and {target:,} test rows"


def _told_apart(names: list[str], marks: list[str | None]) -> list[str]:
    """Each name, with its mark if another of that name has a different one."""
    by_name = defaultdict(set)
    for name, mark in zip(names, marks, strict=True):
        by_name[name].add(mark)
    return [
        f"{name} ({mark})" if mark and len(by_name[name] - {None}) > 1 else name
        for name, mark in zip(names, marks, strict=True)
    ]
