"""A device's name -> the device."""

import logging
import os
import re
from functools import cache
from typing import TYPE_CHECKING

from dacombo.core.errors import DacomboError, check_choice

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)


def check_device_name(name: str) -> None:
    check_choice(
        "device", "cuda" if re.fullmatch(r"cuda:\d+", name) else name, ("auto", "cpu", "cuda")
    )


def check_device(name: str, here: bool = True) -> None:
    """Refuse what can be refused without importing torch. Another machine judges its own GPUs."""
    check_device_name(name)
    if here and name.startswith("cuda"):
        from importlib.metadata import distributions

        installed = next(iter(distributions(name="torch")), None)
        if not installed or installed.version.endswith("+cpu"):
            cause = "this torch has no GPU support" if installed else "torch is not installed"
            raise DacomboError(f"device {name} was asked for, but {cause}; choose from auto, cpu")


def choose_device(name: str) -> "torch.device":
    import torch

    check_device_name(name := str(name))
    if name == "cpu":
        return torch.device(name)
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name == "auto" and not count:
        if cause := _why_no_gpu():
            _say_once(cause)
        return torch.device("cpu")
    if int(name.partition(":")[2] or 0) >= count:
        choices = ", ".join(["auto", "cpu", *(f"cuda:{index}" for index in range(count))])
        cause = (not count and _why_no_gpu()) or "torch finds no such GPU"
        raise DacomboError(f"device {name} was asked for, but {cause}; choose from {choices}")
    device = torch.device("cuda" if name == "auto" else name)
    try:  # torch also counts a GPU for which it has no kernels, so run one
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        cause = _cannot_use(error)
        if name != "auto":
            raise DacomboError(
                f"device {name} was asked for, but {cause}; choose cpu, or a torch built for it"
            ) from error
        _say_once(cause)
        return torch.device("cpu")
    return device


@cache
def _why_no_gpu() -> str | None:
    """Why torch counts no GPU, if the driver lists one that the user has not hidden."""
    import shutil
    import subprocess

    import torch

    program = shutil.which("nvidia-smi")
    if not program or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    try:
        listed = subprocess.run([program, "-L"], capture_output=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    if not listed.startswith(b"GPU"):
        return None
    if not torch.version.cuda:
        return f"there is a GPU, but torch {torch.__version__} is a build without CUDA"
    try:
        torch.cuda.init()
    except RuntimeError as error:  # such as a driver that is too old for this build
        return _cannot_use(error)
    return None


def _cannot_use(error: RuntimeError) -> str:
    return f"torch cannot use the GPU ({str(error).partition(chr(10))[0]})"


@cache
def _say_once(cause: str) -> None:
    logger.warning("Using the CPU, as %s. See GPUs in docs/runs.md.", cause)
