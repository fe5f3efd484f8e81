import csv
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, read_csv, sample, write_rows
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.stats import fisher_exact

import dacombo
from dacombo.analysis import rising, variants
from dacombo.analysis.quotes import find_phrase
from dacombo.knowledge.folders import starter_rows, word_lists
from dacombo.text.tokens import normalise

COLUMNS = ["group", "period", "topic", "rows", "share", "rising", "examples"]
LUGGAGE = ["they lost my luggage", "lost luggage", "my luggage was lost", "Lost luggage again"]
# Each language's wordings share one word, which its starter does not have.
COMPLAINTS = {
    "en": ("turnstile", ["the turnstile jammed", "stuck at two turnstiles", "a turnstile hit me"]),
    "de": ("Straßenlärm", ["nachts Straßenlärm", "der Straßenlärm weckt uns", "Straßenlärm pur"]),
    "ru": ("домофон", ["домофон молчит", "стоял у домофона", "опять домофон отключили"]),
    "ar": ("مصعد", ["توقف مصعد الفندق", "المصعد معطل", "لا يوجد مصعد هنا"]),
    "zh": ("封条", ["封条被撕开", "袋子没有封条", "为什么封条又破了"]),
    "ja": ("タンバリン", ["タンバリンが割れた", "隣のタンバリン", "タンバリンを返品"]),
    "ko": ("회전문", ["회전문이 멈춤", "호텔 회전문에 끼임", "회전문을 고쳐라"]),
    "th": ("ประตูหมุน", ["ประตูหมุนค้าง", "ติดในประตูหมุน", "ซ่อมประตูหมุนที"]),
}
VERDICTS = {
    "en": "Terrible, awful, useless",
    "de": "Schrecklich, furchtbar, miserabel",
    "ru": "Ужасно, отвратительно, кошмар",
    "ar": "سيء، فاشل، رديء",
    "zh": "太差了，垃圾，失望",
    "ja": "最悪、ひどい、残念",
    "ko": "최악, 실망, 짜증",
    "th": "แย่, ห่วย, ผิดหวัง",
}


def starter_texts(code):
    return [text for text, label in starter_rows(code) if label != "neutral"][:400]


@pytest.fixture(scope="module")
def polyglot():
    pool = [text for code in COMPLAINTS for text in starter_texts(code)[::4]]
    return dacombo.ComboClassifier(views=["bow"], rounds=0).fit(*dacombo.starter(), pool)


def complaints(wordings, count, verdict=VERDICTS["en"]):
    words = re.split("[,،，、] ?", verdict)
    return [
        f"{words[at % 3]}! {wordings[at % len(wordings)]}. {words[at % 2 - 1]}! {at}"
        for at in range(count)
    ]


def named(topics):
    return {topic["topic"].lower(): topic for topic in topics}


def test_a_topic_has_its_variants_an_exact_count_and_its_own_examples(polyglot):
    waits = ["an hour on hold", "left on hold", "on hold since noon", "still on hold, on hold"]
    planted = complaints(LUGGAGE, 28) + complaints(waits, 20)
    planted += complaints(["one more delay", "delayed", "such delays", "it got delayed"], 16)
    texts = [*starter_texts("en"), *planted, "Wonderful staff found my lost luggage, excellent!"]
    found = polyglot.topics([*texts, "", "N/A"], top=3)
    assert list(found[0]) == COLUMNS and list(named(found)) == [
        "lost luggage",
        "on hold",
        "delayed",
    ]

    negatives = np.array(texts)[polyglot.predict(texts) == "negative"]
    patterns = [r"lost (my )?luggage|luggage was lost", r"\bon hold", r"\bdelay(s|ed)?\b"]
    for topic, pattern in zip(found, patterns, strict=True):
        rows = [text for text in negatives if re.search(pattern, text, re.IGNORECASE)]
        assert (topic["rows"], topic["share"]) == (len(rows), round(len(rows) / len(texts), 4))
        assert len(set(topic["examples"]) & set(rows)) == 3 and not topic["rising"]


@pytest.mark.parametrize("code", COMPLAINTS)
def test_a_new_complaint_rises_in_any_script(polyglot, code):
    (word, wordings), usual = COMPLAINTS[code], starter_texts(code)
    texts = usual * 2 + complaints(wordings, 21, VERDICTS[code])
    found = polyglot.topics(texts, period=[1] * len(usual) + [2] * (len(usual) + 21))
    (risen,) = [topic for topic in found if topic["rising"]]
    assert (risen["topic"], risen["period"]) == (word, 2) and 18 <= risen["rows"] <= 21
    no_topics = {
        *word_lists(code)["function words"],
        *re.split(r"[,،，、] ?", VERDICTS[code].lower()),
    }
    assert no_topics.isdisjoint(named(found))


