"""The project's own errors. Each message names the cause and, where there is one, the fix."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class DacomboError(ValueError):
    """Bad usage or input. The command line prints the message and exits with status 2."""


class CheckpointError(DacomboError):
    """A checkpoint is missing, damaged or from a newer release."""


class UnreachableError(DacomboError):
    """A corpus is not on disk and cannot be downloaded."""


def check_choice(what: str, value: object, choices: Iterable[object]) -> None:
    valid = list(choices)
    if value not in valid:
        raise DacomboError(f"unknown {what} {value!r}; choose from {', '.join(map(str, valid))}")


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise DacomboError(
            f"this needs the '{extra}' extra ({error}); "
            f"in dacombo's folder, run: pip install -c constraints.txt '.[{extra}]'"
        ) from error
