"""dacombo suggest"""

import re
from argparse import Namespace
from dataclasses import replace
from itertools import compress
from pathlib import Path

from dacombo.cli.file_flags import layout_of
from dacombo.cli.outputs import check_replaceable, write
from dacombo.cli.terminal import tell
from dacombo.core.errors import DacomboError
from dacombo.inference.file_scoring import Scorer
from dacombo.inference.suggestions import choose_rows
from dacombo.tables.exports import read_reviews
from dacombo.tables.parquet import import_pyarrow
from dacombo.tables.readers import existing_file, open_table
from dacombo.tables.table import Batch
from dacombo.tables.writers import Writer, check_output_name

# The columns that `predict` adds, which would sway a labeller.
_VERDICT = re.compile(r"(prediction|confidence|flagged)(_\d+)?|probability_.*")


def run(arguments: Namespace) -> None:
    file, output = existing_file(arguments.file), arguments.output and Path(arguments.output)
    if not Path(file).is_file():
        raise DacomboError(f"{arguments.file} is read twice, so it cannot be a pipe; save it first")
    if output:
        check_output_name(output)
        check_replaceable([output], [file], Path(arguments.run or file))
        if output.is_file():
            raise DacomboError(
                f"{output} exists, and may hold your labels; choose another --output"
            )
    model, layout = None, layout_of(arguments)
    if arguments.run:
        scorer = Scorer(Path(arguments.run), layout, arguments.device, arguments.encoder)
        model, layout = scorer.load()
    reviews = read_reviews(file, layout, "optional")
    done = [
        text
        for earlier in arguments.labelled or []
        for rows in [read_reviews(existing_file(earlier), layout, "added", alone=False)]
        for text, label in zip(rows.texts, rows.labels, strict=True)
        if label
    ]
    if not (chosen := choose_rows(model, reviews.texts, arguments.rows, done)):
        raise DacomboError(f"every text of {arguments.file} has a label already")
    with open_table(file, layout) as table:
        rows = table.rows_at([reviews.lines[at] for at in chosen])
        was_scored = {"prediction", "confidence"} <= set(table.columns)
        kept = [not (was_scored and _VERDICT.fullmatch(name)) for name in table.columns]
        schema = table.schema and import_pyarrow().schema(compress(table.schema, kept))
        writer = Writer(
            replace(table, columns=[*compress(table.columns, kept)], schema=schema),
            {"label": str},
            arguments.verbatim,
        )
        write(
            writer,
            (Batch(row.lines, [*compress(row.columns, kept), [None]]) for row in rows),
            output,
        )
    classes = model.classes if model else ["negative", "positive (or classes of your own)"]
    tell(
        f"{len(chosen):,} rows to label. Fill in the column {writer.added_names[0]!r} with "
        f"{' or '.join(map(str, classes))}, from the top down and skipping none; "
        f"then train again with --labelled {output or 'THAT_FILE'}",
    )
