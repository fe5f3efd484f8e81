"""A device's name -> the device."""

import re
from importlib.metadata import version
from typing import TYPE_CHECKING

from dacombo.core.errors import DacomboError, check_choice

if TYPE_CHECKING:
    import torch


def check_device_name(name: str) -> None:
    check_choice(
        "device", "cuda" if re.fullmatch(r"cuda:\d+", name) else name, ("auto", "cpu", "cuda")
    )


def check_device(name: str) -> None:
    """Refuse what can be refused without importing torch."""
    check_device_name(name)
    if name.startswith("cuda") and version("torch").endswith("+cpu"):
        raise DacomboError(
            f"device {name} was asked for, but this torch has no GPU support; choose from auto, cpu"
        )


def choose_device(name: str) -> "torch.device":
    import torch

    check_device_name(name := str(name))
    if name == "cpu":
        return torch.device(name)
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name == "auto":
        return torch.device("cuda" if count else "cpu")
    if int(name.partition(":")[2] or 0) >= count:
        choices = ", ".join(["auto", "cpu", *(f"cuda:{index}" for index in range(count))])
        raise DacomboError(
            f"device {name} was asked for, but torch finds no such GPU; choose from {choices}"
        )
    return torch.device(name)
