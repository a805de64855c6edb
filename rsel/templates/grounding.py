"""A live conversation: what it has established, and templates filled from that."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

from rsel.core.dialogue import Role, Turn
from rsel.facts.focus import Known
from rsel.facts.payloads import parse_facts
from rsel.facts.records import read_result, result_of
from rsel.privacy.redactor import Redactor
from rsel.privacy.spans import Span, masked
from rsel.templates.filler import Filler
from rsel.templates.filling import Filled, Slot
from rsel.templates.history import ResultFacts
from rsel.templates.induction import SlotUse, template_of
from rsel.templates.mentions import Mention
from rsel.templates.messages import WHOLE, MarkedMessage
from rsel.templates.model import TemplateModel
from rsel.templates.parties import PARTIES, Parties
from rsel.templates.reading import Reader
from rsel.text.lists import listed
from rsel.text.negation import negations
from rsel.text.tokens import Phrases, Tokens, key_of
from rsel.values.dates import Date
from rsel.values.document import read
from rsel.values.names import Person

SURE, VERY_SURE = 0.9, 0.985
"""How certain the conversation's own value must be for another to count as wrong; and for
one that the conversation holds too."""


@dataclass(frozen=True, slots=True)
class Checked:
    template: str
    wrong: tuple[str, ...] = ()
    """The message's values that contradict the conversation."""
    off_policy: tuple[Mention, ...] = ()
    """Figures that neither customer nor tool gave, in places where policy seems to be another."""
    expected: Mapping[str, Mention] = field(default_factory=dict)
    """By a value's text, the other one that the conversation has for its place, however unsure."""
    mentions: Mapping[Mention, bool] = field(default_factory=dict)
    """Its values, each with whether anyone has said it or a result has it."""


