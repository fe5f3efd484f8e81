"""A file's bytes -> its text, in pieces of bounded size."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.tables.table import BATCH_CHARACTERS, MAX_ROW_CHARACTERS, MAX_UNPACKED_BYTES

STANDARD_INPUT = "-"
_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_OPENING_LINES = 100


class TextFile:
    """A byte-order mark wins over the named encoding. Line ends arrive as typed."""

    def __init__(self, name: str, encoding: str, stack: ExitStack) -> None:
        self.name, self.encoding = name, encoding
        opener: Any = gzip.open if name.lower().endswith(".gz") else open
        raw: Any = (
            sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(opener(name, "rb"))
        )
        with _reading(name, encoding):
            declared = json.detect_encoding(raw.peek(4)[:4])
            self.byte_order_mark = declared in _MARKED
            self.encoding = declared if self.byte_order_mark else encoding
            self._file = io.TextIOWrapper(raw, self.encoding, newline="")
        lines, size = list[str](), 0
        with _reading(name, self.encoding):
            while len(lines) < _OPENING_LINES and size < BATCH_CHARACTERS:
                lines.append(self._file.readline(MAX_ROW_CHARACTERS))
                size += len(lines[-1])
        self.opening = "".join(lines)  # enough to tell the format by
        if not self.opening.strip() and not lines[-1]:
            raise DacomboError(f"{name} is empty")
        if lines[0].count("\0") > max(1, len(lines[0]) // 4):
            raise _not_text(name, self.encoding, "it is full of NUL bytes")

    def read(self, characters: int) -> str:
        """What follows the opening."""
        with _reading(self.name, self.encoding):
            return self._file.read(characters)

    def blocks(self) -> Iterator[str]:
        """The whole text. Each block ends at the end of a line."""
        block = self.opening
        while block:
            with _reading(self.name, self.encoding):
                rest = "" if block[-1] == "\n" else self._file.readline(MAX_ROW_CHARACTERS)
            block += rest
            last_line = len(block) - 1 - max(block.rfind(end, 0, -2) for end in "\r\n")
            if last_line >= MAX_ROW_CHARACTERS:
                raise DacomboError(
                    f"{self.name} has a line past the limit of {MAX_ROW_CHARACTERS:,} characters"
                )
            yield block if block[-1] in "\r\n" else block + "\n"
            block = self.read(BATCH_CHARACTERS)


def check_unpacked_size(name: str) -> None:
    """For a file that is to be held whole. Measuring it first takes no memory."""
    if name.lower().endswith(".gz") and Path(name).is_file():
        with _reading(name, ""), gzip.open(name) as file:
            while file.read(1 << 20):
                if file.tell() > MAX_UNPACKED_BYTES:
                    raise DacomboError(
                        f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes; "
                        "use a sample of its rows"
                    )


@contextmanager
def _reading(name: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except LookupError as error:
        raise DacomboError(f"--encoding: {error}; try utf-8, utf-16, cp1252 or cp932") from error
    except UnicodeError as error:
        raise _not_text(name, encoding, getattr(error, "reason", error)) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DacomboError(f"{name} is not a whole gzip file: {error}") from error


def _not_text(name: str, encoding: str, reason: object) -> DacomboError:
    return DacomboError(
        f"{name} is not {encoding} text ({reason}); name its encoding, such as cp1252, cp932 "
        f"or utf-16-le, as in --encoding {Path(name).name}=cp1252"
    )
