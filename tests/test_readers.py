import csv
import gzip
import json
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from helpers import write_rows
from hypothesis import given
from hypothesis import strategies as st

from dacombo import DacomboError
from dacombo.tables.columns import Layout
from dacombo.tables.exports import read_reviews
from dacombo.tables.labels import label_for_scoring, label_sources
from dacombo.tables.readers import open_table
from dacombo.tables.reviews import Reviews
from dacombo.tables.writers import Writer

ROWS = [("Good, très good", "1"), ('A "bad" one', "0")]
AWKWARD = st.text(st.sampled_from(",;|\t\"' \n\r\0\x85\u2028=\\é良ab0"), max_size=12)


def read(name, content, **layout):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_reviews(name, Layout(**layout), needs_labels=False)


def pairs(reviews):
    return list(zip(reviews.texts, reviews.labels, strict=True))


def rows_of(name):
    with open_table(name, Layout()) as table:
        return [cells for _, cells in table.rows]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,label\n"Good, très good",1\n"A ""bad"" one",0'),
        (
            "a.csv",
            '\ufeff Review Text ;LABEL;\r\nGood, très good;1,0;\r\n\r\nA "bad" one;0,0;\r\n;;\r\n',
        ),
        ("a.csv", 'sep=|\rtext|label\rGood, très good|1\rA "bad" one|0\r'),
        (
            "a.csv",
            'Reviews\nToday,\n\ntext,label\n"Good, très good",1\ntext,label\nA "bad" one,0\n',
        ),
        ("a.csv", 'label, text\n1, "Good, très good"\n0,A "bad" one\n'),
        ("a.tsv", 'label\tsentence\n1\tGood, très good\n0\tA "bad" one\n'),
        ("a.tsv", 'Good, très good\t1\n"A ""bad"" one"\t0\n'),
        ("a.txt", 'Good, très good\t1\r\nA "bad" one\t0\r\n\r\n'),
        ("a.txt", '"Good, très good"\t"1e+00"\t\n"A ""bad"" one"\t"0"\t\n'),
        ("a.csv", '"Good, très good",1\n"A ""bad"" one",0\n'),
        ("a.txt", '1\tGood, très good\n0\tA "bad" one\n'),
        ("a.txt", '__label__1 Good, très good\n__label__0 A "bad" one\n'),
        ("a.json", "\n\n".join(json.dumps({"reviewText": t, "label": int(y)}) for t, y in ROWS)),
        ("a.json", json.dumps([{"text": t, "label": y} for t, y in ROWS], indent=1)),
    ],
)
@pytest.mark.parametrize("compress", [False, True])
def test_every_spelling_gives_the_same_rows(name, content, compress):
    reviews = (
        read(name + ".gz", gzip.compress(content.encode())) if compress else read(name, content)
    )
    assert pairs(reviews) == ROWS


def test_parquet_and_xlsx():
    pyarrow.parquet.write_table(
        pyarrow.table({"text": [t for t, _ in ROWS], "label": [1, 0]}), "a.parquet"
    )
    workbook = openpyxl.Workbook()
    for row in [
        ["My export"],
        [],
        ["Id", "Review", "Label"],
        [7, ROWS[0][0], 1.0],
        [],
        [8, ROWS[1][0], 0],
    ]:
        workbook.active.append(row)
    workbook.active["A4"].number_format = "000"
    workbook.save("a.xlsx")
    for name in ("a.parquet", "a.xlsx"):
        assert pairs(read_reviews(name, Layout(), needs_labels=True)) == ROWS
    assert rows_of("a.xlsx")[0][0] == "007"


@pytest.mark.parametrize(
    ("name", "header"), [("a.tsv", "text\tlabel\n"), ("a.tsv", ""), ("a.txt", "")]
)
def test_stray_quotes_swallow_no_row(name, header):
    texts = ['"Never closed', "a\x85b", 'closed late"', '"Great" film', '"open again', "last"]
    assert read(name, header + "".join(f"{text}\t1\n" for text in texts)).texts == texts


