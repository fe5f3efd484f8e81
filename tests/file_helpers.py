from pathlib import Path

from dacombo.cli.arguments import build_parser
from dacombo.cli.file_flags import layout_of
from dacombo.tables.exports import read_reviews
from dacombo.tables.readers import open_table

_PARSER = build_parser()


def layout(name="a.csv", *flags):
    return layout_of(_PARSER.parse_args(["evaluate", "run", name, *flags]))


def read(name, content, *flags):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_reviews(name, layout(name, *flags), "optional")


def rows_of(name, *flags):
    with open_table(name, layout(name, *flags)) as table:
        return [list(row) for batch in table.batches for row in zip(*batch.columns, strict=True)]
