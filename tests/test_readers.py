import csv
import gzip
import io
import json
import re
from datetime import datetime
from pathlib import Path
from unittest.mock import patch
from zipfile import ZipFile

import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from file_helpers import layout, read, rows_of
from helpers import write_rows
from hypothesis import given, settings
from hypothesis import strategies as st

from dacombo import DacomboError
from dacombo.tables.exports import read_reviews
from dacombo.tables.labels import label_training
from dacombo.tables.readers import open_table

ROWS = [("Good, très good", "1"), ('A "bad" one', "0")]
AWKWARD = st.text(st.sampled_from(",;|\t\"' \n\r\0\x85\u2028=\\é良ab0"), max_size=12)


def pairs(reviews):
    return list(zip(reviews.texts, reviews.labels, strict=True))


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
        assert pairs(read_reviews(name, layout(), "needed")) == ROWS
    assert rows_of("a.xlsx")[0][0] == "007"


@pytest.mark.parametrize(
    ("name", "header"), [("a.tsv", "text\tlabel\n"), ("a.tsv", ""), ("a.txt", "")]
)
def test_stray_quotes_swallow_no_row(name, header):
    texts = ['"Great" film', "a\x85b", 'the 12" one']
    assert read(name, header + "".join(f"{text}\t1\n" for text in texts)).texts == texts
    unclosed = ['"Never closed', '"open again', "last", *texts, '"open at the end', "end"]
    assert read(name, header + "".join(f"{text}\t1\n" for text in unclosed)).texts == unclosed
    enclosing = ['"Opened', 'closed late"', *texts]
    content = header + "".join(f"{text}\t1\n" for text in enclosing)
    with pytest.raises(DacomboError, match="--quotes none"):
        read(name, content)
    assert read(name, content, "--quotes", "none").texts == enclosing


def test_quotes_that_are_not_doubled_reach_no_label():
    with pytest.raises(DacomboError, match=r"line 3: .* not doubled"):
        read("a.csv", 'text,label\n"fine","pos"\n"the "best" one","pos"\n')


def test_a_backslash_escapes_only_quotes_and_itself():
    content = 'id,text\n1,"in C:\\temp, \\"it\\" ends \\\\"\n'
    assert read("a.csv", content, "--quotes", "backslash").texts == ['in C:\\temp, "it" ends \\']


@pytest.mark.parametrize("rows", ["id,opinion\n1,good\n2,bad\n", "good\t1\nbad\t0\nfine\t1\n"])
def test_a_title_that_is_a_usual_name_does_not_make_one_column(rows):
    with pytest.raises(DacomboError, match="--header"):
        read("a.csv", "Reviews\n" + rows)
    pandas.DataFrame([["Reviews", ""], ["name", "opinion"], ["Ann", "good"]]).to_excel(
        "a.xlsx", header=False, index=False
    )
    with pytest.raises(DacomboError, match="--header"):
        rows_of("a.xlsx")


@pytest.mark.parametrize(
    "content",
    [
        "Lovely\tmeh\nToo loud\t0\nFine by me\t1\n",
        "meh\tLovely\nneg\tToo loud\npos\tFine by me\n",
        "\tLovely\n0\tToo loud\n1\tFine by me\n",
        "Lovely\n__label__0 Too loud\n__label__1 Fine by me\n",
    ],
)
def test_a_targets_first_label_stops_no_fit(content):
    Path("a.txt").write_text(content)
    pool = read_reviews("a.txt", layout(), "optional", alone=False)
    assert pool.texts == ["Lovely", "Too loud", "Fine by me"]


@pytest.mark.parametrize("first", ["label", "id"])
def test_a_targets_unknown_header_is_no_review(first):
    marks = "01010" if first == "label" else "12345"
    Path("a.csv").write_text(f"{first},opinion\n" + "".join(f"{mark},fine\n" for mark in marks))
    with pytest.raises(DacomboError, match="--text-column"):
        read_reviews("a.csv", layout(), "optional", alone=False)


