from pathlib import Path

import pytest
from file_helpers import layout, read
from helpers import write_csv, write_rows

from dacombo import DacomboError
from dacombo.runs.own_files import OwnFiles
from dacombo.tables.labels import label_for_evaluation, label_for_scoring, label_training
from dacombo.tables.layout import Layout

TWO, THREE, FIVE = ["negative", "positive"], ["negative", "neutral", "positive"], list("12345")


def labelled(labels, column="label", *label_map):
    rows = "".join(f"t{index};{label}\n" for index, label in enumerate(labels))
    return read("a.csv", f"text;{column}\n{rows}", *["--label-map"] * bool(label_map), *label_map)


def source_labels(*files, wanted=None):
    return [label for file in label_training(files, wanted=wanted)[1] for label in file.labels]


@pytest.mark.parametrize(
    ("labels", "column", "expected"),
    [
        (["Positive", " NEGATIVE", "positive"], "label", ["positive", "negative", "positive"]),
        (["pos", "Positive", "neg"], "label", ["positive", "positive", "negative"]),
        (["déçu", "de\u0301c\u0327u", "ＯＫ", "ok"], "label", ["déçu", "déçu", "ok", "ok"]),
        (["['x']", "[]", "''", '["y"]', "x"], "label", ["x", "y", "x"]),
        (["1.0", "０"], "rating", ["1", "0"]),
        (["+", "-"], "label", ["+", "-"]),
        (["1", "0", "-", "None"], "label", ["1", "0"]),
        (["+1", "-1"], "label", ["1", "-1"]),
        (["-1", "0", "1"], "label", ["-1", "0", "1"]),
        (["1", "2"], "label", ["1", "2"]),
        (["1", "2"], "stars", ["negative", "negative"]),
        (["5", "3", "2", "4"], "label", ["positive", "negative", "positive"]),
        (["4,5", "1 star", "5.0 out of 5 stars", "★★☆☆☆"], "rating", ["positive", "negative"] * 2),
    ],
)
def test_labels(labels, column, expected):
    assert source_labels(labelled(labels, column)) == expected


def test_stars_as_two_three_or_five_classes():
    stars = labelled("135", "stars")
    assert source_labels(stars, labelled("01")) == TWO * 2
    assert source_labels(stars, labelled("12")) == TWO * 2
    assert source_labels(stars, wanted=3) == THREE
    assert source_labels(stars, labelled(THREE)) == THREE * 2
    assert source_labels(stars, labelled([*TWO, "mixed"])) == [*TWO, *TWO, "mixed"]
    assert source_labels(stars, wanted=5) == ["1", "3", "5"]


def test_five_classes_join_no_other_scale():
    with pytest.raises(DacomboError, match="--label-map"):
        source_labels(labelled("12", "stars"), labelled("04"), wanted=5)


def test_a_file_for_each_class():
    assert source_labels(labelled("0"), labelled("1")) == ["0", "1"]


def test_a_label_map_has_ranges_and_negative_numbers_and_leaves_out():
    rules = ["-3..-1=Negative", "0=", "0.5..10=positive"]
    (kept,) = label_training([labelled(["-1", "0", "10", "-2.5"], "rating", *rules)])[1]
    assert kept.labels == [*TWO, "negative"] and kept.left_out == {"by --label-map": [3]}
    assert source_labels(labelled(["-1", "0", "1"], "label", "-1=")) == ["0", "1"]
    assert source_labels(labelled(["1", "unrated", "5"], "label", "unrated=")) == TWO
    assert source_labels(labelled(["a:b", "c"], "label", "a:b=d")) == ["d", "c"]


def test_a_label_map_can_be_for_one_file(cli):
    write_csv("ten.csv", ["awful", "poor", "fine", "lovely"], [1, 4, 7, 10])
    write_csv("five.csv", ["dull", "good"], [1, 4])
    rules = ["ten.csv:1..4=negative", "ten.csv:7..10=positive"]
    printed = cli("train", "--source", "ten.csv", "five.csv", "--label-map", *rules).err
    assert "2 negative (from 1, 4)" in printed and "1 positive (from 4)" in printed


@pytest.mark.parametrize("rule", ["negative", "4..1=x", "a..b=x", "=x", "b.csv:1=x"])
def test_a_bad_label_map_is_refused(rule):
    with pytest.raises(DacomboError, match="--label-map"):
        layout("a.csv", "--label-map", rule)


@pytest.mark.parametrize(
    ("labels", "column", "classes", "expected"),
    [
        ("135", "stars", [0, 1], ["0", "1"]),
        ("11", "stars", [0, 1], ["0", "0"]),
        ("12", "label", [0, 1], ["0", "1"]),
        ("01", "label", ["1", "2"], ["1", "2"]),
        ("02", "label", [0, 1, 2], ["0", "2"]),
        ("01", "label", ["Negative", "Positive"], ["Negative", "Positive"]),
        ("135", "stars", THREE, THREE),
        (THREE, "label", [0, 1], ["0", "1"]),
        ("13", "stars", FIVE, ["1", "3"]),
    ],
)
def test_labels_are_matched_to_a_models_classes(labels, column, classes, expected):
    assert label_for_scoring(labelled(labels, column), classes).labels == expected


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ("11", TWO),
        ("11", [0, 1]),
        ("012", [0, 1]),
        ("01", [0, 1, 2]),
        ("01", [-1, 0, 1]),
        ("12", FIVE),
        ("15", range(10)),
        (["ham", "spam"], [0, 1]),
    ],
)
def test_numbers_of_another_scale_are_not_matched_by_spelling(labels, classes):
    with pytest.raises(DacomboError, match="--label-map"):
        label_for_scoring(labelled(labels), list(classes))


