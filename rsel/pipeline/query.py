"""The one place that prepares a context: rewritten, redacted, grounded and encoded."""

import copy
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rsel.core.dialogue import CONTEXT_TURNS, Context, Conversation, Messages, Turn, split_messages
from rsel.core.recent import Recent
from rsel.core.vectors import Vectors, take
from rsel.data import parse_context
from rsel.facts.payloads import MAX_TEXT, as_data, parse_facts
from rsel.facts.situation import Situation
from rsel.index.pool import Entry
from rsel.pipeline.models import Models
from rsel.pipeline.snapshot import Snapshot
from rsel.retrieval.open_questions import gives_details
from rsel.retrieval.out_of_domain import has_words, last_question
from rsel.templates.filling import Filled
from rsel.templates.grounding import Grounding
from rsel.templates.macros.filling import fill_macro
from rsel.templates.macros.syntax import may_be_macro
from rsel.templates.summary import EMPTY

Facts = Mapping[str, Any]

REMEMBERED = 256
"""Conversations whose messages are not read again."""
NEW_MESSAGES = 16
"""With more new messages than this, a conversation is read from its start."""
PLAIN_RESULTS = 50_000
"""Characters of a live conversation's plain-text tool results that are read, the newest first."""


@dataclass(frozen=True, slots=True)
class Prefix:
    """A conversation up to some message."""

    context: Context
    """Its newest messages, as the models met them in training."""
    grounding: Grounding


class Transcript:
    """One conversation, read message by message."""

    def __init__(self, snapshot: Snapshot, turns: Iterable[Turn] = ()) -> None:
        self._snapshot, self.grounding = snapshot, snapshot.templater.session()
        self._written: list[Turn] = []
        self._read: list[Turn] = []
        """Without the results since the last message, which the next result may still change."""
        self._without_facts: list[str] | None = None
        """The newest results, where a caller's facts would only mislead the encoder."""
        for message in _shortened(split_messages(turns)):
            self.add(message, template=False)

    def copy(self) -> "Transcript":
        twin = copy.copy(self)
        twin.grounding = self.grounding.copy()
        twin._written, twin._read = self._written[:], self._read[:]
        return twin

    def add(self, message: Turn, template: bool = True) -> Turn:
        """The message as the models read it, with its `template` if it is an agent's."""
        if message.role != "tool":
            self._read = self._with_results()
        read = self.grounding.add(message, legible=True, template=template)
        if message.role != "tool":
            self._written.append(message)
            self._read.append(Turn(message.role, read.text))
        return read

    def add_facts(self, facts: Facts | None) -> None:
        """After the last message."""
        if facts is None:
            return
        before, text = self.grounding.results(), self.grounding.add_facts(facts).text
        stored = self._snapshot.reviewed.grouped.conditions
        if text not in before and stored.precedents.are_strange(
            self.grounding.known, stored.closed
        ):
            # They may have brought another record of a result into focus.
            self._without_facts = [r for r in self.grounding.results() if r != text] or before

    def prefix(self, rewrite: bool = False) -> Prefix:
        """It shares the grounding, which changes with each further message."""
        context = tuple(self._with_results()) or (Turn("user", ""),)
        if rewrite and (rewriter := self._snapshot.rewriter) and self._written:
            *_, last = rewriter.applied(tuple(self._written[-CONTEXT_TURNS:]))
            if last != self._written[-1] and context[-1].role == last.role:
                context = (*context[:-1], Turn(last.role, self.grounding.legible(last.text)))
        return Prefix(context, self.grounding)

    def _with_results(self) -> list[Turn]:
        read = self._read[-CONTEXT_TURNS:]
        for text in self._results():
            if self._snapshot.models.reads_tools or not read:
                read.append(Turn("tool", text))
            elif (
                text != EMPTY
            ):  # As a turn of its own, it would push the question from first place.
                read[-1] = replace(read[-1], text=f"{read[-1].text} {text}")
        return read[-CONTEXT_TURNS:]

    def _results(self) -> list[str]:
        results, stored = self.grounding.results(), self._snapshot.reviewed.grouped.conditions
        if not (results and stored.precedents.keys and self._read):
            return results
        if self._without_facts is not None:
            results = self._without_facts
        if not results:
            return []
        newest = stored.precedents.as_logged(results[-1], self.grounding.known, stored.closed)
        return [*results[:-1], newest]


def identity(message: Turn) -> tuple[object, ...]:
    """All of a message that its reading depends on."""
    return message.role, message.text, message.position, message.automatic, message.author


class Transcripts:
    """Recent conversations, found by all of their messages. A caller's facts are never kept."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._recent: Recent[tuple[object, ...], Transcript] = Recent(REMEMBERED)

    def read(self, turns: Context) -> Transcript:
        """The same as `Transcript(snapshot, turns)`, and the caller's own to add to."""
        messages = _shortened(split_messages(turns))
        key = tuple(map(identity, messages))
        known, done = None, 0
        for count in range(len(key), max(0, len(key) - NEW_MESSAGES - 1), -1):
            if known := self._recent.get(key[:count]):
                done = count
                break
        transcript = known.copy() if known else Transcript(self._snapshot)
        for message in messages[done:]:
            transcript.add(message, template=False)
        if done < len(messages):
            self._recent.put(key, transcript.copy())
        return transcript


