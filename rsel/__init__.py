"""Pick the best reply to a multi-turn conversation from a large pool."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rsel.data import ReadOptions
    from rsel.errors import DataError, RselError
    from rsel.evaluation.evaluating import evaluate
    from rsel.pipeline import Selector, Suggestion
    from rsel.progress import Progress
    from rsel.training.building import build

__all__ = [
    "DataError",
    "Progress",
    "ReadOptions",
    "RselError",
    "Selector",
    "Suggestion",
    "build",
    "evaluate",
]

# Imported on first use, so that a query does not wait for what only a build needs.
_HOMES = {
    "DataError": "rsel.errors",
    "Progress": "rsel.progress",
    "ReadOptions": "rsel.data",
    "RselError": "rsel.errors",
    "Selector": "rsel.pipeline",
    "Suggestion": "rsel.pipeline",
    "build": "rsel.training.building",
    "evaluate": "rsel.evaluation.evaluating",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rsel' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
