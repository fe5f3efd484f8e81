"""Each file in fixtures/files stands for a kind that is easily misread."""

import csv
import io
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from helpers import ROOT, read_csv

from dacombo.cli.arguments import build_parser
from dacombo.cli.file_flags import layout_of
from dacombo.cli.main import main
from dacombo.runs.own_files import OwnFiles
from dacombo.tables.reviews import labels_of, texts_of

FILES = ROOT / "tests/fixtures/files"
EIGHT_EACH = {"negative": 8, "positive": 8}


@pytest.fixture(autouse=True)
def files(own_folder):
    shutil.copytree(FILES, ".", dirs_exist_ok=True)


@pytest.fixture(scope="module")
def zero_one(tmp_path_factory):
    run = tmp_path_factory.mktemp("zero_one") / "run"
    assert main(["train", "--source", str(FILES / "zero_one.csv"), "--out", str(run)]) == 0
    return run


def task(words):
    arguments = build_parser().parse_args(["train", "--source", *words.split()])
    return OwnFiles(arguments.source, arguments.target or [], layout_of(arguments)).read()


def predicted(cli, *arguments):
    return list(csv.DictReader(io.StringIO(cli("predict", *arguments).out)))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("evaluate M01 three012.csv", ["0, 1, 2", "--label-map"]),
        ("evaluate M minus1.csv", ["-1", "--label-map"]),
        ("train --source ten_scale.csv", ["--label-map 1..4=negative"]),
        ("predict M tickets.csv", ["Ticket, Type, Description", "--text-column"]),
        ("predict M review_is_rating.csv", ["numbers", "--text-column"]),
        ("predict M stray_quotes.csv", ["line 2", "--quotes"]),
        ("predict M unquoted_newline.tsv", ["line 2", "line break"]),
        ("train --source headless_dirty.txt", ["line 3", "#ref!"]),
        ("train --source backslash.csv", ["--quotes backslash"]),
        ("train --source labelstudio.json", ["JSON-MIN"]),
        (
            "train --source cp1252_source.csv --target utf8_target.csv --encoding cp1252",
            ["--encoding cp1252_source.csv=cp1252"],
        ),
        ("predict M bom.csv --output o.feather", [".parquet"]),
        ("predict M empty_fill.xlsx", ["save it again"]),
        ("predict M formulas_uncached.xlsx", ["C2", "formula"]),
    ],
)
def test_an_ambiguous_file_is_refused_in_one_line(cli, run_folder, zero_one, command, words):
    models = {"M": run_folder, "M01": zero_one}
    printed = cli(*(models.get(word, word) for word in command.split()), status=2)
    (line,) = printed.err.splitlines()
    assert all(word in line for word in words) and not printed.out


@pytest.mark.parametrize(
    ("words", "counts"),
    [
        ("zero_one.csv s140_two.csv", {"negative": 16, "positive": 16}),
        ("ten_scale.csv --label-map 1..4=negative 7..10=positive", EIGHT_EACH),
        ("doccano.jsonl", {"negative": 6, "positive": 6}),
        ("ft_comma_tight.csv", {"1": 8, "2": 8}),
        ("ft_label_last.txt", {"neg": 8, "pos": 8}),
        ("phrasebank_headless.csv", {**EIGHT_EACH, "neutral": 8}),
        ("qualtrics.csv --text-column Q2 --label-column Q1", EIGHT_EACH),
        ("backslash.csv --quotes backslash", {"0": 8, "1": 8}),
        ("wrapped.json", EIGHT_EACH),
        ("play_utf16.csv --target utf8_target.csv", EIGHT_EACH),
    ],
)
def test_a_source_gives_its_classes(words, counts):
    sources = task(words).sources
    assert Counter(labels_of(sources)) == counts
    assert texts_of(sources)[0].removesuffix(', the "best" ever') == (
        "A wonderful kettle, I love it and would buy it again"
    )


def test_rows_that_doccano_has_not_labelled_are_counted():
    assert task("doccano.jsonl").sources[0].left_out == {"no label": [13, 14, 15, 16]}


def test_each_file_has_its_own_encoding():
    read = task("cp1252_source.csv --target utf8_target.csv --encoding cp1252_*=cp1252")
    assert texts_of(read.sources)[:2] == texts_of(read.pool) == ["Très déçu", "Café génial"]


def test_a_target_of_minus_ones_is_not_scored():
    read = task("zero_one.csv --target minus1.csv")
    assert len(read.pool[0]) == 16 and not read.target_tests
    assert "not scored" in read.pool[0].remarks[-1]


def test_other_scales_are_scored_by_their_meaning(cli, run_folder, zero_one):
    mapped = ["three012.csv", "--label-map", "0=negative", "1=neutral", "2=positive"]
    for arguments in ([zero_one, *mapped], [run_folder, "s140_two.csv"]):
        scored = json.loads(cli("evaluate", *arguments, "--json").out)
        assert (scored["rows"], scored["accuracy"]) == (16, 1)


def test_a_products_title_is_no_part_of_the_review(cli, run_folder):
    rows = predicted(cli, run_folder, "product_title.csv")
    assert [row["prediction"] for row in rows] == ["positive", "negative"] * 8


@pytest.mark.parametrize(
    ("words", "column", "count", "first"),
    [
        ("word_review.tsv", "text", 7, "A wonderful kettle"),
        ("plain_yesno.txt", "text", 4, "Good, but a little loud"),
        ("headless_dirty.txt", "text", 4, "A wonderful kettle"),
        ("tickets.csv --text-column Description", "Ticket", 5, "T-1"),
        ("review_is_rating.csv --text-column comment", "review", 16, "5"),
        ("qualtrics.csv --text-column Q2", "ResponseId", 16, "R_0"),
        ("nanoseconds.parquet", "x", 2, "2023-11-14 22:13:20.123456789"),
    ],
)
def test_every_row_is_predicted(cli, run_folder, words, column, count, first):
    rows = predicted(cli, run_folder, *words.split())
    assert (len(rows), rows[0][column]) == (count, first)
    assert all(row["prediction"] for row in rows)


def test_an_output_is_what_its_name_says(cli, run_folder):
    for name in ("o.csv", "o.json"):
        cli("predict", run_folder, "bom.csv", "--output", name)
    assert next(iter(read_csv("o.csv")[0])) == "\ufefftext"
    assert json.loads(Path("o.json").read_bytes())[0]["text"] == "Très bon café"
    cli("predict", run_folder, "nan.parquet", "--output", "o.jsonl")
    lines = Path("o.jsonl").read_text().splitlines()
    assert [json.loads(line, parse_constant=pytest.fail)["x"] for line in lines] == [None, "inf"]
