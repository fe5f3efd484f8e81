import json
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import contents, metrics_of, sample

import dacombo
from dacombo.pretrained import int8
from dacombo.pretrained.cache import VectorCache
from dacombo.pretrained.encoder import SentenceEncoder

CPU = torch.device("cpu")
TEXTS = [" ".join(text.split()) for text in sample("dvd")[0][:30]]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A tiny BERT with random weights: a real model, and as weak an encoder as there is."""
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    words = sorted(set(re.findall(r"\w+|\S", " ".join(sample("books")[0] + TEXTS).lower())))
    vocabulary = {
        word: index
        for index, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    }
    BertTokenizer(vocabulary).save_pretrained(folder / "bert")
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
    )
    BertModel(config).save_pretrained(folder / "bert")
    model = SentenceTransformer(str(folder / "bert"), device="cpu", prompts={"query": "the book: "})
    model.save(str(folder / "tiny"), create_model_card=False)
    return folder / "tiny"


@pytest.fixture
def encoded(monkeypatch, tmp_path):
    """The texts that reach the model, with an empty cache."""
    monkeypatch.setenv("DACOMBO_CACHE", str(tmp_path / "cache"))
    texts, encode = [], SentenceEncoder.encode
    monkeypatch.setattr(
        SentenceEncoder, "encode", lambda self, batch: texts.extend(batch) or encode(self, batch)
    )
    return texts


def fit(encoder, **settings):
    return dacombo.ComboClassifier(encoder=encoder, device="cpu", **settings).fit(
        *sample("books"), sample("music")[0]
    )


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("auto", 0.01)])
def test_vectors_are_the_librarys_with_the_models_prompt(encoder, precision, tolerance):
    from sentence_transformers import SentenceTransformer

    theirs = SentenceTransformer(str(encoder), device="cpu").encode(
        TEXTS, prompt_name="query", normalize_embeddings=True
    )
    ours = SentenceEncoder(encoder, CPU, 256, precision).encode(TEXTS)
    np.testing.assert_allclose([ours[text] for text in TEXTS], theirs, atol=tolerance)


@pytest.mark.skipif(not int8.is_supported(), reason="not x86")
def test_int8_keeps_each_row_to_itself():
    torch.manual_seed(0)
    layer, rows = (
        torch.nn.Linear(64, 8),
        torch.randn(5, 64) * torch.tensor([[1], [1], [1], [1], [1e4]]),
    )
    quantised = int8.Int8Linear(layer)
    assert torch.equal(quantised(rows)[:2], quantised(rows[:2]))
    torch.testing.assert_close(quantised(rows)[:4], layer(rows)[:4], atol=0.05, rtol=0)


def test_a_long_review_keeps_its_ending(encoder):
    model = SentenceEncoder(encoder, CPU, 32)
    good, bad = (f"{'the book ' * 500}{verdict}" for verdict in ("great", "boring"))
    vectors = model.encode([good, bad])
    assert model.shorten(good).endswith("great") and not np.allclose(vectors[good], vectors[bad])


def test_a_weak_encoder_does_no_harm_and_reloads(encoder):
    model, (texts, labels) = fit(encoder), sample("music", "test")
    assert model.score(texts, labels) >= fit(None).score(texts, labels) - 0.03
    model.save("saved")
    alone = [dacombo.load("saved", "cpu").predict_proba([text])[0] for text in [*texts[:3], ""]]
    np.testing.assert_allclose(alone, model.predict_proba([*texts, ""])[[0, 1, 2, -1]], atol=1e-4)


def test_nothing_is_encoded_twice_and_only_training_writes(encoder, encoded):
    model = fit(encoder)
    fit(encoder, head="mlp")
    assert len(encoded) == len(set(encoded)) == 320
    before = contents("cache")
    model.predict(TEXTS)
    assert contents("cache") == before
    fit(encoder, encoder_tokens=64)
    assert len(encoded) == 320 + len(TEXTS) + 320


def test_writers_can_share_the_cache():
    def write(start):
        for number in range(start, start + 30):
            VectorCache(Path("cache"), "model").put({str(number): np.float32([number])})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(0, 80, 20)))
    found = VectorCache(Path("cache"), "model").get(list(map(str, range(100))))
    assert {text: vector[0] for text, vector in found.items()} == {str(n): n for n in range(90)}


def test_the_checkpoint_pins_its_encoder(encoder):
    fit(shutil.copytree(encoder, "mine")).save("saved")
    Path("mine").rename("moved")
    with pytest.raises(dacombo.DacomboError, match="neither a folder nor"):
        dacombo.load("saved")
    assert len(dacombo.load("saved", encoder="moved").predict(TEXTS)) == len(TEXTS)
    Path("moved/config.json").write_text("{}")
    with pytest.raises(dacombo.DacomboError, match="not the one"):
        dacombo.load("saved", encoder="moved")


def test_a_models_own_code_is_never_run(encoder):
    folder = Path(shutil.copytree(encoder, "custom"))
    (folder / "mine.py").write_text("open('ran', 'w')\nclass Mine: pass")
    modules = json.loads((folder / "modules.json").read_text())
    (folder / "modules.json").write_text(json.dumps([modules[0] | {"type": "mine.Mine"}]))
    with pytest.raises(dacombo.DacomboError, match="no code of its own"):
        fit(folder)
    assert not Path("ran").exists()


def test_a_distilled_model_needs_neither_the_encoder_nor_the_extra(cli, encoder, monkeypatch):
    pair = ["train", "--corpus", "sample", "--pair", "books-music", "--encoder"]
    cli(*pair, shutil.copytree(encoder, "teacher"), "--distill", "--out", "run")
    shutil.rmtree("teacher")
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert (
        dacombo.load("run").score(*sample("music", "test"))
        == metrics_of("run")["target_accuracy"]
        > 0.8
    )
    assert "'.[encoder]'" in cli(*pair, shutil.copytree(encoder, "other"), status=2).err


def test_the_student_learns_what_only_the_teacher_knew(monkeypatch, encoder):
    def reviews(good, bad, count):
        rng = np.random.default_rng(count)
        return [
            f"{word} " + " ".join(f"w{n}" for n in rng.integers(50, size=8))
            for word in [good, bad] * count
        ]

    def knowing(self, texts):
        rng = np.random.default_rng(0)
        return {
            text: np.float32(rng.normal(size=32) + (text[:4] in ("good", "nice"))) for text in texts
        }

    monkeypatch.setenv("DACOMBO_CACHE", "cache")
    monkeypatch.setattr(SentenceEncoder, "encode", knowing)
    model = dacombo.ComboClassifier(encoder=encoder, distill=True)
    model.fit(reviews("good", "bad", 100), [1, 0] * 100, reviews("nice", "poor", 101))
    assert model.score(reviews("nice", "poor", 50), [1, 0] * 50) > 0.95
