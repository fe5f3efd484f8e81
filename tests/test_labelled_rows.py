from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
from helpers import contents, metrics_of, read_csv, sample, shifted_reviews, write_csv, write_rows
from sklearn.model_selection import cross_val_score

from dacombo import ComboClassifier, DacomboError, Labelled, Unlabelled

MIX = [0.2, 0.8]
SOURCE = shifted_reviews("books", [0.5, 0.5], 300, shared=0.05)
POOL, TRUTH = shifted_reviews("music", MIX, 800, shared=0.05)
TEST = shifted_reviews("music", MIX, 800, seed=1, shared=0.05)


def fit(rows, source=SOURCE, labels=TRUTH, **settings):
    labelled = Labelled([POOL[row] for row in rows], labels[rows])
    return ComboClassifier(views=["bow"], **settings).fit(*source, POOL, labelled=labelled)


@pytest.fixture(scope="module")
def unlabelled():
    return fit([])


@pytest.mark.parametrize("head", ["logistic", "mlp"])
def test_labels_narrow_the_ranges_and_measure_the_accuracy(unlabelled, head):
    model = fit(np.arange(100), head=head)
    low, high = model.target_prior_range_[0]
    counting = 2 * 1.645 * np.sqrt(0.2 * 0.8 / 100)
    assert model.estimates_are_measured_ and not unlabelled.estimates_are_measured_
    assert low < 1 - TRUTH.mean() < high and high - low < counting
    assert model.score(*TEST) > unlabelled.score(*TEST) - 0.01
    assert model.estimated_target_accuracy_ == pytest.approx(model.score(*TEST), abs=0.05)


def test_a_rare_class_is_still_predicted_when_clear_rows_have_wrong_labels(unlabelled):
    noisy, order = TRUTH.copy(), unlabelled.predict_proba(POOL[:100])[:, 1].argsort()
    noisy[order[:8]], noisy[order[-8:]] = 1, 0
    model = fit(np.arange(100), labels=noisy)
    assert model.predict(TEST[0]).mean() == pytest.approx(TEST[1].mean(), abs=0.07)


def test_no_row_vouches_for_itself():
    noise = np.random.default_rng(0).integers(2, size=len(POOL))
    assert fit(np.arange(300), labels=noise).estimated_target_accuracy_ < 0.6


@pytest.mark.parametrize(
    "kind", ["fifty of each", "nearly ten of each", "doubtful", "one class", "ten of one class"]
)
def test_an_unfair_sample_gives_no_confident_wrong_mix(unlabelled, kind):
    rows = {
        "fifty of each": np.r_[np.flatnonzero(TRUTH == 0)[:50], np.flatnonzero(TRUTH)[:50]],
        "nearly ten of each": np.r_[np.flatnonzero(TRUTH == 0)[:11], np.flatnonzero(TRUTH)[:10]],
        "ten of one class": np.flatnonzero(TRUTH == 0)[:10],
        "doubtful": unlabelled.predict_proba(POOL).max(1).argsort()[:100],
        "one class": np.flatnonzero(TRUTH == 0)[:40],
    }[kind]
    model = fit(rows)
    low, high = model.target_prior_range_[0]
    assert not model.estimates_are_measured_ and low < 1 - TRUTH.mean() < high


def test_ten_labels_with_a_class_missing():
    texts, labels = shifted_reviews("music", [0.45, 0.05, 0.5], 300)
    rows = np.flatnonzero(labels != 1)[:10]
    model = ComboClassifier().fit(
        *shifted_reviews("books", [0.3, 0.3, 0.4]),
        texts,
        labelled=Labelled([texts[row] for row in rows], labels[rows]),
    )
    assert model.classes_.tolist() == [0, 1, 2] and model.score(texts, labels) > 0.85


def test_labels_without_a_source_or_a_pool():
    assert fit(np.arange(300), source=([], [])).score(*TEST) > 0.85
    alone = ComboClassifier().fit(*SOURCE, labelled=Labelled(POOL[:200], TRUTH[:200]))
    assert alone.target_prior_[1] == pytest.approx(TRUTH[:200].mean(), abs=0.03)


def test_blank_labels_are_passed_over_and_strange_ones_refused():
    assert Labelled(["a", "b", "c", "d"], [1, None, "", np.nan]).rows == [("a", 1)]
    with pytest.raises(DacomboError, match="'yes'; choose from 0, 1"):
        ComboClassifier().fit(*SOURCE, POOL, labelled=Labelled(["a"], ["yes"]))
    with pytest.raises(DacomboError, match="Labelled"):
        ComboClassifier().fit(*SOURCE, POOL, labelled=(["a"], [1]))


def test_labelled_rows_arrive_whole_in_cross_validation():
    counts = cross_val_score(
        ComboClassifier(views=["bow"], rounds=0),
        *SOURCE,
        cv=2,
        params={"target_texts": Unlabelled(POOL), "labelled": Labelled(POOL[:300], TRUTH[:300])},
        scoring=lambda fitted, *_: len(fitted.model_.seen["labelled"]),
    )
    assert counts.tolist() == [300, 300]


