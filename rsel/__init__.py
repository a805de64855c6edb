"""Pick the best reply to a multi-turn conversation from a large pool."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rsel.batch.scoring import score
    from rsel.data import ReadOptions
    from rsel.errors import DataError, RselError
    from rsel.evaluation.evaluating import evaluate
    from rsel.pipeline import Selector, Suggestion
    from rsel.progress import Progress
    from rsel.qa.answerer import Answerer
    from rsel.rewrite.rewriter import Rewriter
    from rsel.selection.judging import ScoredTurn
    from rsel.training.building import build
    from rsel.training.standalone.model import Model
    from rsel.training.standalone.training import train
    from rsel.updating.handle import Index

__all__ = [
    "Answerer",
    "DataError",
    "Index",
    "Model",
    "Progress",
    "ReadOptions",
    "Rewriter",
    "RselError",
    "ScoredTurn",
    "Selector",
    "Suggestion",
    "build",
    "evaluate",
    "score",
    "train",
]

# Imported on first use, so that a query does not wait for what only a build needs.
_HOMES = {
    "Answerer": "rsel.qa.answerer",
    "DataError": "rsel.errors",
    "Index": "rsel.updating.handle",
    "Model": "rsel.training.standalone.model",
    "Progress": "rsel.progress",
    "ReadOptions": "rsel.data",
    "Rewriter": "rsel.rewrite.rewriter",
    "RselError": "rsel.errors",
    "ScoredTurn": "rsel.selection.judging",
    "Selector": "rsel.pipeline",
    "Suggestion": "rsel.pipeline",
    "build": "rsel.training.building",
    "evaluate": "rsel.evaluation.evaluating",
    "score": "rsel.batch.scoring",
    "train": "rsel.training.standalone.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rsel' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
