"""Fill templates at one moment of a conversation."""

import re
import weakref
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rsel.core.recent import remembered
from rsel.facts.keys import is_about_customer, is_state, slot_name
from rsel.facts.records import is_to_come
from rsel.facts.situation import spelling
from rsel.privacy import cues
from rsel.privacy.metadata import is_secret_field
from rsel.templates import styles
from rsel.templates.filling import SLOT, Filled, Slot, fill_slots
from rsel.templates.history import History
from rsel.templates.mentions import Mention, describe
from rsel.templates.messages import MarkedMessage, find_mentions
from rsel.templates.model import TemplateModel
from rsel.templates.parties import (
    PARTIES,
    PERSONAL,
    Parties,
    is_party_place,
    names_party,
    one_person,
    party_named,
)
from rsel.templates.pointer import Pointer, SlotPlace, is_named, numbered
from rsel.text.lists import listed
from rsel.text.patterns import pattern
from rsel.text.tokens import Phrases, Tokens, key_of
from rsel.values.dates import Date
from rsel.values.document import Document
from rsel.values.money import Money, currency_after, currency_before, is_same_currency
from rsel.values.names import Person
from rsel.values.numbers import Number

LEAST = 0.3
"""The probability below which a slot is left blank."""
LEAST_UNNAMED = 0.8
"""The same for `{value}`, which may hide anything, a typo too."""
RULED = 0.97
"""The certainty of a personal value that passes its rule."""
CLASH = 0.5
"""The factor on the certainty of "1 tickets"."""
CONTRADICTED = 0.01
"""The same for "it was delivered" where the order was cancelled."""
LISTED = 0.05
"""The same for "{movie}, Little or Long Shot", where everyday words hide someone else's values."""
GUESSED = 0.5
"""The same for each usual value, which nothing in this conversation gives."""
_LISTED = pattern(
    r"\}(?:,| or|, or) (?!I\b)[A-Z][a-z]+(?: [A-Z][a-z]+){0,2}(?:,? or |, (?=[A-Z{]))"
)
_UNITS = {"currency", "percent", "pounds"}
"""Beside a slot, these stand for its currency."""
_PLURAL = pattern(r" (?:people|[a-z]{2,}[^\Wsuia]s)\b")


class SlotChoice(NamedTuple):
    mention: Mention
    certainty: float


class _ParsedTemplate(NamedTuple):
    """What a template shows by itself."""

    document: Document
    slots: list[re.Match[str]]
    places: dict[str, tuple[SlotPlace, re.Match[str]]]
    uses: Counter[str]
    blanks: dict[str, Slot]
    literals: list[Mention]
    """The values in its own text that are not policy."""
    has_list: bool
    """A slot is listed with words that may be values too."""
    has_second: bool
    """It has a slot such as `{title_2}`."""


@remembered(8192)
def _parsed(template: str, of: weakref.ref[TemplateModel]) -> _ParsedTemplate:
    """The reference is weak, so that the cache keeps no replaced index in memory."""
    model = of()
    assert model
    document, slots = Document(template, model.locale), list(SLOT().finditer(template))
    mentions = find_mentions(MarkedMessage(document, ()), model.glossary)
    marks = [Mention.of(slot[0], start=slot.start()) for slot in slots]
    describe(document, [*marks, *mentions] if marks else [])
    places: dict[str, tuple[SlotPlace, re.Match[str]]] = {}
    for slot, mark in zip(slots, marks, strict=True):
        places.setdefault(slot[1], (SlotPlace(slot_name(slot[1]), mark.around, mark.cues), slot))
    literals = [one for one in mentions if not one.weak and not model.policy.holds(one)]
    uses, has_second = Counter(slot[1] for slot in slots), any(n.endswith("_2") for n in places)
    return _ParsedTemplate(
        document,
        slots,
        places,
        uses,
        {name: Slot(name) for name in places},
        literals,
        bool(_LISTED().search(template)),
        has_second,
    )


