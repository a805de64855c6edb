"""Scores the replies that agents gave, each by the turns before it and by nothing else."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import numpy as np

from rsel.core.dialogue import Conversation, split_messages
from rsel.core.vectors import Vectors, take
from rsel.pipeline.confidence import pair_confidences
from rsel.pipeline.flags.checks import Checks, read_checks
from rsel.pipeline.flags.flag import AgentMessage
from rsel.pipeline.flags.flagger import Findings, Flagger
from rsel.pipeline.query import encode, replay
from rsel.pipeline.suggesting import Options, Suggester
from rsel.pipeline.suggestion import Suggestion
from rsel.privacy.secrets import PASSWORD
from rsel.templates.grounding import SURE
from rsel.values.document import read

BATCH = 320
"""Turns: a whole chunk of a log, and few enough that their texts fit the encoder's caches."""
MOST_REASONS = 3
"""Of one kind, in one turn."""
TIE = 0.02
"""Scores this close share their rank, so that rounding errors cannot move a percentile."""
UNSURE = 0.2
"""A suggestion under this confidence does not answer an unfamiliar question."""


@dataclass(frozen=True, slots=True)
class ScoredTurn:
    """One agent turn. The alternative's fields are None where none was sought or found."""

    conversation_id: str | None
    turn: int
    """0-based place of its first message among the conversation's messages."""
    reply: str
    """With a blank for each secret, as in the row's other texts."""
    score: float
    """What `Selector.rerank` gives this reply after the turns before it."""
    confidence: float
    """The probability that it was written for this context rather than another, at even odds."""
    percentile: float
    """The share of the pool's replies that fit this context worse, from 0 to 100."""
    in_training: bool
    """The index was built from this conversation, so its scores flatter it."""
    best_id: str | None = None
    best_text: str | None = None
    best_confidence: float | None = None
    """The alternative on the scale of `confidence`."""
    suggestion_confidence: float | None = None
    """What `Selector.suggest` says of the alternative."""
    unanswered: bool | None = None
    """The customer's turn is unlike those of the index's logs, and the alternative is unsure."""
    wrong_values: str | None = None
    """What it states against the conversation's own facts, or against policy."""
    risk: float = 0.0
    """How surely it holds a mistake, from 0 to 1. It has a flag from 0.5."""
    routine: bool = False
    """All of it suits talk on any subject, as greetings and thanks do."""
    flag_kinds: str | None = None
    """The kinds of its flags, the gravest first, joined by "; "."""
    flag_reasons: str | None = None
    """A line for each of those."""

    @property
    def flags(self) -> dict[str, str]:
        """The reason for each kind."""
        if not (self.flag_kinds and self.flag_reasons):
            return {}
        return dict(zip(self.flag_kinds.split("; "), self.flag_reasons.split("\n"), strict=True))


@dataclass(frozen=True, slots=True)
class _Secrets:
    """A conversation's text as it was written, and with its secrets blanked."""

    written: str
    blanked: str

    def hide(self, value: str) -> str:
        """A blank, if the conversation holds the value only as a secret."""
        return f"{{{PASSWORD}}}" if value in self.written and value not in self.blanked else value

    def hide_in(self, text: str) -> str:
        """For a text that quotes the conversation."""
        for piece in (r"[^\s“”,;]+", r"\w+") if self.written != self.blanked else ():
            text = re.sub(piece, lambda found: self.hide(found[0]), text)
        return text


@dataclass(frozen=True, slots=True)
class _AgentTurn:
    cells: dict[str, Any]
    """Those of its row that need no model."""
    messages: list[AgentMessage]
    secrets: _Secrets


