import json
import sys
from pathlib import Path

import pytest
import torch
from helpers import ROOT, contents, metrics_of, python, sample, write_csv, write_rows
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

PAIR = ("train", "--corpus", "sample", "--pair", "books-music", "--device", "cpu")


def test_the_main_command_falls_back_to_the_sample_and_says_so():
    printed = python(ROOT / "train.py", "--pair", "books-music")
    (folder,) = Path("runs").iterdir()
    metrics = metrics_of(folder)
    assert "sample" in printed and "sample" in folder.name and metrics["corpus"] == "sample"
    texts, labels = sample("music", "test")
    script = (
        "import dacombo, json, sys; print(dacombo.load(sys.argv[1]).score(*json.load(sys.stdin)))"
    )
    assert (
        float(python("-c", script, folder, input=json.dumps([texts, labels])))
        == metrics["target_accuracy"]
    )


def test_tensorboard_has_the_same_tags_and_ends_on_the_saved_score(cli):
    cli(*PAIR, "--head", "logistic", "mlp", "--out", "both")
    folders = sorted(Path("both").iterdir())
    boards = [EventAccumulator(str(folder)).Reload() for folder in folders]
    assert len(list(Path("both").rglob("*tfevents*"))) == 2
    assert boards[0].Tags()["scalars"] == boards[1].Tags()["scalars"]
    for folder, board in zip(folders, boards, strict=True):
        for side in ("source", "target"):
            assert board.Scalars(f"accuracy/{side}")[-1].value == pytest.approx(
                metrics_of(folder)[f"{side}_accuracy"]
            )
        assert board.Scalars("loss")[-1].value < board.Scalars("loss")[0].value / 2
        assert [event.step for event in board.Scalars("adaptation/target_accuracy")] == [0, 1, 2, 3]
        assert (
            metrics_of(folder)["head"].encode()
            in board.PluginTagToContent("hparams")["_hparams_/session_start_info"]
        )


def test_adam_has_curves_by_epoch_and_typed_hparams(cli):
    cli(*PAIR, "--solver", "adam", "--epochs", 3, "--dropout", 0.2, "--no-adapt", "--out", "run")
    board = EventAccumulator("run").Reload()
    for tag in ("loss", "accuracy/source", "accuracy/target"):
        assert [event.step for event in board.Scalars(tag)] == [0, 1, 2, 3, 4]
    assert board.Scalars("loss")[-1].value < board.Scalars("loss")[0].value / 2
    saved = board.PluginTagToContent("hparams")
    start = metadata.parse_session_start_info_plugin_data(saved[metadata.SESSION_START_INFO_TAG])
    assert {name: getattr(of, of.WhichOneof("kind")) for name, of in start.hparams.items()} == {
        "pair": "books-music sample-en",
        "views": "bow+doc2vec+svd",
        "head": "logistic (adam)",
        "adapt": False,
        "seed": 0,
    }


