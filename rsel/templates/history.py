"""The facts and mentions of a conversation so far."""

import copy
from collections.abc import Iterable

from rsel.core.dialogue import Turn
from rsel.facts.clues import Said
from rsel.facts.focus import Focus
from rsel.facts.keys import is_identifier, noun_of
from rsel.facts.records import Field, ToolResult
from rsel.facts.settings import RecordSettings, setters_among, settings_for
from rsel.privacy.metadata import is_personal_column, is_secret_field
from rsel.templates.mentions import Mention
from rsel.templates.messages import MarkedMessage, whole_names
from rsel.templates.model import TemplateModel
from rsel.text.tokens import Phrases
from rsel.values.locales import months

MAX_FACTS = 2_000
"""Of one result, beside those of the record in focus."""
REMEMBERED_MENTIONS = 200
REMEMBERED_FACTS = 4_000
"""Older ones are forgotten, so that a turn costs no more in a very long conversation."""
_NO_SETTINGS = RecordSettings()
_SOURCES = {"user": "customer", "assistant": "agent", "tool": "tool"}


class ResultFacts:
    """A result, with its fields as facts."""

    def __init__(
        self, result: ToolResult, model: TemplateModel, shared: RecordSettings = _NO_SETTINGS
    ) -> None:
        self.result, self.shared, self._model = result, shared, model
        self.setters = setters_among(result.fields)
        self.by_field = {field: self.read(field) for field in result.fields[:MAX_FACTS]}
        self.facts = [fact for facts in self.by_field.values() for fact in facts]

    def read(self, field: Field) -> list[Mention]:
        """Its value; for a moment, its date and its time."""
        model, facts = self._model, []
        settings = settings_for(field, self.setters, self.shared)
        for text, (value, *others), suffix in model.units.typed(field, settings, model.locale):
            names = tuple(name + suffix for name in field.names) if suffix else field.names
            fact = Mention.of(text, value)
            fact.label, fact.field, fact.names = field.key + suffix, field, names
            fact.secret, fact.settings = is_secret_field(field.key, names[0], text), settings
            if others:
                fact.in_doubt, fact.keys = True, (*fact.keys, *(other.keys[0] for other in others))
            facts.append(fact)
        return facts


def is_personal(fact: Mention) -> bool:
    """Whether its key alone shows that it tells who someone is."""
    return fact.secret or is_personal_column(fact.label) or is_personal_column(fact.names[0])


class Facts:
    """Facts in the order of their arrival, to be found by value."""

    def __init__(self, with_phrases: bool = True) -> None:
        self.all: list[Mention] = []
        self.phrases, self._with_phrases = Phrases[str](), with_phrases
        self._by_key: dict[str, tuple[Mention, ...]] = {}

    def copy(self) -> "Facts":
        twin = Facts(self._with_phrases)
        twin.all, twin.phrases, twin._by_key = self.all[:], self.phrases.copy(), dict(self._by_key)
        return twin

    def add(self, facts: Iterable[Mention]) -> None:
        for fact in facts:
            self.all.append(fact)
            if fact.family == "text":
                if fact.is_flag:
                    continue
                if self._with_phrases and len(fact.keys[0]) > 1:
                    self.phrases.add(fact.text, fact.text)
            for key in (*fact.keys, *fact.vaguer):
                self._by_key[key] = (*self._by_key.get(key, ())[-40:], fact)
        del self.all[:-REMEMBERED_FACTS]

    def equal_to(self, mention: Mention) -> list[Mention]:
        found = [f for key in (*mention.keys, *mention.vaguer) for f in self._by_key.get(key, ())]
        return [fact for fact in dict.fromkeys(found) if fact.matches(mention)] if found else found


