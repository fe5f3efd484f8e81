"""A device's name -> the device."""

import logging
import re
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
        return torch.device("cpu")
    if int(name.partition(":")[2] or 0) >= count:
        choices = ", ".join(["auto", "cpu", *(f"cuda:{index}" for index in range(count))])
        raise DacomboError(
            f"device {name} was asked for, but torch finds no such GPU; choose from {choices}"
        )
    device = torch.device("cuda" if name == "auto" else name)
    try:  # torch also counts a GPU for which it has no kernels, so run one
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        cause = f"torch cannot use the GPU ({str(error).partition(chr(10))[0]})"
        if name != "auto":
            raise DacomboError(
                f"device {name} was asked for, but {cause}; choose cpu, or a torch built for it"
            ) from error
        logger.warning("%s. Using the CPU instead.", cause)
        return torch.device("cpu")
    return device
