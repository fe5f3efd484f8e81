"""The layers, the plain loop, `module()`, and heads of a user's own."""

import pickle
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import torch
from helpers import ROOT, corpus_of, python, sample, shifted_reviews
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import dacombo
from dacombo import ComboClassifier, DacomboError
from dacombo.config import Settings, read_config
from dacombo.core.tensors import Views, torch_defaults
from dacombo.network.dann import Dann, reverse_gradient
from dacombo.nn import Concatenation, Head, LogisticHead, MlpHead, matmul
from dacombo.training import loop
from dacombo.training.supervised import AdamFit, LbfgsFit

QUICK = {"views": ["bow", "svd"], "folds": 2, "rounds": 1, "device": "cpu"}
NEW_TEXTS = [*sample("music", "test")[0], "", "zzqx vvkj", "good zzqx vvkj"]


class Wide(Head):
    def __init__(self, width, classes, units=8):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(width, units), nn.Tanh(), nn.Dropout(0.2), nn.Linear(units, classes)
        )

    def forward(self, inputs):
        return self.layers(inputs)


class OnUnits(nn.Sequential):
    def __init__(self, units, classes):
        super().__init__(nn.Tanh(), nn.Dropout(0.2), nn.Linear(units, classes))


def fit(**settings):
    return ComboClassifier(**QUICK | settings).fit(*sample("books"), sample("music")[0])


def probabilities(model, texts):
    return model.module()(model.embed(texts)).softmax(1).detach().numpy()