def test_an_own_head_joins_a_grid_and_only_the_flag_imports_it(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    code = "from dacombo.nn import MlpHead\nclass Gated(MlpHead): pass\n"
    Path("my_heads.py").write_text(code)
    train = ["train", "--corpus", "sample", "--views", "bow", "--no-adapt", "--out", "grid"]
    train += ["--pair", "books-music", "dvd-music", "--head", "logistic", "my_heads:Gated"]
    assert "Gated" in cli(*train).out
    table = cli("report", "grid").out
    assert r"my\_heads:Gated [v:w]" in table and "books-music" in table and "dvd-music" in table
    assert cli(*train, "--resume").out.count("Kept") == 4
    Path("my_heads.py").write_text(code + "# edited\n")
    assert "earlier run" in cli(*train, "--resume", status=2).err

    del sys.modules["my_heads"]
    run = next(Path("grid").glob("*Gated"))
    assert metrics_of(run)["target_accuracy"] > 0.8
    assert "--head my_heads:Gated" in cli("train", "--config", run / "config.toml", status=2).err
    assert "head=Gated" in cli("predict", run, "--text", "good", status=2).err
    assert "my_heads" not in sys.modules


@pytest.mark.parametrize("config", ["default", "paper", "mlp", "dann"])
def test_one_seed_gives_one_result_and_the_saved_config_repeats_it(cli, config):
    cli(*PAIR, "--config", config, "--out", "first")
    python(ROOT / "train.py", "--config", "first/config.toml", "--out", "second")
    cli(*PAIR, "--config", config, "--out", "other", "--seed", "1")
    first, second, other = (
        contents(f"{name}/checkpoint")["tensors.safetensors"]
        for name in ("first", "second", "other")
    )
    assert first == second != other


def test_target_labels_never_touch_the_checkpoint(cli, run_folder):
    texts, labels = sample("music")
    flipped = ["negative" if label == "positive" else "positive" for label in labels]
    variants = {"flipped": flipped, "none": None, "threes": ["3", "5"] * 80, "junk": range(160)}
    for name, column in variants.items():
        cli(
            "train",
            "--source",
            run_folder.parent / "books.csv",
            "--target",
            write_csv("music.csv", texts, column),
            "--out",
            name,
        )
        assert contents(f"{name}/checkpoint") == contents(run_folder / "checkpoint")
    assert metrics_of("flipped")["target_accuracy"] == pytest.approx(
        1 - metrics_of(run_folder)["target_accuracy"]
    )
    assert metrics_of("flipped")["transductive"] and metrics_of("none")["target_accuracy"] is None


def test_all_pairs_give_one_table(cli):
    printed = cli("train", "--corpus", "sample", "--pair", "all", "--views", "bow").out
    accuracies = [metrics_of(folder)["target_accuracy"] for folder in Path("runs").iterdir()]
    (mean,) = (line for line in printed.splitlines() if line.startswith("mean"))
    assert len(accuracies) == 6
    assert float(mean.split()[3]) == pytest.approx(100 * sum(accuracies) / 6, abs=0.051)


def test_an_earlier_run_is_replaced_only_when_asked(cli):
    cli(*PAIR)
    cli(*PAIR)
    first, _ = sorted(Path("runs").iterdir())
    assert "--overwrite" in cli(*PAIR, "--out", first, status=2).err
    assert "not a run" in cli(*PAIR, "--out", "runs", "--overwrite", status=2).err
    assert "Kept" in cli(*PAIR, "--out", first, "--resume").out
    cli(*PAIR, "--out", first, "--resume", "--no-adapt", status=2)
    (first / "notes.txt").touch()
    assert "would delete notes.txt" in cli(*PAIR, "--out", first, "--overwrite", status=2).err
    (first / "notes.txt").unlink()
    cli(*PAIR, "--out", first, "--overwrite", "--head", "mlp")
    assert metrics_of(first)["head"] == "mlp" and len(list(Path("runs").iterdir())) == 2


def test_five_classes_and_a_stated_mix(cli):
    texts, labels = sample("books")
    stars = [
        index % 2 + (4 if label == "positive" else 1) if index % 9 else 3
        for index, label in enumerate(labels)
    ]
    source = write_rows("a.csv", [["review", "stars"], *zip(texts, stars, strict=True)])
    cli("train", "--source", source, "--five-classes", "--out", "five")
    assert metrics_of("five")["classes"] == list("12345")
    cli(*PAIR, "--target-prior", "Positive=0.8", "negative=0.2", "--out", "stated")
    cli("train", "--config", "stated/config.toml", "--out", "again")
    assert metrics_of("again")["target_prior"] == [0.2, 0.8]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--pair", "books-toys"], ["books-toys", "books-dvd", "all"]),
        (["--pair", "all", "--config", "typo.toml"], ["'haed'", "head, views"]),
        (["--pair", "all", "--config", "wrong.toml"], ["folds", "whole number"]),
        (["--pair", "all", "--config", "nothing"], ["nothing", "paper"]),
        (["--pair", "all", "--language", "es"], ["'es'", "de, fr, ja"]),
        (["--pair", "all", "--head", "tree"], ["tree", "mlp"]),
        (["--pair", "all", "--epochs", "10"], ["epochs", "no effect", "adam"]),
        (["--pair", "all", "--solver", "adam", "--dropout", "1"], ["dropout", "0.99"]),
        (["--pair", "all", "--config", "dann", "--solver", "lbfgs"], ["cannot train", "adam"]),
        (["--pair", "all", "--head", "no_such_module:Head"], ["No module named"]),
        (["--pair", "all", "--head", "dacombo.nn:Tree"], ["no class named Tree"]),
        (["--pair", "all", "--head", "heads/mine.py:Head"], ["module:Class"]),
        (["--pair", "all", "--distill"], ["needs an encoder"]),
        (["--pair", "all", "--target-prior", "0.5", "0.9"], ["summing to 1"]),
        (["--pair", "all", "--device", "gpu"], ["gpu", "cpu"]),
        (["--source", "typ.toml"], ["no such file", "typo.toml"]),
        ([], ["--pair", "--source"]),
        pytest.param(
            ["--pair", "all", "--corpus", "sample", "--device", "cuda"],
            ["GPU", "cpu"],
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="has a GPU"),
        ),
    ],
)
def test_bad_usage_gets_one_line(cli, arguments, words):
    Path("typo.toml").write_text('haed = "mlp"')
    Path("wrong.toml").write_text('folds = "4"')
    (line,) = cli("train", *arguments, status=2).err.splitlines()
    assert all(word in line for word in words)
