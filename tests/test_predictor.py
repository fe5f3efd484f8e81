import numpy as np
import pytest
import torch
from helpers import ROOT, python, sample, write_csv
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import dacombo
from dacombo.core.sparse import SparseRows
from dacombo.text.lookup import Lookup

HEAVY = "{'torch', 'sklearn', 'scipy', 'gensim', 'pyarrow', 'platformdirs'} & set(sys.modules)"


class Tanh(nn.Sequential):
    def __init__(self, units, classes):
        super().__init__(nn.Tanh(), nn.Dropout(), nn.Linear(units, classes))


class Shouting(dacombo.View):
    name = "shouting"

    def embed(self, documents):
        return np.array([[text.count("!") / 3] for text in documents.texts])


def test_scoring_imports_nothing_heavy(model):
    model.save("saved")
    write_csv("in.csv", *sample("dvd"))
    script = f"""
import sys, dacombo
from dacombo.cli.main import main
for folder in sys.argv[1:]:
    assert list(dacombo.load_predictor(folder).predict(["wonderful"])) == ["positive"]
    for command in ("predict", "evaluate", "suggest", "shares", "topics"):
        assert main([command, folder, "in.csv"]) == 0
    assert main(["explain", folder, "--text", "dull"]) == 0
print({HEAVY})"""
    assert python("-c", script, "saved", ROOT / "tests/fixtures/format-1/paper").endswith("set()\n")


def test_the_predictor_agrees_with_the_estimator_in_any_batch(model):
    model.save("saved")
    texts = (sample("dvd")[0] + sample("music")[0] + ["", "zzz", "良い"]) * 8
    together = dacombo.load_predictor("saved").predict_proba(texts)
    alone = [model.predict_proba([text])[0] for text in texts[:323]]
    np.testing.assert_allclose(together, np.tile(alone, (8, 1)), atol=1e-5)


@given(st.integers(0, 99), st.integers(0, 40), st.sampled_from([1, 3, 3000]), st.floats(0, 1))
def test_sparse_products_agree_with_dense_ones(seed, rows, width, density):
    rng = np.random.default_rng(seed)
    dense = np.float32(
        rng.normal(size=(rows, 20)) * (rng.random((rows, 20)) < density * rng.random((rows, 1)))
    )
    where = dense.nonzero()
    sparse = SparseRows(np.searchsorted(where[0], np.arange(rows + 1)), where[1], dense[where], 20)
    left, right = (rng.random((size, width), np.float32) for size in (rows, 20))
    np.testing.assert_allclose(sparse @ right, dense @ right, atol=1e-4)
    np.testing.assert_allclose(
        sparse.sampled_product(left, right), (left @ right.T)[where], rtol=1e-4
    )
    np.testing.assert_allclose(sparse.row_sums(), dense.sum(1), atol=1e-4)


@pytest.mark.parametrize("count", [0, 50, 20_000])
def test_the_lookup_agrees_with_a_dictionary(count):
    rng = np.random.default_rng(0)
    every = rng.integers(2**64, size=9000, dtype=np.uint64)
    keys, hashes = np.sort(every[:5000]), rng.choice(every, count)
    places = {key: at for at, key in enumerate(keys.tolist())}
    expected = [(at, places[key]) for at, key in enumerate(hashes.tolist()) if key in places]
    assert list(zip(*Lookup(keys).find(hashes), strict=True)) == expected


def test_an_own_head_and_view_adapt_log_and_reload():
    model = dacombo.ComboClassifier(head=Tanh, views=["bow", Shouting])
    model.fit(*sample("books"), sample("music")[0], log_dir="curves")
    texts, labels = sample("music", "test")
    assert model.score(texts, labels) > 0.85 and model.target_prior_[0] == pytest.approx(
        0.5, abs=0.1
    )
    assert (
        len(EventAccumulator("curves").Reload().Scalars("adaptation/estimated_target_accuracy"))
        == 4
    )
    found = model.explain("awful, but great!")
    log_odds = np.log(found.confidence / (1 - found.confidence))
    assert "shouting" in found.views
    assert found.bias + sum(found.views.values()) == pytest.approx(log_odds, abs=0.02)
    model.save("saved")
    for load in (dacombo.load, dacombo.load_predictor):
        loaded = load("saved", head=Tanh, views=[Shouting])
        assert np.array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    for given_classes, message in (
        ({"views": [Shouting]}, "head=Tanh"),
        ({"head": Tanh}, "shouting"),
    ):
        with pytest.raises(dacombo.CheckpointError, match=message):
            dacombo.load("saved", **given_classes)
    with pytest.raises(dacombo.DacomboError, match="does not fit"):
        dacombo.load("saved", head=nn.Linear, views=[Shouting])


@pytest.mark.parametrize("part", [{"head": lambda units, classes: nn.Tanh()}, {"views": [Tanh]}])
def test_a_misshapen_own_part_is_refused(part):
    with pytest.raises(dacombo.DacomboError, match="must be a"):
        dacombo.ComboClassifier(**part).fit(*sample("books"))


def test_a_notebook_shows_terms_highlighted_and_text_as_text(model):
    page = model.explain("<script>ＢＯＲＩＮＧ</script> & Overrated\n$1 $2", top=50)._repr_html_()
    assert "<script" not in page and "&lt;" in page and "&amp;" in page
    assert ">ＢＯＲＩＮＧ</mark>" in page


def test_a_fit_ignores_the_callers_torch_modes(model):
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            again = dacombo.ComboClassifier(**model.get_params()).fit(
                *sample("books"), sample("music")[0]
            )
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert np.array_equal(again.predict_proba(["dull"]), model.predict_proba(["dull"]))
