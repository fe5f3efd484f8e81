import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dacombo.core.inputs import identity
from dacombo.knowledge import folders
from dacombo.knowledge.compiling import SECTIONS, cached_lexicon, shipped_lexicon
from dacombo.knowledge.identification import identify
from dacombo.knowledge.phrases import PhraseTable, split
from dacombo.knowledge.polarity import EMPHASIS, OPINION, read_polarity
from dacombo.text.tokens import tokenize
from dacombo.text.typed import clean_all

LANGUAGES = folders.shipped_languages()
# Praise, blame, and that praise negated.
PLAIN = {
    "en": ("the room is good", "useless", "the room is not good"),
    "de": ("das Zimmer ist schön", "nutzlos", "das Zimmer ist nicht schoen"),
    "fr": ("je recommande", "décevant", "je ne recommande pas"),
    "es": ("lo recomiendo", "pesimo", "no lo recomiendo"),
    "pt": ("gostei", "péssimo", "nao gostei"),
    "it": ("lo consiglio", "deludente", "non lo consiglio"),
    "nl": ("het is lekker", "waardeloos", "het is niet lekker"),
    "pl": ("polecam", "beznadziejna", "nie polecam"),
    "ru": ("мне понравилось", "ужасными", "мне не понравилось"),
    "tr": ("çok güzel", "berbattı", "güzel değil"),
    "ar": ("وممتاز", "سَيِّئ", "ليس ممتاز"),
    "id": ("bagus", "jelek", "tidak bagus"),
    "vi": ("rất ngon", "tệ", "không ngon"),
    "th": ("อร่อยมาก", "แย่มาก", "ไม่อร่อย"),
    "hi": ("बहुत अच्छा", "bakwas", "अच्छा नहीं है"),
    "ja": ("面白いです", "最悪でした", "面白くない"),
    "zh": ("很好吃", "太差了", "不好吃"),
    "ko": ("정말 좋아요", "최악이다", "안 좋아요"),
}


def polarity(texts, code="en"):
    tokens, spelling = tokenize(clean_all(texts))
    return read_polarity([shipped_lexicon(code)], tokens, spelling, np.zeros(len(texts), int))[0]


def opinions(*texts, code="en"):
    return polarity(texts, code)[:, OPINION]


def test_the_languages_are_all_there():
    assert set(LANGUAGES) >= set(PLAIN) and len(PLAIN) == 18


@pytest.mark.parametrize("code", LANGUAGES)
def test_a_folder_is_whole(code):
    text = (folders.FOLDER / code / "lexicon.txt").read_text(encoding="utf-8")
    assert set(re.findall(r"^\[(.*)\]$", text, re.MULTILINE)) == {*SECTIONS, "non-answers"}
    entries = folders.lexicon_entries(code, SECTIONS)
    assert not [entry for of in entries.values() for entry in of if re.search("[{|}]", entry)]
    texts, labels = zip(*folders.starter_rows(code), strict=True)
    assert len(set(map(identity, texts))) > 0.99 * len(texts) > 500
    assert set(labels) == set(folders.SENTIMENTS) and min(Counter(labels).values()) > 100
    assert set(folders.word_lists(code)) == {"function words", "common words"}


@pytest.mark.parametrize("code", PLAIN)
def test_praise_blame_and_negation(code):
    assert np.sign(opinions(*PLAIN[code], code=code)).tolist() == [1, -1, -1]


@pytest.mark.parametrize("code", LANGUAGES)
def test_no_word_for_people_has_a_polarity(code):
    words = [word.replace("*", "") for word in folders.lexicon_entries(code, ["people"])["people"]]
    found = polarity(words, code)[:, :EMPHASIS].any(1)
    assert len(words) > 100 and not [word for word, is_polar in zip(words, found) if is_polar]  # noqa: B905


def test_places_and_names_have_no_polarity():
    names = "Nigeria Iraq Syria Paris Mexico Detroit Mohammed Jamal Emily Trump Google Islam"
    assert not polarity(names.split())[:, :EMPHASIS].any()


def test_opinion_is_kept_apart_from_connotation():
    found = polarity(["pain", "horror", "refund"])
    assert not found[:, OPINION].any() and (found[:, 1] < 0).all()


