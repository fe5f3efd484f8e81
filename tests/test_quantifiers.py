from dataclasses import replace

import numpy as np
import pytest
from helpers import sample, shifted_reviews
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import dacombo
from dacombo import ComboClassifier, DacomboError, Labelled
from dacombo.adaptation.decision import decision_rule, expected_macro_f1
from dacombo.adaptation.quantifiers import (
    Evidence,
    JointModel,
    black_box_shift,
    expectation_maximisation,
)
from dacombo.inference.calibration import Posterior, flattening

TWO = [[-1.3], [1.3]]


def normal_logits(rng, means, prior, offset=0.0, rows=3000):
    """Exact log-likelihood ratios of unit normals around these means."""
    means = np.array(means, float)
    labels = rng.choice(len(prior), rows, p=prior)
    points = means[labels] + rng.normal(size=(rows, means.shape[1]))
    logits = points @ means.T - (means**2).sum(1) / 2
    return logits + offset * np.eye(len(prior))[0], np.eye(len(prior))[labels]


def evidence(means, prior, offset=0.0, distance=0.3):
    rng = np.random.default_rng(0)
    source = normal_logits(rng, means, np.full(len(prior), 1 / len(prior)))
    return Evidence(*source, normal_logits(rng, means, prior, offset)[0], distance)


def with_opinions(found, positive):
    return replace(
        found, opinions=np.where(np.arange(3000) < 3000 * positive, 0.6, -0.6), sides=(-1, 1)
    )


@pytest.mark.parametrize(
    ("means", "prior"),
    [
        (TWO, [0.85, 0.15]),
        (TWO, [0.2, 0.8]),
        ([[0], [2.5], [-2.5]], [0.3, 0.15, 0.55]),
        (2.2 * np.eye(4), [0.1, 0.2, 0.3, 0.4]),
    ],
)
def test_the_mix_of_known_normals_is_recovered_despite_an_offset(means, prior):
    near, far = (JointModel()(evidence(means, prior, 0.3, distance)) for distance in (0.3, 0.7))
    np.testing.assert_allclose(near.mean(0), prior, atol=0.07)
    assert near.std(0).mean() < far.std(0).mean()


@pytest.mark.parametrize("classic", [expectation_maximisation, black_box_shift])
def test_the_classics_are_right_until_there_is_an_offset(classic):
    assert classic(evidence(TWO, [0.2, 0.8]))[0, 0] == pytest.approx(0.2, abs=0.03)
    shifted = with_opinions(evidence(TWO, [0.2, 0.8], offset=4), 0.8)
    assert classic(shifted)[0, 0] > 0.5
    assert JointModel()(shifted)[:, 0].mean() == pytest.approx(0.2, abs=0.07)


def test_witnesses_that_disagree_widen_the_range():
    weak = evidence([[-0.6], [0.6]], [0.2, 0.8], distance=0.4)
    agreed, opposed = (JointModel()(with_opinions(weak, share))[:, 0] for share in (0.8, 0.25))
    assert opposed.std() > 1.5 * agreed.std()


def test_an_order_is_found_only_where_there_is_one():
    assert evidence([[0], [2], [-2]], [0.3, 0.3, 0.4]).order[1] == 0
    assert evidence(2 * np.eye(3), [0.3, 0.3, 0.4]).order is None


def test_flattening_keeps_the_trend_and_shrinks_the_middle():
    matrix = flattening(np.array([2, 0, 1]), 0.25)
    np.testing.assert_allclose(np.array([[0, 1, -1], [4, 0, 0]]) @ matrix, [[0, 1, -1], [1, 0, 0]])


@given(st.integers(0, 99), st.integers(2, 4))
def test_expected_macro_f1_of_known_labels_is_scikit_learns(seed, classes):
    rng = np.random.default_rng(seed)
    truth, decided = np.arange(40) % classes, rng.integers(classes, size=40)
    found = expected_macro_f1(np.eye(classes)[truth][None], decided[None])
    assert found[0, 0] == pytest.approx(f1_score(truth, decided, average="macro"))


