import hashlib
import json
import os
import re
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import contents, metrics_of, python, sample

import dacombo
from dacombo.config import Settings
from dacombo.inference import checkpoint
from dacombo.inference.migrations import update_encoder_notes
from dacombo.pretrained import int8
from dacombo.pretrained.cache import VectorCache
from dacombo.pretrained.encoder import SentenceEncoder, fastest_precision
from dacombo.pretrained.locate import locate
from dacombo.views import encoder as view

COMMIT = "c0ffee" * 6 + "0123"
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
    monkeypatch.setattr("dacombo.pretrained.encoder._PROBES", ())
    view._open.cache_clear()
    texts, encode = [], SentenceEncoder.encode
    monkeypatch.setattr(
        SentenceEncoder, "encode", lambda self, batch: texts.extend(batch) or encode(self, batch)
    )
    return texts


@pytest.fixture
def on_hub(encoder, monkeypatch):
    """The encoder as the hub's cache holds it, under the name acme/tiny."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").absolute()))
    repository = Path("hub/models--acme--tiny")
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(COMMIT)
    return shutil.copytree(encoder, repository / "snapshots" / COMMIT)


def notes_of(folder):
    return json.loads(Path(folder, "checkpoint.json").read_text())["sections"]["views"]["encoder"]


def as_format_1(folder, **notes):
    manifest = json.loads(Path(folder, "checkpoint.json").read_text())
    sections = manifest["sections"]
    kept = {key: sections["views"]["encoder"][key] for key in ("model", "revision")}
    sections["views"]["encoder"] = kept | notes
    manifest["sha256"] = checkpoint._checksum(
        sections, Path(folder, "tensors.safetensors").read_bytes()
    )
    Path(folder, "checkpoint.json").write_text(json.dumps(manifest))


def vectors(model):
    return model.embed(TEXTS[:5])["encoder"]


def reopened(**options):
    return vectors(dacombo.load("saved", "cpu", **options))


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
    model = fit(encoder, starter=False)
    fit(encoder, head="mlp", starter=False)
    assert len(encoded) == len(set(encoded)) == 320
    before = contents("cache")
    model.predict(TEXTS)
    assert contents("cache") == before
    fit(encoder, encoder_tokens=64, starter=False)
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


@pytest.mark.parametrize("format_1", [False, True])
def test_a_moved_folder_keeps_its_prompt(encoder, format_1):
    shutil.copytree(encoder, "e5-small")
    Path("e5-small/onnx").mkdir()
    Path("e5-small/onnx/config.json").write_text("{}")
    model = fit("e5-small")
    model.save("saved")
    trained = vectors(model)
    assert notes_of("saved")["prompt"] == "query: "
    if format_1:
        digest = hashlib.sha256()
        for path in sorted(path for path in Path("e5-small").rglob("*.*")):
            digest.update(path.relative_to("e5-small").as_posix().encode())
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        as_format_1("saved", revision=f"sha256:{digest.hexdigest()}")
    Path("e5-small").rename("moved")
    dacombo.load("saved", "cpu", encoder="moved").save("saved")
    assert torch.equal(reopened(), trained)


def test_a_copy_stands_for_a_hub_model_and_the_other_way(on_hub):
    model = fit("acme/tiny")
    model.save("saved")
    assert notes_of("saved")["revision"] == COMMIT
    copy = Path(shutil.copytree(on_hub, "copy"))
    for extra in ("README.md", "pytorch_model.bin", "onnx/config.json", ".git/x.json"):
        (copy / extra).parent.mkdir(exist_ok=True)
        (copy / extra).write_text("not part of the model")
    assert torch.equal(reopened(encoder="copy"), vectors(model))
    (copy / "chat_template.jinja").write_text("{{ messages }}")
    with pytest.raises(dacombo.DacomboError, match=f"not the one.*--revision {COMMIT}"):
        reopened(encoder="copy")
    fit(on_hub).save("saved")
    assert torch.equal(reopened(encoder="acme/tiny"), vectors(model))


def test_format_1_accepts_a_download_of_its_commit(on_hub):
    from huggingface_hub._local_folder import write_download_metadata

    model = fit("acme/tiny")
    model.save("saved")
    as_format_1("saved")
    copy = Path(shutil.copytree(on_hub, "copy"))
    write_download_metadata(copy, "model.safetensors", COMMIT, "etag")
    for place in (None, on_hub, copy):
        assert torch.equal(reopened(encoder=place), vectors(model))
    write_download_metadata(copy, "model.safetensors", "0" * 40, "etag")
    with pytest.raises(dacombo.DacomboError, match="not the one"):
        reopened(encoder=copy)


def test_every_modules_weights_are_pinned_and_none_is_a_pickle(encoder):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense

    model = SentenceTransformer(str(encoder), device="cpu").append(Dense(32, 8))
    model.save("dense", create_model_card=False)
    Path("dense/2_Dense").rename("linked")
    Path("dense/2_Dense").symlink_to("../linked")
    fit("dense").save("saved")
    Dense(32, 8).save("linked")
    with pytest.raises(dacombo.DacomboError, match="not the one"):
        reopened()
    Path("linked/model.safetensors").unlink()
    Dense(32, 8).save("linked", safe_serialization=False)
    with pytest.raises(dacombo.DacomboError, match=r"2_Dense.pytorch_model\.bin holds pickled"):
        fit("dense")


@pytest.mark.skipif(not int8.is_supported(), reason="not x86")
@pytest.mark.parametrize("fault", [lambda rows: rows.flip(-1) * 1e3, torch.log, torch.Tensor.item])
def test_an_encoder_that_int8_spoils_runs_in_float32(encoder, monkeypatch, fault):
    forward = int8.Int8Linear.forward
    with monkeypatch.context() as patch:
        patch.setattr(int8.Int8Linear, "forward", lambda self, rows: fault(forward(self, rows)))
        fit(shutil.copytree(encoder, "mine")).save("saved")
    assert notes_of("saved")["precision"] == "float32"
    assert torch.equal(reopened(), vectors(fit(encoder, encoder_precision="float32")))
    assert SentenceEncoder(encoder, CPU, 256).precision == "int8"


def test_only_native_precisions_count(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    assert fastest_precision(CPU) == "float32"
    gpus = [(7, 5), (8, 0)]
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: gpus[device.index])
    found = [fastest_precision(torch.device("cuda", index)) for index in (0, 1)]
    assert found == ["float32", "bfloat16"]


def test_a_truncated_model_gives_the_librarys_vectors(encoder):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(encoder), device="cpu", truncate_dim=8)
    model.save("short", create_model_card=False)
    ours = SentenceEncoder(Path("short"), CPU, 256, "float32").encode(TEXTS)
    theirs = model.encode(TEXTS, prompt_name="query", normalize_embeddings=True)
    np.testing.assert_allclose([ours[text] for text in TEXTS], theirs, atol=1e-5)
    assert vectors(fit("short")).shape == (5, 8)


@pytest.mark.parametrize(("letters", "answer"), [("abcdefghij", "no"), ("абвгдежзик", "yes")])
def test_only_a_large_vocabulary_of_other_scripts_is_multilingual(encoder, letters, answer):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(encoder), device="cpu")
    vocabulary = model.tokenizer.get_vocab()
    for word in map("".join, product(letters, repeat=5)):
        vocabulary.setdefault(word, len(vocabulary))
    model[0].auto_model.resize_token_embeddings(len(vocabulary), mean_resizing=False)
    model.save("large", create_model_card=False)
    type(model.tokenizer)(vocabulary).save_pretrained("large")
    fit("large", starter=False).save("saved")
    assert notes_of("saved")["multilingual"] == answer


def test_a_tokeniser_written_in_python_gives_the_librarys_vectors(encoder):
    from sentence_transformers import SentenceTransformer
    from transformers import BertJapaneseTokenizer

    vocabulary = SentenceTransformer(str(encoder), device="cpu").tokenizer.get_vocab()
    Path("vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)), "utf-8")
    folder = Path(shutil.copytree(encoder, "slow", ignore=shutil.ignore_patterns("tokenizer*")))
    BertJapaneseTokenizer("vocab.txt", do_lower_case=True).save_pretrained(folder)
    theirs = SentenceTransformer("slow", device="cpu")
    ours = SentenceEncoder(folder, CPU, 256, "float32").encode(TEXTS)
    expected = theirs.encode(TEXTS, prompt_name="query", normalize_embeddings=True)
    np.testing.assert_allclose([ours[text] for text in TEXTS], expected, atol=1e-5)
    short = SentenceEncoder(folder, CPU, 32).shorten("boring " + "the book " * 500 + "great")
    assert short.startswith("boring") and short.endswith("great")
    assert 15 < len(theirs.tokenizer.tokenize(short)) < 32
    assert vectors(fit("slow", starter=False)).shape == (5, 32)


def test_offline_a_cache_may_lack_files_that_the_model_does_not_need(on_hub, monkeypatch):
    from huggingface_hub.errors import IncompleteSnapshotError

    def incomplete(*names, **options):
        raise IncompleteSnapshotError("results.txt is missing", snapshot_path=str(on_hub))

    monkeypatch.setattr("huggingface_hub.snapshot_download", incomplete)
    assert locate("acme/tiny") == (on_hub, COMMIT)
    (on_hub / "model.safetensors").unlink()
    with pytest.raises(dacombo.DacomboError, match="neither a folder nor"):
        locate("acme/tiny")


def test_a_folders_hash_has_one_order_and_earlier_ones_from_windows_hold():
    def hashed(names):
        digest = hashlib.sha256()
        for name in names:
            digest.update(name.encode() + hashlib.sha256(b"{}").digest())
        return f"sha256:{digest.hexdigest()}"

    Path("model/a").mkdir(parents=True)
    for name in ("B.json", "a/c.json", "a.json"):
        Path("model", name).write_text("{}")
    assert locate("model")[1] == hashed(["B.json", "a/c.json", "a.json"])
    on_windows = hashed(["a/c.json", "a.json", "B.json"])
    notes = {"revision": on_windows, "files": on_windows, "prompt": ""}
    update_encoder_notes(notes, Settings(encoder="model"), reader_version=2)
    assert locate("model", notes["revision"], notes["files"])[1] == on_windows


def test_fetching_and_loading_print_nothing_and_leave_others_bars_on(encoder):
    files = {
        f"/acme/tiny/resolve/{COMMIT}/{name}": data for name, data in contents(encoder).items()
    }
    tree = [
        {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
        for name, data in contents(encoder).items()
    ]
    about = {"id": "acme/tiny", "sha": COMMIT, "siblings": [{"rfilename": f["path"]} for f in tree]}

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            body = (
                files.get(self.path)
                or json.dumps(tree if "/tree/" in self.path else about).encode()
            )
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

    script = """
