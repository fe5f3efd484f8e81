import numpy as np
import pytest
import torch
from helpers import corpus_of, shifted_reviews
from sklearn.linear_model import LogisticRegression

from dacombo.config import Settings
from dacombo.network import solver
from dacombo.training.block_scales import choose_scales
from dacombo.training.naive_bayes import NaiveBayes
from dacombo.training.supervised import LbfgsFit


def blocks_and_targets(classes):
    texts, labels = shifted_reviews("books", [1 / classes] * classes, count=200)
    corpus = corpus_of(texts, labels.tolist(), Settings(ngrams=1, starter=False, device="cpu"))
    return corpus.blocks, torch.tensor(corpus.rows.weighted_labels).float()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_logistic_head_agrees_with_scikit_learn(classes, monkeypatch):
    monkeypatch.setattr(solver, "_TOLERANCE", 1e-7)
    blocks, targets = blocks_and_targets(classes)
    weights = torch.linspace(0, 2, len(targets))
    settings = Settings(naive_bayes=False, penalty=0.5)
    network = (
        LbfgsFit(blocks, targets * weights[:, None], {"bow": 1, "svd": 0.5}, settings)
        .run()
        .network()
    )
    joined = torch.cat([blocks["bow"].csr().to_dense(), 0.5 * blocks["svd"]], 1).numpy()
    theirs = LogisticRegression(C=2, tol=1e-8, max_iter=1000).fit(
        joined, targets.argmax(1), weights.numpy()
    )
    np.testing.assert_allclose(network(blocks).softmax(1), theirs.predict_proba(joined), atol=3e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_held_out_scores_equal_counting_without_the_row(classes):
    blocks, targets = blocks_and_targets(classes)
    held_out = NaiveBayes(blocks["bow"], targets).leave_one_out_logits()
    for row in (0, 77):
        without = targets * (torch.arange(len(targets)) != row)[:, None]
        expected = blocks["bow"] @ NaiveBayes(blocks["bow"], without).log_ratios
        torch.testing.assert_close(held_out[row], expected[row], atol=1e-3, rtol=0)


def test_only_the_mlp_learns_exclusive_or():
    points = torch.randn(400, 2, generator=torch.Generator().manual_seed(0))
    labels = (points.prod(1) > 0).long()

    def accuracy(head):
        network = (
            LbfgsFit({"x": points}, torch.eye(2)[labels], {"x": 1}, Settings(head=head))
            .run()
            .network()
        )
        return float((network({"x": points}).argmax(1) == labels).float().mean())

    assert accuracy("logistic") < 0.65
    assert accuracy("mlp") > 0.9


def test_a_block_of_noise_gets_little_weight():
    blocks, targets = blocks_and_targets(2)
    noise = torch.randn(len(targets), 50, generator=torch.Generator().manual_seed(0))
    scales = choose_scales(blocks | {"noise": torch.nn.functional.normalize(noise)}, targets, False)
    assert scales["noise"] < scales["svd"] / 5


def test_a_wide_block_gets_more_weight_only_beside_target_labels():
    blocks, targets = blocks_and_targets(2)
    wide = {"wide": torch.nn.functional.pad(blocks["svd"], (0, 750)), "svd": blocks["svd"]}
    for has_labels, factor in ((False, 1), (True, 2)):
        scales = choose_scales(wide, targets, has_labels)
        assert scales["wide"] == pytest.approx(factor * scales["svd"], rel=1e-3)
