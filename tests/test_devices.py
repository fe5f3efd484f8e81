import numpy as np
import pytest
import torch
from helpers import metrics_of, sample
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

import dacombo
from dacombo.core.tensors import SparseTensor, seeded

CUDA = torch.device("cuda")


def is_cuda(value):
    return isinstance(value, torch.device) and value.type == "cuda"


class PretendGpu(TorchFunctionMode):
    """Computes on the CPU, but tracks where tensors would be and refuses what CUDA refuses."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = function.__name__ if function.__name__ != "__get__" else function.__self__.__name__
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        there = [getattr(tensor, "on_gpu", False) for tensor in tensors]
        if name == "device" and any(there):
            return CUDA
        if name == "_parse_to":
            return function(*args, **kwargs or {})
        devices = [leaf for leaf in leaves if isinstance(leaf, torch.device)]
        assert not (name in ("numpy", "__array__") and any(there)), "numpy() of a GPU tensor"
        if any(there) and name not in (
            "copy_",
            "__getitem__",
            "_has_compatible_shallow_copy_type",
            "__set__",
        ):
            assert all(on or not tensor.ndim for on, tensor in zip(there, tensors, strict=True)), (
                name
            )
        assert name != "__getitem__" or there[0] or not any(there), "GPU indices into a CPU tensor"
        args, kwargs = tree_map(
            lambda leaf: torch.device("cpu") if is_cuda(leaf) else leaf, (args, kwargs or {})
        )
        result = function(*args, **kwargs)
        if name == "__set__":
            tensors[0].on_gpu = there[-1]
        elif name in ("to", "cpu") and (devices or name == "cpu"):
            result = result.clone()
        on_gpu = (
            is_cuda(devices[0])
            if devices
            else there[0]
            if name == "copy_"
            else any(there) and name != "cpu"
        )
        for leaf in tree_leaves(result):
            if isinstance(leaf, torch.Tensor):
                leaf.on_gpu = on_gpu
        return result


@pytest.mark.parametrize("config", ["default", "mlp", "paper", "dann"])
def test_every_tensor_follows_the_device(cli, config, monkeypatch):
    train = ["train", "--corpus", "sample", "--pair", "books-music", "--config", config]
    cli(*train, "--device", "cpu", "--out", "cpu")
    for module in ("adaptation.corpus", "classifier", "views.svd", "views.dbow_training"):
        monkeypatch.setattr(f"dacombo.{module}.choose_device", lambda name: CUDA)
    monkeypatch.setattr("dacombo.training.supervised.seeded", lambda seed, device: seeded(seed))
    with PretendGpu():
        cli(*train, "--out", "gpu")
        model = dacombo.load("cpu")
        assert all(block.device == CUDA for block in model.embed(["great"]).values())
        assert model.module()(model.embed(["great"])).device == CUDA
        assert model.explain("wonderful").prediction == "positive"
    assert metrics_of("gpu")["target_accuracy"] == metrics_of("cpu")["target_accuracy"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("solver", ["lbfgs", "adam"])
@pytest.mark.parametrize("head", ["logistic", "mlp"])
def test_cpu_and_gpu_agree_and_checkpoints_move_both_ways(head, solver):
    texts, labels = sample("music", "test")
    accuracies = []
    for trained_on, loaded_on in (("cpu", "cuda"), ("cuda", "cpu")):
        model = dacombo.ComboClassifier(head=head, solver=solver, device=trained_on).fit(
            *sample("books"), sample("music")[0]
        )
        model.save(trained_on)
        moved = dacombo.load(trained_on, device=loaded_on)
        np.testing.assert_allclose(
            moved.predict_proba(texts), model.predict_proba(texts), atol=1e-4
        )
        found = moved.module()(moved.embed(texts)).softmax(1).detach().cpu()
        np.testing.assert_allclose(found, model.predict_proba(texts), atol=1e-3)
        accuracies.append(model.score(texts, labels))
    assert accuracies[0] == pytest.approx(accuracies[1], abs=0.03)


def test_a_slice_of_rows_is_copied_on_a_gpu_only():
    rows = SparseTensor.of_tensor(torch.ones(4, 3))
    assert rows[1:].values.storage_offset() == 3
    with PretendGpu():
        moved = rows.to(CUDA)[1:]
    assert moved.values.storage_offset() == moved.columns.storage_offset() == 0