class Grounding:
    """Made by `Templater.session`. It takes one message a turn."""

    def __init__(self, model: TemplateModel, redactor: Redactor, names: Mapping[str, Role]) -> None:
        self._model = model
        self._privacy = redactor.session(names)
        self._reader = Reader(model, redactor)
        self._parties = Parties(self._privacy.authors)
        self._cached: Filler | None = None
        self._sent: tuple[str, list[SlotUse]] = "", []

    def copy(self) -> "Grounding":
        twin = copy.copy(self)
        twin._privacy, twin._parties = self._privacy.copy(), self._parties.copy()
        twin._reader, twin._cached = self._reader.copy(), None
        return twin

    def add(self, turn: Turn, legible: bool = False, template: bool = True) -> Turn:
        """The turn as a build keeps it or else `legible`, and an agent's with its `template`."""
        spans = self._privacy.add(turn)
        text = self._reader.add(turn, spans, template=template)
        induced = text if legible and template and turn.role == "assistant" else turn.template
        if legible and turn.role != "tool":
            text = masked(turn.text, spans and _named(spans))
        if turn.role != "tool" or read_result(turn.text).is_text:
            self._parties.add(turn, read(turn.text, self._model.locale), spans)
        self._cached, self._sent = None, ("", [])
        is_same = (text, induced) == (turn.text, turn.template) and not turn.messages
        return turn if is_same else replace(turn, text=text, template=induced, messages=())

    def add_facts(self, facts: Mapping[str, Any] | None) -> Turn:
        """Take in the caller's facts, and give them as a tool's turn for the encoder."""
        self._cached, self._sent = None, ("", [])
        result = result_of(parse_facts(facts), self._model.categories)
        lookup = ResultFacts(replace(result, failed=False), self._model)
        return Turn("tool", self._reader.add_result(lookup, "facts", None))

    @property
    def known(self) -> Known:
        """The fields that hold now, and how the latest look-up went."""
        return self._reader.known()

    @property
    def full_name(self) -> str:
        """The customer's, if they have typed it."""
        typed = (
            slot.value or "" for slot in self._parties.names("name") if slot.source == "customer"
        )
        return next((name for name in typed if " " in name), "")

    def results(self) -> list[str]:
        """What the encoder reads after the last message: its results, or the record it named."""
        return list(dict.fromkeys(self._reader.results()))

    def plain(self, text: str) -> str:
        """An agent's text with its personal values masked."""
        return masked(text, self._privacy.preview(text))

    def legible(self, text: str) -> str:
        """As `plain`, with the words that are merely rare. It must not be stored.

        Those are mostly rare names of products and places, which tell much about a reply's fit.
        """
        return masked(text, _named(self._privacy.preview(text)))

    def fill(self, template: str) -> Filled:
        return self._filler.fill(template)

    def check(self, text: str) -> Checked:
        """An agent's message against the conversation before it."""
        template, mentions, uses = self._induce(text)
        chosen, history, wrong = self._filler.choose(template), self._reader.history, []
        expected = {}
        for use in uses:
            choice = chosen.get(use.name)
            if choice and _contradicts(use, choice.mention):
                expected[use.mention.text] = choice.mention
                held = history.said(use.mention) or any(map(use.mention.matches, history.holding()))
                if choice.certainty >= (VERY_SURE if held and not choice.mention.private else SURE):
                    wrong.append(use.mention.text)
        wrong += self._wrong_states(read(text, self._model.locale))
        off_policy = [
            mention
            for mention in mentions
            if self._model.policy.has_rival(mention)
            and not history.facts.equal_to(mention)
            and all(mention.source == "agent" for mention in history.said(mention))
        ]
        known = {mention: history.supports(mention) for mention in mentions}
        return Checked(template, tuple(dict.fromkeys(wrong)), tuple(off_policy), expected, known)

    def _wrong_states(self, tokens: Tokens) -> Iterator[str]:
        """Where it asserts another state than the record's, such as "it was delivered"."""
        for place in self._filler.other_states(tokens):
            start = tokens.sentence(place.start).start
            lead = tokens.words[start : place.start]
            is_denied = any(start <= denial.start < place.start for denial in negations(tokens))
            is_open = tokens.is_question(place.start) or listed("conditionals").intersection(lead)
            if listed("copulas").intersection(lead[-2:]) and not (is_denied or is_open):
                yield tokens.written(place.start, place.stop)

    def agrees(self, filled: Filled, sent: str) -> bool:
        """Whether an agent's message states each value of a filled template, in any spelling.

        A blank agrees with a value of its name that the conversation does not hold either.
        """
        if self._sent[0] != sent:
            self._sent = sent, self._induce(sent)[-1]
        history, uses, locale = self._reader.history, self._sent[1], self._model.locale

        def is_stated(slot: Slot) -> bool:
            if slot.value is None:
                own = [use.mention for use in uses if use.name == slot.name]
                return any(mention.secret or not history.supports(mention) for mention in own)
            if any(Phrases([(slot.value, True)]).find(read(sent, locale).keys)):
                return True
            mentions = self._reader.mentions(
                MarkedMessage(read(slot.value, locale), ()), agent=True
            )
            return any(mention.matches(use.mention) for mention in mentions for use in uses)

        return all(is_stated(s) or (s.name in PARTIES and s.value) for s in filled.slots)

    def corruptions(self, text: str, random: Random, limit: int = 4) -> list[str]:
        """The message with one value replaced by another of its family from this conversation."""
        *_, uses = self._induce(text)
        mentions = self.mentions()
        swaps = [
            (use, mention)
            for use in uses
            if not use.mention.secret
            for mention in mentions
            if mention.family == use.mention.family and not mention.matches(use.mention)
        ]
        results = []
        for use, mention in random.sample(swaps, min(limit, len(swaps))):
            written = self._filler.write(use.name, mention)
            results.append(text[: use.mention.start] + written + text[use.mention.end :])
        return [result for result in dict.fromkeys(results) if result != text]

    def values(self) -> list[str]:
        """The facts and mentions that are no secrets, as agents would write them, newest first."""
        written = (self._filler.write(mention.label, mention) for mention in self.mentions())
        return list(dict.fromkeys(written))

    def secrets(self) -> list[str]:
        """The passwords and the like that the conversation or its facts hold, as written."""
        history = self._reader.history
        return [
            mention.text for mention in (*history.mentions, *history.facts.all) if mention.secret
        ]

    @property
    def _filler(self) -> Filler:
        if self._cached is None:
            self._cached = Filler(self._model, self._reader.history, self._parties)
        return self._cached

    def mentions(self) -> list[Mention]:
        """The distinct values that hold and are no secrets, newest first."""
        history = self._reader.history
        known = [*(one for one in history.mentions if one.order != WHOLE), *history.holding()]
        secrets = {v.keys[0] for v in (*history.mentions, *history.facts.all) if v.secret}
        kept = [v for v in known if not (v.weak or v.is_flag or v.in_doubt or v.reveals(secrets))]
        kept.sort(
            key=lambda mention: (mention.source == "facts", mention.position or 0), reverse=True
        )
        return _distinct(kept)

    def _induce(self, text: str) -> tuple[str, list[Mention], list[SlotUse]]:
        message = MarkedMessage(read(text, self._model.locale), self._privacy.preview(text))
        mentions, uses = self._reader.slots(message)
        slots = [(use.mention.start, use.mention.end, use.name) for use in uses]
        return template_of(message, slots), mentions, uses


def _named(spans: list[Span]) -> list[Span]:
    return [span for span in spans if span.kind != "value" or span.secret]


def _distinct(mentions: list[Mention]) -> list[Mention]:
    first: dict[str, Mention] = {}
    for mention in mentions:
        first.setdefault(mention.keys[0], mention)
    return list(first.values())


def _contradicts(use: SlotUse, expected: Mention) -> bool:
    mention = use.mention
    if mention.matches(expected) or expected.source == "policy" or mention.secret:
        return False
    if isinstance(own := mention.value, Date) and isinstance(other := expected.value, Date):
        has_weekday = {own.form, other.form} == {"day", "weekday"} and bool(own.year or other.year)
        return own.form == other.form or has_weekday
    if use.name in PARTIES:
        person = Person.parse(mention.text)
        parts, known = list(map(key_of, person.words)) if person else [], set(expected.vaguer)
        if person and person.title:  # "Ms Lee" may be Dana, but not Dana Wu.
            return len(known - listed("titles")) > 1 and parts[-1] not in known
        spaced = "".join(" " * letter.isupper() + letter for letter in expected.text)  # DanaLee
        known.update(map(key_of, spaced.split()))
        return len(parts) == 1 and parts[0] < "\u2e80" and parts[0] not in known
    if mention.family == "text":
        return (
            mention.keys[-1] not in expected.keys[-1] and expected.keys[-1] not in mention.keys[-1]
        )
    return mention.family == expected.family
