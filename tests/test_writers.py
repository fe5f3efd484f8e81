import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from file_helpers import rows_of
from helpers import python, read_csv, write_csv
from hypothesis import given
from hypothesis import strategies as st
from test_readers import AWKWARD

from dacombo import DacomboError
from dacombo.tables.layout import Layout
from dacombo.tables.readers import open_table
from dacombo.tables.table import Table, batch_of
from dacombo.tables.writers import Writer

CONVERT = """
import sys
from pathlib import Path
class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas" and sys.argv[1] == "without":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoPandas())
from dacombo.tables.layout import Layout
from dacombo.tables.readers import open_table
from dacombo.tables.writers import Writer
for suffix in ("json", "xlsx", "parquet", "csv"):
    with open_table("in.parquet", Layout()) as table:
        Writer(table, {}).to_file(Path(f"out.{suffix}"), table.batches)
"""
WITHOUT_EXTRAS = """
import sys
from pathlib import Path
sys.modules.update(dict.fromkeys(["pyarrow", "openpyxl", "pandas", "torch", "scipy", "sklearn"]))
from dacombo import DacomboError
from dacombo.tables.layout import Layout
from dacombo.tables.readers import open_table
from dacombo.tables.writers import Writer
Path("in.parquet").touch()
for name, output in [("in.csv", "out.json"), ("out.json", "a.parquet"), ("in.parquet", "a.csv")]:
    try:
        with open_table(name, Layout()) as table:
            Writer(table, {}).to_file(Path(output), table.batches)
    except DacomboError as error:
        print(error)
"""


def write(name, columns, rows, added=None):
    batches = [batch_of(range(len(rows)), rows)] if rows else []
    Writer(Table("in", columns, iter([])), added or {}, verbatim=True).to_file(Path(name), batches)


@given(
    st.lists(AWKWARD.filter(str.strip), min_size=1, max_size=4),
    st.sampled_from(["csv", "tsv.gz", "jsonl", "json", "parquet", "xlsx"]),
)
def test_whatever_we_write_is_read_back(texts, suffix):
    rows = [["007", text] for text in texts]
    write(f"a.{suffix}", ["id", "text"], rows)
    assert rows_of(f"a.{suffix}", "--quotes", "standard") == rows
    if suffix == "csv":
        assert [row["text"] for row in read_csv("a.csv")] == texts


def test_added_columns_keep_their_types():
    added, row = {"flag": bool, "rank": int, "share": float, "text": str}, ["a", True, 1, 0.5, None]
    for name in ("a.parquet", "a.json", "a.xlsx"):
        write(name, ["text"], [row], added)
        assert json.dumps(rows_of(name)) == json.dumps([row])
    assert pyarrow.parquet.read_schema("a.parquet").names[-1] == "text_2"


def test_no_rows_are_still_valid_json():
    write("a.json", ["text"], [])
    assert json.loads(Path("a.json").read_text()) == []


@pytest.mark.parametrize("pandas", ["with", "without"])
def test_values_of_any_parquet_type_come_through_whole(pandas):
    moment, written = 1_700_000_000_123_456_789, "2023-11-14 22:13:20.123456789"
    columns = {
        "moment": ([moment], pyarrow.timestamp("ns"), written),
        "zoned": ([moment], pyarrow.timestamp("ns", "UTC"), written + "Z"),
        "nested": (
            [[{"at": moment}]],
            pyarrow.list_(pyarrow.struct({"at": pyarrow.timestamp("ns")})),
            [{"at": written}],
        ),
        "clock": ([1], pyarrow.time64("ns"), "00:00:00.000000001"),
        "span": ([1], pyarrow.duration("ns"), "1"),
        "far": ([3_000_000], pyarrow.date32(), "10183-09-21"),
        "early": ([date(1800, 1, 2)], None, "1800-01-02"),
        "micro": ([datetime(2024, 1, 2, microsecond=1)], None, "2024-01-02 00:00:00.000001"),
        "exact": ([Decimal("0.12345678901234567890")], None, "0.12345678901234567890"),
        "double": ([0.1 + 0.2], None, 0.1 + 0.2),
        "infinite": ([float("inf")], None, "inf"),
        "blob": ([b"\xff\0"], None, "/wA="),
        "pairs": (
            [[("a", float("nan"))]],
            pyarrow.map_(pyarrow.string(), pyarrow.float64()),
            [["a", None]],
        ),
    }
    arrays = {name: pyarrow.array(values, kind) for name, (values, kind, _) in columns.items()}
    expected = {name: value for name, (_, _, value) in columns.items()}
    pyarrow.parquet.write_table(pyarrow.table(arrays), "in.parquet")
    python("-c", CONVERT, pandas)
    assert json.loads(Path("out.json").read_text(), parse_constant=pytest.fail) == [expected]
    flat = [json.dumps(value) if isinstance(value, list) else value for value in expected.values()]
    assert list(list(openpyxl.load_workbook("out.xlsx").active.values)[1]) == flat
    assert list(read_csv("out.csv")[0].values()) == list(map(str, flat))
    before, after = (pyarrow.parquet.read_table(f"{side}.parquet") for side in ("in", "out"))
    assert before.schema == after.schema and before.drop("pairs") == after.drop("pairs")


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_chosen_rows_are_written_in_the_order_asked(name):
    write_csv("in.csv", ["a", "b", "c"])
    pyarrow.parquet.write_table(pyarrow.table({"text": ["-", "a", "b", "c"]}), "in.parquet")
    with open_table(name, Layout()) as table:
        rows = [row.extended([[None]]) for row in table.rows_at([4, 2])]
        Writer(table, {"label": str}).to_file(Path("out.parquet"), rows)
    assert rows_of("out.parquet") == [["c", None], ["a", None]]


def test_text_formats_need_neither_pyarrow_nor_openpyxl():
    write_csv("in.csv", ["good"])
    assert python("-c", WITHOUT_EXTRAS).count("run: pip install pyarrow") == 2
    assert rows_of("out.json") == [["good"]]


def test_a_sheet_has_excels_columns_at_most():
    with pytest.raises(DacomboError, match="16,384 columns"):
        write("a.xlsx", ["text"] * 16_384, [], {"prediction": str})
    assert not list(Path().iterdir())
