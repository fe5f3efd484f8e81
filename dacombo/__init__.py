"""Sentiment classification for a domain without labels, from a combination of embeddings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dacombo.core.errors import CheckpointError, DacomboError

if TYPE_CHECKING:
    from dacombo.classifier import ComboClassifier, Unlabelled, load
    from dacombo.core.progress import progress_bars

__version__ = "0.1.0"
__all__ = [
    "CheckpointError",
    "ComboClassifier",
    "DacomboError",
    "Unlabelled",
    "load",
    "progress_bars",
]


def __getattr__(name: str) -> Any:
    # torch and scikit-learn take seconds to import, so they wait until they are needed.
    if name not in __all__:
        raise AttributeError(f"module 'dacombo' has no attribute {name!r}")
    module = "core.progress" if name == "progress_bars" else "classifier"
    return getattr(import_module(f"dacombo.{module}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
