"""A user's file -> reviews."""

from dataclasses import dataclass
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.core.inputs import check_length
from dacombo.tables.columns import Layout, find_column, missing_column
from dacombo.tables.labels import clean
from dacombo.tables.readers import open_table
from dacombo.tables.reviews import Reviews, with_headline
from dacombo.tables.table import Table, as_text


@dataclass(frozen=True)
class TextColumns:
    file: str
    text: int
    headline: int | None

    @classmethod
    def of(cls, table: Table, layout: Layout, file: str) -> "TextColumns":
        text, headline = (
            find_column(role, table.columns, named, file)
            for role, named in (("text", layout.text_column), ("headline", layout.headline_column))
        )
        if text is None:
            raise missing_column("text", table.columns, file)
        return cls(file, text, None if headline == text else headline)

    def read(self, line: int, cells: list[Any]) -> str:
        if isinstance(cells[self.text], dict | list | bytes):
            kind = type(cells[self.text]).__name__
            raise DacomboError(f"{self.file}, line {line}: the text column holds {kind}, not text")
        text = as_text(cells[self.text])
        if self.headline is not None:
            text = with_headline(as_text(cells[self.headline]), text)
        check_length(text, f"{self.file}, line {line},")
        return text

    def describe(self, table: Table) -> str:
        headline = (
            "" if self.headline is None else f", headline from {table.columns[self.headline]!r}"
        )
        return f"text from {table.columns[self.text]!r}{headline}"


def read_reviews(file: str, layout: Layout, needs_labels: bool, alone: bool = True) -> Reviews:
    """Every row with a text. Labels are cleaned, but not yet classes.

    Unless it is read `alone`, the file may lack a named column and use a usual name instead.
    """
    with open_table(file, layout) as table:
        if alone:
            layout.check_names(table.columns, file)
        columns = TextColumns.of(table, layout, file)
        reviews = Reviews(file, columns=table.columns, remarks=table.remarks)
        try:
            label = find_column("label", table.columns, layout.label_column, file)
        except DacomboError as error:
            if needs_labels:
                raise
            label = None
            reviews.remarks.append(f"not scored: {error}")
        if label is None and needs_labels:
            raise missing_column("label", table.columns, file)
        if label is not None:
            reviews.label_column = table.columns[label]
        if table.has_header:
            labelled = "" if label is None else f", label from {reviews.label_column!r}"
            reviews.remarks.insert(0, columns.describe(table) + labelled)
        for line, cells in table.rows:
            # Judged by the text alone, so that the label column cannot change which rows are kept.
            if table.has_header and cells[columns.text] == table.columns[columns.text]:
                reviews.left_out["repeated header"].append(line)
            else:
                reviews.add(
                    columns.read(line, cells),
                    None if label is None else clean(as_text(cells[label])),
                    line,
                )
    if "+" not in reviews.labels:  # a dash stands for no label, unless it is the opposite of plus
        reviews.labels = [None if label == "-" else label for label in reviews.labels]
    if not reviews.texts:
        raise DacomboError(f"{file} has no row with a text")
    return reviews
