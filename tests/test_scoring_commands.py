import json
import os
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from helpers import COMMAND, metrics_of, python, read_csv, sample, write_csv, write_rows
from sklearn import metrics

import dacombo
from dacombo.runs import scores

FORMULAS = ["=HYPERLINK(1)", "+cmd|x", "-2+3", "@SUM(1)", " =1"]


def test_predict_keeps_every_row_as_typed(cli, run_folder):
    texts = ["Wonderful, I love it", "", 'Boring\r\n"waste"\0\x85', "NA"]
    rows = [
        [key, text, "mine"] for key, text in zip(["007", "1e5", "-1", "+44 20"], texts, strict=True)
    ]
    write_rows("in.csv", [["id", "text", "prediction"], *rows], delimiter=";")
    assert (
        "4 rows, 2 predicted, 1 undecided, 1 blank (line 3)"
        in cli("predict", run_folder, "in.csv", "--output", "out.csv").err
    )
    scored = read_csv("out.csv", delimiter=";")
    assert [list(row.values())[:3] for row in scored] == rows
    assert [row["prediction_2"] for row in scored[:3]] == ["positive", "", "negative"]
    assert float(scored[0]["confidence"]) == pytest.approx(
        dacombo.load(run_folder).predict_proba(texts).max(1)[0], abs=1e-4
    )


def test_text_standard_input_and_min_confidence(cli, run_folder):
    typed = cli(
        "predict",
        run_folder,
        "--text",
        "wonderful and moving",
        "--text",
        "zzz",
        "--min-confidence",
        "0.6",
    ).out
    assert [line.split(",")[1] for line in typed.splitlines()] == ["prediction", "positive", ""]
    assert (
        python(
            "-m",
            "dacombo",
            "predict",
            run_folder,
            "--min-confidence",
            "0.6",
            input="wonderful and moving\nzzz\n",
        )
        == typed
    )


def test_formulas_stay_text(cli, run_folder):
    write_csv("in.csv", FORMULAS)
    for arguments in (["out.csv"], ["out.xlsx"], ["exact.csv", "--verbatim"]):
        cli("predict", run_folder, "in.csv", "--output", *arguments)
    assert [row["text"] for row in read_csv("out.csv")] == ["'" + text for text in FORMULAS]
    assert [row["text"] for row in read_csv("exact.csv")] == FORMULAS
    cells = openpyxl.load_workbook("out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in FORMULAS]


def test_parquet_keeps_its_types(cli, run_folder):
    table = pyarrow.table(
        {"id": pyarrow.array([None, 2**62]), "text": [None, "great"], "tags": [["a"], []]}
    )
    pyarrow.parquet.write_table(table, "in.parquet")
    cli("predict", run_folder, "in.parquet", "--output", "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet").select(table.column_names) == table


def test_the_input_is_never_overwritten(cli, run_folder):
    write_csv("in.csv", ["good"])
    os.link("in.csv", "link.csv")
    for output in ("in.csv", "link.csv", "."):
        assert (
            "is an input" in cli("predict", run_folder, "in.csv", "--output", output, status=2).err
        )


def test_the_model_is_never_overwritten(cli, run_folder):
    cli("predict", run_folder, "--text", "a", "--output", run_folder / "metrics.json", status=2)
    cli("report", run_folder, "--output", run_folder / "checkpoint/checkpoint.json", status=2)


def test_json_numbers_and_half_emoji_reach_every_format(cli, run_folder):
    Path("in.jsonl").write_text('{"price": 1.10, "text": "great \\ud83d \\uffff"}')
    for suffix in ("csv", "jsonl", "parquet", "xlsx"):
        cli("predict", run_folder, "in.jsonl", "--output", f"out.{suffix}")
        assert "positive" in python("-m", "dacombo", "predict", run_folder, f"out.{suffix}")
    assert read_csv("out.csv")[0]["price"] == "1.10" in Path("out.jsonl").read_text()


def test_a_bad_row_leaves_the_earlier_output(cli, run_folder):
    Path("in.csv").write_text("id,text\n" + "1,good\n" * 25_000 + "1,too,many\n")
    Path("out.csv").write_text("earlier")
    cli("predict", run_folder, "in.csv", "--output", "out.csv", status=2)
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "out.csv"]
    assert Path("out.csv").read_text() == "earlier"


def test_evaluate_repeats_the_run_and_marks_the_pool(cli, run_folder):
    on_pool = json.loads(cli("evaluate", run_folder, run_folder.parent / "music.csv", "--json").out)
    assert (
        on_pool["transductive"] and on_pool["accuracy"] == metrics_of(run_folder)["target_accuracy"]
    )
    printed = cli("evaluate", run_folder, write_csv("new.csv", *sample("music", "test"))).out
    assert "macro-F1" in printed and "transductive" not in printed


