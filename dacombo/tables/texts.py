"""A table's rows -> the texts that a model sees."""

from collections.abc import Iterator
from typing import NamedTuple

from dacombo.core.inputs import MAX_TEXT_CHARACTERS, check_length
from dacombo.tables.columns import columns_named, find_column, missing_column, titles
from dacombo.tables.headers import most
from dacombo.tables.layout import Layout
from dacombo.tables.reviews import with_headline
from dacombo.tables.spelling import SPREADSHEET_ERRORS, number
from dacombo.tables.table import Batch, Table, column_texts, line_error

BLANK = "blank text"
_TOTALS = {"total", "totals", "total:", "subtotal", "grand total"}
# Amazon fills an empty headline with the rating, which would give the label away.
_RATING_HEADLINES = {"One Star", "Two Stars", "Three Stars", "Four Stars", "Five Stars"}
_NO_HEADLINES = _RATING_HEADLINES | SPREADSHEET_ERRORS
_ROWS_JUDGED = 100


class TextBatch(NamedTuple):
    rows: Batch
    texts: list[str]  # one for each row
    no_review: dict[int, str]  # the places of the rows that hold none, and why; their texts are ""


class TextColumns:
    """Streams a table's texts. Which rows hold a review is judged by the text alone."""

    def __init__(self, table: Table, layout: Layout) -> None:
        names = table.columns
        text = find_column("text", table, layout)
        if text is None:
            raise missing_column("text", names, table.name)
        headline = find_column("headline", table, layout)
        self.table, self.text, self.headline = table, text, None if headline == text else headline
        self._is_named = text in columns_named(names, layout.named.get("text"))
        self.description = f"text from {names[text]!r}"
        if self.headline is not None:
            self.description += f", headline from {names[self.headline]!r}"
        elif layout.column("headline") is None and (unused := titles(names)):
            self.description += f", no headline (add --headline-column {unused[0]} if it is one)"

    def __iter__(self) -> Iterator[TextBatch]:
        unjudged = len(self.table.columns) > 1 and not self._is_named
        for batch in self.table.batches:
            texts = self._column(batch, self.text)
            if unjudged and (filled := list(filter(str.strip, texts))[:_ROWS_JUDGED]):
                unjudged = False
                if most(number(text) is not None for text in filled):
                    problem = f"numbers, not text, in {self.table.columns[self.text]!r}"
                    raise missing_column("text", self.table.columns, self.table.name, problem)
            no_review = self._not_reviews(texts)
            if self.headline is not None:
                headlines = self._column(batch, self.headline)
                kept = ["" if line in _NO_HEADLINES else line for line in headlines]
                texts = list(map(with_headline, kept, texts))
            no_review |= {at: BLANK for at, text in enumerate(texts) if not text or text.isspace()}
            for at in no_review:
                texts[at] = ""
            if len(longest := max(texts, key=len)) > MAX_TEXT_CHARACTERS:
                line = batch.lines[texts.index(longest)]
                check_length(longest, f"{self.table.name}, line {line},")
            yield TextBatch(batch, texts, dict(sorted(no_review.items())))

    def _column(self, batch: Batch, index: int) -> list[str]:
        values = batch.columns[index]
        for kind in {dict, list, bytes}.intersection(map(type, values)):
            line = batch.lines[list(map(type, values)).index(kind)]
            problem = f"{self.table.columns[index]!r} holds {kind.__name__}, not text"
            raise line_error(self.table.name, line, f"{problem}; save one record for each review")
        return column_texts(values)

    def _not_reviews(self, texts: list[str]) -> dict[int, str]:
        name, found = self.table.columns[self.text], {}
        longest = max(len(name) + 1, *map(len, _TOTALS))
        for at in [at for at, text in enumerate(texts) if len(text) <= longest]:
            # Files that were joined end to end repeat the header, and its byte-order mark.
            if self.table.has_header and texts[at].removeprefix("\ufeff") == name:
                found[at] = "repeated header"
            elif len(self.table.columns) > 1 and texts[at].strip().lower() in _TOTALS:
                found[at] = "total row"
            elif texts[at] in SPREADSHEET_ERRORS:
                found[at] = "spreadsheet error"
        return found