class Filler:
    def __init__(self, model: TemplateModel, history: History, parties: Parties) -> None:
        self._model, self._history, self._parties = model, history, parties
        self._holding, self._pointer = history.holding(), Pointer(model, history)
        self._ranked: dict[SlotPlace, tuple[list[tuple[float, Mention]], float]] = {}
        self._states = []
        """For each field that says how things stand: its other values, and then its own."""
        for label, now in {
            f.label: f.text for f in self._holding if f.family == "text" and is_state(f.label)
        }.items():
            others = (
                *model.categories.get(label, ()),
                *(f.text for f in history.facts.all if f.label == label),
            )
            spelt = ((other, spelling(other) == spelling(now)) for other in {*others, now})
            self._states.append(Phrases(spelt))
        known = (*history.mentions, *history.facts.all)
        self._secrets = {one.keys[0] for one in known if one.secret and len(one.text) > 3}

    def fill(self, template: str) -> Filled:
        parsed = _parsed(template, weakref.ref(self._model))
        text, slots, ready, certainty = (
            self._filled(parsed) if "{" in template else (template, (), True, 1.0)
        )
        certainty *= LISTED if parsed.has_list else 1
        certainty *= CONTRADICTED if self._states and any(self.other_states(parsed.document)) else 1
        unsupported = [one.text for one in parsed.literals if not self._history.supports(one)]
        return Filled(text, slots, ready, certainty, tuple(unsupported))

    def _filled(self, parsed: _ParsedTemplate) -> tuple[str, tuple[Slot, ...], bool, float]:
        """The text, the slots, whether none is blank, and how certain their values are."""
        template, chosen = parsed.document.text, self._choose(parsed)
        slots, places = dict(parsed.blanks), iter(parsed.slots)
        blanks, clashes, shortened = list[str](), list[bool](), template
        for name, (mention, _) in chosen.items():
            if isinstance(mention.value, Date) and mention.value.form == "relative":
                shortened = shortened.replace(f" on {{{name}}}", f" {{{name}}}")  # "on tomorrow"

        def text_for(_: re.Match[str]) -> str:
            slot = next(places)
            choice = chosen.get(name := slot[1])
            if not (text := choice and self._text_at(parsed, slot, choice.mention)) or not choice:
                blanks.append(name)
                return ""
            clashes.append(text in ("1", "one") and bool(_PLURAL().match(template, slot.end())))
            slots[name] = Slot(name, text, choice.mention.source, choice.mention.position)
            return text

        text, certainty = fill_slots(shortened, text_for), CLASH if any(clashes) else 1.0
        for name, slot in slots.items():
            if slot.value:
                certainty *= chosen[name].certainty * (GUESSED if slot.source == "policy" else 1)
        return text, tuple(slots.values()), not blanks, certainty

    def _text_at(self, parsed: _ParsedTemplate, slot: re.Match[str], mention: Mention) -> str:
        """The value as it fits the words around its slot; empty if it does not."""
        name, document, locale = slot[1], parsed.document, self._model.locale
        if name in PARTIES and not mention.names:
            is_macros = slot[0][1] == "{" and not mention.label
            if is_macros or not is_party_place(name, document, *slot.span()):
                return ""
        place, name = document.within(*slot.span()), parsed.places[name][0].name
        if mention.field and is_to_come(mention.text) and not is_state(mention.label):
            follows_a_verb = document.word(place.start - 1) in listed("copulas")
            return mention.text if follows_a_verb else ""  # But not "shipped with pending".
        if isinstance(value := mention.value, Number) and mention.family == "number":
            beside = currency_before(document, place.start, locale)
            beside = beside or currency_after(document, place.stop, locale)
            own = value.currency if isinstance(value, Money) else mention.settings.currency
            if beside and not is_same_currency(beside[1], own):
                return ""
            units = {document.word(place.start - 1), document.word(place.stop)}
            if beside or units & _UNITS or document.gap(place.stop)[:2] == "}%":
                return styles.without_currency(value, self._style(name, mention), locale)
        text = self.write(name, mention)
        return (
            text[4:]
            if text[:4].lower() == "the " and document.word(place.start - 1) == "the"
            else text
        )

    def other_states(self, tokens: Tokens) -> Iterator[range]:
        """Where a text names another state than the record's, unless it names that one too."""
        for states in self._states:
            found = states.find(tokens.keys)
            if not any(is_now for *_, is_now in found):
                yield from (range(first, after) for first, after, _ in found)

    def choose(self, template: str) -> dict[str, SlotChoice]:
        """The value for each slot that has one. The surest slots choose first."""
        return self._choose(_parsed(template, weakref.ref(self._model)))

    def _choose(self, parsed: _ParsedTemplate) -> dict[str, SlotChoice]:
        chosen: dict[str, SlotChoice] = {}
        open_slots = []
        for name, (place, slot) in parsed.places.items():
            if is_secret_field(place.name):
                continue
            ruled, choice = self._by_rule(parsed, place.name, slot)
            if choice:
                chosen[name] = choice
            elif not ruled:
                if place not in self._ranked:
                    self._ranked[place] = self._pointer.ranked(place)
                if (found := self._ranked[place])[0]:
                    open_slots.append((name, *found))
        open_slots.sort(key=lambda slot: (numbered(slot[0])[1], -slot[1][0][0]))
        for name, ranked, blank in open_slots:
            if free := [
                (p, mention) for p, mention in ranked if not _is_used(name, mention, chosen)
            ]:
                share = free[0][0] / max(blank + sum(p for p, _ in free), 0.25)
                if (
                    share >= (LEAST_UNNAMED if name.startswith("value") else LEAST)
                    and free[0][0] > blank / 2
                ):
                    chosen[name] = SlotChoice(free[0][1], min(share, 1.0))
        return {n: c for n, c in chosen.items() if not c.mention.reveals(self._secrets)}

    def _by_rule(
        self, parsed: _ParsedTemplate, name: str, slot: re.Match[str]
    ) -> tuple[bool, SlotChoice | None]:
        """Whether a rule decides the slot rather than the pointer, and what it gives."""
        (kind, nth), document, party = numbered(name), parsed.document, party_named(name)
        if (nth or parsed.has_second) and (item := self._item(kind, nth)):
            return True, SlotChoice(item, RULED)
        own = self._pointer.own_facts(name)
        places = (other.span() for other in parsed.slots if other[1] == slot[1])
        is_party = party and (name == party or not own)
        if party and is_party and any(is_party_place(party, document, *one) for one in places):
            return True, self._party(party)
        if own and not self._pointer.fits(own[0], name):
            return True, None
        if (
            party
            and own
            and names_party(own[0], party)
            and (name != party or {",", "@"} & {*own[0].text})
        ):
            return True, _whole_name(own[0])
        if own and own[0].source == "facts":
            return True, SlotChoice(own[0], 1.0)
        if kind not in PERSONAL:
            return False, None
        place = document.within(*slot.span())
        if kind == "phone" and cues.owner_of(document, place.start) == "yours":
            own = [
                fact for fact in own if is_about_customer(fact.names[0]) or self._is_account(fact)
            ]
        if own:
            return False, None
        if kind in PARTIES:
            return not self._pointer.own_facts(kind), None
        # Twice in one reply, a mask may stand for two values.
        if nth or parsed.uses[slot[1]] > 1 or f"{name}_2" in parsed.uses:
            return not self._pointer.own_facts(kind) or not nth, None
        found = self._parties.value(kind, document, place)
        if not found or not found.value:
            return True, None
        mention = Mention.of(
            found.value, private=True, source=found.source, position=found.position
        )
        return True, SlotChoice(mention, RULED)

    def _item(self, name: str, nth: int) -> Mention | None:
        """A template that has both {title} and {title_2} goes through the newest list."""
        for view in reversed(self._history.focus.views):
            for items in view.result.lists.values() if view.holds and not view.chosen else ():
                for fact in self._history.facts_of(items[nth] if nth < len(items) else ()):
                    if is_named(fact, name) and not fact.secret and self._pointer.fits(fact, name):
                        return fact
        return None

    def _is_account(self, fact: Mention) -> bool:
        """Whether the result that holds the fact describes the customer."""
        beside = (other for other in self._holding if other.result == fact.result)
        return any(names_party(other, "name") or other.label == "email" for other in beside)

    def _party(self, kind: str) -> SlotChoice | None:
        """From the caller's facts, or else from the talk, or else from the newest result."""
        facts = [
            f for f in reversed(self._holding) if names_party(f, kind) and Person.parse(f.text)
        ]
        given = [(f.text, f.source, f.position) for f in facts if f.source == "facts"]
        said = [(s.value or "", s.source or "", s.position) for s in self._parties.names(kind)]
        found = [(f.text, f.source, f.position) for f in facts if f.result == facts[0].result]
        for names in given, said, found:
            if address := one_person(text for text, _, _ in names):
                words = tuple(key for text, _, _ in names for key in Tokens(text).keys)
                mention = Mention.of(
                    address, private=names is said, label="" if names is said else kind
                )
                mention.kind, mention.vaguer, (_, mention.source, mention.position) = (
                    kind,
                    words,
                    names[0],
                )
                return SlotChoice(mention, 1.0 if given else RULED)
            if names:
                break
        return None

    def write(self, name: str, mention: Mention) -> str:
        """As agents write it in such a slot."""
        if mention.family == "text" and not mention.names:
            full = self._model.glossary.phrases.meanings.get(mention.keys[0], "")
            return full if mention.keys[-1] in key_of(full) else mention.text
        return styles.written(mention, self._style(name, mention), self._model.locale)

    def _style(self, name: str, mention: Mention) -> str | None:
        family = mention.family
        places = [f"{numbered(name)[0]} {family}", f"{mention.label} {family}"]
        places += [family] * (family in ("time", "date"))
        return next(filter(None, map(self._model.styles.get, places)), None)


def _whole_name(fact: Mention) -> SlotChoice | None:
    """In the order in which it is spoken; None if the field holds no person's name."""
    if not (person := Person.parse(fact.text)):
        return None
    return SlotChoice(
        replace(fact, text=" ".join(person.words)), 1.0 if fact.source == "facts" else RULED
    )


def _is_used(name: str, mention: Mention, chosen: dict[str, SlotChoice]) -> bool:
    """Whether another slot of the template has the value, and this one cannot have it too."""
    base = numbered(name)[0]
    for other, choice in chosen.items():
        if choice.mention is mention and not all(
            is_named(mention, slot_name(n)) for n in (name, other)
        ):
            return True
        exclusive = numbered(other)[0] == base or (mention.family != "number" and not mention.names)
        if exclusive and choice.mention.matches(mention):
            return True
    return False