def test_a_mild_verdict_is_no_topic_until_it_rises(polyglot):
    usual, crashes = starter_texts("en"), complaints(["it crashes", "crashes again"], 20)
    assert "crashes" not in named(polyglot.topics(usual + crashes))
    found = polyglot.topics(usual * 2 + crashes, period=[1] * 400 + [2] * 420)
    assert [topic["topic"] for topic in found if topic["rising"]] == ["crashes"]


def test_random_halves_seldom_name_anything(polyglot):
    texts = [text for domain in ("books", "dvd", "music") for text in sample(domain)[0]]
    rng = np.random.default_rng(0)
    periods = [(run, half) for run in range(30) for half in rng.integers(2, size=len(texts))]
    found = polyglot.topics(texts * 30, by=[run for run, _ in periods], period=periods)
    assert len({topic["group"] for topic in found if topic["rising"]}) <= 3 < len(found)


def test_boilerplate_addressees_and_the_groups_name_are_no_topics(polyglot):
    rows = starter_texts("en") + complaints(["my Zephyr kettle leaks from the spout"], 9)
    rows += complaints([*LUGGAGE, "ZephyrHome kettles"], 30)
    signature = " Sent from the corner office via Quillmail mobile"
    texts = [
        f"Acmecare {text} @helpdesk{signature * (at % 5 == 0)}" for at, text in enumerate(rows)
    ]
    found = " ".join(named(polyglot.topics(texts, by=["Zephyr Kettle"] * len(texts), top=30)))
    assert "luggage" in found and "spout" in found
    assert not re.search("acme|helpdesk|quill|corner|zephyr|kettle", found)


def test_a_fixed_wording_of_one_class_alone_is_a_topic(polyglot):
    quoted = [f"{text} It says gateway token expired today" for text in complaints(LUGGAGE[:1], 40)]
    found = polyglot.topics(starter_texts("en") + quoted, top=1)
    assert found[0]["rows"] == 40


def test_a_language_without_lists_has_its_function_words_found_from_the_file():
    rng = np.random.default_rng(0)
    fillers = ["".join(rng.choice(list("ბგდვზთკლმნ"), 7)) for _ in range(300)]

    def text(label, at):
        words = [*rng.choice(fillers, 4), "და", "ეს", ["ცუდია", "კარგია"][label]]
        return " ".join([*rng.permutation(words), *["ჩემოდანი"] * (not label and at % 3 == 0)])

    labels = [at % 2 for at in range(300)]
    texts = [text(label, at) for at, label in enumerate(labels)]
    model = dacombo.ComboClassifier(views=["bow"]).fit(texts, labels)
    found = named(model.topics(texts, label=0))
    assert found["ჩემოდანი"]["rows"] == 50 and not {"და", "ეს"} & set(found)


@pytest.mark.parametrize("old", ["format-1", "format-2"])
def test_an_old_checkpoint_gives_topics(old):
    predictor = dacombo.load_predictor(ROOT / "tests/fixtures" / old / "logistic")
    found = named(predictor.topics(sample("books")[0] + sample("music")[0]))
    assert len(found) == 10 and set(word_lists("en")["function words"]).isdisjoint(found)


@given(st.lists(st.text("aAß é封条タ-@.\n'1İ", max_size=12), max_size=5), st.integers(1, 4))
@example([], 1)
@example(["..."], 3)
@example(["1", "1タ"], 4)
@settings(max_examples=30)
def test_any_texts_give_topics_of_their_own_rows(polyglot, pieces, repeats):
    texts = [f"awful, terrible {piece}" for piece in pieces] * repeats
    for topic in polyglot.topics(texts, period=[at % 2 for at in range(len(texts))]):
        assert 3 <= topic["rows"] <= len(texts) and set(topic["examples"]) <= set(texts)


@pytest.mark.parametrize(
    ("text", "phrase", "written"),
    [
        ("Handbag, then my BAG", "bag", "BAG"),
        ("Die Größe, ﬁne", "grösse", "Größe"),
        ("ｗｉｆｉが遅い", "wifi", "ｗｉｆｉ"),
    ],
)
def test_a_phrase_is_found_as_it_was_written(text, phrase, written):
    assert text[find_phrase(text, phrase)] == written and normalise(written) == phrase


