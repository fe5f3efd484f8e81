"""Opening a user's file, whatever its format, as a stream of rows."""

import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from dacombo.core.errors import DacomboError
from dacombo.core.inputs import MAX_TEXT_CHARACTERS
from dacombo.tables.columns import Layout
from dacombo.tables.delimited import DELIMITERS, read_delimited, read_headless
from dacombo.tables.headers import OPENING_LINES, TABLE_SUFFIXES, find_text_header, headless_columns
from dacombo.tables.table import Row, Table, TypedNumber
from dacombo.tables.workbooks import read_workbook

STANDARD_INPUT = "-"
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_MAX_LINE_CHARACTERS = 64 * MAX_TEXT_CHARACTERS
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s?")


def suffix_of(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def existing_file(name: str) -> str:
    """Its absolute path, which holds on a cluster's workers too."""
    path = Path(name)
    if path.is_dir() or not path.exists():
        nearby = [
            file.name for file in islice(path.parent.glob(f"*{path.suffix}"), 10) if file.is_file()
        ]
        hint = (
            f"; that folder has {', '.join(sorted(nearby))}" if nearby and not path.is_dir() else ""
        )
        raise DacomboError(
            f"{name}: {'a folder, not a' if path.is_dir() else 'no such'} file{hint}"
        )
    return str(path.absolute())


@contextmanager
def open_table(name: str, layout: Layout) -> Iterator[Table]:
    if name != STANDARD_INPUT:
        existing_file(name)
    suffix = suffix_of(name)
    if suffix in (".xls", ".ods", ".numbers", ".zip"):
        raise DacomboError(f"{name}: {suffix} files are not read; save it as .xlsx or .csv")
    with ExitStack() as stack:
        if suffix == ".parquet":
            yield _read_parquet(name, stack)
        elif suffix in (".xlsx", ".xlsm"):
            yield read_workbook(name, layout, stack)
        else:
            yield _read_text(name, suffix, layout, stack)


def _lines(name: str, encoding: str, stack: ExitStack) -> Iterator[str]:
    opener: Any = gzip.open if name.lower().endswith(".gz") else open
    raw: IO[bytes] = (
        sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(opener(name, "rb"))
    )
    try:
        # With newline="", only \n and \r end a line, and both arrive as typed.
        file = io.TextIOWrapper(raw, encoding, newline="")
        first = file.readline(_MAX_LINE_CHARACTERS).removeprefix("\ufeff")
        if first.count("\0") > 1 and first.count("\0") * 3 > len(first):
            raise UnicodeError("it is full of NUL bytes")
        for line in chain(
            [first] * bool(first), iter(lambda: file.readline(_MAX_LINE_CHARACTERS), "")
        ):
            if len(line) == _MAX_LINE_CHARACTERS:
                raise DacomboError(f"{name} has a line past the limit of {len(line):,} characters")
            yield line
    except LookupError as error:
        raise DacomboError(f"--encoding: {error}; try utf-8, utf-16, cp1252 or cp932") from error
    except UnicodeError as error:
        raise DacomboError(
            f"{name} is not {encoding} text ({getattr(error, 'reason', error)}); "
            "name its encoding with --encoding, such as cp1252, cp932 or utf-16"
        ) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DacomboError(f"{name} is not a whole gzip file: {error}") from error


def _read_text(name: str, suffix: str, layout: Layout, stack: ExitStack) -> Table:
    rest = _lines(name, layout.encoding, stack)
    opening = list(islice(rest, OPENING_LINES))
    lines = chain(opening, rest)
    filled = [line.rstrip("\r\n") for line in opening if line.strip()]
    if not opening:
        raise DacomboError(f"{name} is empty")
    if suffix in JSON_SUFFIXES or (filled and re.match(r'\s*\{\s*"', filled[0])):
        return _read_json(name, lines, rereadable=Path(name).is_file(), encoding=layout.encoding)
    if filled and _FASTTEXT_LABEL.match(filled[0].lstrip()):
        return Table(["label", "text"], _fasttext_rows(lines), has_header=False)

    if header := find_text_header(opening, layout, suffix):
        return read_delimited(lines, *header, name)
    for delimiter in DELIMITERS:
        if columns := headless_columns(filled, delimiter):
            return read_headless(lines, columns, delimiter, name)
    if filled and (suffix in TABLE_SUFFIXES or all("\t" in line.strip() for line in filled)):
        # No column is recognised: whoever looks for one will list these.
        delimiter = max(DELIMITERS, key=lambda mark: min(line.count(mark) for line in filled[:3]))
        return read_delimited(lines, 0, delimiter, name)
    rows_of_one = ((number, [line.rstrip("\r\n")]) for number, line in enumerate(lines, 1))
    return Table(["text"], rows_of_one, has_header=False, remarks=["read as one review a line"])


def _fasttext_rows(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            labels = ",".join(_FASTTEXT_LABEL.findall(line))
            yield number, [labels, _FASTTEXT_LABEL.sub("", line).rstrip("\r\n")]


def _json_records(name: str, lines: Iterator[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    parse = json.JSONDecoder(parse_float=TypedNumber, strict=False).decode
    for number, line in enumerate(lines, 1):
        try:
            if line.lstrip().startswith("["):  # one array, perhaps over many lines
                parsed = list(enumerate(parse(line + "".join(lines)), 1))
            else:
                parsed = [(number, parse(line))] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise DacomboError(f"{name}, line {number}: not a line of JSON ({error})") from error
        for position, record in parsed:
            if not isinstance(record, dict):
                raise DacomboError(
                    f"{name}, line {position}: expected a JSON object with the text in it"
                )
            yield position, record


def _read_json(name: str, lines: Iterator[str], rereadable: bool, encoding: str) -> Table:
    # Any line may bring a new key, so a first pass finds the columns. Only a pipe stays in memory.
    records: Iterable[tuple[int, dict[str, Any]]] = _json_records(name, lines)
    records = records if rereadable else list(records)
    columns = list(dict.fromkeys(key for _, record in records for key in record))

    def rows() -> Iterator[Row]:
        with ExitStack() as stack:
            again = _json_records(name, _lines(name, encoding, stack)) if rereadable else records
            for number, record in again:
                yield number, [record.get(key) for key in columns]

    return Table(columns, rows())


def _read_parquet(name: str, stack: ExitStack) -> Table:
    import pyarrow
    import pyarrow.parquet

    @contextmanager
    def reading() -> Iterator[None]:
        try:
            yield
        except pyarrow.ArrowException as error:
            raise DacomboError(f"{name} is not a readable Parquet file: {error}") from error

    def rows() -> Iterator[list[Any]]:
        with reading():
            for batch in file.iter_batches(4096):
                yield from map(
                    list, zip(*(column.to_pylist() for column in batch.columns), strict=True)
                )

    with reading():
        file = stack.enter_context(
            pyarrow.parquet.ParquetFile(name, pre_buffer=False, buffer_size=1 << 20)
        )
    return Table(file.schema_arrow.names, enumerate(rows(), 1), schema=file.schema_arrow)
