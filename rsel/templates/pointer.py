"""Choose, for a slot, among the facts and mentions of a conversation."""

import re
from typing import NamedTuple

import numpy as np

from rsel.core.recent import remembered
from rsel.facts.keys import is_code, is_money, noun_of
from rsel.templates.choice import crossed, hashed, probabilities
from rsel.templates.history import History
from rsel.templates.mentions import FAMILIES, Mention
from rsel.templates.messages import PART
from rsel.templates.model import TemplateModel
from rsel.templates.parties import CONTACTS, PARTIES
from rsel.text.lists import listed
from rsel.text.tokens import stem
from rsel.values.dates import Date
from rsel.values.document import Document, read

MAX_MENTIONS, MAX_FACTS = 14, 12
"""Options for one slot, the newest first."""
_LOCAL = 5
"""How many of an option's features are crossed with the words around the slot."""


_UNUSED = tuple(f"unused {n}" for n in range(1, _LOCAL))
_NO_TIES = "no words beside", "not picked", "no use"


class SlotPlace(NamedTuple):
    """A slot in a template."""

    name: str
    around: tuple[str, ...]
    cues: tuple[str, ...]


class _OptionTable(NamedTuple):
    """Row 0 of the arrays is for leaving a blank; row n + 1 is for value n."""

    mentions: list[Mention]
    local: np.ndarray
    features: np.ndarray
    prior: np.ndarray


class _Usage(NamedTuple):
    beside: set[str]
    """The stems of the three words before a mention and of the one after it."""
    is_picked: bool
    """The customer has taken it up from the agent's message before."""
    use: str


_NO_OPTIONS = _OptionTable([], *(np.empty(0),) * 3)


@remembered(4096)
def numbered(name: str) -> tuple[str, int]:
    """("date", 1) for date_2, the second date of a message."""
    match = re.fullmatch(r"(.+)_([2-9])", name)
    return (match[1], int(match[2]) - 1) if match else (name, 0)


def is_named(fact: Mention, name: str) -> bool:
    return name == fact.label or name in fact.names or noun_of(name) == noun_of(fact.label) != name


@remembered(4096)
def _naming_words(name: str) -> frozenset[str]:
    """Those that tell a slot from others of its family: "check" and "in" for check_in_date."""
    return frozenset(stem(word) for word in name.split("_") if word not in (*FAMILIES, "of"))


def _other_form(noun: str) -> str:
    return noun[:-1] if noun.endswith("s") else f"{noun}s"


def _age(steps: int) -> int:
    return steps if steps < 4 else 4 if steps < 7 else 5


