"""Exports as survey tools, app stores and spreadsheets write them."""

import csv
import gzip
import json
import shutil
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pandas
import pytest
from file_helpers import layout, read, rows_of
from helpers import ROOT, read_csv, write_csv, write_rows
from hypothesis import given
from hypothesis import strategies as st

import dacombo
from dacombo import DacomboError
from dacombo.tables.exports import read_reviews
from dacombo.tables.labels import label_training

FIRST = "Lovely service and quick delivery"
THREE_MONTHS = {"2024-03": 8, "2024-04": 8, "2024-05": 8}


@pytest.fixture
def files(own_folder):
    shutil.copytree(ROOT / "tests/fixtures/files", ".", dirs_exist_ok=True)


def table_of(printed):
    return list(csv.DictReader(printed.out.splitlines()))


def save_sheet(rows, *merged):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for cells in merged:
        workbook.active.merge_cells(cells)
    workbook.save("a.xlsx")


@pytest.mark.parametrize(
    ("name", "column", "groups"),
    [
        ("twelve_digits.csv", "stamp", {"2024-04": 1, "2024-05": 1}),
        ("forms_gmt_offset.csv", "Timestamp", THREE_MONTHS),
        ("typed_dates.csv", "when", {"2024-06": 1, "2024-09": 1, "2024-10": 1}),
        ("missing_date.csv", "day", {"2024-04": 1, "2024-05": 1, "(blank)": 1}),
        ("nested_labels_and_dates.json", "dates.publishedDate", THREE_MONTHS),
    ],
)
def test_rows_fall_in_their_months(cli, run_folder, files, name, column, groups):
    rows = table_of(cli("shares", run_folder, name, "--by", column, "--period", "month"))
    assert {row["group"]: int(row["rows"]) for row in rows} == groups


def test_a_date_format_needs_a_month(cli, run_folder, files):
    flags = ["--by", "day", "--period", "month", "--date-format", "%d/%M/%Y"]
    (line,) = cli("shares", run_folder, "day_first.csv", *flags, status=2).err.splitlines()
    assert "has no month" in line and "%m" in line


@pytest.mark.parametrize(
    ("name", "column", "flags"),
    [
        ("survey_two_headers.csv", "What did you think of us?", True),
        ("app_store_nested.json", "content.label", True),
        ("steam_keyed_by_id.json", "review", False),
    ],
)
def test_each_review_is_one_row(cli, run_folder, files, name, column, flags):
    rows = table_of(cli("predict", run_folder, name, *["--text-column", column] * flags))
    assert (len(rows), rows[0][column]) == (24, FIRST)
    assert all(row["prediction"] for row in rows)


@pytest.mark.parametrize(
    "words",
    [
        "nested_labels_and_dates.json",
        "review_stars_column.csv",
        "steam_keyed_by_id.json --label-column voted_up --label-map true=positive false=negative",
        "app_store_nested.json --text-column content.label --label-column im:rating.label",
    ],
)
def test_an_exports_ratings_are_its_labels(files, words):
    name, *flags = words.split()
    (source,) = label_training([read_reviews(name, layout(name, *flags), "needed")])[1]
    assert Counter(source.labels) == {"negative": 12, "positive": 12}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: rows,
        lambda rows: {"data": {"shop": {"reviews": rows}, "links": [{"url": "x"}] * 3}},
        lambda rows: {"reviews": dict(enumerate(rows)), "meta": {"page": {"of": 2}}},
        lambda rows: dict(enumerate(rows)),
    ],
)
@pytest.mark.parametrize(
    ("column", "record"),
    [
        ("text", lambda text: {"text": text, "summary": {"stars": 5}}),
        ("attributes.body", lambda text: {"attributes": {"body": text}}),
        ("comments.0.user.text", lambda text: {"comments": [{"user": {"text": text}}]}),
        ("a.b", lambda text: {"a.b": text, "a": {"b": "not this"}}),
    ],
)
def test_reviews_are_found_at_any_depth(wrap, column, record):
    content = json.dumps(wrap([record("good"), record("bad")]))
    assert read("a.json", content, "--text-column", column).texts == ["good", "bad"]


def test_a_record_may_lack_a_dotted_name_but_not_every_record():
    content = '{"a": null}\n{"a": {"b": "good"}}\n{"a": "b"}\n{"a": []}'
    reviews = read("a.jsonl", content, "--text-column", "a.b")
    assert (reviews.texts, reviews.left_out) == (["good"], {"blank text": [1, 3, 4]})
    with pytest.raises(DacomboError, match=r"no column 'a\.c'"):
        read("a.jsonl", content, "--text-column", "a.c")


def test_nested_text_is_refused_with_the_way_to_reach_it(cli, run_folder, files):
    error = cli("predict", run_folder, "app_store_nested.json", status=2).err
    assert all(word in error for word in ("im:rating", "--text-column", "dotted name"))


def test_nested_values_and_ids_reach_the_output(cli, run_folder, files):
    cli("predict", run_folder, "steam_keyed_by_id.json", "--output", "o.json")
    reviews = json.loads(Path("steam_keyed_by_id.json").read_text())["reviews"]
    for row in json.loads(Path("o.json").read_text()):
        assert reviews[row["key"]].items() <= row.items()