@pytest.mark.parametrize(
    ("worse", "better"),
    [
        ("good, but slow", "slow, but good"),
        ("although it is good, it is slow", "although it is slow, it is good"),
        ("it would be great", "it is great"),
        ("not good", "not, good"),
        ("never\nawful", "never awful"),
        ("not bad", "good"),
    ],
)
def test_grammar(worse, better):
    assert np.diff(opinions(worse, better))[0] > 0


@pytest.mark.parametrize("code", ["en", "ru", "ja"])
def test_what_every_language_types(code):
    good = ":)", "<3", "^_^", "9/10", "⭐⭐⭐⭐⭐", "👍🏽"
    bad = ":-(", ">:(", ":'(", "1/10", "★☆☆☆☆", "🤬"
    silent = "1/10/2024", "https://example.com/best:(", "www.example.com/awful", "&amp;", "<br />"
    found = np.sign(opinions(*good, *bad, *silent, code=code)).tolist()
    assert found == [1] * len(good) + [-1] * len(bad) + [0] * len(silent)


def test_stretched_words_hashtags_and_apostrophes():
    assert (opinions("goooood", "niiiice", "#BestDayEver", "#highlyrecommend") > 0).all()
    assert (
        opinions("baaaad", "#wasteofmoney", "#not_happy", "isnt good", "isn&#39;t good") < 0
    ).all()


@given(st.lists(st.text(max_size=30) | st.sampled_from(["not good", "bad but", "I am blind"])))
def test_a_text_is_read_alike_in_any_batch(texts):
    alone = [polarity([text], "de")[0] for text in texts]
    np.testing.assert_allclose(polarity(texts, "de"), np.reshape(alone, (-1, 3)), atol=1e-6)


WORDS = st.sampled_from(["aaa", "aaab", "aaabb", "bbb", "bbba", "c"])


@given(
    st.lists(
        st.lists(WORDS | st.sampled_from(["aaa*", "bbb*"]), min_size=1, max_size=3), min_size=1
    ),
    st.lists(WORDS, max_size=4),
)
def test_phrases_are_found_as_a_plain_search_finds_them(entries, words):
    phrases = split([" ".join(entry) for entry in entries])
    table = PhraseTable.build(dict.fromkeys(phrases, 1), lambda word: [])

    def length_at(start):
        return max(
            len(phrase)
            * all(
                start + at < len(words) and re.fullmatch(part.replace("*", ".*"), words[start + at])
                for at, part in enumerate(phrase)
            )
            for phrase in phrases
        )

    expected, start = [], 0
    while start < len(words):
        expected += [(start, start + length_at(start))] * bool(length_at(start))
        start += length_at(start) or 1
    found = table.find(*tokenize([" ".join(words)]))
    assert list(zip(found.starts, found.stops, strict=True)) == expected


def test_languages_are_told_apart_in_one_file():
    rows = [(text, code) for code in LANGUAGES for text, _ in folders.starter_rows(code)[::9]]
    texts, codes = zip(*rows, strict=True)
    right = Counter(
        code for code, found in zip(codes, identify(texts), strict=True) if code == found
    )
    assert min(right[code] / codes.count(code) for code in LANGUAGES) > 0.75
    assert right.total() > 0.95 * len(codes)


@pytest.mark.parametrize(
    "text",
    [
        "Appen fungerar inte alls och jag är väldigt besviken",
        "Sovellus ei toimi ja se on todella huono",
        "Додаток не працює, дуже погано і це жахливо",
        "این برنامه خیلی خوب است و من از آن راضی هستم",
        "Η εφαρμογή δεν λειτουργεί",
        "Aplikazioak ez du funtzionatzen eta oso haserre nago zerbitzuarekin",
    ],
)
def test_a_language_that_is_not_shipped_is_not_taken_for_one_that_is(text):
    assert identify([text])[0] not in LANGUAGES


def test_a_kept_lexicon_is_the_compiled_one_and_a_damaged_one_is_replaced(monkeypatch):
    monkeypatch.setenv("DACOMBO_CACHE", "cache")
    expected = shipped_lexicon("th").arrays
    for damage in (False, True, False):
        found = cached_lexicon.__wrapped__("th").arrays
        assert all(np.array_equal(found[name], array) for name, array in expected.items())
        (kept,) = Path("cache/lexicons").iterdir()
        assert kept.stat().st_size > 1000
        if damage:
            kept.write_bytes(b"x")