def test_one_review_a_line():
    lines = ["Fine, review, more", "text", '"odd', "a; b"]
    assert read("a.txt", "\n".join(["Opening, line", *lines])).texts[1:] == lines
    assert read("a.csv", "text\nGood, really\n").texts == ["Good, really"]


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "id,text\n", '1,"{}"\n'),
        ("a.csv", "Reviews,,\nid,text\n", '1,"{}"\n'),
        ("a.csv", "text\n", "{}\n"),
        ("a.tsv", "label\ttext\n", "1\t{}\n"),
        ("a.txt", "", "{}\n"),
    ],
)
def test_a_review_is_never_taken_for_the_header(name, header, row):
    texts = ["Great story, content, and more", "noise", "awful; text; bad; x", "loved it, really"]
    assert read(name, header + "".join(map(row.format, texts))).texts == texts


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n1,"Great\n2,bad\n3,the 12"\n',
        'id\ttext\nx\t"Great\n\ny\tbad\nz\tthe 12"\n',
        'text,label\n"Great,positive\nbad,negative\nthe 12",negative\n',
    ],
)
def test_quotes_that_enclose_rows_are_the_users_to_settle(content):
    with pytest.raises(DacomboError, match=r"line 2: quotes enclose.*--quotes"):
        read("a.csv", content)
    assert len(read("a.csv", content, "--quotes", "none")) == 3
    assert len(read("a.csv", content, "--quotes", "standard")) == 1


@pytest.mark.parametrize(
    "text", ["Good, really\nLovely, too", "good,nice\nfine,ok", "1, 2\nand so"]
)
def test_a_review_of_several_lines_is_not_taken_for_rows(text):
    for rows in ([["text", "label"], [text, 1]], [["id", "text"], [1, text]]):
        assert read_reviews(write_rows("a.csv", rows), layout(), "optional").texts == [text]


def test_short_rows_are_padded_only_when_asked():
    content = "text,label,note\ngood,1,x\nbad,0\n"
    with pytest.raises(DacomboError, match=r"line 3: only 2 of 3 fields.*--pad-rows"):
        read("a.csv", content)
    assert pairs(read("a.csv", content, "--pad-rows")) == [("good", "1"), ("bad", "0")]


@pytest.mark.parametrize("line", ["1,{}\n", "{},positive\n", "spam\t{}\n", "{}; negative\n"])
def test_a_headerless_file_sorted_by_label_keeps_no_label_in_its_text(line):
    texts = [f"review number {index}" for index in range(300)]
    assert read("a.txt", "".join(map(line.format, texts))).texts == texts


@pytest.mark.parametrize(
    "labels", ["0101", "    ", " 101", ["n/a", *"101"], ["#DIV/0!", "x", "#REF!", "a long remark"]]
)
def test_a_headerless_files_labels_do_not_change_its_texts(labels):
    texts = ["Lovely kettle", "Too loud", "Broke in a week", "Fine"]
    content = "".join(f"{t}\t{label.strip()}\n" for t, label in zip(texts, labels, strict=True))
    assert read("a.txt", content).texts == texts


@pytest.mark.parametrize("title", ["My export\n", "My export\t\n\t\n", "Exported\ttoday\n"])
def test_a_headerless_files_title_is_not_a_review(title):
    with pytest.raises(DacomboError, match=r"title|header"):
        read("a.txt", title + "good stuff\t1\nbad stuff\t0\nmore\t1\n")


def test_a_title_above_fasttext_is_not_a_review():
    content = "Export\n__label__1 bad\n"
    with pytest.raises(DacomboError, match="--header none"):
        read("a.txt", content)
    assert pairs(read("a.txt", content, "--header", "none")) == [("Export", None), ("bad", "1")]


def test_a_first_word_before_a_comma_is_no_label_in_a_csv_either():
    texts = ["Good, but loud", "Bad, it broke", "No, never again"]
    with pytest.raises(DacomboError, match="--header"):
        read("a.csv", "\n".join(texts))
    assert read("a.csv", "\n".join(texts), "--header", "none").texts == texts


def test_a_label_may_name_a_column_unless_it_stands_again():
    assert read("a.csv", "text,positive\ngood,1\nbad,0\n").texts == ["good", "bad"]
    assert read("a.csv", "Review,ham\nIt is a lamp,ham\n").texts[0] == "Review"