def test_one_review_a_line():
    lines = ["Fine, review, more", "text", '"odd', "a; b"]
    assert read("a.txt", "\n".join(["Opening, line", *lines])).texts[1:] == lines
    assert read("a.csv", "text\nGood, really\n").texts == ["Good, really"]


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "id,text\n", '1,"{}"\n'),
        ("a.csv", "Reviews,2024,\nid,text\n", '1,"{}"\n'),
        ("a.csv", "text\n", "{}\n"),
        ("a.tsv", "label\ttext\n", "1\t{}\n"),
        ("a.txt", "", "{}\n"),
    ],
)
def test_a_review_is_never_taken_for_the_header(name, header, row):
    texts = ["Great story, content, and more", "noise", "awful; text; bad; x", "loved it, really"]
    assert read(name, header + "".join(map(row.format, texts))).texts == texts


def test_quotes_that_may_enclose_rows_are_pointed_out():
    assert "lines 2-4" in read("a.csv", 'id,text\n1,"Great\n2,bad\n3,the 12"\n').remarks[-1]
    assert len(read("a.tsv", 'id\ttext\n1\t"Great\n\n2\tbad\n3\tthe 12"\n')) == 3


def test_a_named_column_must_exist():
    with pytest.raises(DacomboError, match="no column 'opinion'"):
        read("a.txt", "just a line", text_column="opinion")


def test_a_headline_is_the_first_line_and_only_then():
    reviews = read("a.csv", 'title,summary,text\nA product,Wow,"two\nlines"\nB,,"no\nheadline"\n')
    assert reviews.texts == ["Wow\ntwo lines", "no headline"]


