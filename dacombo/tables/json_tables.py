"""JSON Lines, an array of objects, or one object around such an array."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.tables.columns import names_text
from dacombo.tables.decoding import TextFile
from dacombo.tables.layout import Layout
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
    key = _wrapped(first[0][1], layout, name) if len(first) == 1 else None
    # Any record may bring a new key, so a first pass finds the columns. A pipe stays in memory.
    found: Iterable[Record] = enumerate(first[0][1][key], 1) if key else chain(first, records)
    held = list(found) if key or not Path(name).is_file() else []
    keys: dict[str, Any] = {}
    for _, record in held or found:
        keys |= dict.fromkeys(record)
        check_width(len(keys), name)

    def rows() -> Iterator[Row]:
        with ExitStack() as stack:
            for number, record in held or _objects(TextFile(name, file.encoding, stack)):
                yield number, list(map(record.get, keys))

    remarks = [f"only the list {key!r} was read"] if key else []
    return Table(name, list(keys), batched(rows() if keys else []), remarks=remarks)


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


def _wrapped(record: dict[str, Any], layout: Layout, name: str) -> str | None:
    """The key of the list of reviews, if a file's only object just wraps one."""
    lists = {
        key: any(names_text(inner, layout) for inner in value[0])
        for key, value in record.items()
        if value and isinstance(value, list) and all(isinstance(item, dict) for item in value)
    }
    own = [key for key in record if isinstance(record[key], str) and names_text(key, layout)]
    places = [*own[:1], *(key for key in lists if lists[key])] or list(lists)
    if len(places) > 1:
        raise DacomboError(
            f"{name} may hold its reviews under {' or '.join(map(repr, places[:5]))}; "
            "save them as one array of objects"
        )
    return next((key for key in places if key in lists), None)