@given(st.integers(0, 6), st.lists(st.tuples(st.integers(1, 5), st.booleans()), min_size=1))
def test_sparse_rows_join_and_multiply_as_dense_ones_do(rows, kinds):
    torch.manual_seed(rows)
    dense = {str(at): torch.randn(rows, width).relu() for at, (width, _) in enumerate(kinds)}
    views = Views(
        (name, block.to_sparse_csr() if is_sparse else block)
        for (name, block), (_, is_sparse) in zip(dense.items(), kinds, strict=True)
    )
    scales = {name: torch.rand(block.shape[1]) for name, block in dense.items()}
    layer = Concatenation({name: len(scale) for name, scale in scales.items()}, scales)
    chosen = torch.randint(max(rows, 1), (2 * rows,))
    expected = torch.cat([dense[name] * scales[name] for name in dense], 1)[chosen]
    joined = layer(views.take(chosen))
    torch.testing.assert_close(joined.to_dense(), expected)

    matrix = torch.randn(layer.width, 1 + rows % 2, requires_grad=True)
    ours, theirs = (
        torch.autograd.grad(product.square().sum(), matrix)[0]
        for product in (matmul(joined, matrix), expected @ matrix)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_a_plain_linear_layer_learns_from_the_sparse_concatenation_as_from_a_dense_one(model):
    inputs = model.module().concatenation(model.embed(NEW_TEXTS))
    layer = nn.Linear(inputs.shape[1], 3)
    sparse, dense = (
        torch.autograd.grad(layer(rows).square().sum(), layer.weight)[0]
        for rows in (inputs, inputs.to_dense())
    )
    torch.testing.assert_close(sparse, dense, atol=1e-4, rtol=1e-4)


def test_dropout_drops_entries_in_training_only():
    layer = Concatenation({"v": 1000}, dropout=0.25)
    views = {"v": torch.ones(10, 1000).to_sparse_csr()}
    assert (layer(views).values() == 0).float().mean() == pytest.approx(0.25, abs=0.03)
    assert layer.eval()(views).values().all()


@pytest.mark.parametrize(("head", "classes"), [("logistic", 2), ("logistic", 3), ("mlp", 2)])
def test_the_two_solvers_find_the_same_model(head, classes):
    texts, labels = shifted_reviews("books", [1 / classes] * classes, count=300)
    settings = Settings(head=head, ngrams=1, starter=False, penalty=1.0, epochs=150, device="cpu")
    corpus = corpus_of(texts, labels.tolist(), settings)
    targets = torch.tensor(corpus.rows.weighted_labels).float()
    targets[200:] = 0
    given = corpus.blocks, targets, {"bow": 1, "svd": 0.5}, settings
    with torch_defaults():
        fits = LbfgsFit(*given).run(), AdamFit(*given, torch.zeros(300, dtype=bool)).run()
        for found in (
            [of.network()(corpus.blocks) for of in fits],
            [of.leave_one_out_logits() for of in fits],
        ):
            assert (found[0].softmax(1) - found[1].softmax(1)).abs().mean() < 0.01


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"head": "mlp"},
        {"solver": "adam"},
        {"head": "mlp", "solver": "adam", "dropout": 0.1},
        {"head": "dann"},
        {"head": OnUnits},
        {"head": OnUnits, "solver": "adam"},
        {"head": Wide},
        {"head": partial(Wide, units=3), "views": ["svd"]},
        {"head": LogisticHead},
    ],
    ids=str,
)
def test_any_model_scores_explains_reloads_and_is_a_module(settings):
    model = fit(**settings)
    assert model.score(*sample("music", "test")) > 0.8
    expected = model.predict_proba(NEW_TEXTS)
    assert model.predict_proba([]).shape == (0, 2)
    model.save("saved")
    for copy in (model, dacombo.load("saved", head=model.head), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(copy.predict_proba(NEW_TEXTS), expected, atol=1e-6)
        np.testing.assert_allclose(probabilities(copy, NEW_TEXTS), expected, atol=1e-4)
    found = model.explain("Boring and a waste of money, though the cover is great", top=1000)
    log_odds = np.log(found.confidence / (1 - found.confidence))
    assert found.bias + sum(found.views.values()) == pytest.approx(log_odds, abs=0.02)
    assert sum(dict(found.terms).values()) == pytest.approx(found.views.get("bow", 0), abs=1e-3)


def test_a_module_is_made_of_the_layers_and_is_a_copy(model):
    module, expected = model.module(), model.predict_proba(NEW_TEXTS)
    assert isinstance(module.concatenation, Concatenation)
    assert type(module.head) is {"logistic": LogisticHead, "mlp": MlpHead}[model.head]
    views = model.embed(NEW_TEXTS[:5])
    torch.testing.assert_close(module(dict(views)), module(views))
    module(model.embed(NEW_TEXTS))[:, 0].sum().backward()
    assert all(of.grad.isfinite().all() and of.grad.any() for of in module.parameters())
    torch.optim.SGD(module.parameters(), 1).step()
    assert np.array_equal(model.predict_proba(NEW_TEXTS), expected)


@pytest.mark.parametrize("name", ["logistic", "mlp", "paper"])
@pytest.mark.parametrize("version", [1, 2])
def test_an_old_checkpoint_gives_a_module(version, name):
    model = dacombo.load(ROOT / "tests" / "fixtures" / f"format-{version}" / name)
    found = probabilities(model, NEW_TEXTS)
    np.testing.assert_allclose(found, model.predict_proba(NEW_TEXTS), atol=1e-4)


def test_a_module_calibrates_each_row_for_its_language():
    lines = (ROOT / "dacombo/knowledge/languages/de/starter.tsv").read_text("utf-8").splitlines()
    german = [max(line.split("\t"), key=len) for line in lines[1:]]
    joined = [f"{one} {other}" for one, other in pairwise(german)]
    model = ComboClassifier(**QUICK).fit(*dacombo.starter(), sample("music")[0] + joined[:150])
    texts = [*NEW_TEXTS, *joined[-20:]]
    views, expected = model.embed(texts), model.predict_proba(texts)
    assert len({of.slope for of in model.model_.calibrations}) > 1 < len(views.languages.unique())
    np.testing.assert_allclose(probabilities(model, texts), expected, atol=1e-4)
    found = model.module()(views.take([-1, 0]).to("cpu")).softmax(1).detach()
    np.testing.assert_allclose(found, expected[[-1, 0]], atol=1e-4)
    with pytest.raises(DacomboError, match="several languages"):
        model.module()(dict(views))


def test_an_own_loss_sees_the_targets_rows_and_none_of_their_labels():
    batches = []

    class Spy(LogisticHead):
        def loss(self, batch):
            batches.append((batch, self.training))
            return super().loss(batch)

    model = fit(head=Spy, adapt=False, starter=False, epochs=1, batch_size=1000)
    (batch, is_training), width = batches[-1], model.module().concatenation.width
    assert is_training and batch.inputs.shape == (320, width) and width > 500
    assert batch.is_target.sum() == 160
    assert torch.equal(batch.targets.any(1), ~batch.is_target)


def test_a_gradient_is_reversed_and_the_values_are_not():
    features = torch.randn(5, requires_grad=True)
    (passed := reverse_gradient(features, 0.3)).sum().backward()
    assert torch.equal(passed, features) and torch.allclose(features.grad, torch.tensor(-0.3))


def test_dann_drops_a_cue_that_only_the_source_has():
    torch.manual_seed(0)
    labels, is_target = torch.randint(2, (1000,)), torch.arange(1000) >= 500
    shared = labels * 2.0 - 1 + torch.randn(1000) * 0.5
    private = torch.where(is_target, 3.0, labels * 2.0 - 1)  # in the target, always "positive"
    views = Views(x=torch.stack([shared, private], 1))
    targets = torch.eye(2)[labels] * ~is_target[:, None]

    def accuracy(domain_weight):
        torch.manual_seed(0)
        layers = Concatenation({"x": 2}), Dann(2, 2, 8, domain_weight)
        layers[1].weight.data.normal_(0, 0.1)
        list(loop.train(*layers, views, targets, is_target, Settings(epochs=100)))
        return (nn.Sequential(*layers)(views).argmax(1) == labels)[is_target].float().mean()

    assert accuracy(0) < 0.6 and accuracy(1) > 0.85


def test_dann_needs_only_the_public_interface_and_scores_without_torch():
    settings = read_config("dann") | {"rounds": 3}
    named, own = fit(**settings), fit(**settings | {"head": Dann})
    np.testing.assert_allclose(
        own.predict_proba(NEW_TEXTS), named.predict_proba(NEW_TEXTS), atol=1e-4
    )
    named.save("dann")
    script = (
        "import sys, dacombo; dacombo.load_predictor('dann').predict(['good']); print(*sys.modules)"
    )
    assert "torch" not in python("-c", script).split()


def test_one_seed_gives_one_result_and_leaves_torchs_generator_alone():
    state = torch.get_rng_state()
    first = fit(head=Wide, dropout=0.3, epochs=2).predict_proba(NEW_TEXTS)
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(1)
    assert np.array_equal(fit(head=Wide, dropout=0.3, epochs=2).predict_proba(NEW_TEXTS), first)
    assert not np.allclose(fit(head=Wide, epochs=2).predict_proba(NEW_TEXTS), first)


@pytest.mark.parametrize("settings", [{}, {"head": OnUnits}, {"head": Wide, "epochs": 2}], ids=str)
@pytest.mark.parametrize(
    "mode", [partial(torch.autocast, "cpu"), partial(torch.device, "meta"), torch.inference_mode]
)
def test_the_callers_torch_modes_change_nothing(settings, mode):
    settings = settings | {"views": ["bow", "doc2vec", "svd"], "starter": False}
    expected = fit(**settings).predict_proba(NEW_TEXTS)
    with mode():
        fit(**settings).save("saved")
        model = dacombo.load("saved", head=settings.get("head"))
        assert np.array_equal(model.predict_proba(NEW_TEXTS), expected)
        module, views = model.module(), model.embed(NEW_TEXTS)
    np.testing.assert_allclose(module(views).softmax(1).detach(), expected, atol=1e-4)


def test_a_default_device_is_ignored_and_left_as_it_was():
    expected = fit().predict_proba(NEW_TEXTS)
    torch.set_default_device("meta")
    try:
        assert np.array_equal(fit().predict_proba(NEW_TEXTS), expected)
        assert torch.ones(1).is_meta
    finally:
        torch.set_default_device(None)


def test_an_own_head_scores_under_another_default_type():
    model = fit(head=Wide, epochs=2)
    model.save("saved")
    torch.set_default_dtype(torch.float64)
    try:
        found = dacombo.load("saved", head=Wide).predict_proba(NEW_TEXTS)
    finally:
        torch.set_default_dtype(torch.float32)
    assert np.array_equal(found, model.predict_proba(NEW_TEXTS))


class Diverging(LogisticHead):
    def loss(self, batch):
        return super().loss(batch) / 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"dropout": 0.5}, "dropout has no effect"),
        ({"head": OnUnits, "learning_rate": 0.1}, "learning_rate has no effect"),
        ({"solver": "adam", "domain_weight": 1}, "only dann"),
        ({"head": Wide, "solver": "lbfgs"}, "cannot train the head Wide"),
        ({"head": lambda width, classes: Wide(width, classes)}, "as its class"),
        ({"head": Diverging}, "loss became"),
    ],
)
def test_what_cannot_work_is_refused(settings, cause):
    with pytest.raises(DacomboError, match=cause):
        fit(**settings)


def test_idle_dropout_gets_a_warning(caplog):
    fit(head=OnUnits, adapt=False)
    assert sum("dropout does nothing" in message for message in caplog.messages) == 1


@pytest.mark.parametrize(("saved", "given"), [(Wide, OnUnits), (OnUnits, Wide), (Wide, MlpHead)])
def test_another_head_does_not_open_a_checkpoint(saved, given):
    fit(head=saved, adapt=False).save("saved")
    with pytest.raises(DacomboError, match="does not fit"):
        dacombo.load("saved", head=given)


def test_an_own_views_nan_is_refused_at_scoring():
    class Length(dacombo.View):
        name = "length"

        def embed(self, documents):
            return np.array([[1 / len(text) if text else np.nan] for text in documents.texts])

    model = fit(views=["bow", Length], adapt=False)
    for use in (model.predict, model.embed):
        with pytest.raises(DacomboError, match="the view length must give"):
            use(["good", ""])