def test_the_threshold_is_about_the_best_for_macro_f1():
    prior = np.array([0.08, 0.92])
    logits, labels = normal_logits(np.random.default_rng(0), [[-0.7], [0.7]], prior, rows=4000)
    exact = Posterior(np.ones(200), np.tile(np.log(prior), (200, 1)), np.tile(prior, (200, 1)))

    def macro_f1(decided):
        return f1_score(labels.argmax(1), decided, average="macro")

    found = macro_f1(decision_rule(exact, logits)(logits).argmax(1))
    assert found > max(macro_f1(np.diff(logits)[:, 0] > at) for at in np.arange(-4, 1, 0.2)) - 0.015
    assert found > macro_f1(exact.centre(logits).argmax(1)) + 0.03


def test_a_quantifier_can_be_passed_in():
    source, pool = (
        shifted_reviews("books", [0.5, 0.5], 200),
        shifted_reviews("music", [0.3, 0.7])[0],
    )

    def mix(quantifier):
        return ComboClassifier(views=["bow"], rounds=0, quantifier=quantifier).fit(*source, pool)

    own = mix(lambda found: np.array([[0.4, 0.6]]))
    assert own.target_prior_[0] == pytest.approx(0.4, abs=0.01)
    own.save("saved")
    assert dacombo.load("saved").target_prior_.tolist() == own.target_prior_.tolist()
    assert mix("bbse").target_prior_[0] == pytest.approx(0.3, abs=0.1)
    with pytest.raises(DacomboError, match="rows of 2 shares"):
        mix(lambda found: [1, 2, 3])


@pytest.mark.parametrize("labels", [0, 60])
def test_train_and_shares_give_one_answer_with_retweets_too(labels):
    texts, truth = sample("music")
    pool = [*texts, *(f"RT @user{at}: {texts[at % 2]}" for at in range(200)), "N/A", ""]
    model = ComboClassifier().fit(
        *dacombo.starter(),
        pool,
        labelled=Labelled(texts[-labels:][:labels], truth[-labels:][:labels]),
    )
    found = [[share[key] for key in ("share", "low", "high")] for share in model.shares(pool)]
    np.testing.assert_allclose(
        found, np.c_[model.target_prior_, model.target_prior_range_], atol=2e-3
    )
    negatives = (80 + 100 * truth[:2].count("negative")) / 360
    assert found[0][1] < negatives < found[0][2]


def test_repeats_are_no_further_evidence(model):
    texts = sample("dvd")[0][:10]
    once, often = (model.shares(texts * times)[0] for times in (1, 50))
    assert often["high"] - often["low"] == pytest.approx(once["high"] - once["low"], abs=0.001)


def test_a_suggested_sample_is_known_to_be_fair_even_if_it_splits_evenly():
    pool, labels = shifted_reviews("music", [0.25, 0.75], 1200)
    chosen = np.array(dacombo.suggest(pool, 240))
    even = np.r_[chosen[labels[chosen] == 0][:30], chosen[labels[chosen] == 1][:30]]
    others = np.r_[np.flatnonzero(labels == 0)[:30], np.flatnonzero(labels)[:30]]
    for rows, is_fair in ((even, True), (others, False)):
        model = ComboClassifier(views=["bow"], rounds=0).fit(
            *shifted_reviews("books", [0.5, 0.5], 300),
            pool,
            labelled=Labelled([pool[row] for row in rows], labels[rows]),
        )
        assert model.estimates_are_measured_ == is_fair


def test_labelled_rows_alone_give_no_range_of_zero_width():
    model = ComboClassifier().fit([], [], labelled=Labelled(*sample("music")))
    assert (
        min(np.ptp(model.target_prior_range_[0]), np.ptp(model.estimated_target_accuracy_range_))
        > 0.02
    )