def test_every_row_is_accounted_for():
    content = 'text,stars\n"two\nlines",5\n,4\nmeh,3\nbad,1\nBAD ,1\nunsure,n/a\n'
    account = label_sources([read("a.csv", content)])[0].account()
    assert (account["read"], account["used"], account["repeated"]) == (6, 3, [7])
    assert account["left_out"] == {"blank text": [4], "3 stars": [5], "no label": [8]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,label\n", "no row"),
        ("a.csv", "foo,bar\na,1\n", "columns are: foo, bar. Name one with --text-column"),
        ("a.txt", "foo\tbar\na\t1\nb\t0\n", "columns are: foo, bar"),
        ("a.csv", "id,opinion,type\n1,Great,review\n2,Bad,review\n", "are: id, opinion, type"),
        ("a.csv", "id,opinion,type\nA,a,review\nB,b,review\nC,c,review", "are: id, opinion, type"),
        ("a.csv", '"2","Great","loved it"\n"1","Bad","hated it"\n', "add a header"),
        ("a.csv", "text,review\na,b\n", "either could be the text"),
        ("a.csv", "text,label\na,1\nb, c,0\n", "line 3: more than"),
        ("a.csv", 'text,label\n"open, a,1\nb,0\n', "line 2: a quote"),
        ("a.csv", "text\ndéçu".encode("cp1252"), "--encoding"),
        ("a.csv", "text\nok".encode("utf-16"), "--encoding"),
        ("a.csv", "text\nok".encode("utf-16-le"), "--encoding"),
        ("a.csv", "text\n" + "a" * 1_000_005, "limit"),
        ("a.csv.gz", gzip.compress(b"text\nok\n")[:-6], "gzip"),
        ("a.jsonl", '{"text": "a"}\n{"text":', "line 2"),
        ("a.jsonl", '{"text": ["a"]}', "holds list"),
        ("a.parquet", "text", "Parquet"),
        ("a.xlsx", "text", "xlsx"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_file_names_its_cause(name, content, message):
    with pytest.raises(DacomboError, match=message):
        read(name, content)


def test_named_columns_and_encoding():
    content = "foo;bar\ndéçu;0\n".encode("cp1252")
    assert pairs(
        read("a.csv", content, text_column="Foo", label_column="bar", encoding="cp1252")
    ) == [("déçu", "0")]


@given(
    st.lists(AWKWARD, min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_is_read_back(texts, delimiter, quoting):
    rows = [[f"00{index}", text, "1"] for index, text in enumerate(texts)]
    write_rows("a.csv", [["id", "text", "label"], *rows], delimiter=delimiter, quoting=quoting)
    assert rows_of("a.csv") == rows


@given(
    st.lists(AWKWARD.filter(str.strip), min_size=1, max_size=4),
    st.sampled_from(["csv", "tsv.gz", "jsonl", "parquet", "xlsx"]),
)
def test_whatever_we_write_is_read_back(texts, suffix):
    rows = [["007", text, "positive", 0.5] for text in texts]
    Writer(["id", "text", "prediction", "confidence"], verbatim=True).to_file(
        Path(f"a.{suffix}"), [rows]
    )
    assert [cells[:3] for cells in rows_of(f"a.{suffix}")] == [cells[:3] for cells in rows]


@given(
    st.binary(max_size=30) | AWKWARD.map(str.encode),
    st.sampled_from(["csv", "tsv", "txt", "json"]),
    st.sampled_from([b"", b"text,label\n", b"a\t1\n"]),
)
def test_any_bytes_give_rows_or_our_own_error(content, suffix, opening):
    try:
        reviews = read(f"a.{suffix}", opening + content)
    except DacomboError as error:
        assert f"a.{suffix}" in str(error)
    else:
        assert reviews.texts


def labelled(labels, column="label"):
    return read(
        "a.csv", f"text;{column}\n" + "".join(f"t{i};{label}\n" for i, label in enumerate(labels))
    )


@pytest.mark.parametrize(
    ("labels", "column", "expected"),
    [
        (["Positive", " NEGATIVE", "positive"], "label", ["positive", "negative", "positive"]),
        (["pos", "Positive", "neg"], "label", ["positive", "positive", "negative"]),
        (["1.0", "0"], "rating", ["1", "0"]),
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
    assert label_sources([labelled(labels, column)])[0].labels == expected


def test_five_classes_and_mixed_sources():
    stars, binary = labelled("135", "stars"), labelled("01")
    assert label_sources([stars], five_classes=True)[0].labels == ["1", "3", "5"]
    assert [file.labels for file in label_sources([stars, binary])] == [
        ["negative", "positive"]
    ] * 2


@pytest.mark.parametrize(
    ("labels", "column", "classes", "expected"),
    [
        ("135", "stars", [0, 1], ["0", "1"]),
        ("11", "stars", [0, 1], ["0", "0"]),
        ("11", "label", [0, 1], ["1", "1"]),
        ("12", "label", [0, 1], ["0", "1"]),
        ("01", "label", ["1", "2"], ["1", "2"]),
        ("01", "label", ["Negative", "Positive"], ["Negative", "Positive"]),
        ("135", "stars", ["negative", "neutral", "positive"], ["negative", "neutral", "positive"]),
        ("13", "stars", list("12345"), ["1", "3"]),
    ],
)
def test_labels_are_matched_to_a_models_classes(labels, column, classes, expected):
    assert label_for_scoring(labelled(labels, column), classes).labels == expected


def test_doubtful_labels_are_refused():
    with pytest.raises(DacomboError, match="line 3: the label '9' is not from 1 to 5"):
        label_sources([labelled("19", "rating")])
    with pytest.raises(DacomboError, match="line 22: the label 'postive' stands in no other"):
        label_sources([labelled(["positive", "negative"] * 10 + ["postive"])])
    with pytest.raises(DacomboError, match="'unrated' is not from 1 to 5"):
        label_sources([labelled(["1", "5", "unrated", "unrated"])])
    with pytest.raises(DacomboError, match="name its column 'rating'"):
        label_sources([labelled("12"), labelled("45")])
    with pytest.raises(DacomboError, match="the same labels"):
        label_sources([labelled("01"), labelled(["ham", "spam"])])
    with pytest.raises(DacomboError, match="ham, spam"):
        label_for_scoring(Reviews("a", ["x", "y"], ["ham", "spam"], [1, 2]), [0, 1])
