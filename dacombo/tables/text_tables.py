"""Text that is not JSON: a table with separators, fastText's format, or one review a line."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from dacombo.tables.columns import names_role
from dacombo.tables.decoding import TextFile
from dacombo.tables.delimited import ONE_COLUMN, data_rows, opening_rows
from dacombo.tables.headers import Header, check_not_title, most, named_header, unnamed_header
from dacombo.tables.layout import Layout
from dacombo.tables.spelling import clean, is_usual_label
from dacombo.tables.table import Row, Table, batched, is_blank, line_error, trimmed

_SEPARATORS = "\t;|,"  # the rarest in prose first, which settles a tie
_EVERYDAY_WORDS = {"good", "bad", "yes", "no", "true", "false"}
_FASTTEXT_LABEL = re.compile(r"__label__(?<![^\s,]__label__)([^\s,]+)\s?(?:,\s?)?")


def read_text_table(file: TextFile, suffix: str, layout: Layout) -> Table:
    name, options = file.name, layout.of(file.name)
    is_table = suffix in (".csv", ".tsv", ".tab", ".psv") or bool(options.header)
    openings = {mark: opening_rows(file, mark, options) for mark in _SEPARATORS}
    mark = max(openings, key=lambda mark: _evidence(mark, openings[mark]))
    is_proven, evenness = _evidence(mark, openings[mark])

    def rank(header: Header) -> tuple[bool, bool, int, int]:
        has_text = any(names_role(column, layout, "text") for column in header.columns)
        return has_text, len(trimmed(header.columns)) > 1, -header.start, len(header.columns)

    found = {mark: named_header(rows, layout, name, is_table) for mark, rows in openings.items()}
    if named := [replace(header, separator=mark) for mark, header in found.items() if header]:
        header = max(named, key=rank)
        check_not_title(header, openings[mark] if evenness > 0.5 else [], layout, name)
    elif not options.header and any(map(_FASTTEXT_LABEL.search, file.opening)):
        return Header(["label", "text"]).table(name, batched(_fasttext_rows(file, layout)))
    elif is_table or is_proven:
        rows = openings[mark] if is_proven or evenness else opening_rows(file, ONE_COLUMN, options)
        header = replace(unnamed_header(rows, layout, name), separator=mark)
    else:
        lines = ((number, [line.rstrip("\r\n")]) for number, line in enumerate(file, 1))
        remarks = ["read as one review a line"]
        return Table(name, ["text"], batched(lines, is_text=True), False, remarks)
    return header.table(name, batched(data_rows(file, header, options), is_text=True))


def _evidence(mark: str, rows: list[Row]) -> tuple[bool, float]:
    """Whether a separator proves a table, and the share of rows that it splits alike."""
    filled = [cells for _, cells in rows if not is_blank(cells)] or [[""]]
    ((width, count),) = Counter(map(len, filled)).most_common(1)
    is_proven = (mark == "\t" and width > 1) or any(
        most(_has_label(trimmed(cells), edge) for cells in filled) for edge in (0, -1)
    )
    is_prose = not is_proven and most(cells[1].startswith(" ") for cells in filled if cells[1:])
    return is_proven, 0 if is_prose or width == 1 else count / len(filled)


def _has_label(cells: list[str], edge: int) -> bool:
    """Whether a row begins or ends with a label, and not as "Good, but loud" does."""
    if len(cells) < 2 or not is_usual_label(cells[edge]):
        return False
    return not (cells[edge or 1].startswith(" ") and clean(cells[edge]) in _EVERYDAY_WORDS)


def _fasttext_rows(file: TextFile, layout: Layout) -> Iterator[Row]:
    may_lack_label = layout.is_pool or layout.of(file.name).header is not None
    for number, line in enumerate(file, 1):
        if line.strip():
            parts = _FASTTEXT_LABEL.split(line)
            labels, text = parts[1::2], "".join(parts[::2]).strip()
            if not labels and not may_lack_label:
                problem = "no __label__; delete a title, or add --header none if it is a review"
                raise line_error(file.name, number, problem)
            may_lack_label = True
            yield number, [labels if labels[1:] else "".join(labels), text]
