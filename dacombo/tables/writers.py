"""Writing a table, with added columns, in the format that a file's name asks for."""

import gzip
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.core.files import atomic_file
from dacombo.tables.parquet import ArrowColumn, import_pyarrow
from dacombo.tables.readers import JSON_SUFFIXES, suffix_of
from dacombo.tables.table import Batch, Table, as_json, as_text, column_texts
from dacombo.tables.workbook_writer import write_workbook

OUTPUT_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", *JSON_SUFFIXES)
# A signed number, a phone number or a lone dash computes nothing; anything else after = + - @ may.
_FORMULA = re.compile(r"\s*(?:=|[-+@](?!(?:[\d\s.,%]*|[\d.]+[eE][-+]?\d+|-*)\Z))")
_GUARD = re.compile(f"^'(?={_FORMULA.pattern})", re.MULTILINE)


class Writer:
    """Each batch holds the table's own columns, and then the `added` ones.

    Those are given as name -> str, float, int or bool, and any of their values may be None.
    """

    def __init__(self, table: Table, added: Mapping[str, type], verbatim: bool = False) -> None:
        self.table, self.verbatim, self._types = table, verbatim, list(added.values())
        self.added_names = unused_names(added, table.columns)
        self.columns = table.columns + self.added_names
        self.guarded = 0  # cells that got an apostrophe

    def to_file(self, path: Path, batches: Iterable[Batch]) -> None:
        check_output_name(path)
        suffix = suffix_of(path.name)
        with atomic_file(path) as draft:
            if suffix == ".parquet":
                self._parquet(draft, batches)
            elif suffix == ".xlsx":
                write_workbook(draft, self.columns, batches)
            else:
                self._write_text(draft, path, batches)

    def delimited(self, delimiter: str, batches: Iterable[Batch]) -> Iterator[list[str]]:
        """Lines with their ends. The header waits for the first rows, which may yet be refused."""
        header = [delimiter.join(self._fields(self.columns, delimiter)) + "\n"]
        for batch in batches:
            columns = [self._fields(column, delimiter) for column in batch.columns]
            yield header + [delimiter.join(row) + "\n" for row in zip(*columns, strict=True)]
            header = []
        yield header

    @property
    def remarks(self) -> list[str]:
        return [
            f"{self.guarded:,} cells that a spreadsheet would take for formulas begin "
            "with an added apostrophe; --verbatim leaves it out"
        ] * bool(self.guarded)

    def _write_text(self, draft: Path, path: Path, batches: Iterable[Batch]) -> None:
        with draft.open("wb") as plain:
            # An archive notes a name to unpack to, which must not be the draft's.
            is_packed = path.suffix.lower() == ".gz"
            with gzip.GzipFile(path.stem, "wb", fileobj=plain) if is_packed else plain as file:
                for lines in self._text(suffix_of(path.name), batches):
                    file.write(b"".join(map(_encoded, lines)))

    def _text(self, suffix: str, batches: Iterable[Batch]) -> Iterator[list[str]]:
        if suffix == ".json":
            yield ["["]
            for at, record in enumerate(self._json(batches)):
                yield [",\n" if at else "\n", record]
            yield ["\n]\n"]
        elif suffix in JSON_SUFFIXES:
            yield from ([record, "\n"] for record in self._json(batches))
        else:
            yield ["\ufeff"] * self.table.byte_order_mark  # without it, Excel garbles UTF-8
            kept = self.table.delimiter if self.table.delimiter in (";", "|") else None
            yield from self.delimited("\t" if suffix == ".tsv" else kept or ",", batches)

    def _fields(self, values: Sequence[Any], delimiter: str) -> list[str]:
        texts = column_texts(values)
        if not self.verbatim and re.search(r"[-+=@\s]", "".join([text[:1] for text in texts])):
            for at in compress(range(len(texts)), map(_FORMULA.match, texts)):
                texts[at] = "'" + texts[at]
                self.guarded += 1
        # Other separators are quoted too, as a spreadsheet may split at its locale's.
        special = re.compile(f'[",\n\r\t;{delimiter}]').search
        return ['"' + text.replace('"', '""') + '"' if special(text) else text for text in texts]

    def _json(self, batches: Iterable[Batch]) -> Iterator[str]:
        keys = [as_json(name) + ": " for name in unused_names(self.columns, [])]
        for batch in batches:
            for row in zip(*batch.columns, strict=True):
                yield "{" + ", ".join(map(str.__add__, keys, map(as_json, row))) + "}"

    def _parquet(self, path: Path, batches: Iterable[Batch]) -> None:
        pyarrow = import_pyarrow()
        text = pyarrow.string()
        arrow = {str: text, float: pyarrow.float64(), int: pyarrow.int64(), bool: pyarrow.bool_()}
        # Only Parquet says what type a column has throughout, so any other input's become text.
        own = self.table.schema.types if self.table.schema else [text] * len(self.table.columns)
        types = [*own, *(arrow[kind] for kind in self._types)]
        schema = pyarrow.schema(zip(unused_names(self.columns, []), types, strict=True))

        def array(values: Sequence[Any], kind: Any) -> Any:
            if isinstance(values, ArrowColumn):
                return values.array
            if kind == text:
                values = [None if value is None else _encoded(as_text(value)) for value in values]
            return pyarrow.array(values, kind)

        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for batch in batches:
                arrays = list(map(array, batch.columns, types))
                writer.write_table(pyarrow.Table.from_arrays(arrays, schema=schema))


def check_output_name(path: Path) -> None:
    """A name that says no format, such as a device's or .txt, gets CSV."""
    suffix = suffix_of(path.name)
    packed_twice = path.suffix.lower() == ".gz" and suffix in (".parquet", ".xlsx")
    if suffix not in (*OUTPUT_SUFFIXES, ".txt", "") or packed_twice:
        raise DacomboError(f"cannot write {path.name}; choose from {', '.join(OUTPUT_SUFFIXES)}")


def unused_names(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Each name, or the first of name_2, name_3 and so on that is free."""
    used, last_number, found = set(taken), dict[str, int](), []
    for name in names:
        candidate = name
        while candidate in used:
            last_number[name] = last_number.get(name, 1) + 1
            candidate = f"{name}_{last_number[name]}"
        used.add(candidate)
        found.append(candidate)
    return found


def unguarded(text: str) -> str:
    """Without the apostrophe that a CSV of ours has before a headline or text like a formula."""
    return _GUARD.sub("", text)


def _encoded(text: str) -> bytes:
    """Half an emoji, as a cut-off JSON export has, is spelt out."""
    return text.encode(errors="backslashreplace")
