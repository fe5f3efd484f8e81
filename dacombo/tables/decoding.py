"""A file's bytes -> its text, in pieces of bounded size."""

import gzip
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.tables.table import BATCH_CHARACTERS, MAX_ROW_CHARACTERS

STANDARD_INPUT = "-"
OPENING_LINES = 100
_MAX_UNPACKED_BYTES = 2_000_000_000


class TextFile:
    """A byte-order mark wins over the named encoding. Line ends arrive as typed."""

    def __init__(self, name: str, encoding: str, stack: ExitStack) -> None:
        opener: Any = gzip.open if name.lower().endswith(".gz") else open
        is_piped = name == STANDARD_INPUT
        raw: Any = sys.stdin.buffer if is_piped else stack.enter_context(opener(name, "rb"))
        with reading(name, "text or gzip"):
            declared = json.detect_encoding(raw.peek(4)[:4])
        self.byte_order_mark = declared in ("utf-8-sig", "utf-16", "utf-32")
        self.name, self.encoding = name, declared if self.byte_order_mark else encoding
        self._lines = self._decoded(io.TextIOWrapper(raw, self.encoding, newline=""))
        # Enough lines to tell the format by.
        self.opening = list(_until(BATCH_CHARACTERS, islice(self._lines, OPENING_LINES + 1)))
        if not any(map(str.strip, self.opening)):
            raise DacomboError(f"{name} is empty{' at its start' if self.read(1) else ''}")
        if self.opening[0].count("\0") > max(1, len(self.opening[0]) // 4):
            raise self._undecodable(1)

    def __iter__(self) -> Iterator[str]:
        for line in chain(self.opening, self._lines):
            if len(line) == MAX_ROW_CHARACTERS:
                limit = f"the limit of {MAX_ROW_CHARACTERS:,} characters"
                raise DacomboError(f"{self.name} has a line past {limit}")
            yield line

    def read(self, characters: int) -> str:
        """About so much of what follows the opening."""
        return "".join(_until(characters, self._lines))

    def _decoded(self, file: io.TextIOWrapper) -> Iterator[str]:
        lines_read = 0
        with reading(self.name, "text or gzip"):
            try:
                while line := file.readline(MAX_ROW_CHARACTERS):
                    lines_read += 1
                    yield line
            except UnicodeError as error:  # it may hold the block that was being decoded
                block = getattr(error, "object", b"")[: getattr(error, "start", 0)]
                before = block.decode(self.encoding, "ignore")
                raise self._undecodable(lines_read + len(re.split("\r\n?|\n", before))) from error

    def _undecodable(self, line: int) -> DacomboError:
        others = [name for name in ("cp1252", "cp932", "utf-16-le") if name != self.encoding]
        return DacomboError(
            f"{self.name}, line {line}: not {self.encoding} text; correct that line, or name the "
            f"encoding ({', '.join(others)}), as in --encoding {Path(self.name).name}={others[0]}"
        )


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (DacomboError, PermissionError):
        raise
    except Exception as error:  # libraries raise nearly every kind on a damaged file
        problem = f"{name} is not a readable {kind} file ({error})"
        raise DacomboError(f"{problem}; save it again, or as .csv") from error


def check_unpacked(size: int, name: str, advice: str) -> None:
    if size > _MAX_UNPACKED_BYTES:
        raise DacomboError(f"{name} unpacks to more than {_MAX_UNPACKED_BYTES:,} bytes; {advice}")


def check_unpacked_size(name: str) -> None:
    """For a file that is to be held whole. Measuring it first takes no memory."""
    if name.lower().endswith(".gz") and Path(name).is_file():
        with reading(name, "gzip"), gzip.open(name) as file:
            while file.read(1 << 20):
                check_unpacked(file.tell(), name, "use a sample of its rows")


def _until(characters: int, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        yield line
        characters -= len(line)
        if characters <= 0:
            return
