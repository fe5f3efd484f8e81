"""A table's opening rows -> the names of its columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dacombo.core.errors import DacomboError
from dacombo.tables.columns import is_usual_name, missing_column, names_text
from dacombo.tables.layout import Layout
from dacombo.tables.spelling import SENTIMENT_OF_WORD, clean, number
from dacombo.tables.table import Row, is_blank

OPENING_ROWS = 30
_EVERYDAY_WORDS = {"good", "bad", "yes", "no", "true", "false"}


@dataclass(frozen=True)
class Header:
    columns: list[str]
    start: int = 0  # its first and last line; 0 if the file has none
    end: int = 0

    @property
    def remarks(self) -> list[str]:
        if not self.start:
            return [f"no header: read as {', '.join(self.columns[:10])}"]
        above = f"the header is on line {self.start}; what stands above it was skipped"
        below = f"the header runs to line {self.end}"
        return [above] * (self.start > 1) + [below] * (self.end > self.start)


def stated_header(rows: Sequence[Row], lines: range, name: str) -> Header:
    """The header on the lines that the user gave. With none, the columns are numbered."""
    if not lines:
        width = max(usual_width(rows)[0], 1)
        numbered = [f"column_{at}" for at in range(1, width + 1)]
        return Header(["text"] if width == 1 else _text_and_label(rows) or numbered)
    for line, cells in rows:
        if line == lines[0]:
            return Header(cells, line, lines[-1])
    raise DacomboError(f"--header: none of the opening rows of {name} starts on line {lines[0]}")


def named_header(rows: Sequence[Row], layout: Layout, is_table: bool) -> Header | None:
    """The first row that names a text column and has only titles above it.

    One that names nothing else may itself be a title, such as "Reviews". Unless the file `is_table`
    by its name, the rows below must bear a header out, as a review may hold ", content, ".
    """
    found = []
    for at, (line, cells) in enumerate(rows[:OPENING_ROWS]):
        above, below = ([row for _, row in part] for part in (rows[:at], rows[at + 1 :]))
        if not _could_be_header(cells, below, layout):
            continue
        is_spaced = any(cell.startswith(" ") for cell in cells[1:])
        even = _most(len(row) == len(cells) for row in below if not is_blank(row))
        if all(map(is_blank, above)):
            stands = is_table or even or not is_spaced
        else:
            widest, names = max(map(_filled, above)), _filled(cells)
            set_apart = is_blank(above[-1]) and (widest < names or (widest == 1 and is_table))
            stands = even and not is_spaced and (set_apart or widest == 1 < names)
        if stands:
            # Qualtrics adds two rows to the header, and the second says so.
            ids = [end for end, row in rows[at + 1 : at + 3] if row[0].startswith('{"ImportId"')]
            found.append(Header(cells, line, max([line, *ids])))
    return best_header(found)


def best_header(headers: Iterable[Header]) -> Header | None:
    def rank(header: Header) -> tuple[bool, int, int]:
        return _filled(header.columns) > 1, -header.start, len(header.columns)

    return max(headers, key=rank, default=None)


def unnamed_header(rows: Sequence[Row], layout: Layout, name: str) -> Header:
    """For a table that names no text column: a text and a label a row, else its first row."""
    line, first = next((row for row in rows if not is_blank(row[1])), rows[0])
    for at, (lower, cells) in enumerate(rows[:OPENING_ROWS]):
        all_names = _filled(cells) > 1 and not any(map(is_usual_label, cells))
        below = [row for _, row in rows[at + 1 :]]
        if lower > line and all_names and _could_be_header(cells, below, layout):
            problem = f"no plain header on line {line} (if it is line {lower}: --header {lower})"
            raise missing_column("text", first, name, problem)
    if (columns := _text_and_label(rows)) and _opens_with_data(rows, columns.index("label")):
        return Header(columns)
    return Header(first, line, line)


def is_labelled(rows: Sequence[Row]) -> bool:
    """Whether most rows begin or end with a label, and not as "Good, but loud" does."""

    def holds(cells: list[str], edge: int) -> bool:
        if len(cells) < 2 or not is_usual_label(cells[edge]):
            return False
        return not (cells[edge or 1].startswith(" ") and clean(cells[edge]) in _EVERYDAY_WORDS)

    filled = [trimmed(cells) for _, cells in rows if not is_blank(cells)]
    return any(_most(holds(cells, edge) for cells in filled) for edge in (0, -1))


def is_prose(rows: Sequence[Row]) -> bool:
    """Whether the separator is only punctuation, with a space after it."""
    spaced = (cells[1].startswith(" ") for _, cells in rows if len(cells) > 1)
    return _most(spaced) and not is_labelled(rows)


def is_usual_label(cell: str) -> bool:
    return len(cell) < 40 and (clean(cell) in SENTIMENT_OF_WORD or number(cell) is not None)


def usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it."""
    widths = Counter(len(cells) for _, cells in rows if not is_blank(cells))
    width, count = (widths.most_common(1) or [(0, 0)])[0]
    return width, count / max(widths.total(), 1)


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)]


def _text_and_label(rows: Sequence[Row]) -> list[str] | None:
    """Of two columns, the one with more letters is the text, whatever the labels say."""
    filled = [cells for _, cells in rows if not is_blank(cells)]
    if not _most(len(cells) > 1 and is_blank(cells[2:]) for cells in filled):
        return None
    first, second = (
        sum(len(cell) for cell in {*column} if not is_usual_label(cell))
        for column in zip(*(cells[:2] for cells in filled if len(cells) > 1), strict=True)
    )
    return ["text", "label"] if first >= second else ["label", "text"]


def _opens_with_data(rows: Sequence[Row], label: int) -> bool:
    """Whether the first row is like the rest, and so neither a header nor a title."""
    pairs = [([*cells, ""][label], [*cells, ""][1 - label]) for _, cells in rows]
    (mark, text), *rest = [pair for pair in pairs if not is_blank(pair)]
    if number(text) is not None:
        return False
    if mark.strip():
        is_gap = clean(mark) is None or re.fullmatch(r"#\S+[!?]", mark) is not None  # as #REF!
        return is_gap or is_usual_label(mark) or clean(mark) in {clean(cell) for cell, _ in rest}
    # A blank label, unless this is pandas's unnamed index, or a title with an empty row below.
    return label == 1 and not any(map(is_blank, pairs[1:2]))


def _could_be_header(cells: list[str], below: list[list[str]], layout: Layout) -> bool:
    """It names a text column, and no other cell is a number or stands again in its column."""
    names = [names_text(cell, layout) for cell in cells]
    if not any(names):
        return False
    place = names.index(True)
    data = [row for row in below if not names_text("".join(row[place : place + 1]), layout)]
    return not any(
        number(cell) is not None or any(row[at : at + 1] == [cell] for row in data)
        for at, cell in enumerate(cells)
        if cell.strip() and not names[at] and not is_usual_name(cell)
    )


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _most(truths: Iterable[bool]) -> bool:
    counts = Counter(truths)
    return counts[True] > counts[False]
