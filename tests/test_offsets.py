import numpy as np
import pytest
from helpers import sample
from hypothesis import given
from hypothesis import strategies as st

import dacombo
from dacombo import ComboClassifier
from dacombo.text.repetition import Boilerplate, originals
from dacombo.text.tokens import tokenize
from dacombo.text.typed import clean_all

TEXTS, LABELS = (sample("music")[at] + sample("dvd")[at] for at in (0, 1))
# A quarter are positive, so that a cheerful addition has far to pull.
ROWS = [at for at, label in enumerate(LABELS) if label == "negative" or at % 3 == 0]
POOL, TRUTH = (
    [TEXTS[at].partition("\n")[2] or TEXTS[at] for at in ROWS],
    [LABELS[at] for at in ROWS],
)
ADDITIONS = {
    "signature": lambda at, text: f"{text} Thanks, and best wishes",
    "one word": lambda at, text: f"{text} Thanks!",
    "emoji on most": lambda at, text: text + " 😊" * (at % 4 > 0),
    "prompt": lambda at, text: f"What did you love about it? {text}",
    "template": lambda at, text: f"Order {at}, a perfect delivery on day {at % 28}: {text}",
    "brand": lambda at, text: "Awesome Records: " * (at % 2) + text,
    "topic": lambda at, text: f"{text} {['Wedding', 'Holiday', 'Birthday', 'Gift'][at % 4]}",
}


def fit(pool):
    return ComboClassifier(views=["bow"]).fit(*dacombo.starter(), pool)


@pytest.fixture(scope="module")
def plain():
    return fit(POOL)


@pytest.mark.parametrize("kind", ADDITIONS)
def test_an_addition_that_changes_no_opinion_changes_no_answer(plain, kind):
    pool = [ADDITIONS[kind](at, text) for at, text in enumerate(POOL)]
    model = fit(pool)
    assert model.target_prior_[0] == pytest.approx(plain.target_prior_[0], abs=0.05)
    assert model.score(pool, TRUTH) > plain.score(POOL, TRUTH) - 0.04


def test_boilerplate_is_left_out_in_scoring_and_after_saving():
    signature = " Thanks, and best wishes"
    fit([text + signature for text in POOL]).save("saved")
    signed, bare, alone = dacombo.load("saved").predict_proba(
        [f"Dull{signature}", "Dull", signature]
    )
    assert signed.tolist() == bare.tolist() and alone.max() < 0.51


def test_boilerplate_in_an_unspaced_script():
    rng = np.random.default_rng(0)
    own = ["".join(map(chr, rng.integers(0x4E00, 0x5000, 12))) for _ in range(100)]
    texts = [text + "今後ともよろしくお願いいたします。" for text in own]
    assert Boilerplate.find(texts).strip(texts) == own


def test_neither_a_retweeted_text_nor_ordinary_prose_is_boilerplate():
    retweets = [f"RT @u{at}: this is by far the worst airline that I know" for at in range(60)]
    assert not len(Boilerplate.find(POOL + retweets).keys)


def test_a_forms_ready_made_answers_keep_their_meaning():
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    answers = "The parcel was damaged and useless.", "The parcel was lovely and excellent."
    words = ["it", "was", "on", "the", "way", "to", "my", "home", "in", "May", "with", "them"]
    pool = [f"{answers[of]} {' '.join(rng.choice(words, 5))}" for of in labels]
    assert (fit(pool).predict(pool) == np.array(["negative", "positive"])[labels]).all()


def test_near_duplicates_point_to_their_original():
    texts = [*POOL[:20], f"RT @a: {POOL[3]}", f"{POOL[7]} via b", "Good", "Good one"]
    assert originals(texts).tolist() == [*range(20), 3, 7, 22, 23]


@given(st.lists(st.text("ab &#;<>/:_wA.", max_size=20), max_size=4))
def test_cleaning_a_text_does_not_depend_on_its_batch(texts):
    assert clean_all(texts) == [clean_all([text])[0] for text in texts]


@given(st.lists(st.text("abcde ,\n", max_size=30), min_size=1, max_size=3))
def test_dropping_tokens_is_like_never_having_typed_them(texts):
    tokens = tokenize(texts)[0]
    kept = tokens.keeping(tokens.hashes != tokenize([","])[0].hashes)
    expected = tokenize([text.replace(",", " ") for text in texts])[0]
    for name in ("hashes", "stems", "stemmed", "text_bounds"):
        assert getattr(kept, name).tolist() == getattr(expected, name).tolist()


def test_a_fingerprint_minds_the_order_of_words():
    first, second, same = tokenize(["bad, not good", "good, not bad", "BAD , not  good"])[
        0
    ].fingerprints()
    assert first == same != second
