"""A file's bytes -> its text, in pieces of bounded size."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.tables.table import BATCH_CHARACTERS, MAX_ROW_CHARACTERS, check_unpacked

STANDARD_INPUT = "-"
OPENING_LINES = 100


class TextFile:
    """A byte-order mark wins over the named encoding. Line ends arrive as typed."""

    def __init__(self, name: str, encoding: str, stack: ExitStack) -> None:
        opener: Any = gzip.open if name.lower().endswith(".gz") else open
        raw: Any = (
            sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(opener(name, "rb"))
        )
        with _reading(name, encoding):
            declared = json.detect_encoding(raw.peek(4)[:4])
        self.byte_order_mark = declared in ("utf-8-sig", "utf-16", "utf-32")
        self.name, self.encoding = name, declared if self.byte_order_mark else encoding
        self.opening: list[str] = []  # enough lines to tell the format by
        with _reading(name, self.encoding):
            self._file = io.TextIOWrapper(raw, self.encoding, newline="")
            self._lines = iter(partial(self._file.readline, MAX_ROW_CHARACTERS), "")
            for line in self._lines:
                self.opening.append(line)
                if self.opening[OPENING_LINES:] or sum(map(len, self.opening)) > BATCH_CHARACTERS:
                    break
            if not any(map(str.strip, self.opening)):
                raise DacomboError(f"{name} is empty" + " at its start" * bool(self.read(1)))
            if self.opening[0].count("\0") > max(1, len(self.opening[0]) // 4):
                raise UnicodeError("it is full of NUL bytes")

    def __iter__(self) -> Iterator[str]:
        with _reading(self.name, self.encoding):
            for line in chain(self.opening, self._lines):
                if len(line) == MAX_ROW_CHARACTERS:
                    limit = f"the limit of {MAX_ROW_CHARACTERS:,} characters"
                    raise DacomboError(f"{self.name} has a line past {limit}")
                yield line

    def read(self, characters: int) -> str:
        """What follows the opening."""
        with _reading(self.name, self.encoding):
            return self._file.read(characters)


def check_unpacked_size(name: str) -> None:
    """For a file that is to be held whole. Measuring it first takes no memory."""
    if name.lower().endswith(".gz") and Path(name).is_file():
        with _reading(name, ""), gzip.open(name) as file:
            while file.read(1 << 20):
                check_unpacked(file.tell(), name, "use a sample of its rows")


@contextmanager
def _reading(name: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except LookupError as error:
        raise DacomboError(f"--encoding: {error}; try utf-8, utf-16, cp1252 or cp932") from error
    except UnicodeError as error:
        raise DacomboError(
            f"{name} is not {encoding} text ({getattr(error, 'reason', error)}); name its "
            f"encoding, such as cp1252, cp932 or utf-16-le: --encoding {Path(name).name}=cp1252"
        ) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DacomboError(f"{name} is not a whole gzip file: {error}") from error
