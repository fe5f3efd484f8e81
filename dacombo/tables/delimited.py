"""CSV and TSV.

A field is quoted if it opens and closes with a quote and doubles those inside. Quoted fields are
lifted out of a whole block at once, and what is left is split at line ends and separators. The csv
module would not do: after a quote that is only text, it swallows the rows that follow.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NoReturn

from dacombo.core.errors import DacomboError
from dacombo.tables.headers import Header, is_usual_label
from dacombo.tables.layout import FileOptions
from dacombo.tables.table import (
    MAX_COLUMNS,
    MAX_ROW_CHARACTERS,
    Batch,
    Row,
    batch_of,
    batched,
    is_blank,
)

_LIFTED = "\ud800"  # stands for a quoted field; decoded text never holds it
_LINE_END = re.compile(r"\r\n?|\n")
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class _Records:
    lines: Sequence[int]  # where each starts, and then where the next would
    rows: list[list[str]]
    unfinished: str  # a last record whose quote is still open
    stray_quotes: list[int]  # the rows in which a field opens with a quote but is not quoted


@dataclass(frozen=True)
class Parser:
    name: str
    delimiter: str  # "" for one column, where a separator can only be text
    options: FileOptions

    def opening(self, text: str) -> list[Row]:
        records = self._records(text if text[-1] in "\r\n" else text + "\n", 1, is_last=True)
        return list(zip(records.lines, records.rows, strict=False))

    def batches(self, blocks: Iterable[str], header: Header) -> Iterator[Batch]:
        for records in self._all_records(blocks):
            lines, rows = records.lines[:-1], records.rows
            if self.options.quotes is None:
                self._check_quotes(records, header)
            if rows and lines[0] > header.end and set(map(len, rows)) == {len(header.columns)}:
                yield batch_of(lines, rows)
            else:
                yield from batched(self._fitted(zip(lines, rows, strict=True), header))

    def _all_records(self, blocks: Iterable[str]) -> Iterator[_Records]:
        line, unfinished = 1, ""
        for block in blocks:
            yield (records := self._records(unfinished + block, line, is_last=False))
            line, unfinished = records.lines[-1], records.unfinished
            if len(unfinished) > MAX_ROW_CHARACTERS:
                self._refuse(
                    line,
                    f"a quote stays open past the limit of {MAX_ROW_CHARACTERS:,} characters a "
                    "row; if quotes are only text here, add --quotes none",
                )
        yield self._records(unfinished, line, is_last=True)

    def _records(self, text: str, line: int, is_last: bool) -> _Records:
        pieces = [text] if self.options.quotes == "none" else self._quoted(is_last).split(text)
        quoted, outline = pieces[1::2], _LIFTED.join(pieces[::2])
        if "\r" in outline:
            outline = outline.replace("\r\n", "\n").replace("\r", "\n")
        *outlines, unfinished = outline.replace(" " + _LIFTED, _LIFTED).split("\n")
        if unfinished:
            between = unfinished.split(_LIFTED)[:-1]
            pairs = zip(between, quoted[-len(between) :], strict=True)
            unfinished = "".join(f'{before}"{field}"' for before, field in pairs)[:-1]

        delimiter = self.delimiter or "\n"
        rows = [row.split(delimiter, MAX_COLUMNS) for row in outlines]
        strays = [
            at
            for at, row in enumerate(outlines if '"' in outline else [])
            if '"' in row and any(cell[:1] == '"' for cell in rows[at])
        ]
        if quoted:
            take = iter(self._unescaped(quoted)).__next__
            rows = [[take() if cell == _LIFTED else cell for cell in row] for row in rows]
        lines: Sequence[int] = range(line, line + len(rows) + 1)
        breaks = [_line_ends(field) if "\n" in field or "\r" in field else 0 for field in quoted]
        if any(breaks):
            inside = [0, *accumulate(breaks)]
            fields_before = accumulate([row.count(_LIFTED) for row in outlines], initial=0)
            lines = [start + inside[at] for start, at in zip(lines, fields_before, strict=True)]
        return _Records(lines, rows, unfinished, strays)

    def _quoted(self, is_last: bool) -> re.Pattern[str]:
        mark = re.escape(self.delimiter)
        opens = rf'(?<![^{mark}\r\n]")' + rf'|(?<={mark} ")' * (self.delimiter in tuple(",;|"))
        backslash = self.options.quotes == "backslash"
        inside = r'[^"\\]*+(?:\\.[^"\\]*+)*+' if backslash else r'[^"]*+(?:""[^"]*+)*+'
        closes = rf'"(?=[{mark}\r\n])' + r"|\Z" * (not is_last)
        return re.compile(rf'"(?:{opens})({inside})(?:{closes})', re.DOTALL)

    def _unescaped(self, fields: list[str]) -> list[str]:
        if self.options.quotes == "backslash":
            return [re.sub(r'\\(["\\])', r"\1", field) for field in fields]
        return [field.replace('""', '"') if '"' in field else field for field in fields]

    def _check_quotes(self, records: _Records, header: Header) -> None:
        lines, rows = records.lines, records.rows
        for at in records.stray_quotes:
            if lines[at] <= header.end:
                continue
            if any('\\"' in cell for cell in rows[at]):
                self._refuse(lines[at], "a backslash stands before a quote; add --quotes backslash")
            # A TSV is seldom quoted at all, so there an odd quote is no sign of a cut-off field.
            if self.delimiter != "\t" and any(
                cell[:1] == '"' and cell.count('"') % 2 for cell in rows[at]
            ):
                self._refuse(
                    lines[at], "a quote is not closed; close it, or add --quotes none if it is text"
                )
        if len(header.columns) == 1 or lines[-1] - lines[0] == len(rows):
            return
        # Prose hardly holds a tab, and puts a space after a comma.
        separator = re.compile("\t" if self.delimiter == "\t" else f"[{self.delimiter}](?! )")
        for at, row in enumerate(rows):
            spans_lines = lines[at + 1] - lines[at] > 1
            if spans_lines and separator.search("".join(row)) and self._is_rows(row, separator):
                self._refuse(
                    lines[at],
                    f"quotes enclose lines up to {lines[at + 1] - 1}, which look like rows; "
                    "add --quotes none if they are rows, or --quotes standard if one text",
                )

    def _is_rows(self, row: list[str], separator: re.Pattern[str]) -> bool:
        """Whether each of a row's lines has all its separators, and begins or ends alike."""
        text = self.delimiter.join(row).replace("\r", "\n")
        lines = [separator.split(line) for line in text.split("\n") if line.strip()]
        if len(lines) < 2 or len(row) < 2 or min(map(len, lines)) < len(row):
            return False
        beside = -1 if _LINE_END.search(row[0]) else 0
        edges = {_DIGITS.sub("0", cells[beside][:40]) for cells in lines}
        return self.delimiter == "\t" or len(edges) == 1 or all(map(is_usual_label, edges))

    def _fitted(self, rows: Iterable[Row], header: Header) -> Iterator[Row]:
        """Only empty lines, and empty cells that no name stands over, may come or go."""
        width = len(header.columns)
        named = max((at for at, name in enumerate(header.columns, 1) if name.strip()), default=0)
        for line, cells in rows:
            if line <= header.end or (width > 1 and len(cells) == 1 and is_blank(cells)):
                continue
            if not is_blank(cells[width:]):
                self._refuse(
                    line,
                    f"more than {width} fields; put quotes around text with {self.delimiter!r}, "
                    "or give --header LINE if the header stands lower",
                )
            if len(cells) < named and not (self.options.pad_rows or is_blank(cells)):
                self._refuse(
                    line,
                    f"only {len(cells)} of {width} fields; put quotes around a text that holds a "
                    "line break, delete a title or a note, or add --pad-rows if the rest are empty",
                )
            yield line, cells[:width] + [""] * (width - len(cells))

    def _refuse(self, line: int, problem: str) -> NoReturn:
        raise DacomboError(f"{self.name}, line {line}: {problem}")


def _line_ends(text: str) -> int:
    return len(_LINE_END.findall(text)) if "\r" in text else text.count("\n")
