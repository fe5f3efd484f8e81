"""Sentiment classification for a domain without labels, from a combination of embeddings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dacombo.core.errors import CheckpointError, DacomboError

if TYPE_CHECKING:
    from dacombo.classifier import ComboClassifier, Labelled, Unlabelled, load
    from dacombo.core.progress import progress_bars
    from dacombo.knowledge.folders import starter
    from dacombo.predictor import load_predictor, suggest
    from dacombo.views.base import View

__version__ = "0.3.0"
__all__ = [
    "CheckpointError",
    "ComboClassifier",
    "DacomboError",
    "Labelled",
    "Unlabelled",
    "View",
    "load",
    "load_predictor",
    "progress_bars",
    "starter",
    "suggest",
]
_HOMES = {
    "View": "views.base",
    "load_predictor": "predictor",
    "progress_bars": "core.progress",
    "suggest": "predictor",
    "starter": "knowledge.folders",
}


def __getattr__(name: str) -> Any:
    # torch and scikit-learn take seconds to import, so they wait until they are needed.
    if name not in __all__:
        raise AttributeError(f"module 'dacombo' has no attribute {name!r}")
    return getattr(import_module(f"dacombo.{_HOMES.get(name, 'classifier')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
