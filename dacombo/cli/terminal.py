"""Printing, such that users' text cannot send the terminal commands."""

import re
import sys
from collections.abc import Iterable, Sequence

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def show(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")


def tell(*lines: str) -> None:
    """To standard error, which keeps standard output for results."""
    print(*(printable(line).replace("\n", "\\n") for line in lines), sep="\n", file=sys.stderr)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
