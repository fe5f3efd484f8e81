"""The flags that say how to read users' files."""

import argparse
import codecs
import glob
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError, check_choice
from dacombo.tables.decoding import STANDARD_INPUT
from dacombo.tables.layout import ROLES, FileOptions, Layout
from dacombo.tables.readers import BINARY_SUFFIXES, suffix_of
from dacombo.tables.spelling import LabelMap, clean, number

_QUOTES = ("standard", "backslash", "none")
_FILE_ARGUMENTS = ("source", "target", "labelled", "files")


def add_layout(parser: argparse.ArgumentParser, with_labels: bool = True) -> None:
    add = parser.add_argument_group(
        "reading files", "FILE= or FILE: limits a flag to the files of that name or pattern"
    ).add_argument
    add("--text-column", metavar="NAME")
    add("--headline-column", metavar="NAME", help="'' for none")
    if with_labels:
        add("--label-column", metavar="NAME")
        add(
            "--label-map",
            nargs="+",
            action="extend",
            metavar="[FILE:]LABEL=CLASS",
            help="such as 1..4=negative 7..10=positive; 5..6= leaves those rows out",
        )
        add("--three-classes", action="store_true", help="1-5 stars as negative, neutral, positive")
        # Before Python 3.14, argparse takes -1=negative for a flag.
        parser._negative_number_matcher = re.compile(r"-\.?\d")
    for flag, value, summary in (
        ("--encoding", "NAME", "default: utf-8; a byte-order mark wins"),
        ("--header", "LINE", "the header's line, its lines (1-3), or none"),
        ("--quotes", "KIND", f"how a CSV or TSV uses them: {', '.join(_QUOTES)}"),
        ("--sheet", "NAME", "which of a workbook's sheets"),
    ):
        add(flag, action="append", metavar=f"[FILE=]{value}", help=summary)
    add("--pad-rows", action="store_true", help="take a short row's missing fields as empty")


def add_labelled(add: Callable[..., object], summary: str) -> None:
    add(
        "--labelled",
        "--labeled",
        nargs="+",
        action="extend",
        metavar="FILE",
        help=summary,
    )


def wanted_classes(arguments: argparse.Namespace) -> int | None:
    if arguments.three_classes and arguments.five_classes:
        raise DacomboError("give --three-classes or --five-classes, not both")
    return 3 if arguments.three_classes else 5 if arguments.five_classes else None


def expand_wildcards(arguments: argparse.Namespace) -> None:
    """Do what a Unix shell does with exports/*.csv, as Windows's leave it to the program."""
    given = vars(arguments)
    for key in _FILE_ARGUMENTS:
        if given.get(key):
            given[key] = [file for name in given[key] for file in _files_like(name)]
    if "file" in given:
        pattern = given["file"]
        given["file"], *others = _files_like(pattern)
        if others:
            raise DacomboError(f"{pattern} names {len(others) + 1:,} files; this command takes one")


def _files_like(name: str) -> list[str]:
    """A file of that very name wins, and a pattern that matches nothing stays as it is."""
    if os.path.lexists(name):
        return [name]
    # As in Windows, only * and ? are wild: brackets are common in folders' names.
    return sorted(glob.glob(name.replace("[", "[[]"))) or [name]  # noqa: PTH207


def layout_of(arguments: argparse.Namespace) -> Layout:
    given = vars(arguments)
    names = [name for key in _FILE_ARGUMENTS for name in given.get(key) or []]
    names = [*names, given["file"]] if "file" in given else names or [STANDARD_INPUT]
    files = {str(Path(name).absolute()): FileOptions(pad_rows=arguments.pad_rows) for name in names}
    parsers: dict[str, Callable[[str], Any]] = {
        "encoding": _encoding,
        "header": _header_lines,
        "quotes": _quotes,
        "sheet": str,
    }
    for key, parse in parsers.items():
        # What is said of one file overrides what is said of all.
        for word in sorted(given[key] or [], key=lambda word: "=" in word):
            pattern, _, value = word.rpartition("=")
            if not (chosen := _matching(pattern or "*", list(files))):
                raise DacomboError(f"--{key} {word}: none of the files is named {pattern}")
            if key == "encoding" and not pattern:
                _check_shared_encoding(value, chosen)
            files |= {file: replace(files[file], **{key: parse(value)}) for file in chosen}
    for word in given.get("label_map") or []:
        pattern, _, rule = word.rpartition(":")
        chosen = _matching(pattern, list(files)) if pattern else []  # else the colon is a label's
        if re.search(r"\*|\.[A-Za-z]+$", pattern) and not chosen:
            raise DacomboError(f"--label-map {word}: none of the files is named {pattern}")
        for file in chosen or files:
            rules = (*files[file].label_map.rules, _label_rule(rule if chosen else word))
            files[file] = replace(files[file], label_map=LabelMap(rules))
    named = {role: given.get(f"{role}_column") for role in ROLES}
    columns = {role: name for role, name in named.items() if name is not None}
    by = given.get("by") or []
    return Layout(columns, files, groups=(by,) if isinstance(by, str) else tuple(by))


def _matching(pattern: str, files: list[str]) -> list[str]:
    exact = Path(pattern).absolute()
    named = [file for file in files if Path(file) == exact or Path(file).name == pattern]
    return named or [file for file in files if Path(pattern).parts and Path(file).match(pattern)]


def _check_shared_encoding(encoding: str, files: list[str]) -> None:
    """A code page decodes nearly any bytes, so it would garble a UTF-8 file without a sign."""
    texts = [Path(file).name for file in files if suffix_of(file) not in BINARY_SUFFIXES]
    if len(texts) > 1 and not encoding.lower().startswith("utf"):
        raise DacomboError(
            f"--encoding {encoding} would garble any of these files that is UTF-8; say which it is "
            f"for, as in --encoding {texts[0]}={encoding}, or --encoding '*={encoding}' for all"
        )


def _encoding(value: str) -> str:
    """Python's own name for it."""
    try:
        " ".encode(value)  # unlike a look-up, this refuses codecs that are not for text
    except (LookupError, ValueError) as error:
        raise DacomboError(f"--encoding: {error}; try utf-8, utf-16, cp1252 or cp932") from error
    return codecs.lookup(value).name


def _header_lines(value: str) -> range:
    if value == "none":
        return range(0)
    found = re.fullmatch(r"([1-9]\d{0,5})(?:-(\d{1,6}))?", value)
    if not found or not (lines := range(int(found[1]), int(found[2] or found[1]) + 1)):
        raise DacomboError(f"--header takes a line (3), lines (1-3) or none, not {value!r}")
    return lines


def _quotes(value: str) -> str:
    check_choice("--quotes", value, _QUOTES)
    return value


def _label_rule(word: str) -> tuple[str | tuple[float, float], str | None]:
    written, _, name = word.rpartition("=")
    if not (label := clean(written)):
        raise DacomboError(f"--label-map takes LABEL=CLASS, as in 0=negative, not {word!r}")
    low, dots, high = written.partition("..")
    if not dots:
        return label, clean(name)
    first, last = number(low), number(high)
    if first is None or last is None or first > last:
        raise DacomboError(f"--label-map: {written!r} is not a rising range, such as 1..4")
    return (first, last), clean(name)