def _shortened(messages: Context) -> list[Turn]:
    """No limit counts what tools say, and prose takes far longer to read than JSON."""
    kept, left = [], PLAIN_RESULTS
    for message in reversed(messages):
        if message.role == "tool" and as_data(message.text) is None:
            if len(message.text) > (room := min(left, MAX_TEXT)):
                start = message.text[:room]
                message = replace(message, text=start.rpartition("\n")[0] or start)
            left -= len(message.text)
        if message.text or message.role != "tool":
            kept.append(message)
    return kept[::-1]


@dataclass(frozen=True, slots=True)
class Query:
    context: Context
    grounding: Grounding
    vectors: Vectors
    familiarity: float | None
    """How far its question is within the domain, from 0 to 1. None if it has no known words."""
    situation: Situation
    reworded: Collection[str] = ()
    """The texts that reviewers wrote. Like curated ones, they may be macros."""
    facts: Facts = field(default_factory=dict)
    _filled: dict[str, Filled] = field(default_factory=dict, init=False)

    @property
    def is_unfamiliar(self) -> bool:
        return (self.familiarity or 0) < 0.5

    def fill(self, entry: Entry) -> Filled:
        if (filled := self._filled.get(text := entry.text)) is None:
            if may_be_macro(text):
                logged = entry.conversation is not None and text not in self.reworded
                secrets = self.grounding.secrets()
                filled = fill_macro(text, self.facts, self.grounding.fill, secrets, logged)
            self._filled[text] = filled = filled or self.grounding.fill(text)
        # A reply without specifics of its own is policy, or a reviewer has written it.
        return (
            filled if entry.specifics or not filled.unsupported else replace(filled, unsupported=())
        )


def facts_beside(messages: Messages, facts: Facts | None) -> Facts | None:
    """Those that a context holds beside its messages, with those given apart over them."""
    own = messages.get("facts") if isinstance(messages, Mapping) else None
    return facts if own is None else parse_facts(own) | parse_facts(facts)


def prepare(
    snapshot: Snapshot,
    messages: Messages | Query,
    facts: Facts | None = None,
    seen: Transcripts | None = None,
) -> Query:
    if isinstance(messages, Query):
        return messages
    return prepare_all(snapshot, [(messages, facts)], seen)[0]


def prepare_all(
    snapshot: Snapshot,
    contexts: Sequence[tuple[Messages, Facts | None]],
    seen: Transcripts | None = None,
) -> list[Query]:
    """Each with its facts. They are read one by one, and encoded together."""
    prefixes, known = [], []
    for messages, facts in contexts:
        turns = parse_context(messages)
        transcript = seen.read(turns) if seen else Transcript(snapshot, turns)
        transcript.add_facts(facts := facts_beside(messages, facts))
        prefixes.append(transcript.prefix(rewrite=True))
        known.append(parse_facts(facts))
    queries = encode(snapshot, prefixes) if prefixes else []
    return [replace(query, facts=facts) for query, facts in zip(queries, known, strict=True)]


def encode(
    snapshot: Snapshot, prefixes: Sequence[Prefix], vectors: Vectors | None = None
) -> list[Query]:
    """Many at once. Pass their `vectors` if at hand."""
    encoder, contexts = snapshot.models.encoder, [prefix.context for prefix in prefixes]
    vectors, familiar = vectors or encoder.contexts(contexts), [1.0] * len(contexts)
    if snapshot.detector and (
        unprompted := [i for i, c in enumerate(contexts) if not gives_details(c)]
    ):
        questions = [last_question(contexts[i]) for i in unprompted]
        found = snapshot.detector.familiarity(questions, encoder, snapshot.models.meaning)
        for i, own in zip(unprompted, found, strict=True):
            familiar[i] = own

    closed = snapshot.reviewed.grouped.conditions.closed

    def understood(context: Context) -> bool:
        texts = (turn.text for turn in reversed(context))
        return any(has_words(t) and encoder.vocabulary.unknown_share([t]) < 1 for t in texts)

    return [
        Query(
            p.context,
            p.grounding,
            take(vectors, i),
            familiar[i] if understood(p.context) else None,
            closed.situation(p.grounding.known, p.context),
            snapshot.pool.written,
        )
        for i, p in enumerate(prefixes)
    ]


def score_candidates(
    models: Models, prefixes: Sequence[Prefix], candidates: Sequence[Sequence[str]], rerank: bool
) -> list[np.ndarray]:
    """A caller's own candidates as they are written, after each prefix."""
    pairs = [(prefix.grounding, texts) for prefix, texts in zip(prefixes, candidates, strict=True)]
    plain = [list(map(grounding.legible, texts)) for grounding, texts in pairs]
    wrong = [
        np.array([bool(g.check(text).wrong) for text in texts]) for g, texts in pairs if rerank
    ]
    return models.score_lists([prefix.context for prefix in prefixes], plain, rerank, wrong=wrong)


@dataclass(frozen=True, slots=True)
class Replayed:
    """An agent's message in a log."""

    prefix: Prefix
    written: Turn
    read: Turn
    place: int
    """That of its turn among the conversation's turns."""


def replay(
    snapshot: Snapshot, conversation: Conversation, rewrite: bool = False
) -> Iterator[Replayed]:
    """Each message of an agent's, with all that came before it."""
    transcript = Transcript(snapshot)
    for place, turn in enumerate(conversation.turns):
        for message in split_messages([turn]):
            if message.is_reply:
                prefix = replace(transcript.prefix(rewrite), grounding=transcript.grounding.copy())
                yield Replayed(prefix, message, transcript.add(message), place)
            else:
                transcript.add(message)
