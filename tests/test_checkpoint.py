import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, contents, sample

import dacombo
from dacombo.inference.checkpoint import FORMAT_VERSION

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def saved(run_folder):
    return Path(shutil.copytree(run_folder / "checkpoint", "saved"))


def edit(folder, change):
    manifest = json.loads((folder / "checkpoint.json").read_text())
    change(manifest)
    (folder / "checkpoint.json").write_text(json.dumps(manifest))


def test_a_model_comes_back_whole(model):
    model.save("first")
    loaded = dacombo.load("first", device="cpu")
    texts = sample("dvd")[0]
    np.testing.assert_allclose(loaded.predict_proba(texts), model.predict_proba(texts), atol=1e-6)
    assert loaded.get_params() == model.get_params()
    assert loaded.estimated_target_accuracy_ == model.estimated_target_accuracy_
    loaded.save("second")
    assert contents("second") == contents("first")
    assert contents("first").keys() == {"checkpoint.json", "tensors.safetensors"}


@pytest.mark.parametrize("name", ["logistic", "mlp", "paper"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_released_format_gives_its_probabilities(version, name):
    folder = FIXTURES / f"format-{version}"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    found = dacombo.load(folder / name).predict_proba(expected["texts"])
    np.testing.assert_allclose(found[:, 1], expected[name], atol=1e-4)


def test_a_later_section_is_passed_over(saved):
    edit(saved, lambda manifest: manifest["sections"].update(later={}))
    assert dacombo.load(saved).predict(["wonderful, I love it"]) == ["positive"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda folder: edit(folder, lambda manifest: manifest.update(format_version=99)),
            "upgrade dacombo",
        ),
        (
            lambda folder: edit(folder, lambda manifest: manifest["sections"]["classes"].reverse()),
            "damaged",
        ),
        (lambda folder: (folder / "checkpoint.json").write_text("[1"), "damaged"),
        (lambda folder: (folder / "checkpoint.json").write_text("[]"), "damaged"),
        (lambda folder: (folder / "tensors.safetensors").write_bytes(b"\x80\x04"), "damaged"),
        (lambda folder: (folder / "tensors.safetensors").unlink(), "damaged"),
        (shutil.rmtree, "not found"),
    ],
)
def test_a_bad_checkpoint_gets_a_clear_message(saved, damage, message):
    damage(saved)
    with pytest.raises(dacombo.CheckpointError, match=message):
        dacombo.load(saved)


def test_save_replaces_a_checkpoint_and_nothing_else(model, saved):
    model.save(saved)
    assert dacombo.load(saved).head == model.head
    (saved / "notes.txt").write_text("mine")
    with pytest.raises(dacombo.DacomboError, match="not just a checkpoint"):
        model.save(saved)
    assert (saved / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["logistic", "mlp", "paper"])
def test_a_format_1_model_survives_being_saved_again(name):
    old, texts = dacombo.load(FIXTURES / "format-1" / name), sample("music")[0]
    old.save("again")
    assert np.array_equal(dacombo.load("again").predict_proba(texts), old.predict_proba(texts))
    assert old.target_prior_range_ is None and not old.starter
    assert bool(old.explain(texts[3]).echo) == (name != "paper")
