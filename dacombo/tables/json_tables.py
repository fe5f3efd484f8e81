"""JSON Lines, an array of objects, or one object with the reviews somewhere inside."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.tables.columns import names_role
from dacombo.tables.decoding import TextFile
from dacombo.tables.layout import ROLES, Layout
from dacombo.tables.table import (
    BATCH_CHARACTERS,
    Row,
    Table,
    TypedNumber,
    batched,
    check_width,
    line_error,
)

_MAX_OBJECT_CHARACTERS = 64_000_000
_NOT_BETWEEN_OBJECTS = re.compile(r"[^\s\[\],]|\Z")
_parse = json.JSONDecoder(parse_float=TypedNumber, strict=False).raw_decode
Record = tuple[int, dict[str, Any]]  # with its line, or its place in an array


def read_json(file: TextFile, layout: Layout) -> Table:
    name, records = file.name, _objects(file)
    first = list(islice(records, 2))
    place, inner = _wrapped(first[0][1], layout, name) if len(first) == 1 else ("", [])
    # Any record may bring a new key, so a first pass finds the columns. A pipe stays in memory.
    found: Iterable[Record] = enumerate(inner, 1) if inner else chain(first, records)
    held = list(found) if inner or not Path(name).is_file() else []
    dotted = [path for path in [*map(layout.column, ROLES), *layout.groups] if path and "." in path]
    keys, nested = dict[str, None](), set[str]()
    for _, record in held or found:
        keys |= dict.fromkeys(_with_parts(record, dotted))
        nested.update(key for key, value in record.items() if isinstance(value, dict))
        check_width(len(keys), name)

    def rows() -> Iterator[Row]:
        with ExitStack() as stack:
            for number, record in held or _objects(TextFile(name, file.encoding, stack)):
                yield number, list(map(_with_parts(record, dotted).get, keys))

    remarks = [f"only the list {place!r} was read"] if place else []
    return Table(name, list(keys), batched(rows() if keys else []), remarks=remarks, nested=nested)


def _objects(file: TextFile) -> Iterator[Record]:
    """The outermost objects, with no more text in memory than the next one needs."""
    text, at, line, place, depth = "".join(file.opening), 0, 1, 0, 0
    while True:
        start = next(_NOT_BETWEEN_OBJECTS.finditer(text, at)).start()
        line += text.count("\n", at, start)
        depth += text.count("[", at, start) - text.count("]", at, start)
        if text[start : start + 1] not in ("{", ""):
            raise line_error(file.name, line, "expected a JSON object with the text in it")
        try:
            record, at = _parse(text, start)
        except (ValueError, RecursionError) as error:
            held = len(text) - start
            if held > _MAX_OBJECT_CHARACTERS:
                limit = f"the limit of {_MAX_OBJECT_CHARACTERS:,} characters"
                problem = f"this object is broken, or passes {limit}; JSON Lines may be any size"
                raise line_error(file.name, line, problem) from error
            if more := file.read(max(BATCH_CHARACTERS, min(held, _MAX_OBJECT_CHARACTERS - held))):
                text, at = text[start:] + more, 0
                continue
            if not held and not depth:
                return
            inside = line + text.count("\n", start, getattr(error, "pos", 0))
            reason = f"not valid JSON (line {inside}: {getattr(error, 'msg', error)})"
            raise line_error(file.name, line, reason if held else "the array has no end") from error
        yield (place := max(place + 1, 0 if depth else line)), record
        line += text.count("\n", start, at)


def _wrapped(record: dict[str, Any], layout: Layout, name: str) -> tuple[str, list[Any]]:
    """Where a file's only object has its reviews, and those; none if it is itself the review."""
    lists = dict(_lists(record, layout))
    own = _text_keys(record, layout)[:1]
    paths = own + [path for path, rows in lists.items() if _text_keys(rows[0], layout)]
    if len(paths) > 1:
        places = " or ".join(map(repr, paths[:5]))
        raise DacomboError(f"{name} may hold its reviews under {places}; save them as one array")
    # Without a text, the longest list has the columns to tell the user of.
    path = paths[0] if paths else max(lists, key=lambda path: len(lists[path]), default="")
    return ("", []) if own else (path, lists.get(path, []))


def _lists(value: Any, layout: Layout, path: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each array of objects, and each object of reviews by id, with its dotted name."""
    if value and isinstance(value, list) and all(isinstance(item, dict) for item in value):
        yield path, value
    elif value and isinstance(value, dict):
        if all(isinstance(item, dict) and _text_keys(item, layout) for item in value.values()):
            yield path, [{"key": key} | item for key, item in value.items()]
        else:
            for key, item in value.items():
                yield from _lists(item, layout, f"{path}.{key}" if path else key)


def _text_keys(record: dict[str, Any], layout: Layout) -> list[str]:
    cells = _with_parts(record, [layout.column("text") or ""]).items()
    plain = [key for key, cell in cells if isinstance(cell, str | None)]
    return [key for key in plain if names_role(key, layout, "text")]


def _with_parts(record: dict[str, Any], dotted: list[str]) -> dict[str, Any]:
    """With a key for each name, such as dates.published or replies.0.text, that reaches a value."""
    for name in dotted:
        value: Any = record
        with suppress(LookupError, TypeError, ValueError):
            for step in name.split("."):
                value = value[int(step) if isinstance(value, list) else step]
            record = {**record, name: record.get(name, value)}
    return record