@pytest.mark.parametrize("with_ids", [False, True])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_qualtrics_questions_are_no_review(name, with_ids):
    rows = [["StartDate", "Progress", "Q1"], ["Start Date", "Progress", "How was it?"]]
    rows += [['{"ImportId":"startDate"}', "{}", "{}"]] * with_ids
    rows += [["2024-01-02", 100, "good"], ["2024-01-03", 100, "bad"]]
    write_rows("a.csv", rows)
    save_sheet(rows)
    assert [row[2] for row in rows_of(name, "--text-column", "Q1")] == ["good", "bad"]


def test_merged_cells_keep_their_group_and_an_error_is_no_review(cli, run_folder, files):
    printed = cli("shares", run_folder, "merged_and_errors.xlsx", "--by", "product")
    assert {row["group"]: row["rows"] for row in table_of(printed)} == {"Kettle": "2", "Lamp": "1"}
    assert "spreadsheet error" in printed.err


def test_a_merged_review_counts_once_and_a_merge_ends():
    rows = [["Export"], ["shop", "text", "tag"], ["A", "good", "x"], [None, None, "y"]]
    save_sheet([*rows, [None, "bad", "z"], [], [None, "fine"]], "A1:C1", "A3:A6", "B3:B4")
    assert rows_of("a.xlsx") == [
        ["A", "good", "x"],
        ["A", None, "y"],
        ["A", "bad", "z"],
        [None, "fine", None],
    ]


def test_a_merged_headline_is_no_second_review():
    save_sheet(
        [["summary", "text", "tag"], ["Wow", "good", "x"], [None, None, "y"]], "A2:A3", "B2:B3"
    )
    assert read_reviews("a.xlsx", layout("a.xlsx"), "optional").texts == ["Wow\ngood"]


def test_a_spreadsheets_errors_in_a_csv_are_no_reviews_or_headlines():
    reviews = read("a.csv", "summary,text\n,#NAME?\n#REF!,good\n,#VALUE!\n,#fail!\n")
    assert (reviews.texts, reviews.left_out) == (["good", "#fail!"], {"spreadsheet error": [2, 4]})


def test_a_strict_workbook_reads_as_an_ordinary_one(files):
    with ZipFile("merged_and_errors.xlsx") as usual, ZipFile("strict.xlsx", "w") as strict:
        for name in usual.namelist():
            part = usual.read(name)
            for kind in (b"spreadsheetml", b"officeDocument", b"drawingml"):
                old = b"schemas.openxmlformats.org/%s/2006/" % kind
                part = part.replace(old, b"purl.oclc.org/ooxml/%s/" % kind)
            strict.writestr(name, part.replace(b"<workbook ", b'<workbook conformance="strict" '))
    assert rows_of("strict.xlsx") == rows_of("merged_and_errors.xlsx")


@pytest.mark.parametrize(
    ("flag", "failed"), [("utf-8", "utf-8"), ("cp1252", "cp1252"), ("Windows-1252", "cp1252")]
)
def test_a_damaged_byte_is_located_and_the_advice_is_new(cli, run_folder, files, flag, failed):
    error = cli("predict", run_folder, "one_damaged_emoji.csv", "--encoding", flag, status=2).err
    problem, advice = error.split(";", 1)
    assert "line 10:" in problem and "--encoding" in advice and failed not in advice


@given(st.integers(0, 3000), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["txt", "jsonl"]))
def test_a_damaged_bytes_line_is_exact(count, end, suffix):
    line = '{"text": "très bon"}' if suffix == "jsonl" else "très bon"
    with pytest.raises(DacomboError, match=f"line {count + 1}: not utf-8"):
        read(f"a.{suffix}", ((line + end) * count).encode() + (line + end).encode("cp1252"))


@pytest.mark.parametrize(("flag", "advice"), [("utf-16", "utf-16-le"), ("hex", "try utf-8")])
def test_an_encoding_that_cannot_work_gets_advice(flag, advice):
    with pytest.raises(DacomboError, match=advice):
        read("a.csv", "text\nok".encode("utf-16-le"), "--encoding", flag)


def test_wildcards_need_no_shell(cli, run_folder):
    Path("exports [old]").mkdir()
    for name in ("a", "b"):
        write_csv(f"exports [old]/{name}.csv", [name, "awful"], ["positive", "negative"])
    cli("predict", run_folder, "exports [old]/*.csv", "--output", "scored")
    assert [read_csv(f"scored/{name}.csv")[0]["text"] for name in "ab"] == ["a", "b"]
    cli("evaluate", run_folder, "exports [old]/a*")
    assert "2 files" in cli("evaluate", run_folder, "exports [old]/?.csv", status=2).err
    assert "*.tsv: no such file" in cli("predict", run_folder, "*.tsv", status=2).err


def test_a_gzipped_output_unpacks_to_its_own_name(cli, run_folder):
    cli("predict", run_folder, write_csv("a.csv", ["good"]), "--output", "o.csv.gz")
    packed = Path("o.csv.gz").read_bytes()
    assert packed[10:].startswith(b"o.csv\0") and gzip.decompress(packed).startswith(b"text,")


def test_a_whole_table_is_no_column_of_groups(run_folder):
    table = pandas.DataFrame({"text": ["good", "bad"], "shop": ["a", "b"]})
    for by in (table, table.to_dict("list")):
        with pytest.raises(DacomboError, match="by must be one column"):
            dacombo.load_predictor(run_folder).shares(table["text"], by=by)
