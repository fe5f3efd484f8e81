"""Text that is not JSON: a table with separators, fastText's format, or one review a line."""

import re
from collections.abc import Iterator

from dacombo.core.errors import DacomboError
from dacombo.tables import headers
from dacombo.tables.columns import names_text
from dacombo.tables.decoding import TextFile
from dacombo.tables.delimited import Parser
from dacombo.tables.headers import Header
from dacombo.tables.layout import FileOptions, Layout
from dacombo.tables.table import Batch, Row, Table

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_DELIMITERS = "\t;|,"  # the rarest in prose first, which settles a tie
_FASTTEXT_LABEL = re.compile(r"__label__(?<![^\s,]__label__)([^\s,]+)\s?(?:,\s?)?")


def read_text_table(file: TextFile, suffix: str, layout: Layout) -> Table:
    name, options, is_table = file.name, layout.of(file.name), suffix in _TABLE_SUFFIXES
    openings = {mark: Parser(name, mark, options).opening(file.opening) for mark in _DELIMITERS}

    def table(mark: str, header: Header) -> Table:
        mark = mark if len(header.columns) > 1 else ""
        batches = Parser(name, mark, options).batches(file.blocks(), header)
        return Table(name, header.columns, batches, header.start > 0, header.remarks, mark)

    if lines := options.header:

        def fit(mark: str) -> tuple[bool, int]:
            cells = dict(openings[mark]).get(lines[0], [])
            return any(names_text(cell, layout) for cell in cells), len(cells)

        mark = max(openings, key=fit)
        return table(mark, headers.stated_header(openings[mark], lines, name))
    if options.header is None:
        named = {m: headers.named_header(rows, layout, is_table) for m, rows in openings.items()}
        if header := headers.best_header(filter(None, named.values())):
            return table(next(mark for mark in named if named[mark] is header), header)

    if found := _FASTTEXT_LABEL.search(file.opening):
        if options.header is None and re.search("[\r\n]", file.opening[: found.end(1)].lstrip()):
            raise DacomboError(
                f"{name} has fastText's labels, but none on its first line; "
                "delete a title or a header, or add --header none if it is a review"
            )
        return Table(name, ["label", "text"], filter(None, map(_fasttext, _lines(file))), False)
    mark = max(openings, key=lambda mark: _evidence(mark, openings[mark]))
    rows = openings[mark]
    if not (is_table or _evidence(mark, rows)[0]):
        return Table(name, ["text"], _lines(file), False, ["read as one review a line"])
    if mark != "\t" and headers.is_prose(rows):
        rows = Parser(name, "", options).opening(file.opening)
    if options.header is None:
        return table(mark, headers.unnamed_header(rows, layout, name))
    return table(mark, headers.stated_header(rows, options.header, name))


def _evidence(mark: str, rows: list[Row]) -> tuple[bool, float]:
    """Whether a separator proves a table, and how evenly it splits the rows."""
    width, share = headers.usual_width(rows)
    return (mark == "\t" and width > 1) or headers.is_labelled(rows), share * (width > 1)


def _lines(file: TextFile) -> Iterator[Batch]:
    parser = Parser(file.name, "", FileOptions(quotes="none"))
    return parser.batches(file.blocks(), Header(["text"]))


def _fasttext(batch: Batch) -> Batch:
    parts = [
        (number, _FASTTEXT_LABEL.split(line))
        for number, line in zip(batch.lines, batch.columns[0], strict=True)
        if line.strip()
    ]
    labels = [split[1::2] if len(split) > 3 else "".join(split[1::2]) for _, split in parts]
    texts = ["".join(split[::2]).strip() for _, split in parts]
    return Batch([number for number, _ in parts], [labels, texts])
