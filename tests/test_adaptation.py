import numpy as np
import pytest
from helpers import corpus_of, sample, shifted_reviews
from hypothesis import given
from hypothesis import strategies as st

from dacombo import ComboClassifier, Labelled
from dacombo.config import Settings
from dacombo.core.arrays import softmax
from dacombo.training.calibration import fit_calibration, match_prior
from dacombo.training.folds import Learner
from dacombo.training.training_set import TrainingSet

EVEN = [0.5, 0.5]


def adapted(source_mix, target_mix, pool=600, **settings):
    model = ComboClassifier(**settings).fit(
        *shifted_reviews("books", source_mix),
        target_texts=shifted_reviews("music", target_mix, pool)[0],
    )
    return model, model.score(*shifted_reviews("music", target_mix, seed=1))


def foreign(texts):
    return [text.translate(str.maketrans("sfm", "ωφμ")) for text in texts]


@pytest.mark.parametrize(
    ("head", "source_mix", "target_mix"),
    [
        ("logistic", EVEN, EVEN),
        ("logistic", EVEN, [0.15, 0.85]),
        ("logistic", [0.25, 0.75], [0.8, 0.2]),
        ("logistic", [0.3, 0.3, 0.4], [0.6, 0.25, 0.15]),
        ("mlp", [0.25, 0.75], [0.8, 0.2]),
        ("mlp", [0.3, 0.3, 0.4], [0.6, 0.25, 0.15]),
    ],
)
def test_adaptation_gains_and_its_ranges_cover_the_truth(head, source_mix, target_mix):
    model, accuracy = adapted(source_mix, target_mix, head=head)
    assert accuracy > adapted(source_mix, target_mix, head=head, adapt=False)[1] + 0.01
    np.testing.assert_allclose(model.target_prior_, target_mix, atol=0.1)
    low, high = model.target_prior_range_.T
    assert (low - 0.02 <= target_mix).all() and (high + 0.02 >= target_mix).all()
    assert model.estimated_target_accuracy_ == pytest.approx(accuracy, abs=0.06)


@pytest.mark.parametrize("limit", ["_FOLD_POOL_TEXTS", "MAX_POOL_TEXTS"])
def test_a_large_sorted_pool_is_sampled_fairly(monkeypatch, limit):
    monkeypatch.setattr(f"dacombo.pipeline.{limit}", 1000)
    pool, labels = shifted_reviews("music", EVEN, 3000)
    pool = [pool[row] for row in labels.argsort()]
    model = ComboClassifier(views=["bow"]).fit(*shifted_reviews("books", EVEN, 250), pool)
    assert model.target_prior_[1] == pytest.approx(0.5, abs=0.08)
    assert model.score(*shifted_reviews("music", EVEN, seed=1)) > 0.9


@pytest.mark.parametrize("count", [0, 60])
def test_near_duplicates_in_the_pool_leave_the_model_right_for_new_texts(count):
    rng, mix = np.random.default_rng(0), [0.3, 0.7]
    texts, labels = shifted_reviews("music", mix, 150)
    pool = [f"{text} n{rng.integers(10**6)}" for text in texts for _ in range(10)]
    model = ComboClassifier(views=["bow"]).fit(
        *shifted_reviews("books", EVEN), pool, labelled=Labelled(texts[:count], labels[:count])
    )
    test, truth = shifted_reviews("music", mix, seed=1)
    assert model.score(test, truth) > 0.9
    assert model.shares(test)[1]["share"] == pytest.approx(truth.mean(), abs=0.15)


def test_the_pools_own_texts_get_no_more_confidence_than_new_ones():
    model, _ = adapted(EVEN, EVEN)
    seen, new = (
        model.predict_proba(shifted_reviews("music", EVEN, seed=seed)[0]) for seed in (0, 1)
    )
    assert seen.max(1).mean() == pytest.approx(new.max(1).mean(), abs=0.025)


@given(st.lists(st.floats(0.05, 1), min_size=2, max_size=5), st.floats(0.01, 3), st.floats(-9, 9))
def test_a_matched_prior_is_the_mean_probability(weights, scale, offset):
    prior = np.array(weights) / sum(weights)
    logits = np.random.default_rng(0).normal(0, scale, (200, len(prior))) + offset * prior
    np.testing.assert_allclose(
        softmax(logits + match_prior(logits, prior)).mean(0), prior, atol=1e-3
    )


def test_calibration_recovers_a_known_slope_and_bias():
    logits = np.random.default_rng(0).normal(0, 3, (5000, 3))
    truth = softmax(0.4 * logits + [1, 0, -1])
    np.testing.assert_allclose(fit_calibration(logits, truth)(logits), truth, atol=0.01)


@pytest.mark.parametrize("stated", [[0.1, 0.9], {1: 0.9, 0: 0.1}])
@pytest.mark.parametrize("pool", [10, 30, 600])
def test_a_stated_mix_is_used(stated, pool):
    model, accuracy = adapted(EVEN, [0.1, 0.9], pool, target_prior=stated)
    assert model.target_prior_.tolist() == [0.1, 0.9]
    assert accuracy > adapted(EVEN, [0.1, 0.9], pool, adapt=False)[1]


