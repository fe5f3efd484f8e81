"""Other people's machines: volumes, Windows, old GPUs, missing packages, an open TensorBoard."""

import errno
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from helpers import contents, metrics_of

import dacombo
from dacombo.core import devices
from dacombo.core.devices import check_device, choose_device
from dacombo.core.files import atomic_file, draft_of, publish

TRAIN = ["train", "--corpus", "sample", "--pair", "books-music"]


def refuse(monkeypatch, method, code, when):
    real = getattr(Path, method)

    def refusing(*paths, **options):
        if when(*(Path(path).absolute() for path in paths)):
            raise OSError(code, os.strerror(code), str(paths[0]))
        return real(*paths, **options)

    monkeypatch.setattr(Path, method, refusing)


@pytest.fixture
def volume(monkeypatch):
    """A folder that renames treat as Linux treats a mount point."""
    (folder := Path("volume").absolute()).mkdir()
    (folder / "lost+found").mkdir()
    refuse(
        monkeypatch,
        "rename",
        errno.EXDEV,
        lambda old, new: (folder in old.parents) != (folder in new.parents),
    )
    refuse(monkeypatch, "rename", errno.EBUSY, lambda *paths: folder in paths)
    return folder


def test_a_run_fills_a_volume_and_replaces_the_one_in_it(cli, volume):
    (volume / ".volume.0123abcd.partial").mkdir()  # from a hard kill
    cli(*TRAIN, "--out", volume)
    cli(*TRAIN, "--out", volume, status=2)
    cli(*TRAIN, "--out", volume, "--overwrite", "--seed", 1)
    assert metrics_of(volume)["seed"] == 1
    assert (volume / "lost+found").is_dir() and len(list(volume.glob(".*"))) == 1


def test_a_model_is_saved_in_a_volume(model, volume):
    for _ in range(2):
        model.save(volume)
    assert dacombo.load(volume).predict(["wonderful"]) == ["positive"]


def test_a_volume_is_restored_if_filling_it_fails(volume, monkeypatch):
    (volume / "a").write_text("old")
    refuse(monkeypatch, "rename", errno.EIO, lambda old, new: new == volume / "b")
    with pytest.raises(OSError), draft_of(volume) as draft:
        draft.mkdir()
        for name in "ab":
            (draft / name).write_text("new")
        publish(draft, volume, replace=True)
    assert contents(volume) == {"a": b"old"}


def test_a_mounted_file_is_written(monkeypatch):
    refuse(monkeypatch, "replace", errno.EBUSY, lambda old, new: True)
    with atomic_file(Path("out.csv")) as draft:
        draft.write_text("new")
    assert contents(".") == {"out.csv": b"new"}


def test_an_empty_folder_is_used_on_windows(model, monkeypatch):
    refuse(monkeypatch, "rename", errno.EEXIST, lambda old, new: new.exists())
    Path("model").mkdir()
    model.save("model")
    assert [path.name for path in Path().iterdir()] == ["model"] and contents("model")


@pytest.mark.parametrize("out", ["locked/run", "locked/new/run", "file/run"])
def test_an_unwritable_out_fails_before_training(cli, monkeypatch, out):
    Path("locked").mkdir()
    Path("file").touch()
    refuse(monkeypatch, "mkdir", errno.EROFS, lambda path: path.parent.name == "locked")
    monkeypatch.setattr("dacombo.pipeline.prepare", None)
    message = cli(*TRAIN, "--out", out, status=2).err
    assert f"cannot write {Path(out).resolve()} (" in message and "partial" not in message


def test_an_open_tensorboard_shows_the_run_that_replaced_another(cli):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    def curve(board):
        return [(point.step, point.tensor_proto) for point in board.Reload().Tensors("loss")]

    cli(*TRAIN, "--out", "run", "--head", "mlp")
    (events,) = Path("run").glob("*tfevents*")
    events.rename("run/events.out.tfevents.dacombo")  # as earlier releases named it
    before = curve(board := EventAccumulator("run"))
    for seed in (1, 2):
        cli(*TRAIN, "--out", "run", "--overwrite", "--seed", seed)
        assert curve(board) == curve(EventAccumulator("run")) != before
    assert sorted(bool(file.stat().st_size) for file in Path("run").glob("*tfevents*")) == [0, 1]


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


def test_a_working_gpu_is_chosen(gpu, monkeypatch):
    monkeypatch.setattr(torch, "ones", lambda size, device: torch.zeros(size))
    assert [str(choose_device(name)) for name in ("auto", "cuda:0")] == ["cuda", "cuda:0"]


def test_a_gpu_without_kernels_is_passed_over(gpu, monkeypatch):
    def launch(size, device):
        raise torch.AcceleratorError("CUDA error: no kernel image is available\nand more")

    monkeypatch.setattr(torch, "ones", launch)
    assert choose_device("auto") == torch.device("cpu")
    with pytest.raises(dacombo.DacomboError, match=r"no kernel image is available\); choose cpu"):
        choose_device("cuda")


@pytest.mark.parametrize(
    ("listed", "built_for", "hidden", "cause"),
    [
        (b"GPU 0: Tesla T4", None, False, "without CUDA"),
        (b"GPU 0: Tesla T4", "13.0", False, "driver on your system is too old"),
        (b"GPU 0: Tesla T4", None, True, None),
        (b"No devices were found", None, False, None),
    ],
)
def test_auto_says_once_why_it_passes_over_a_gpu(
    monkeypatch, caplog, request, listed, built_for, hidden, cause
):
    def init():
        raise RuntimeError("The NVIDIA driver on your system is too old")

    for remembered in (devices._why_no_gpu, devices._say_once):
        remembered.cache_clear()
        request.addfinalizer(remembered.cache_clear)
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("subprocess.run", lambda *_, **__: SimpleNamespace(stdout=listed))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "init", init)
    monkeypatch.setattr(torch.version, "cuda", built_for)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "" if hidden else "0")
    assert choose_device("auto") == choose_device("auto") == torch.device("cpu")
    assert [cause in message for message in caplog.messages] == [True] * bool(cause)
    with pytest.raises(dacombo.DacomboError, match=cause or "no such GPU"):
        choose_device("cuda")


def test_a_device_is_checked_without_torch(monkeypatch):
    monkeypatch.setattr(sys, "path", [])
    monkeypatch.setitem(sys.modules, "torch", None)
    check_device("auto")
    with pytest.raises(dacombo.DacomboError, match="torch is not installed"):
        check_device("cuda")


def test_the_gensim_trainer_says_what_it_lacks(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    assert "needs gensim" in cli(*TRAIN, "--config", "paper", status=2).err