class Pointer:
    """For one moment of a conversation: make another after a turn."""

    def __init__(self, model: TemplateModel, history: History) -> None:
        self._model, self._history = model, history
        self._options: dict[str, _OptionTable] = {}
        self._mentions: dict[str, list[tuple[Mention, list[int]]]] = {}
        self._facts: dict[Mention, list[int]] = {}
        self._usages: dict[Mention, _Usage] = {}
        self._by_label: dict[str, list[Mention]] = {}
        self._by_name: dict[str, list[Mention]] = {}
        self._without_value: dict[str, list[int]] = {}
        holding = history.focus.holding()
        self._left = {field for field, view in holding if not view.holds}
        """The customer's own fields in a record that the talk has left."""
        for fact in reversed(history.facts_of(field for field, _ in holding)):
            if not fact.secret:
                self._by_label.setdefault(fact.label, []).append(fact)

    def features(self, place: SlotPlace) -> tuple[list[Mention], np.ndarray, np.ndarray]:
        """The values to choose from, and their features and prior with a row for a blank first."""
        if (options := self._options.get(place.name)) is None:
            options = self._options[place.name] = self._gather(place.name)
        if not options.mentions:
            return options.mentions, options.features, options.prior
        known = self._model.glossary.known_words
        far_left, left, right, _ = (word if word in known else "#" for word in place.around)
        cue = next((word for word in place.cues if word in known), "")
        # A number's noun counts in both forms, or "{n} rooms" would rule out one room.
        is_number = options.mentions[0].family == "number"
        twins = (f">{_other_form(right)}", f"~{_other_form(cue)}") if is_number else _UNUSED[:2]
        contexts = hashed((f"<{left}", f">{right}", f"<{far_left} {left}", f"~{cue}", *twins))
        prior = options.prior
        if place.cues:
            near = set(map(stem, place.cues[:2]))
            shared = [not near.isdisjoint(map(stem, one.cues[:2])) for one in options.mentions]
            prior = prior + 2 * np.array([False, *shared], np.float32) if any(shared) else prior
        features = np.concatenate([options.features, crossed(options.local, contexts)], 1)
        return options.mentions, features, prior

    def ranked(self, place: SlotPlace) -> tuple[list[tuple[float, Mention]], float]:
        """Each distinct value with its probability, likeliest first; and that of a blank."""
        mentions, features, prior = self.features(place)
        if not mentions:
            return [], 1.0
        blank, *odds = probabilities(self._model.pointer, features, prior)
        groups: list[tuple[float, Mention]] = []
        for share, mention in sorted(zip(odds, mentions, strict=True), key=lambda pair: -pair[0]):
            if share < 0.002:
                break
            for index, (total, head) in enumerate(groups):
                if head.matches(mention):
                    fuller = mention.family == "text" or is_named(mention, place.name)
                    exact = mention.names and not head.names and fuller
                    groups[index] = (total + share, mention if exact else head)
                    break
            else:
                groups.append((share, mention))
        return sorted(groups, key=lambda pair: -pair[0]), blank

    def own_facts(self, name: str) -> list[Mention]:
        """The facts of a key, newest first; the caller's come before any tool's."""
        if (facts := self._by_name.get(name)) is None:
            facts = self._by_label.get(name) or [
                fact for same in self._by_label.values() if is_named(same[0], name) for fact in same
            ]
            facts = sorted(facts, key=lambda f: (f.source != "facts", -f.result))
            self._by_name[name] = facts
        return facts

    def family(self, name: str) -> str:
        """That of the values which a slot takes: by the logs, or else by its name or its facts."""
        if family := self._model.families.get(name):
            return family
        own = self.own_facts(name)
        if is_code(name) and name != "number":
            return own[0].family if own else "text"
        by_name = FAMILIES.get(name.rpartition("_")[2]) or ("number" if is_money(name) else None)
        if own and by_name and {by_name, own[0].family} != {"time", "date"}:
            return by_name
        return own[0].family if own else by_name or "text"

    def fits(self, fact: Mention, name: str) -> bool:
        """Whether a slot can state the fact: it is of the slot's type, and in no doubt."""
        if fact.in_doubt or fact.text.lower() in ("true", "false"):
            return False
        family = self.family(name)
        if family == "text":  # A title may be "1917", but a carrier is no number.
            is_number = fact.field and fact.field.is_number or fact.text in ("0", "-1")
            return is_code(name) or not is_number
        return fact.family == family

    def _gather(self, slot: str) -> _OptionTable:
        name, nth = (slot, 0) if slot in self._by_label else numbered(slot)
        own, family = [f for f in self.own_facts(name) if self.fits(f, name)], self.family(name)
        first = None if nth else next(iter(own), None)
        fed = [f for key in self._model.feeds.get(name, ()) for f in self._by_label.get(key, ())]
        fed = fed and sorted((f for f in fed if self.fits(f, name)), key=lambda f: -f.result)
        mentions, usual = self._described_mentions(family), self._model.usual.get(slot)
        if name not in self._model.families:
            offered = [pair for pair in mentions if pair[0].kind not in (*PARTIES, *CONTACTS)]
        else:
            offered = mentions
        if not (own or fed or offered or usual):
            return _NO_OPTIONS
        distinct = {(fact.label, fact.keys): fact for fact in reversed(own + fed)}
        overriding = self._overriding(first, name, [mention for mention, _ in mentions])
        state = f"{nth} {_age(self._history.exchange - own[0].exchange) if own else 'none'}"
        rows = [self._describe_no_value("blank") + hashed((f"blank {state}", "blank 2", *_NO_TIES))]
        options, prior = [], [0.0]
        for fact in [fact for fact in own + fed if distinct[fact.label, fact.keys] is fact][
            :MAX_FACTS
        ]:
            described, left = self._describe_fact(fact), fact.field in self._left
            rank = "first" if fact is first else "own" if fact in own else "fed"
            doubt = f"{rank} {left} {overriding is not None} {nth}"
            rows.append(described + hashed((doubt, f"{rank} {state}", *_NO_TIES)))
            options.append(fact)
            prior.append(-4.0 if fact is not first else -2.0 if left or overriding else 5.0)
        noun, naming = noun_of(name), _naming_words(name)
        for mention, described in offered:
            named = name in (mention.kind, mention.label) or noun == noun_of(mention.kind)
            later = (
                ""
                if not first
                else "same"
                if first.matches(mention)
                else mention.result >= first.result
            )
            relation = (f"{named} {bool(mention.label)} {nth}", f"{mention.source} {later} {state}")
            words, is_picked, use = self._usage_of(mention)
            beside = len(naming & words)
            ties = (
                f"beside {min(beside, 2)} {beside == len(naming)} {mention.source}",
                f"picked {is_picked} {later}",
                f"{mention.source} {use} {later}",
            )
            rows.append(described + hashed((*relation, *ties)))
            options.append(mention)
            fits = named and not mention.weak and mention.kind != "value"
            odds = 2.0 if mention is overriding else -1.5 if fits else -4.0
            prior.append(odds - 2 * (mention.order == PART and not fits))
        if usual:
            spans = [
                span
                for span in read(usual, self._model.locale).spans
                if span.value.kind in FAMILIES
            ]
            mention = Mention.of(usual, spans[0].value if spans and family != "text" else None)
            if alias := self._model.glossary.aliases.get(mention.keys[0]):
                mention.keys = (alias, *mention.keys)
            mention.source = "policy"
            relation = f"usual {state}", "usual 2"
            rows.append(self._describe_no_value("usual") + hashed((*relation, *_NO_TIES)))
            options.append(mention)
            prior.append(-2.0)
        table = np.array(rows, np.uint32)
        features = crossed(table, hashed((f"family {family}", f"slot {name}")))
        return _OptionTable(options, table[:, :_LOCAL], features, np.array(prior, np.float32))

    def _usage_of(self, mention: Mention) -> _Usage:
        if (usage := self._usages.get(mention)) is None:
            document = mention.document
            assert document is not None
            own = document.within(mention.start, mention.end)
            near = *document.keys[max(0, own.start - 3) : own.start], document.word(own.stop)
            is_picked = mention.source == "customer" and any(
                one.source == "agent" and one.exchange == mention.exchange - 1
                for one in self._history.said(mention)
            )
            usage = _Usage(set(map(stem, near)), is_picked, _use(mention, document, own))
            self._usages[mention] = usage
        return usage

    def _overriding(
        self, fact: Mention | None, name: str, mentions: list[Mention]
    ) -> Mention | None:
        """What the customer has said, since the fact came, in its stead."""
        if fact is None or not mentions:
            return None
        own_words = {stem(word) for word in noun_of(name).split("_")}
        for mention in mentions:
            if (
                mention.source == "customer"
                and mention.exchange > fact.exchange
                and not mention.weak
            ):
                alike = mention.family in ("time", "date") or noun_of(name) in (
                    mention.label,
                    noun_of(mention.kind),
                )
                # In "the dentist in San Carlos", the result shows that this is its city.
                is_other = mention.family == "text" and self._history.facts.equal_to(mention)
                if alike or (not is_other and own_words & set(map(stem, mention.cues[:2]))):
                    return None if mention.matches(fact) else mention
        return None

    def _describe_no_value(self, option: str) -> list[int]:
        """The features of leaving a `blank`, or of putting in what is `usual`."""
        if option not in self._without_value:
            history, tag = self._history, "blank" if option == "blank" else "usual blank"
            topic, fresh, words = history.topic, history.has_fresh_result, self._model.word_features
            self._without_value[option] = [
                *hashed((option, *_UNUSED, f"{tag} topic {topic}", f"{tag} fresh {fresh} {topic}")),
                *words(f"{tag} request ", history.content("user"), 6),
                *words(f"{tag} asked ", history.content("assistant"), 4),
            ]
        return self._without_value[option]

    def _describe_fact(self, fact: Mention) -> list[int]:
        if known := self._facts.get(fact):
            return known
        history = self._history
        left = fact.field in self._left
        said = history.said(fact)
        speaker = f"{said[-1].source} {_age(history.exchange - said[-1].exchange)}" if said else ""
        age, results = _age(history.exchange - fact.exchange), min(history.result - fact.result, 3)
        described = [
            *(f"key {fact.label}", f"fact {age}", f"fact since {results}", f"kind {fact.kind}"),
            *(f"record 0 {bool(fact.field and fact.field.place)}", f"fact {age} {results} {left}"),
            *(
                f"fact said {speaker}",
                f"key {fact.label} {results} {left}",
                f"flag {fact.is_flag}",
            ),
            *(f"key {fact.label} said {bool(said)}", f"fact topic {history.topic} {results > 0}"),
        ]
        request = self._model.word_features("fact request ", history.content("user"), 6)
        self._facts[fact] = known = hashed(described) + request
        return known

    def _described_mentions(self, family: str) -> list[tuple[Mention, list[int]]]:
        if (known := self._mentions.get(family)) is not None:
            return known
        history, words = self._history, self._model.glossary.known_words
        chosen, some, stated = list[Mention](), self._model.word_features, set[tuple[str, ...]]()
        for mention in reversed(history.mentions):
            if mention.family == family and not mention.secret and len(chosen) < MAX_MENTIONS:
                if mention.source == "agent":  # Only the last time that an agent said it.
                    if mention.keys in stated:
                        continue
                    stated.add(mention.keys)
                chosen.append(mention)
        result = self._mentions[family] = []
        for rank, mention in enumerate(chosen):
            far_left, left, right, far_right = (w if w in words else "#" for w in mention.around)
            who, age = mention.source, _age(history.exchange - mention.exchange)
            results = min(history.result - mention.result, 3)
            rivals, echoed = [], False
            for newer in chosen[:rank]:
                if newer.position == mention.position:
                    continue
                if newer.matches(mention):
                    echoed = True
                elif newer.label == mention.label and not newer.weak:
                    rivals.append(newer.source)
            corrected, size = min(rivals.count("customer"), 2), _size(mention, chosen)
            keys = sorted({fact.label for fact in history.facts.equal_to(mention)})
            described = [
                *(f"l {left}", f"r {right}", f"{who} {age}", f"is {mention.label or mention.kind}"),
                f"order {mention.order}",
                *(
                    f"ll {far_left} {left}",
                    f"rr {right} {far_right}",
                    f"{who} since {results} {age}",
                ),
                *(f"{who} rivals {min(len(rivals), 3)} {corrected} {echoed}", f"equals {keys[:2]}"),
                f"weak {mention.weak} {mention.private} {mention.kind} {who} {size}",
            ]
            near = some("cue ", mention.cues, 2) + some("asked ", mention.question, 4)
            result.append((mention, hashed(described) + near))
        return result


def _use(mention: Mention, document: Document, own: range) -> str:
    """How its sentence has it. "Is it for 4?" states no number, and nor does "the one on top"."""
    after = document.word(own.stop) if document.gap(own.stop) == " " else ""
    if mention.weak and mention.family == "number":
        return "counts" if after and after not in listed("function_words") else "stands alone"
    if document.word(own.start - 1) in listed("negations"):
        return "denied"
    opening = document.word(document.sentence(own.start).start)
    return "asked" if opening in listed("copulas") else "stated"


def _size(mention: Mention, others: list[Mention]) -> str:
    """A number's magnitude; or whether a date is before or after the last other one."""
    if mention.family == "number":
        return f"{min(len(mention.keys[0].partition('.')[0]), 4)} {'.' in mention.keys[0]}"
    if isinstance(own := mention.value, Date) and own.day:
        for other in others:
            if isinstance(other.value, Date) and other.value.day and not other.matches(mention):
                return str(own.day > other.value.day)
    return ""
