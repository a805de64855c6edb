"""The Selector: an index, opened to suggest replies and to rerank candidates."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rsel.data import parse_context
from rsel.dialogue import Context, Role, Turn
from rsel.errors import RselError
from rsel.index.decisions import Status, apply_decisions
from rsel.index.manifest import Manifest
from rsel.index.membership import Membership
from rsel.index.pool import Pool, show_id
from rsel.index.store import POOL, VECTORS, read_version
from rsel.index.vectors import VectorIndex
from rsel.privacy import Live, Redactor, Support
from rsel.retrieval.channels import take
from rsel.selection.chooser import RECALL, Chooser
from rsel.selection.domain import Domain, has_words, last_question
from rsel.selection.scorer import Scorer

Stage = Literal["recall", "rerank"]

MOST_SUGGESTIONS = 100
MOST_RECALL = 1000


@dataclass(frozen=True)
class Example:
    """One use of a reply: its conversation, and its 0-based place among the messages."""

    conversation: str
    turn: int


@dataclass(frozen=True)
class Suggestion:
    id: str
    """Stable across rebuilds."""
    text: str
    confidence: float
    """The probability that an agent's reply would mean the same."""
    score: float
    recall_score: float
    count: int
    """How often agents used it."""
    example: Example | None
    unsupported: tuple[str, ...]
    """Addresses, prices, dates and the like in it that this conversation has not mentioned."""


class Selector:
    """Open one with `Selector.load`. It can be shared between threads."""

    def __init__(self, folder: Path, manifest: Manifest, threads: int | None) -> None:
        self._manifest = manifest
        self._redactor = Redactor.from_dict(manifest["redaction"])
        self._scorer = Scorer.load(folder, manifest["models"], threads)
        self._domain = Domain.load(folder, manifest["familiar"])
        self._membership = Membership.load(folder)
        pool, self._statuses = apply_decisions(Pool.load(folder / POOL), folder, manifest)
        self._chooser = Chooser(self._scorer, pool, VectorIndex.load(folder / VECTORS))
        unblocked = self._statuses != Status.BLOCKED
        self._unblocked = None if unblocked.all() else unblocked

    @classmethod
    def load(cls, index: str | os.PathLike[str], *, threads: int | None = None) -> "Selector":
        """Check an index's files and open it. `threads` limits what one call uses."""
        return read_version(Path(index), lambda folder, manifest: cls(folder, manifest, threads))

    def suggest(
        self,
        messages: Sequence[Any] | Mapping[str, Any] | str,
        *,
        top: int = 3,
        recall: int = RECALL,
        stage: Stage = "rerank",
        min_confidence: float = 0.0,
        approved_only: bool = False,
    ) -> list[Suggestion]:
        """Up to `top` replies that differ in meaning, best first; none for a context of no words.

        `messages` holds `{"role", "content"}` dictionaries, or strings that end with the
        customer's. The reranker scores the first stage's best `recall` candidates.
        `approved_only` keeps to the replies that a review allowed.
        """
        _check_range("top", top, 1, MOST_SUGGESTIONS)
        _check_range("recall", recall, 1, MOST_RECALL)
        _check_range("min_confidence", min_confidence, 0, 1)
        rerank = _reranks(stage)
        allowed = self._allowed(approved_only)
        original = parse_context(messages)
        context, live = self._redact(original)
        if not self._understands(context):
            return []
        encoder = self._scorer.encoder
        vectors = take(encoder.contexts([context]), 0)
        support = Support(turn.text for turn in original)
        choices = self._chooser.choose(context, vectors, support, top, recall, rerank, allowed)
        # Several replies can be reworded to one text.
        texts = [choice.entry.text for choice in choices]
        choices = [choices[texts.index(text)] for text in dict.fromkeys(texts)]
        familiarity = self._domain.familiarity(encoder.sentences([last_question(context)])[0])
        confidences = familiarity * self._chooser.confidences(choices)
        return [
            Suggestion(
                id=show_id(entry.id),
                text=live.fill(entry.text),
                confidence=float(confidence),
                score=choice.score,
                recall_score=choice.recall_score,
                count=entry.count,
                example=None
                if entry.conversation is None
                else Example(entry.conversation, entry.turn),
                unsupported=choice.unsupported,
            )
            for choice, confidence in zip(choices, confidences, strict=True)
            if confidence >= min_confidence
            for entry in [choice.entry]
        ]

    def rerank(
        self,
        messages: Sequence[Any] | Mapping[str, Any] | str,
        candidates: Sequence[str],
        *,
        stage: Stage = "rerank",
    ) -> list[float]:
        """A score for each of the caller's own candidates, in their order. Higher is better."""
        if isinstance(candidates, str) or not all(isinstance(text, str) for text in candidates):
            raise RselError("the candidates are not a list of strings", "pass one string for each.")
        context, live = self._redact(parse_context(messages))
        texts = [live.preview(text.encode(errors="replace").decode()) for text in candidates]
        (scores,) = self._scorer.score_lists(
            [context or (Turn("user", ""),)], [texts], _reranks(stage)
        )
        return scores.tolist()

    def _allowed(self, approved_only: bool) -> np.ndarray | None:
        """For each row of the pool, whether it may be suggested; None if all may."""
        if not approved_only:
            return self._unblocked
        approved = self._statuses == Status.ALLOWED
        if not approved.any():
            raise RselError(
                "only approved replies are wanted, and no reply in the index is allowed yet",
                "mark some in the file from `rsel index export`, then run `rsel index review`.",
            )
        return approved

    def _redact(self, context: Context, names: Mapping[str, Role] = {}) -> tuple[Context, Live]:
        """The turns as the models met them in training, and the values taken out."""
        live = self._redactor.live(names)
        return tuple(replace(turn, text=live.add(turn)) for turn in context), live

    def _understands(self, context: Context) -> bool:
        """Whether any turn has words that the tokenizer knows."""
        unknown_share = self._scorer.encoder.vocabulary.unknown_share
        return any(has_words(t.text) and unknown_share([t.text]) < 1 for t in reversed(context))


def _reranks(stage: Stage) -> bool:
    if stage not in ("recall", "rerank"):
        raise RselError(f"there is no stage {stage!r}", "use 'recall' or 'rerank'.")
    return stage == "rerank"


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise RselError(f"{name} is {value}", f"give a number from {low} to {high}.")