class TurnScorer:
    def __init__(self, suggester: Suggester, checks: Checks | None = None) -> None:
        self.suggester, self.snapshot = suggester, suggester.snapshot
        self._flagger = Flagger(self.snapshot, checks or read_checks())

    def score(self, conversations: Iterable[Conversation], alternatives: bool) -> list[ScoredTurn]:
        """A row for each agent turn, in order."""
        turns = (turn for conversation in conversations for turn in self._turns(conversation))
        rows: list[ScoredTurn] = []
        while batch := list(islice(turns, BATCH)):
            rows += self._score(batch, alternatives)
        return rows

    def _turns(self, conversation: Conversation) -> Iterator[_AgentTurn]:
        seen, templater = conversation in self.snapshot.membership, self.snapshot.templater
        shared = {"conversation_id": conversation.id, "in_training": seen}
        shown = templater.redactor.conversation_without_secrets(conversation)
        secrets = _Secrets(_whole_text(conversation), _whole_text(shown))
        closed = self.snapshot.reviewed.grouped.conditions.closed
        messages = (
            AgentMessage(
                one,
                one.prefix.grounding.check(one.written.text),
                read(one.written.text, templater.model.locale),
                closed,
            )
            for one in replay(self.snapshot, conversation)
        )
        for place, run in groupby(messages, lambda message: message.replayed.place):
            cells = {"turn": conversation.turns[place].position, "reply": shown.turns[place].text}
            yield _AgentTurn(shared | cells, list(run), secrets)

    def _score(self, batch: Sequence[_AgentTurn], alternatives: bool) -> Iterator[ScoredTurn]:
        messages = [message for turn in batch for message in turn.messages]
        edges = np.cumsum([0, *(len(turn.messages) for turn in batch)])
        prefixes = [turn.messages[0].replayed.prefix for turn in batch]
        each = self.snapshot.models.encoder.contexts([m.replayed.prefix.context for m in messages])
        vectors = take(each, edges[:-1])
        findings = self._flagger.findings(messages, each)
        queries = encode(self.snapshot, prefixes, vectors) if alternatives else []
        found = self.suggester.suggest(queries, Options(top=1, min_confidence=0))
        best = {i: own[0] for i, own in enumerate(found) if own}
        others = {i: queries[i].grounding.legible(one.text) for i, one in best.items()}
        scores, confidences, percentiles = self._compare(batch, vectors, others)
        for i, turn in enumerate(batch):
            row = _flagged(turn, sum(findings[edges[i] : edges[i + 1]], Findings()))
            row["score"], row["confidence"] = _tidy(scores[i]), _tidy(confidences[i, 0])
            if one := best.get(i):
                row["best_id"], row["best_text"] = one.id, _shown(one, turn.secrets)
                row["best_confidence"] = _tidy(confidences[i, 1])
                row["suggestion_confidence"] = _tidy(one.confidence)
                # Confidence alone is also low where the pool has many good answers.
                row["unanswered"] = one.confidence < UNSURE and queries[i].is_unfamiliar
            yield ScoredTurn(**turn.cells, **row, percentile=_tidy(percentiles[i]))

    def _compare(
        self, batch: Sequence[_AgentTurn], vectors: Vectors, others: Mapping[int, str]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each turn's score, its confidence beside that of its alternative, and its percentile.

        Both are scored in one call, so that the reranker reads their context once.
        """
        models, retriever = self.snapshot.models, self.snapshot.retriever
        contexts = [turn.messages[0].replayed.prefix.context for turn in batch]
        texts = [["\n".join(message.text for message in turn.messages)] for turn in batch]
        wrong = np.zeros((len(batch), 2), bool)
        wrong[:, 0] = [any(message.checked.wrong for message in turn.messages) for turn in batch]
        for i, text in others.items():
            texts[i].append(text)
        recall = models.encoder.match(vectors, texts)
        marks = [own[: len(pair)] for own, pair in zip(wrong, texts, strict=True)]
        ranked = models.ranker.rank_lists(contexts, texts, recall, marks)
        scores = np.array([own[[0, -1]] for own in ranked])
        confidences = pair_confidences(self.snapshot, scores.T, vectors).T
        lead = np.array([own[:1] for own in recall]) - retriever.sample_scores(vectors)
        beaten = np.average(
            (lead / TIE + 0.5).clip(0, 1), 1, retriever.sample.weights.astype(float)
        )
        return scores[:, 0], confidences * np.where(wrong, 1 - SURE, 1), 100 * beaten


def _whole_text(conversation: Conversation) -> str:
    return "\n".join(message.text for message in split_messages(conversation.turns))


def _shown(suggestion: Suggestion, secrets: _Secrets) -> str:
    """A slot may have been filled with what only a later turn shows to be a secret."""
    text = suggestion.text
    for value in filter(None, (slot.value for slot in suggestion.slots)):
        text = text.replace(value, secrets.hide(value))
    return text


def _flagged(turn: _AgentTurn, found: Findings) -> dict[str, Any]:
    reasons, secrets = found.reasons, turn.secrets
    lines = (" ".join(", and ".join(own[:MOST_REASONS]).split()) for own in reasons.values())
    return {
        "wrong_values": "; ".join(map(secrets.hide, dict.fromkeys(found.wrong_values))) or None,
        "risk": _tidy(found.risk),
        "routine": found.routine,
        "flag_kinds": "; ".join(reasons) or None,
        "flag_reasons": "\n".join(map(secrets.hide_in, lines)) or None,
    }


def _tidy(value: float) -> float:
    """Only the digits that single precision has."""
    return float(f"{value:.7g}")
