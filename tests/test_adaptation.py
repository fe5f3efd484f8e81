import numpy as np
import pytest
from helpers import corpus_of, sample, shifted_reviews
from scipy.stats import norm

from dacombo import ComboClassifier
from dacombo.adaptation.mixture import SHARES, fit_mixture, open_belief
from dacombo.config import Settings
from dacombo.core.arrays import softmax
from dacombo.training.calibration import fit_calibration
from dacombo.training.folds import Learner

EVEN = [0.5, 0.5]


def adapted(source_mix, target_mix, pool=600, **settings):
    model = ComboClassifier(**settings).fit(
        *shifted_reviews("books", source_mix),
        target_texts=shifted_reviews("music", target_mix, pool)[0],
    )
    return model, model.score(*shifted_reviews("music", target_mix, seed=1))


@pytest.mark.parametrize("head", ["logistic", "mlp"])
@pytest.mark.parametrize(
    ("source_mix", "target_mix"), [(EVEN, EVEN), (EVEN, [0.15, 0.85]), ([0.25, 0.75], [0.8, 0.2])]
)
def test_adaptation_gains_and_finds_the_mix(head, source_mix, target_mix):
    model, accuracy = adapted(source_mix, target_mix, head=head)
    assert accuracy > adapted(source_mix, target_mix, head=head, adapt=False)[1] + 0.01
    np.testing.assert_allclose(model.target_prior_, target_mix, atol=0.08)
    assert model.estimated_target_accuracy_ == pytest.approx(accuracy, abs=0.05)


def test_a_large_sorted_pool_is_sampled_fairly(monkeypatch):
    monkeypatch.setattr("dacombo.adaptation.self_training._FOLD_POOL_ROWS", 0)
    pool, labels = shifted_reviews("music", EVEN, 3000)
    pool = [pool[row] for row in labels.argsort()]
    model = ComboClassifier(views=["bow"]).fit(*shifted_reviews("books", EVEN, 250), pool)
    assert model.target_prior_[1] == pytest.approx(0.5, abs=0.08)
    assert model.score(*shifted_reviews("music", EVEN, seed=1)) > 0.9


def test_the_pools_own_texts_get_no_more_confidence_than_new_ones():
    model, _ = adapted(EVEN, EVEN)
    seen, new = (
        model.predict_proba(shifted_reviews("music", EVEN, seed=seed)[0]) for seed in (0, 1)
    )
    assert seen.max(1).mean() == pytest.approx(new.max(1).mean(), abs=0.025)


@pytest.mark.parametrize("share", [0.15, 0.5, 0.8])
def test_the_mixture_recovers_known_gaussians(share):
    rng = np.random.default_rng(0)

    def draw(share, gap, offset):
        labels = (rng.random(4000) < share).astype(int)
        odds = offset + gap * (labels - 0.5) + rng.normal(0, gap**0.5, len(labels))
        return np.stack([-odds, odds], 1) / 2, np.eye(2)[labels]

    mixture = fit_mixture(*draw(0.5, 6, 0), draw(share, 5, 0.4)[0], open_belief(0.5), 100, False)
    threshold = -np.log(share / (1 - share))
    best = share * norm.sf(threshold, 2.5, 5**0.5) + (1 - share) * norm.cdf(threshold, -2.5, 5**0.5)
    assert mixture.belief @ SHARES == pytest.approx(share, abs=0.04)
    assert mixture.accuracy(mixture.calibration)[0] == pytest.approx(best, abs=0.02)


def test_calibration_recovers_a_known_slope_and_bias():
    scores = np.random.default_rng(0).normal(0, 3, (5000, 3))
    truth = softmax(0.4 * scores + [1, 0, -1])
    np.testing.assert_allclose(fit_calibration(scores, truth)(scores), truth, atol=0.01)


@pytest.mark.parametrize("stated", [[0.1, 0.9], {1: 0.9, 0: 0.1}])
@pytest.mark.parametrize("pool", [20, 600])
def test_a_stated_mix_is_used(stated, pool):
    model, accuracy = adapted(EVEN, [0.1, 0.9], pool, target_prior=stated)
    assert model.target_prior_.tolist() == [0.1, 0.9]
    assert accuracy > adapted(EVEN, [0.1, 0.9], pool, adapt=False)[1]


@pytest.mark.parametrize(
    ("mix", "pool", "reason"), [(EVEN, 30, "fewer than 100"), ([0.3, 0.3, 0.4], 600, "two classes")]
)
def test_it_does_less_and_says_so(mix, pool, reason, caplog):
    model, accuracy = adapted(mix, mix, pool)
    assert reason in caplog.text
    assert accuracy == adapted(mix, mix, pool, adapt=False)[1]
    assert model.target_prior_.sum() == pytest.approx(1)


def test_a_target_in_another_language_gets_no_high_estimate(caplog):
    pool, _ = shifted_reviews("music", EVEN)
    foreign = [text.translate(str.maketrans("sfm", "ωφμ")) for text in pool]
    model = ComboClassifier().fit(*shifted_reviews("books", EVEN), target_texts=foreign)
    assert "say too little" in caplog.text
    assert model.estimated_target_accuracy_ < 0.65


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
    learner = Learner(corpus.blocks, corpus.rows, Settings())
    before, held_out = learner.fit_folds([corpus.rows]), learner.folds == 0
    corpus.rows.labels[held_out] = corpus.rows.labels[held_out, ::-1]
    assert np.array_equal(learner.fit_folds([corpus.rows]), before)


@pytest.mark.parametrize(
    "text", ["", "  ", "...", "とても良い作品でした", "Ce disque est vraiment magnifique"]
)
def test_unknown_text_gets_no_confident_answer(model, text):
    assert model.predict_proba([text]).max() < 0.55