def test_files_joined_end_to_end():
    reviews = read("a.csv", "\ufefftext,mood\ngood,1\n" * 2)
    assert (reviews.texts, reviews.left_out) == (["good"] * 2, {"repeated header": [3]})


def test_a_total_row_is_not_a_review():
    reviews = read("a.txt", "good stuff\t1\nbad stuff\t0\nTotal\t1\n")
    assert (len(reviews), reviews.left_out) == (2, {"total row": [3]})


def test_the_header_can_be_stated():
    content = "Exported,today\nid,text\n1,good\n"
    with pytest.raises(DacomboError, match="--header 2"):
        read("a.csv", content)
    assert read("a.csv", content, "--header", "2").texts == ["good"]
    assert read("a.csv", "good, really\nbad\nfine\n", "--header", "none").texts[1] == "bad"
    flags = ["--header", "none", "--text-column", "column_3", "--label-column", "column_1"]
    assert pairs(read("a.csv", '"2","Great","loved it"\n', *flags)) == [("loved it", "2")]


def test_a_long_header_is_whole():
    names = ["text", *(f"question number {index}" for index in range(16_383))]
    with open_table(write_rows("a.csv", [names, ["a"] * len(names)]), layout()) as table:
        assert table.columns == names


def test_a_sheet_can_be_named_and_dates_are_dates():
    workbook, day = openpyxl.Workbook(), datetime(2024, 1, 2)
    for sheet in (workbook.active, workbook.create_sheet("May")):
        sheet.append(["text", "day"])
        sheet.append([sheet.title, day])
    workbook.save("a.xlsx")
    with pytest.raises(DacomboError, match="--sheet"):
        rows_of("a.xlsx")
    assert rows_of("a.xlsx", "--sheet", "May") == [["May", day]]
    days = pyarrow.array([day], pyarrow.timestamp("ns"))
    pyarrow.parquet.write_table(pyarrow.table({"day": days}), "a.parquet")
    assert [type(cell) for cell in rows_of("a.parquet")[0]] == [datetime]


