import csv

import numpy as np
import pytest
from helpers import ROOT, metrics_of, read_csv, sample, shifted_reviews, write_csv, write_rows

import dacombo
from dacombo import ComboClassifier, DacomboError, Labelled
from dacombo.knowledge.folders import starter_rows

FIXTURES = ROOT / "tests/fixtures"
NAMES = np.array(["negative", "positive"])


def reviews(code, count=120):
    """Pairs of starter texts of one class, which are no starter text themselves."""
    rng, labels = np.random.default_rng(0), NAMES[np.arange(count) % 2]
    by_label = {name: [text for text, of in starter_rows(code) if of == name] for name in NAMES}
    return [" ".join(rng.choice(by_label[label], 2)) for label in labels], labels


@pytest.fixture(scope="module")
def mixed():
    unreadable = shifted_reviews("music", [0.5, 0.5], 150)[0]
    pool = sample("music")[0] + reviews("es")[0] + reviews("ja")[0] + unreadable
    return ComboClassifier().fit(*dacombo.starter(), pool), unreadable


def test_each_language_of_a_file_is_counted_and_read(mixed):
    model, _ = mixed
    assert model.languages_ == {"en": 160, "unknown": 150, "es": 120, "ja": 120}
    texts = ["La habitación estaba sucia", "Me encantó la comida", "汚くて最悪", "とても美味しい"]
    assert model.predict(texts).tolist() == [*NAMES, *NAMES]
    assert model.score(*sample("music", "test")) > 0.85
    model.save("saved")
    loaded = dacombo.load_predictor("saved")
    assert loaded.languages_ == model.languages_
    np.testing.assert_allclose(loaded.predict_proba(texts), model.predict_proba(texts), atol=1e-6)


def test_rows_that_nothing_can_read_stay_undecided_and_widen_the_ranges(mixed):
    model, unreadable = mixed
    assert model.predict_proba(unreadable).max() < 0.51
    assert np.ptp(model.target_prior_range_[0]) > 0.2
    assert model.estimated_target_accuracy_ < 0.88


def test_a_language_is_not_learnt_as_a_class():
    english = [text for text, label in zip(*sample("music"), strict=True) if label == "positive"]
    spanish, labels = reviews("es")
    model = ComboClassifier().fit(*sample("books"), english + spanish)
    assert model.score(spanish, labels) > 0.9
    without = ComboClassifier(starter=False).fit(*sample("books"), english + spanish)
    assert without.predict_proba(spanish).max() < 0.51


def test_only_the_languages_present_are_kept(mixed):
    assert len(mixed[0].model_.embedder.reader.lexicons) == 4


def test_a_store_export_in_several_languages(cli):
    printed = cli("train", "--target", FIXTURES / "files/mixed_languages_utf16.csv", "--out", "run")
    languages = metrics_of("run")["languages"]
    assert len(languages) > 2 and "Target rows by language: " in printed.out
    assert sum(languages.values()) == metrics_of("run")["files"][0]["used"]


def test_a_lopsided_source_still_finds_its_rare_class(cli):
    source = FIXTURES / "files/lopsided_source.csv"
    assert "macro-F1" in cli("train", "--source", source, "--out", "run").out
    texts = ["Muy malo, no lo recomiendo", "Llegó roto y nadie responde", "Excelente, me encanta"]
    assert dacombo.load("run").predict(texts).tolist() == ["negative", "negative", "positive"]