import sys, torch, transformers, huggingface_hub.utils
from dacombo.pretrained.encoder import SentenceEncoder
from dacombo.pretrained.locate import locate
sys.stderr = sys.stdout
SentenceEncoder(locate("acme/tiny")[0], torch.device("cpu"), 32)
assert transformers.logging.is_progress_bar_enabled()
assert transformers.logging.set_tqdm_hook(None) is None
assert not huggingface_hub.utils.are_progress_bars_disabled()
"""
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": "hub",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "TQDM_POSITION": "-1",  # makes the hub show bars without a terminal
        }
        kept = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        try:
            assert python("-c", script, env=kept | variables | {"DACOMBO_OFFLINE": ""}) == ""
        finally:
            hub.shutdown()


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


def test_a_multilingual_encoder_carries_the_starter_to_another_language(monkeypatch, encoder):
    labels = dict(zip(*dacombo.starter(), strict=True))

    def knowing(self, texts):
        return {
            text: np.float32(
                np.random.default_rng(len(text)).normal(size=32)
                + (labels.get(text) == "positive" or "კ" in text)
            )
            for text in texts
        }

    monkeypatch.setenv("DACOMBO_CACHE", "cache")
    monkeypatch.setattr(SentenceEncoder, "encode", knowing)
    model, pool = (
        dacombo.ComboClassifier(encoder=encoder),
        ["კა" * size for size in range(1, 9)] + ["ცუ" * size for size in range(1, 9)],
    )
    with pytest.raises(dacombo.DacomboError, match="multilingual"):
        model.fit(*dacombo.starter(), pool)
    monkeypatch.setattr("dacombo.views.encoder._MULTILINGUAL_TOKENS", 1)
    good, bad = model.fit(*dacombo.starter(), pool).predict_proba(["კარგი", "ცუდი"])[:, 1]
    assert good > 0.8 and bad < 0.2


def test_the_teacher_encodes_a_bounded_part_of_the_pool(monkeypatch, encoder, encoded):
    monkeypatch.setattr("dacombo.pipeline._TEACHER_POOL_TEXTS", 110)
    model = fit(encoder, distill=True, starter=False)
    assert len(encoded) == 160 + 110 and model.score(*sample("music", "test")) > 0.8
