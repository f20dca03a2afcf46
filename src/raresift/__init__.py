"""Find rare events of interest in unlabelled detector output."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from raresift.errors import InputError, RaresiftError, StorageError
from raresift.version import __version__

if TYPE_CHECKING:
    from raresift.estimators.event_detector import EventDetector
    from raresift.estimators.novelty_filter import NoveltyFilter
    from raresift.estimators.tan_classifier import TANClassifier
    from raresift.front import Project
    from raresift.model.model import Model
    from raresift.project.cards.cards import Card

__all__ = [
    "Card",
    "EventDetector",
    "InputError",
    "Model",
    "NoveltyFilter",
    "Project",
    "RaresiftError",
    "StorageError",
    "TANClassifier",
    "__version__",
]

# Imported on first use, so that the command line starts without scikit-learn.
_HOMES = {
    "Card": "project.cards",
    "EventDetector": "estimators.event_detector",
    "Model": "model.model",
    "NoveltyFilter": "estimators.novelty_filter",
    "Project": "front",
    "TANClassifier": "estimators.tan_classifier",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'raresift' has no attribute {name!r}")
    return getattr(import_module(f"raresift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