def test_variants_share_endings_with_other_words():
    stems = ["delay", "board", "claim", "refund", "repair"]
    words = [stem + ending for stem in stems for ending in ("", "s", "ed")] + [
        "car",
        "card",
        "boar",
    ]
    assert variants.heads(words) == [at // 3 * 3 for at in range(15)] + [15, 16, 17]


@given(st.integers(1, 3000), st.integers(1, 3000), st.floats(0, 1), st.floats(0, 1))
def test_p_values_agree_with_scipy(rows, earlier_rows, share, earlier_share):
    count, earlier = round(share * rows), round(earlier_share * earlier_rows)
    (found,) = rising.fisher(*(np.array([of]) for of in (count, earlier, rows, earlier_rows)))
    table = [[count, rows - count], [earlier, earlier_rows - earlier]]
    wanted = fisher_exact(table, "greater").pvalue if count * earlier_rows > earlier * rows else 1
    assert found == pytest.approx(wanted, rel=1e-3, abs=1e-200)


def test_only_phrases_that_could_be_significant_count_as_tests():
    rows = np.full(5050, 800)
    totals = np.r_[np.full(50, 40), np.full(5000, 3)]
    assert rising.threshold(totals, rows, rows) == rising.FALSE_ALARMS / 50


@pytest.mark.parametrize(
    ("given", "message"), [({"label": "bad"}, "negative"), ({"top": 0}, "top")]
)
def test_an_unknown_class_or_no_topics_are_refused(polyglot, given, message):
    with pytest.raises(dacombo.DacomboError, match=message):
        polyglot.topics(["awful"], **given)


@pytest.fixture
def months(polyglot):
    polyglot.save("run")
    wordings = ["<script>turnstile</script>", "=turnstile & \x1b[31m", "<img src=x> turnstile"]
    usual, new = starter_texts("en"), complaints(wordings, 21)
    for name, day, texts in (("jan", "2024-01-15", usual), ("feb", "2024-02-15", usual + new * 3)):
        write_rows(f"{name}.csv", [["shop", "day", "text"], *(["<i>", day, of] for of in texts)])
    return [
        "topics",
        "run",
        "jan.csv",
        "feb.csv",
        "--by",
        "shop",
        "--by",
        "day",
        "--period",
        "month",
    ]


def test_the_command_writes_what_python_gives(cli, polyglot, months):
    rows = read_csv("jan.csv") + read_csv("feb.csv")
    shops, days, texts = zip(*(row.values() for row in rows), strict=True)
    periods = [day[:7] for day in days]
    cli(*months, "--output", "out.jsonl")
    written = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert written == polyglot.topics(texts, shops, periods) and len(written) == 20

    printed = cli(*months, "--class", "Positive", "--top", "2").out
    found = list(csv.DictReader(printed.splitlines()))
    wanted = polyglot.topics(texts, shops, periods, "positive", 2)
    assert [json.loads(row["examples"]) for row in found] == [of["examples"] for of in wanted]
    assert cli(*months[:4], *months[6:]).out.splitlines()[1].startswith("2024-01,2024-01,")


def test_the_page_answers_first_and_keeps_text_as_text(cli, months):
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            names.update(name for name, _ in attributes)

        def handle_data(self, data):
            words.append(data)

    tags, names, words = set(), set(), []
    cli(*months, "--output", "page.html")
    Page().feed(Path("page.html").read_text(encoding="utf-8"))
    assert not tags & {"script", "img", "i", "link", "a"} and not names & {"src", "href"}
    text = "".join(words)
    assert re.search(
        r"In 2024-02, \d+% of 463 rows for <i> were negative: up .* from 2024-01", text
    )
    parts = ["Rising: “turnstile”", "Share negative", "63 rows, ", "<img src=x>", "Figures"]
    assert sorted(parts, key=text.index) == parts


def test_a_file_without_topics_says_so(cli, run_folder):
    write_rows("in.csv", [["day", "text"], ["", "wonderful"]])
    printed = cli("topics", run_folder, "in.csv")
    assert printed.out == ",".join(COLUMNS) + "\n" and "No phrase recurs" in printed.err
    cli("topics", run_folder, "in.csv", "--by", "day", "--period", "day", "--output", "page.html")
    assert "No phrase recurs" in Path("page.html").read_text(encoding="utf-8")