def test_a_stated_mix_holds_without_self_training_and_under_a_lopsided_source():
    pool = shifted_reviews("music", EVEN, 90, shared=0.02)[0]
    model = ComboClassifier(target_prior=EVEN).fit(*shifted_reviews("books", [0.05, 0.95]), pool)
    assert model.predict(pool).mean() == pytest.approx(0.5, abs=0.1)


def test_a_small_pool_is_not_self_trained_and_says_so(caplog):
    assert adapted(EVEN, EVEN, 30)[1] > 0.75
    assert "fewer than 100" in caplog.text


def test_giving_up_widens_the_ranges(caplog):
    pool = foreign(shifted_reviews("music", EVEN)[0])
    lost = ComboClassifier().fit(*shifted_reviews("books", EVEN), target_texts=pool)
    assert "say too little" in caplog.text
    assert lost.estimated_target_accuracy_ < 0.65
    near, _ = adapted(EVEN, EVEN)
    assert np.ptp(lost.estimated_target_accuracy_range_) > 2 * np.ptp(
        near.estimated_target_accuracy_range_
    )
    assert np.ptp(lost.target_prior_range_[0]) > 0.6


def test_sources_of_opposite_mixes_are_pooled_as_domains():
    books, dvd = shifted_reviews("books", [0.9, 0.1]), shifted_reviews("dvd", [0.1, 0.9])
    texts = [f"{text} novel page" for text in books[0]] + [f"{text} film disc" for text in dvd[0]]
    test, truth = shifted_reviews("music", EVEN, seed=1)

    def accuracy(**domains):
        model = ComboClassifier(adapt=False).fit(texts, np.r_[books[1], dvd[1]], **domains)
        return model.score([f"{text} film disc" for text in test], truth)

    assert accuracy(source_domains=np.repeat(["books", "dvd"], 600)) > accuracy() + 0.02


def test_a_source_file_for_each_class_is_one_domain():
    texts, labels = shifted_reviews("books", [0.2, 0.8])
    apart, together = (
        ComboClassifier().fit(texts, labels, source_domains=of) for of in (labels, None)
    )
    np.testing.assert_allclose(apart.predict_proba(texts), together.predict_proba(texts), atol=0.02)


def test_shuffled_labels_leave_held_out_accuracy_at_chance():
    texts, labels = shifted_reviews("books", EVEN)
    shuffled = np.random.default_rng(0).permutation(labels)
    # Twice over, as a text that straddled the folds would be recognised.
    model = ComboClassifier().fit(
        texts + [text.upper() for text in texts],
        [*shuffled, *shuffled],
        shifted_reviews("music", EVEN)[0],
    )
    assert model.source_accuracy_ == pytest.approx(0.5, abs=0.06)


def test_a_fold_does_not_see_its_own_labels():
    corpus = corpus_of(*sample("books"), Settings())
    learner, rows = Learner(corpus.blocks, corpus.rows, Settings()), corpus.rows
    before, held_out = learner.fit_folds([rows] * 4).logits, learner.folds == 0
    rows.labels[held_out] = rows.labels[held_out, ::-1]
    after = learner.fit_folds([rows] * 4).logits
    assert np.array_equal(after[0], before[0]) and not np.allclose(after[1], before[1])


@pytest.mark.parametrize(
    "text", ["", "  ", "...", "とても良い作品でした", "Ce disque est vraiment magnifique"]
)
def test_unknown_text_gets_no_confident_answer(model, text):
    assert model.predict_proba([text]).max() < 0.55


def test_a_smaller_source_leaves_more_doubt_about_the_slope():
    pool = shifted_reviews("music", EVEN)[0]
    few, many = (
        ComboClassifier(views=["bow"], rounds=0).fit(*shifted_reviews("books", EVEN, rows), pool)
        for rows in (100, 1600)
    )
    doubts = [np.log(of.model_.assessment.domains[0].posterior.slopes).std() for of in (few, many)]
    assert doubts[0] > 2 * doubts[1]


@pytest.mark.parametrize("weight", [1e-9, 1 / 600, 1e4])
def test_source_weights_of_any_size_give_finite_ranges(weight):
    pool = shifted_reviews("music", EVEN)[0]
    model = ComboClassifier(views=["bow"]).fit(
        *shifted_reviews("books", EVEN), pool, sample_weight=np.full(600, weight)
    )
    ranges = [model.estimated_target_accuracy_range_, *model.target_prior_range_]
    assert np.isfinite(ranges).all() and np.isfinite(model.shares(pool)[0]["share"])


def test_a_tiny_source_says_nothing_of_the_mix():
    model = ComboClassifier().fit(["good", "bad"], [1, 0], sample("music")[0])
    assert np.ptp(model.target_prior_range_[0]) > 0.8


def test_sampling_a_large_pool_keeps_a_repeated_texts_share():
    pool = [f"text {number}" for number in range(9000)] + ["great"] * 1000
    sampled, _ = TrainingSet.of(["a", "b"], [0, 1], pool).sample(900)
    assert sampled.pool_counts.max() / sampled.pool_counts.sum() == pytest.approx(0.1, abs=0.01)
