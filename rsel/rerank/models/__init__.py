"""The published response-selection models, one to a file, behind one interface."""

from rsel.rerank.models.base import Hints, Ranker
from rsel.rerank.models.dam import DAM
from rsel.rerank.models.esim import ESIM

MODELS: dict[str, type[Ranker]] = {"esim": ESIM, "dam": DAM}

__all__ = ["DAM", "ESIM", "MODELS", "Hints", "Ranker"]