def test_a_formula_gives_its_saved_value():
    workbook, empty = openpyxl.Workbook(), io.BytesIO()
    for row in (["text", "twice", "=2*2"], ["good", 1], ["bad", "=2*2"], ["fine", '=""']):
        workbook.active.append(row)
    workbook.save(empty)
    with ZipFile(empty) as parts, ZipFile("a.xlsx", "w") as saved:
        for name in parts.namelist():
            part = re.sub(rb"(2\*2</f>)<v ?(/>|></v>)", rb"\1<v>4</v>", parts.read(name))
            saved.writestr(name, part.replace(b'r="B4"', b'r="B4" t="str"'))
    assert rows_of("a.xlsx") == [["good", 1, None], ["bad", 4, None], ["fine", None, None]]
    assert read_reviews("a.xlsx", layout(), "optional").columns == ["text", "twice", "4"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_wins(encoding):
    assert read("a.csv", "text\ndéçu".encode(encoding), "--encoding", "cp1252").texts == ["déçu"]


def test_a_named_column_must_exist():
    with pytest.raises(DacomboError, match="no column 'opinion'"):
        read("a.txt", "just a line", "--text-column", "opinion")


def test_a_headline_is_the_first_line_and_only_then():
    reviews = read("a.csv", 'title,summary,text\nA product,Wow,"two\nlines"\nB,,"no\nheadline"\n')
    assert reviews.texts == ["Wow\ntwo lines", "no headline"]


def test_a_title_or_a_rating_is_no_headline():
    content = "title,text\nA kettle,good\n"
    assert read("a.csv", content).texts == ["good"]
    assert "--headline-column title" in read("a.csv", content).remarks[0]
    assert read("a.csv", content, "--headline-column", "title").texts == ["A kettle\ngood"]
    assert read("a.csv", "summary,text\nFive Stars,good\n").texts == ["good"]


def test_every_row_is_accounted_for():
    content = 'text,stars\n"two\nlines",5\n,4\nmeh,3\nbad,1\nBAD ,1\nunsure,n/a\n'
    account = label_training([read("a.csv", content)])[1][0].account()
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
        ("a.csv", "1,Feedback,Lovely\n2,Bug,It crashes\n", "--header 1 or none"),
        ("a.csv", "text,review\na,b\n", "either could be the text"),
        ("a.csv", "text,label\na,1\nb, c,0\n", "line 3: more than"),
        ("a.csv", 'text,label\n"open, a,1\nb,0\n', "line 2: a quote"),
        ("a.csv", "text\ndéçu".encode("cp1252"), "--encoding"),
        ("a.csv", 'id,text\n1,ok\n2,"cut of', "line 3: a quote"),
        ("a.csv", "Reviews,2024,\nid,text\nA,good\n", "--header 2"),
        ("a.csv", ",opinion\n0,good stuff\n1,bad stuff\n", "--text-column"),
        ("a.json", '[{"text": "a"},\n{"text": "b"}', "line 2: the array"),
        ("a.json", '{"message": "ok", "data": [{"text": "a"}]}', "'message' or 'data'"),
        ("a.feather", "text", "not read"),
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
    flags = ["--text-column", "Foo", "--label-column", "bar", "--encoding", "cp1252"]
    content = "foo;bar\ndéçu;0\n".encode("cp1252")
    assert pairs(read("a.csv", content, *flags)) == [("déçu", "0")]


@st.composite
def tables(draw, cells=AWKWARD):
    others = draw(st.lists(st.sampled_from(["id", "label", "a b", "x;y"]), max_size=3, unique=True))
    names = draw(st.permutations(["text", *others]))
    cells |= st.sampled_from(["Feedback", "text", "1", "positive", "Total"])
    row = st.lists(cells, min_size=len(names), max_size=len(names))
    return names, draw(st.lists(row, min_size=1, max_size=6))


@settings(max_examples=400)
@given(
    tables(),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.booleans(),
)
def test_a_table_from_csv_or_pandas_comes_back_or_is_refused(table, delimiter, quoting, by_pandas):
    names, rows = table
    if by_pandas:
        options = {"sep": delimiter, "quoting": quoting, "lineterminator": "\r\n"}
        pandas.DataFrame(rows, columns=names).to_csv("a.csv", index=False, **options)
    else:
        write_rows("a.csv", [names, *rows], delimiter=delimiter, quoting=quoting)
    try:
        assert rows_of("a.csv") == rows
    except DacomboError as error:
        assert "--quotes standard" in str(error) or "--header" in str(error)
    assert rows_of("a.csv", "--quotes", "standard", "--header", "1") == rows


@given(
    tables(st.text(st.sampled_from(",;\t\"' \n\x85\\é良ab0"), min_size=1).filter(str.strip)),
    st.sampled_from(["xlsx", "parquet", "json", "jsonl"]),
)
def test_a_typed_table_from_pandas_or_openpyxl_comes_back(table, suffix):
    names, rows = table
    frame, name = pandas.DataFrame(rows, columns=names), f"a.{suffix}"
    if suffix == "xlsx":
        frame.to_excel(name, index=False, engine="openpyxl")
    elif suffix == "parquet":
        frame.to_parquet(name)
    else:
        frame.to_json(name, orient="records", lines=suffix == "jsonl")
    try:
        assert rows_of(name) == rows
    except DacomboError as error:
        assert "--header" in str(error)


@given(st.lists(AWKWARD, min_size=1, max_size=20), st.integers(1, 30))
def test_rows_and_their_lines_do_not_depend_on_where_a_block_ends(texts, size):
    rows = [["1", text] for text in ["plain"] * 98 + texts]
    write_rows("a.csv", [["id", "text"], *rows])
    Path("a.json").write_text(json.dumps([{"id": "1", "text": t} for _, t in rows], indent=1))
    with Path("a.csv").open(newline="", encoding="utf-8") as file:
        reader = csv.reader(file)
        starts = [reader.line_num + 1 for _ in reader][:-1]
    with (
        patch("dacombo.tables.decoding.BATCH_CHARACTERS", size),
        patch("dacombo.tables.json_tables.BATCH_CHARACTERS", size),
    ):
        assert rows_of("a.csv", "--quotes", "standard") == rows == rows_of("a.json")
        with open_table("a.csv", layout("a.csv", "--quotes", "standard")) as table:
            assert [line for batch in table.batches for line in batch.lines] == starts


@settings(max_examples=300)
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