class History:
    def __init__(
        self, model: TemplateModel, follows_focus: bool = True, with_phrases: bool = True
    ) -> None:
        """Most passes of learning do without the focus, and have found their mentions already."""
        self._model, self._follows_focus, self._with_phrases = model, follows_focus, with_phrases
        self.facts = Facts(with_phrases)
        """Of all records, in focus or not."""
        self.focus = Focus(lambda field: _keys_of(field, model))
        self.mentions: list[Mention] = []
        self.phrases = Phrases[str]()
        """The mentions that are no quantities."""
        self.exchange = self.result = 0
        self.topic = ""
        """The keys of the last result."""
        self._role = ""
        self._last: dict[str, MarkedMessage] = {}
        self._content: dict[str, tuple[str, ...]] = {}
        self._by_field: dict[Field, list[Mention]] = {}
        self._lookups: dict[ToolResult, ResultFacts] = {}
        self._shared = RecordSettings()
        """Those that hold beyond their own result."""

    def copy(self) -> "History":
        twin = copy.copy(self)
        for name in (
            "facts",
            "focus",
            "mentions",
            "phrases",
            "_last",
            "_content",
            "_by_field",
            "_lookups",
        ):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def content(self, role: str) -> tuple[str, ...]:
        """Content words of a side's last message."""
        if role not in self._content:
            self._content[role] = self._last[role].content() if role in self._last else ()
        return self._content[role]

    @property
    def has_fresh_result(self) -> bool:
        """Whether facts have come since the customer began to speak last."""
        return bool(self.facts.all) and self.facts.all[-1].exchange == self.exchange

    def facts_of(self, fields: Iterable[Field]) -> list[Mention]:
        return [fact for field in fields for fact in self._by_field.get(field, ())]

    def holding(self) -> list[Mention]:
        """The facts of the record in focus, and the others that hold now."""
        return self.facts_of(field for field, _ in self.focus.holding())

    def said(self, value: Mention) -> list[Mention]:
        lacks = {*value.keys, *value.vaguer}.isdisjoint
        return [
            one
            for one in self.mentions
            if not (lacks(one.keys) and (not one.vaguer or lacks(one.vaguer)))
            and one.matches(value)
        ]

    def supports(self, value: Mention) -> bool:
        """Whether anyone has said it, or a result has it."""
        return bool(self.said(value) or self.facts.equal_to(value))

    def add_result(self, lookup: ResultFacts, source: str, position: int | None) -> None:
        result, before = lookup.result, self._shared
        if lookup.shared != before:
            lookup = ResultFacts(result, self._model, before)
        self.result += source == "tool" and bool(lookup.facts)
        for fact in lookup.facts:
            fact.source, fact.position = source, position
            fact.exchange, fact.result = self.exchange, self.result
        self.facts.add(lookup.facts)
        fields = result.fields
        if self._follows_focus or result.lists:
            self._by_field |= lookup.by_field
            self._lookups[result] = lookup
            self.focus.add(result, source == "facts")
            if lookup.setters:
                self._share_settings(lookup, source)
            self._read_focus()
            if result.lists and (view := self.focus.shown(result)):
                fields = view.fields
        if source == "tool" and lookup.facts:
            facts = lookup.facts if fields is result.fields else self.facts_of(fields)
            self.topic = " ".join(sorted({fact.label for fact in facts}))

    def _share_settings(self, lookup: ResultFacts, source: str) -> None:
        """A customer's zone holds for each record. An order's currency is only that order's."""
        has_record = source == "tool" and any(is_identifier(f.key) for f in lookup.result.fields)
        own = self._shared.updated(lookup.setters.get((), ()))
        self._shared = RecordSettings(
            own.locale, self._shared.currency if has_record else own.currency, own.zone
        )
        for view in self.focus.views:
            old = self._lookups.get(view.result)
            if view.holds and old and old is not lookup and old.shared != self._shared:
                new = self._lookups[view.result] = ResultFacts(
                    view.result, self._model, self._shared
                )
                for field, facts in new.by_field.items():
                    self._add_like(old.facts[0], field, facts)

    def _read_focus(self) -> None:
        """The record in focus may lie beyond the first fields of a long list."""
        for view in self.focus.views:
            if view.lists and (lookup := self._lookups.get(view.result)):
                for field in view.fields[:MAX_FACTS]:
                    if field not in self._by_field:
                        self._add_like(lookup.facts[0], field, lookup.read(field))

    def _add_like(self, other: Mention, field: Field, facts: list[Mention]) -> None:
        for fact in facts:
            fact.source, fact.position = other.source, other.position
            fact.exchange, fact.result = other.exchange, other.result
        self._by_field[field] = facts
        self.facts.add(facts)

    def add_message(self, turn: Turn, message: MarkedMessage, mentions: list[Mention]) -> None:
        self.exchange += turn.role == "user" and self._role != "user"
        question = self.content("assistant")[:4] if mentions and turn.role == "user" else ()
        wholes = whole_names(message.document, mentions) if turn.role == "user" and mentions else ()
        for mention in *mentions, *wholes:
            mention.source, mention.position = _SOURCES[turn.role], turn.position
            mention.exchange, mention.result = self.exchange, self.result
            mention.question = question
        if mentions:
            self.add_phrases(mentions if self._with_phrases else [])
            self.mentions += *mentions, *wholes
            del self.mentions[:-REMEMBERED_MENTIONS]
        if turn.role != "tool":
            self._role, self._last[turn.role] = turn.role, message
            self._content.pop(turn.role, None)
            if self._follows_focus:
                self.focus.hear(_said(turn, message, mentions))
                self._read_focus()

    def add_phrases(self, mentions: list[Mention]) -> None:
        for mention in mentions:
            if mention.family == "text" and not mention.weak and len(mention.keys[0]) > 2:
                self.phrases.add(mention.text, mention.text)


def _keys_of(field: Field, model: TemplateModel) -> list[str]:
    [value, *_] = model.units.typed(field, RecordSettings(), model.locale)[0].readings
    return [*value.keys, *value.vaguer]


def _said(turn: Turn, message: MarkedMessage, mentions: list[Mention]) -> Said:
    document, keys, identifiers = message.document, list[str](), []
    for first, _, month in months(document.locale.language).find(document.keys):
        if document.is_capital(first) or document.words[first][3:]:
            keys.append(f"month {month}")
    for one in mentions:
        is_named = one.kind.endswith("_number")
        if one.kind in ("date", "amount"):
            keys += one.keys
        elif is_named or (one.private and one.kind in ("value", "number")):
            is_identifier = not one.secret and any(map(str.isdigit, one.text))
            identifiers += [(noun_of(one.kind) if is_named else "", one.text)] * is_identifier
    return Said(document, turn.role == "user", frozenset(keys), tuple(identifiers))
