import numpy as np
import pytest
from helpers import metrics_of, read_csv, sample, shifted_reviews, write_csv

import dacombo
from dacombo import ComboClassifier, DacomboError, Labelled
from dacombo.core.inputs import identity

DOMAINS = ("books", "dvd", "music")


def test_the_starter_is_apart_from_the_sample():
    texts, labels = dacombo.starter(classes=3)
    keys = set(map(identity, texts))
    assert len(keys) == len(texts) >= 1500
    assert set(labels) - set(dacombo.starter()[1]) == {"neutral"}
    for domain in DOMAINS:
        for text in sample(domain)[0] + sample(domain, "test")[0]:
            assert not keys & {identity(text), identity(text.partition("\n")[2])}


@pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
def test_which_label_is_which_is_learnt(names):
    texts, labels = sample("books")
    model = ComboClassifier().fit(texts, [names[label == "positive"] for label in labels])
    assert model.used_starter_
    assert tuple(model.predict(["rude staff and a filthy room", "superb"])) == names


def test_a_lopsided_source_leaves_very_bad_negative():
    texts, labels = sample("books")
    rows = [at for at, label in enumerate(labels) if label == "positive" or at % 8 == 1]
    model = ComboClassifier().fit([texts[at] for at in rows], [labels[at] for at in rows])
    assert model.predict(["very bad", "very good"]).tolist() == ["negative", "positive"]


@pytest.mark.parametrize(
    "data",
    [
        (sample("books")[0] + sample("music")[0], ["books"] * 160 + ["music"] * 160),
        shifted_reviews("books", [0.5, 0.5], 200),
    ],
    ids=["topics", "another language"],
)
def test_where_it_does_not_apply_it_changes_nothing(data):
    on, off = (ComboClassifier(starter=starter).fit(*data) for starter in (True, False))
    assert not on.used_starter_
    assert np.array_equal(on.predict_proba(data[0]), off.predict_proba(data[0]))


@pytest.mark.parametrize("flags", [[], ["--three-classes"]])
def test_a_target_alone_is_enough(cli, flags):
    target = write_csv("music.csv", *sample("music"))
    assert "shipped starter" in cli("train", "--target", target, *flags, "--out", "run").out
    run = metrics_of("run")
    assert len(run["classes"]) == 2 + len(flags) and run["starter"] == "source"
    assert run["target_accuracy"] > (0.7 if flags else 0.85)
    cli("report", "run")
    in_python = ComboClassifier().fit(*dacombo.starter(2 + len(flags)), sample("music")[0])
    texts = sample("dvd")[0]
    assert np.array_equal(in_python.predict_proba(texts), dacombo.load("run").predict_proba(texts))


def test_text_that_the_starter_cannot_read_is_refused_unless_it_has_labels(cli):
    texts, labels = shifted_reviews("music", [0.5, 0.5], 300)
    error = cli("train", "--target", write_csv("a.csv", texts), status=2).err
    assert all(flag in error for flag in ("--source", "--labelled", "--encoder"))
    with pytest.raises(DacomboError, match="cannot read"):
        ComboClassifier().fit(*dacombo.starter(), texts)
    names = np.array(["negative", "positive"])[labels]
    model = ComboClassifier().fit(
        *dacombo.starter(), texts, labelled=Labelled(texts[:100], names[:100])
    )
    assert not model.used_starter_ and model.score(texts[100:], names[100:]) > 0.85


def test_the_run_says_when_it_used_the_starter(cli):
    pair = ("train", "--corpus", "sample", "--pair", "books-music")
    assert "shipped knowledge" in cli(*pair, "--out", "with").out
    assert "shipped knowledge" not in cli(*pair, "--no-starter", "--out", "without").out
    assert "polarity" not in dacombo.load("without").embed(["good"])
    assert "--source" in cli("train", "--target", "with/config.toml", "--no-starter", status=2).err


def test_a_text_with_nothing_known_in_it_is_left_undecided(cli, run_folder):
    write_csv("in.csv", ["とても良い", "...", "exquisite", ""])
    assert (
        "1 predicted, 2 undecided, 1 blank"
        in cli("predict", run_folder, "in.csv", "--output", "o.csv").err
    )
    assert [row["prediction"] for row in read_csv("o.csv")] == ["", "", "positive", ""]


def test_three_classes_are_ordered_by_their_polarity():
    texts, labels = sample("music")
    pool = [text for at, text in enumerate(texts) if labels[at] == "negative" or at % 8 == 0]
    assert ComboClassifier().fit(*dacombo.starter(3), pool).target_prior_[0] > 0.6
