"""Writing rows in the format that a file's name asks for, so that text stays text."""

import gzip
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from dacombo.core.errors import DacomboError, import_extra
from dacombo.core.files import atomic_file
from dacombo.tables.readers import JSON_SUFFIXES, suffix_of
from dacombo.tables.table import TypedNumber, as_text

OUTPUT_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", *JSON_SUFFIXES)
Batches = Iterable[list[list[Any]]]
# A signed number, a phone number or a lone dash computes nothing; anything else after = + - @ may.
_FORMULA = re.compile(r"\s*(?:=|[-+@](?!(?:[\d\s.,%]*|[\d.]+[eE][-+]?\d+|-*)\Z))")
_XLSX_ROWS, _XLSX_CELL_CHARACTERS = 1_048_576, 32_767
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass
class Writer:
    columns: list[str]
    delimiter: str | None = None  # the input's, kept where the output's name allows
    schema: Any = None  # the input's Parquet types
    verbatim: bool = False
    guarded: int = 0  # cells that got an apostrophe

    def to_file(self, path: Path, batches: Batches) -> None:
        suffix = suffix_of(path.name)
        with atomic_file(path) as draft:
            if suffix == ".parquet":
                self._parquet(draft, batches)
            elif suffix == ".xlsx":
                self._workbook(draft, batches)
            else:
                opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
                with opener(
                    draft, "wt", encoding="utf-8", errors="backslashreplace", newline=""
                ) as file:
                    if suffix in JSON_SUFFIXES:
                        self._json_lines(file, batches)
                    else:
                        kept = self.delimiter if self.delimiter in (",", ";", "|") else ","
                        self.delimited(file.write, "\t" if suffix == ".tsv" else kept, batches)

    def delimited(self, write: Callable[[str], object], delimiter: str, batches: Batches) -> None:
        """Not the csv module: it copies a character at a time, at a third of predicting's cost."""

        def field(value: Any) -> str:
            text = value if type(value) is str else _flat(value)
            if not self.verbatim and _FORMULA.match(text):
                self.guarded += 1
                text = "'" + text
            # Other separators are quoted too, as a spreadsheet may split at its locale's.
            if (
                "," in text
                or '"' in text
                or "\n" in text
                or "\r" in text
                or "\t" in text
                or ";" in text
                or delimiter in text
            ):
                return '"' + text.replace('"', '""') + '"'
            return text

        write(delimiter.join(map(field, self.columns)) + "\n")
        for rows in batches:
            write("".join([delimiter.join(map(field, row)) + "\n" for row in rows]))

    def _json_lines(self, file: IO[str], batches: Batches) -> None:
        encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
        keys = [encode(name) for name in self._distinct_columns()]

        def member(key: str, value: Any) -> str:
            return f"{key}: {value.written if isinstance(value, TypedNumber) else encode(value)}"

        for rows in batches:
            lines = "".join("{" + ", ".join(map(member, keys, row)) + "}\n" for row in rows)
            for separator in "\x85\u2028\u2029":  # some readers end a line at these
                lines = lines.replace(separator, f"\\u{ord(separator):04x}")
            file.write(lines)

    def _parquet(self, path: Path, batches: Batches) -> None:
        import pyarrow
        import pyarrow.parquet

        # Only Parquet says what type a column has throughout, so any other input's become text.
        names = self._distinct_columns()
        types = self.schema.types if self.schema else [pyarrow.string()] * (len(names) - 2)
        schema = pyarrow.schema(
            zip(names, [*types, pyarrow.string(), pyarrow.float64()], strict=True)
        )
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for rows in filter(None, batches):
                columns = [
                    [None if value is None else _encodable(value) for value in values]
                    if kind == pyarrow.string()
                    else values
                    for values, kind in zip(zip(*rows, strict=True), schema.types, strict=True)
                ]
                writer.write_table(pyarrow.table(columns, schema=schema))

    def _workbook(self, path: Path, batches: Batches) -> None:
        openpyxl = import_extra("openpyxl", "xlsx")
        workbook = openpyxl.Workbook(write_only=True)
        sheet = workbook.create_sheet()

        def cell(value: Any) -> Any:
            too_precise = type(value) is int and abs(value) >= 10**15
            if not (
                too_precise
                or isinstance(value, str | dict | list | bytes)
                or getattr(value, "tzinfo", None)
            ):
                return value
            text = _XLSX_ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", _flat(value))
            if len(text) > _XLSX_CELL_CHARACTERS:
                raise DacomboError(
                    f"a cell holds {_XLSX_CELL_CHARACTERS:,} characters at most; write .csv instead"
                )
            written = openpyxl.cell.WriteOnlyCell(sheet, text)
            written.data_type = "s"  # never a formula
            return written

        def every_row() -> Iterator[list[Any]]:
            yield self.columns
            for rows in batches:
                yield from rows

        try:
            for number, row in enumerate(every_row(), 1):
                if number > _XLSX_ROWS:
                    raise DacomboError(
                        f"a sheet holds {_XLSX_ROWS:,} rows at most; write .csv instead"
                    )
                sheet.append([cell(value) for value in row])
        except BaseException:
            with suppress(OSError):
                sheet.close()
            raise
        workbook.save(path)

    def _distinct_columns(self) -> list[str]:
        names: list[str] = []
        for name in self.columns:
            names.append(unused_name(name, names))
        return names


def check_output_name(path: Path) -> None:
    name = path.name.lower()
    if name.endswith((".xls", ".xlsm", ".ods", ".zip", ".parquet.gz", ".xlsx.gz")):
        raise DacomboError(f"cannot write {path.name}; choose from {', '.join(OUTPUT_SUFFIXES)}")


def unused_name(name: str, taken: list[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def _encodable(value: Any) -> str:
    """Half an emoji, as a cut-off JSON export has, is spelt out."""
    return _flat(value).encode(errors="backslashreplace").decode()


def _flat(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return as_text(value)