def test_a_label_map_settles_a_lone_number():
    assert label_for_scoring(labelled("1", "label", "1=negative"), [0, 1]).labels == ["0"]
    assert label_for_scoring(labelled("1", "label", "1=1"), [0, 1]).labels == ["1"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([("19", "rating")], "line 3: the label '9' is not from 1 to 5"),
        ([(TWO * 10 + ["postive"],)], "line 22: the label 'postive' stands in no other"),
        ([(TWO * 10 + ["postive"] * 2,)], "line 22: the label 'postive' looks like a slip"),
        ([(THREE * 20 + ["nuetral"] * 3,)], "slip for 'neutral'"),
        ([(["1", "5", "4", "unrated"],)], "'unrated' stands among numbers"),
        ([("1579", "rating", "1..4=negative", "7..10=positive")], "'5' stands among words"),
        ([("12", "label", "1..2=a", "2=b")], "'2' has two classes"),
        ([(["['a', 'b']", "a"],)], "is not one label"),
        ([("12",), ("45",)], "--label-map"),
        ([("01",), ("012",)], "--label-map"),
        ([("01",), ("1",)], "--label-map"),
        ([("01",), (["ham", "spam"],)], "the same labels"),
    ],
)
def test_doubtful_sources_are_refused(files, message):
    with pytest.raises(DacomboError, match=message):
        label_training([labelled(*file) for file in files])


@pytest.mark.parametrize(
    ("labels", "classes", "three", "groups"),
    [
        ("01", FIVE, False, {"negative": [0, 1], "positive": [3, 4]}),
        (THREE, FIVE, False, {"negative": [0, 1], "neutral": [2], "positive": [3, 4]}),
        ("135", FIVE, True, {"negative": [0, 1], "neutral": [2], "positive": [3, 4]}),
        ("135", FIVE, False, {name: [at] for at, name in enumerate(FIVE)}),
        (TWO, THREE, False, {"negative": [0], "positive": [2]}),
        ("15", THREE, False, {"negative": [0], "neutral": [1], "positive": [2]}),
        (THREE, [0, 1], False, {0: [0], 1: [1]}),
    ],
)
def test_a_model_is_scored_on_the_files_fewer_classes(labels, classes, three, groups):
    assert label_for_evaluation(labelled(labels), classes, three)[1] == groups


@pytest.mark.parametrize(
    ("source", "added", "wanted", "classes", "expected"),
    [
        ("01", ["1", "", "1"], None, ["0", "1"], ["1", "1"]),
        ("01", ["Positive"], None, ["0", "1"], ["1"]),
        ("15", THREE, None, TWO, TWO),
        ("01", THREE, 3, THREE, THREE),
        ("135", "01", 3, THREE, TWO),
        (None, "01", None, ["0", "1"], ["0", "1"]),
        (None, ["yes", "no"], None, ["no", "yes"], ["yes", "no"]),
        (None, ["pos"], None, TWO, ["positive"]),
        (None, ["neutral"], None, THREE, ["neutral"]),
        (None, "135", None, TWO, TWO),
        (None, "15", 3, THREE, TWO),
        (None, ["spam", "ham", ""], None, ["ham", "spam"], ["spam", "ham"]),
        (None, None, None, TWO, []),
        (None, None, 3, THREE, []),
    ],
)
def test_labelled_target_rows_share_the_sources_classes(source, added, wanted, classes, expected):
    files = ([labelled(labels)] if labels else [] for labels in (source, added))
    found, _, kept = label_training(*files, wanted)
    assert (found, [label for file in kept for label in file.labels]) == (classes, expected)


@pytest.mark.parametrize(
    ("common", "rare", "rules"),
    [("happy", "unhappy", []), ("tier 1", "tier 2", []), ("later", "late", ["late=late"])],
)
def test_a_rare_class_is_no_slip(common, rare, rules):
    file = labelled([common, "other"] * 20 + [rare] * 2, "label", *rules)
    assert rare in label_training([file])[0]


def test_a_slip_among_labelled_rows_is_named():
    with pytest.raises(DacomboError, match="line 3: the label 'postive' is none of"):
        label_training([labelled(TWO)], [labelled(["negative", "postive"])])


def test_labelled_rows_are_read_from_the_last_label_column_as_the_pool_has_them():
    rows = [["text", "label", "label_2"], ["'@united thanks", "x", "positive"], ["meh", "y", ""]]
    pool = write_csv("pool.csv", ["@united thanks", "meh"], [1, 0])
    task = OwnFiles([], [pool], Layout(), labelled=[write_rows("mine.csv", rows)]).read()
    assert (task.labelled[0].texts, task.labelled[0].labels) == (["@united thanks"], ["positive"])
    assert task.classes == TWO and task.target_tests[0].labels == TWO[::-1]


def test_a_label_column_of_the_target_alone_is_neither_needed_nor_remembered():
    Path("pool.csv").write_text("text,truth\ngood,1\nbad,0\n")
    for name in ("truth", "absent"):
        task = OwnFiles([], ["pool.csv"], Layout({"label": name})).read()
        assert (task.reading, len(task.target_tests)) == ({}, name == "truth")
