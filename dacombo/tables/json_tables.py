"""JSON Lines, an array of objects, or one object around such an array."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.tables.columns import names_text
from dacombo.tables.decoding import TextFile
from dacombo.tables.layout import Layout
from dacombo.tables.table import BATCH_CHARACTERS, Row, Table, TypedNumber, batched, check_width

_MAX_VALUE_CHARACTERS = 64_000_000
_SPACE = re.compile(r"\s*")
_parse = json.JSONDecoder(parse_float=TypedNumber, strict=False).raw_decode
Record = tuple[int, dict[str, Any]]  # with its line, or its place in an array


def read_json(file: TextFile, layout: Layout) -> Table:
    # Any record may bring a new key, so a first pass finds the columns. A pipe stays in memory.
    name, rereadable, remarks = file.name, Path(file.name).is_file(), list[str]()
    records: Iterable[Record] = _records(file, layout, remarks)
    records = records if rereadable else list(records)
    keys: dict[str, Any] = {}
    for _, record in records:
        if not record.keys() <= keys.keys():
            keys |= dict.fromkeys(record)
            check_width(len(keys), name)

    def rows() -> Iterator[Row]:
        with ExitStack() as stack:
            again = rereadable and _records(TextFile(name, file.encoding, stack), layout, [])
            for number, record in again or records:
                yield number, list(map(record.get, keys))

    return Table(name, list(keys), batched(rows()), remarks=remarks)


def _records(file: TextFile, layout: Layout, remarks: list[str]) -> Iterator[Record]:
    cursor, place = _Cursor(file), 0
    while cursor.peek():
        if cursor.take("["):
            while not cursor.take("]"):
                yield (place := place + 1), cursor.record()
                if not cursor.take(",") and cursor.peek() != "]":
                    raise cursor.error("the array of JSON lacks a comma, or its end")
            continue
        line, record = cursor.line, cursor.record()
        if not place and not cursor.peek() and (key := _wrapped(record, layout, file.name)):
            remarks.append(f"only the list {key!r} was read")
            yield from enumerate(record[key], 1)
        else:
            yield (place := max(line, place + 1)), record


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


class _Cursor:
    """A place in the text, with no more in memory than the value that starts there needs."""

    def __init__(self, file: TextFile) -> None:
        self.file, self.text, self.at, self.line = file, file.opening, 0, 1

    def peek(self) -> str:
        while True:
            space = _SPACE.match(self.text, self.at)
            self._advance(space.end() if space else self.at)
            if self.at < len(self.text) or not self._extend():
                return self.text[self.at : self.at + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self.at += found
        return found

    def record(self) -> dict[str, Any]:
        if self.peek() != "{":
            raise self.error("expected a JSON object with the text in it")
        while True:
            try:
                record, end = _parse(self.text, self.at)
            except (ValueError, RecursionError) as error:
                if len(self.text) - self.at > _MAX_VALUE_CHARACTERS:
                    raise self.error(
                        "this JSON object is broken, or passes the limit of "
                        f"{_MAX_VALUE_CHARACTERS:,} characters; JSON Lines may be any size"
                    ) from error
                if not self._extend():
                    reason = getattr(error, "msg", error)
                    if below := self.text.count("\n", 0, getattr(error, "pos", 0)):
                        reason = f"line {self.line + below}: {reason}"
                    raise self.error(f"the object here is not valid JSON ({reason})") from error
            else:
                self._advance(end)
                return dict(record)

    def error(self, problem: str) -> DacomboError:
        return DacomboError(f"{self.file.name}, line {self.line}: {problem}")

    def _advance(self, end: int) -> None:
        if self.text.find("\n", self.at, end) >= 0:  # far quicker than counting
            self.line += self.text.count("\n", self.at, end)
        self.at = end

    def _extend(self) -> bool:
        held = len(self.text) - self.at
        more = self.file.read(max(BATCH_CHARACTERS, min(held, _MAX_VALUE_CHARACTERS - held)))
        self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)