def test_probabilities_add_a_column_for_each_class(cli, run_folder):
    texts = ["wonderful and moving", "", "a boring waste"]
    cli("predict", run_folder, write_csv("in.csv", texts), "--probabilities", "--output", "o.json")
    rows = json.loads(Path("o.json").read_text())
    written = [[row["probability_negative"], row["probability_positive"]] for row in rows]
    assert written[1] == [None, None]
    expected = dacombo.load(run_folder).predict_proba(texts[::2])
    np.testing.assert_allclose(written[::2], expected, atol=1e-4)


def test_a_bad_file_among_several_stops_no_other(cli, run_folder):
    files = [write_csv(f"{name}.csv", ["good"]) for name in "abc"]
    Path("b.csv").write_text("foo,bar\nx,y\n")
    printed = cli("predict", run_folder, *files, "--output", "out", status=2).err
    assert "1 of 3 files failed and got no new output (b.csv); 2 scored" in printed
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.csv", "c.csv"]


def test_a_forgotten_model_does_not_wait_on_standard_input():
    command = [*COMMAND, "predict", write_csv("in.csv", ["good"])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.wait(timeout=30) == 2
        assert b"the first argument is the folder of a run" in process.stderr.read()


def test_columns_named_in_training_are_remembered(cli):
    rows = [["Q2", "summary", "Q1"], *([t, y, y] for t, y in zip(*sample("books"), strict=True))]
    flags = ["--text-column", "Q2", "--headline-column", "", "--label-column", "Q1"]
    cli("train", "--source", write_rows("a.csv", rows), *flags, "--views", "bow", "--out", "run")
    assert "text from 'Q2'\n" in cli("predict", "run", "a.csv").err
    assert "text from 'Q2', label from 'Q1'" in cli("evaluate", "run", "a.csv").err
    assert "headline from" in cli("predict", "run", "a.csv", "--headline-column", "summary").err
    assert "text from 'text'" in cli("predict", "run", write_csv("b.csv", ["good"])).err


def test_evaluate_sums_five_classes_into_two_and_gives_precision_and_recall(cli):
    texts, labels = sample("books")
    stars = [at % 2 + (4 if y == "positive" else 1) if at % 9 else 3 for at, y in enumerate(labels)]
    source = write_csv("a.csv", texts, stars)
    cli("train", "--source", source, "--five-classes", "--views", "bow", "--out", "run")
    texts, truth = sample("music")
    five = dacombo.load("run").predict_proba(texts)
    guesses = np.where(five[:, 3:].sum(1) > five[:, :2].sum(1), "positive", "negative")
    file = write_csv("b.csv", [*texts, ""], [*truth, "positive"])
    scored = json.loads(cli("evaluate", "run", file, "--json").out)
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, guesses)
    np.testing.assert_allclose([scored["precision"], scored["recall"]], [precision, recall])
    assert scored["file"]["left_out"] == {"blank text": 1} and scored["file"]["in_pool"] == 0
    assert f"{100 * precision[0]:.1f}" in cli("evaluate", "run", file).out


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    shares, truth = rng.dirichlet([1, 1, 1], 100), rng.integers(3, size=100)
    scored = scores.score(shares, np.eye(3)[truth])
    assert scored.macro_f1 == pytest.approx(
        metrics.f1_score(truth, shares.argmax(1), average="macro")
    )
    assert scored.confusion == metrics.confusion_matrix(truth, shares.argmax(1)).tolist()
    known = scores.score(np.tile([0.9, 0.1], (100, 1)), np.eye(2)[[0] * 80 + [1] * 20])
    assert known.interval == pytest.approx([0.7112, 0.8666], abs=1e-4)
    assert known.calibration_error == pytest.approx(0.1)


def test_explain(cli, run_folder):
    printed = cli("explain", run_folder, "--text", "A boring waste of money").out
    assert printed.startswith("negative") and all(
        word in printed for word in ("boring", "bow", "doc2vec", "svd")
    )


def test_labels_cannot_reach_the_terminal_or_the_page_as_code(cli):
    texts, labels = sample("books")
    hostile = [{"positive": "<script>\x1b[2j", "negative": "plain"}[label] for label in labels]
    target = write_csv("music.csv", sample("music")[0])
    printed = cli(
        "train",
        "--source",
        write_csv("<b>.csv", texts, hostile),
        "--no-starter",
        "--target",
        target,
        "--out",
        "run",
    ).out
    assert "\x1b" not in printed and "\\x1b" in printed
    cli("report", "run")
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert (
        "<script" not in page and "<b>" not in page and "http" not in page.replace("http-equiv", "")
    )
    assert all(
        part in page
        for part in ("&lt;script&gt;", "<svg", "Confusion", "baseline", "<td>album</td>")
    )