def test_suggestions_are_distinct_new_and_spread_evenly_over_the_scores(unlabelled):
    chosen = unlabelled.suggest(["", *POOL, *(text.upper() for text in POOL)], n=80)
    rows = np.array(chosen) - 1
    ranks = unlabelled.predict_proba(POOL)[:, 1].argsort().argsort()
    assert len(set(chosen)) == 80 and rows.min() >= 0 and rows.max() < len(POOL)
    assert abs(np.sort(ranks[rows]) - np.arange(5, 800, 10)).max() <= 20
    assert abs(np.corrcoef(ranks[rows], np.arange(80))[0, 1]) < 0.4
    assert not set(fit(rows).suggest(POOL, n=1000)) & set(rows.tolist())


def test_two_rounds_of_labelling_and_the_targets_own_labels_change_nothing(cli, run_folder):
    texts, labels = sample("music")
    write_rows("music.csv", [["id", "text"], *enumerate(texts)])

    def label(name, count, *flags):
        cli("suggest", run_folder, "music.csv", "--rows", 40, "--output", name, *flags)
        rows = read_csv(name)
        assert list(rows[0]) == ["id", "text", "label"] and not any(row["label"] for row in rows)
        filled = [
            [*list(row.values())[:2], labels[int(row["id"])] * (at < count)]
            for at, row in enumerate(rows)
        ]
        write_rows(name, [list(rows[0]), *filled])
        return {row["id"] for row in rows[:count]}

    assert not label("one.csv", 25) & label("two.csv", 40, "--labelled", "one.csv")
    before = Path("one.csv").read_bytes()
    cli("suggest", run_folder, "music.csv", "--output", "one.csv", status=2)
    assert Path("one.csv").read_bytes() == before
    for name, column in {"true": labels, "flipped": labels[::-1]}.items():
        printed = cli(
            "train",
            "--source",
            run_folder.parent / "books.csv",
            "--out",
            name,
            "--target",
            write_csv("music.csv", texts, column),
            "--labeled",
            "one.csv",
            "two.csv",
        ).out
        assert "Measured on 65 labelled rows" in printed
    assert contents("true/checkpoint") == contents("flipped/checkpoint")
    assert metrics_of("true")["target"]["rows"] == len(texts) - 65


def test_recall_catches_about_the_share_asked_for(cli):
    fit(np.arange(200)).save("model")
    write_csv("test.csv", *TEST)
    for share in (0.8, 0.95):
        cli("predict", "model", "test.csv", "--recall", f"0={share}", "--output", "out.csv")
        rows = [row for row in read_csv("out.csv") if row["label"] == "0"]
        assert np.mean([row["flagged"] == "True" for row in rows]) == pytest.approx(share, abs=0.1)
        assert all((row["flagged"] == "True") == (row["prediction"] == "0") for row in rows)
    for word in ("0=2", "0.9", "spam=0.9", "0=0"):
        assert "--recall" in cli("predict", "model", "--text", "a", "--recall", word, status=2).err


def test_a_stated_mix_that_the_labels_contradict_is_refused():
    with pytest.raises(DacomboError, match="target_prior says 60% 0, but"):
        fit(np.arange(100), target_prior=[0.6, 0.4])
    assert fit(np.arange(100), target_prior=MIX).target_prior_.tolist() == MIX


@pytest.mark.parametrize("repeated", [0, 700])
def test_ranges_allow_for_a_text_that_fills_half_the_pool(repeated):
    pool, truth = POOL + [POOL[repeated]] * 800, np.r_[TRUTH, [TRUTH[repeated]] * 800]
    model = ComboClassifier(views=["bow"]).fit(
        *SOURCE, pool, labelled=Labelled(POOL[:100], TRUTH[:100])
    )
    for (low, high), found in zip(
        (model.target_prior_range_[1], model.estimated_target_accuracy_range_),
        (truth.mean(), model.score(pool, truth)),
        strict=True,
    ):
        assert low < found < high


@pytest.mark.parametrize("pool", [["", " "], POOL[500:510]])
def test_labelled_rows_stand_for_a_target_that_has_fewer_texts(pool):
    model = ComboClassifier(views=["bow"]).fit(
        *SOURCE, pool, labelled=Labelled(POOL[:300], TRUTH[:300])
    )
    assert model.estimates_are_measured_
    assert model.target_prior_[1] == pytest.approx(TRUTH[:300].mean(), abs=0.02)


def test_suggest_hides_an_earlier_prediction(cli, run_folder):
    cli(
        "predict",
        run_folder,
        write_csv("in.csv", sample("dvd")[0]),
        "--probabilities",
        "--output",
        "scored.parquet",
    )
    cli("suggest", run_folder, "scored.parquet", "--output", "rows.parquet")
    assert pyarrow.parquet.read_schema("rows.parquet").names == ["text", "label"]


def test_a_named_label_column_wins_over_one_that_suggest_did_not_add(cli):
    texts, labels = sample("music")
    write_rows("a.csv", [["text", "label", "mood"], *zip(texts, "xy" * 80, labels, strict=True)])
    cli("train", "--labelled", "a.csv", "--label-column", "mood", "--out", "run")
    assert metrics_of("run")["classes"] == ["negative", "positive"]