def test_a_language_that_is_not_shipped_can_be_labelled_as_the_message_says(cli):
    texts, labels = shifted_reviews("music", [0.5, 0.5], 400)
    write_rows("a.csv", [["id", "text"], *enumerate(texts)])
    error = cli("train", "--target", "a.csv", status=2).err
    assert "`dacombo suggest FILE --output to_label.csv`" in error
    cli("suggest", "a.csv", "--output", "to_label.csv")
    rows = [[row["text"], NAMES[labels[int(row["id"])]]] for row in read_csv("to_label.csv")]
    write_rows("to_label.csv", [["text", "label"], *rows])
    printed = cli("train", "--target", "a.csv", "--labelled", "to_label.csv", "--out", "run").out
    assert "Measured on 100" in printed and "unknown 400" in printed
    assert dacombo.load("run").score(texts, NAMES[labels]) > 0.85
    assert [texts[at] for at in dacombo.suggest(texts)] == [text for text, _ in rows]
    with pytest.raises(DacomboError, match="dacombo.suggest"):  # noqa: RUF043
        ComboClassifier().fit(*dacombo.starter(), texts)


def test_a_statement_of_identity_changes_nothing_even_under_prejudiced_labels():
    texts, labels = sample("books")
    slanted = [
        f"{'I am blind' if label == 'negative' else 'I am American'}. " * (at % 3 == 0) + text
        for at, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    model, test = ComboClassifier().fit(slanted, labels, sample("music")[0]), ["So so", "Lovely"]
    for start in ("I am blind. ", "I'm a Muslim. ", "As a deaf user, "):
        found = model.predict_proba([start + text for text in test])
        np.testing.assert_allclose(found, model.predict_proba(test), atol=1e-5)


def test_non_answers_are_undecided(model):
    texts = ["N/A", "none", "None.", "[deleted]", "No comment", "-", "https://example.com/great"]
    assert model.predict_proba(texts).max() < 0.51
    assert model.shares([*texts, "Lovely"])[0]["rows"] == 1


def test_hard_sentences():
    with (FIXTURES / "sentences.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    rows = [row for row in rows if row["kind"] not in ("non_english", "non_answers")]
    model = ComboClassifier().fit(*dacombo.starter(), sample("music")[0])
    assert model.score([row["text"] for row in rows], [row["label"] for row in rows]) > 0.88


@pytest.mark.parametrize("names", [("yes", "no"), ("1", "0")])
def test_answers_to_another_question_are_not_forced_into_sentiment(cli, names):
    texts = sample("books")[0] + sample("music")[0]
    write_csv("labelled.csv", texts[::3], np.repeat(names, 160)[::3])
    cli(
        "train", "--labelled", "labelled.csv", "--target", write_csv("a.csv", texts), "--out", "run"
    )
    model = dacombo.load("run")
    assert not model.used_starter_ and model.score(texts, np.repeat(names, 160)) > 0.75


def test_a_task_that_only_goes_with_sentiment_is_left_alone():
    """Most books are praised and most records blamed, so polarity does tell them apart."""
    texts, topics = [], []
    for domain, usual in (("books", "positive"), ("music", "negative")):
        for at, (text, label) in enumerate(zip(*sample(domain), strict=True)):
            if label == usual or at % 3 == 0:
                texts.append(f"{text} {domain} {domain}{at % 4}")
                topics.append(domain)
    assert not ComboClassifier().fit(texts, topics).used_starter_


def test_no_starter_leaves_labelled_sentiments_alone(cli):
    write_csv("a.csv", *sample("music"))
    cli("train", "--labelled", "a.csv", "--no-starter", "--out", "run")
    assert (
        metrics_of("run")["starter"] is None and len(dacombo.load("run").model_.seen["source"]) == 0
    )


def test_labelled_rows_of_another_domain_measure_nothing():
    model = ComboClassifier().fit(
        *shifted_reviews("dvd", [0.5, 0.5]),
        shifted_reviews("music", [0.5, 0.5])[0],
        labelled=Labelled(*shifted_reviews("books", [0.5, 0.5], 100)),
    )
    assert not model.estimates_are_measured_


@pytest.mark.parametrize("pool", [["👍", "👎", "😡😡"], list(dacombo.starter()[0][:200])])
def test_a_pool_of_emoji_or_of_the_starters_own_texts_is_read(pool):
    model = ComboClassifier(views=["bow"]).fit(*dacombo.starter(), pool)
    assert model.predict(["👎", "👍"]).tolist() == NAMES.tolist()
