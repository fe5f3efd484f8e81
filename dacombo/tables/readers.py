"""Opening a user's file, whatever its format, as a stream of rows.

What has one reading is read. Anything else is refused, with the flag or edit that settles it.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

from dacombo.core.errors import DacomboError
from dacombo.tables.decoding import STANDARD_INPUT, TextFile
from dacombo.tables.json_tables import read_json
from dacombo.tables.layout import Layout
from dacombo.tables.parquet import read_parquet
from dacombo.tables.table import Table
from dacombo.tables.text_tables import read_text_table
from dacombo.tables.workbooks import read_workbook

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
BINARY_SUFFIXES = (".parquet", ".xlsx", ".xlsm")
_JSON = re.compile(r'\s*+\[?\s*\{\s*"')
_UNREAD_SUFFIXES = (".xls", ".ods", ".numbers", ".zip", ".feather", ".arrow", ".xml", ".html")


def suffix_of(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def existing_file(name: str) -> str:
    """Its absolute path, which holds on a cluster's workers too."""
    path = Path(name)
    if path.is_dir():
        raise DacomboError(f"{name}: a folder, not a file")
    if not path.exists():
        nearby = islice(filter(Path.is_file, path.parent.glob(f"*{path.suffix}")), 10)
        listed = ", ".join(sorted(file.name for file in nearby))
        raise DacomboError(f"{name}: no such file" + f"; that folder has {listed}" * bool(listed))
    return str(path.absolute())


@contextmanager
def open_table(name: str, layout: Layout) -> Iterator[Table]:
    if name != STANDARD_INPUT:
        existing_file(name)
    suffix = suffix_of(name)
    if suffix in _UNREAD_SUFFIXES:
        raise DacomboError(f"{name}: {suffix} files are not read; save it as .xlsx or .csv")
    with ExitStack() as stack:
        if suffix == ".parquet":
            yield read_parquet(name, stack)
        elif suffix in BINARY_SUFFIXES:
            yield read_workbook(name, layout, stack)
        else:
            file = TextFile(name, layout.of(name).encoding, stack)
            is_json = suffix in JSON_SUFFIXES or _JSON.match("".join(file.opening))
            table = read_json(file, layout) if is_json else read_text_table(file, suffix, layout)
            table.byte_order_mark = file.byte_order_mark
            yield table
