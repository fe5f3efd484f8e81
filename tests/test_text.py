import re
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dacombo.config import Settings
from dacombo.text.documents import Documents, by_chunk
from dacombo.text.tokens import tokenize
from dacombo.text.vocabulary import Vocabulary


def words(text, **options):
    tokens, spelling = tokenize([text], **options)
    return [spelling.phrase(index, 1) for index in range(len(tokens.hashes))]


def terms(texts, **settings):
    vocabulary = Vocabulary.fit(texts, Settings(**settings))
    documents = vocabulary.read(texts)
    names = vocabulary.feature_names(range(len(vocabulary.keys)), texts)
    rows = (documents.terms @ np.eye(len(names), dtype=np.float32)).astype(int).tolist()
    return [{name: count for name, count in zip(names, row, strict=True) if count} for row in rows]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I give it a 1!", ["i", "give", "it", "a", "1", "!"]),
        ("don't, don’t, don´t", ["don", "t", ",", "don", "t", ",", "don", "t"]),
        ("काम कम किताब", ["काम", "कम", "किताब"]),
        ("ok👍👎❤️", ["ok", "👍", "👎", "❤"]),
        ("ＧＲＥＡＴ Straße İyi", ["great", "strasse", "iyi"]),
        ("良いCDｶﾞ", ["良", "い", "cd", "ガ"]),
        ("ดีมาก", ["ดี", "ม", "า", "ก"]),
        ("wun\u00adderbar\0a\x85b\ud800", ["wunderbar", "a", "b"]),
        (unicodedata.normalize("NFD", "déçu"), ["déçu"]),
    ],
)
def test_tokens(text, expected):
    assert words(text) == expected


def test_mecab_gives_words():
    assert words("とても面白い映画", mecab=True) == ["とても", "面白い", "映画"]
    assert words("映画\ud800と\0本", mecab=True) == ["映画", "と", "本"]


def test_unspaced_scripts_get_one_more_character():
    assert terms(["很好看 a b"], ngrams=1)[0].keys() == {"很", "好", "看", "很好", "好看", "a", "b"}


def test_no_ngram_spans_a_headline_and_stems_pool_inflections():
    first, second = terms(["bad\r\nboring", "boringly"])
    assert first.keys() == {"bad", "boring", "boring*"}
    assert second.keys() == {"boringly", "boring*"}


def test_a_stem_is_shown_by_its_commonest_word():
    assert "mediocre*" in terms(["mediocrity", "mediocre", "so mediocre"])[0]


def test_words_past_the_ten_thousandth_count():
    assert terms(["word " * 70_000 + "awful"], ngrams=1)[0]["awful"] == 1


@given(st.lists(st.text("abc ,", max_size=30).map("a ".__add__), min_size=1, max_size=6))
def test_counts_agree_with_a_regular_expression(texts):
    def count(text):
        tokens = re.findall(r"\w+|,", text)
        return Counter(
            tuple(tokens[i : i + n]) for n in (1, 2, 3) for i in range(len(tokens) - n + 1)
        )

    for text, found in zip(texts, terms(texts, stems=False), strict=True):
        assert {tuple(re.findall(r"\w+|,", name)): n for name, n in found.items()} == count(text)


@given(st.lists(st.text(max_size=40), min_size=1, max_size=5))
def test_any_text_has_the_same_tokens_in_any_batch(texts):
    alone = np.concatenate([tokenize([text])[0].hashes for text in texts])
    assert np.array_equal(tokenize(texts)[0].hashes, alone)


def test_more_texts_than_a_chunk_holds():
    texts = ["a", "b b"] * 5000
    vocabulary = Vocabulary.fit(texts, Settings(ngrams=1))
    documents = Documents.join(by_chunk(vocabulary.read, texts, ""))
    assert documents.terms.row_sums().tolist() == [1, 2] * 5000
