"""A user's file -> reviews, held whole."""

import re
from dataclasses import replace
from typing import Literal

from dacombo.core.errors import DacomboError
from dacombo.core.inputs import MAX_TRAINING_CHARACTERS
from dacombo.tables.columns import check_names, columns_named, find_column, missing_column
from dacombo.tables.decoding import check_unpacked_size
from dacombo.tables.layout import Layout
from dacombo.tables.readers import open_table
from dacombo.tables.reviews import Reviews
from dacombo.tables.spelling import clean
from dacombo.tables.table import Table, column_texts
from dacombo.tables.texts import TextColumns
from dacombo.tables.writers import unguarded

MAX_HELD_ROWS = 10_000_000
# "added": in the column that `suggest` adds, which comes after any that the file had.
Labels = Literal["needed", "optional", "added"]


def read_reviews(file: str, layout: Layout, labels: Labels, alone: bool = True) -> Reviews:
    """Every row with a text. Labels are cleaned, but not yet classes.

    Unless it is read `alone`, the file may lack a named column and use a usual name instead.
    """
    check_unpacked_size(file)
    layout = replace(layout, is_pool=labels == "optional" and not alone)
    with open_table(file, layout) as table:
        if alone:
            check_names(layout.named, table.columns, file)
        columns = TextColumns(table, layout)
        reviews = Reviews(
            file, columns=table.columns, label_map=layout.of(file).label_map, remarks=table.remarks
        )
        label = _label_column(table, layout, labels)
        if label is not None:
            reviews.label_column = table.columns[label]
        if table.has_header:
            labelled = "" if label is None else f", label from {reviews.label_column!r}"
            reviews.remarks.insert(0, columns.description + labelled)
        rows = characters = 0
        for batch, texts, no_review in columns:
            rows, characters = rows + len(batch), characters + sum(map(len, texts))
            if rows > MAX_HELD_ROWS or characters > MAX_TRAINING_CHARACTERS:
                raise DacomboError(
                    f"{file} passes the limit of {MAX_HELD_ROWS:,} rows or "
                    f"{MAX_TRAINING_CHARACTERS:,} characters of text; use a sample of its rows"
                )
            written = [""] * len(batch) if label is None else column_texts(batch.columns[label])
            cleaned = {cell: clean(cell[:200]) for cell in set(written)}
            for at, (text, cell, line) in enumerate(zip(texts, written, batch.lines, strict=True)):
                if text:
                    reviews.add(text, cleaned[cell], line)
                else:
                    reviews.left_out[no_review[at]].append(line)
    if labels == "added":
        reviews.texts = list(map(unguarded, reviews.texts))
    if "+" not in reviews.labels:  # a dash stands for no label, unless it is the opposite of plus
        reviews.labels = [None if label == "-" else label for label in reviews.labels]
    if not reviews.texts:
        raise DacomboError(f"{file} has no row with a text")
    return reviews


def _label_column(table: Table, layout: Layout, labels: Labels) -> int | None:
    added = [at for at, name in enumerate(table.columns) if re.fullmatch(r"label(_\d+)?", name)]
    named = columns_named(table.columns, layout.named.get("label"))
    if labels == "added" and added and (added[-1] == len(table.columns) - 1 or not named):
        return added[-1]
    try:
        label = find_column("label", table, layout)
    except DacomboError as error:
        if labels != "optional":
            raise
        table.remarks.append(f"not scored: {error}")
        return None
    if label is None and labels != "optional":
        raise missing_column("label", table.columns, table.name)
    return label
