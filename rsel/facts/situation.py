"""The facts that conditions go by: fields of results, the caller's facts, a customer's answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from rsel.core.dialogue import Turn
from rsel.core.recent import remembered
from rsel.facts.focus import Known
from rsel.facts.keys import is_identifier, is_state, slot_name
from rsel.text.acts import acts_of, affirmed, has_it, thing_named
from rsel.text.lists import listed, phrases
from rsel.text.tokens import Phrases, Tokens, key_of

LOOKUP, ACTION, TURN, FINDING = "lookup", "action", "turn", "finding"
"""Keys of rsel's own: how the last look-up went, whether a result shows something done, whether
the agent has spoken yet, and whether the logs show what a look-up found."""
OWN_KEYS = (LOOKUP, ACTION, TURN, FINDING)
OTHER = "other"
"""Stands for any value of a closed key that the logs have not shown."""
FLAGS = ("true", "false", "yes", "no")

LEAST_CONVERSATIONS, LEAST_SHARING = 10, 3
"""That a closed key must turn up in, and that must share one of its values."""
MOST_VALUES, LONGEST_VALUE = 12, 40
SUBJECT_WORDS = 5
"""How far before a state its subject may stand."""
ASKED = 0.4
COVERED = 0.8
"""The share of a closed key's occurrences that those values must make up."""


@remembered(4096)
def spelling(value: str) -> str:
    """The same for "Canceled" and "CANCELLED", or "in_transit" and "In transit"."""
    return re.sub(r"([^\W\d])\1", r"\1", key_of(value))


@dataclass(frozen=True)
class Situation:
    """What conditions can know at one moment."""

    values: Mapping[str, str] = field(default_factory=dict)
    """By key, the text of each fact."""
    closed: Mapping[str, str] = field(default_factory=dict)
    """By closed key, its value as the logs spell it, or OTHER."""

    @property
    def in_doubt(self) -> bool:
        """The look-up failed, or gave several records. A missing fact may then be anything."""
        return self.closed.get(LOOKUP, "ok") != "ok"


@dataclass(frozen=True)
class ClosedKeys:
    """The keys that take few values in the logs, with those that several customers share."""

    values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    in_prose: Sequence[str] = ()
    """Those that come from results in plain text."""
    asked: Sequence[str] = ()
    """Those that agents usually learn from the customer."""

    def is_incidental(self, key: str) -> bool:
        """Whether it only tells what an agent did, such as which page they searched."""
        return key in self.in_prose and not names_a_state(key)

    @cached_property
    def options(self) -> list[frozenset[str]]:
        """For each key that is no state, the stems of its values' nouns: jacket, shirt, boots."""
        keys = (key for key in self.values if key != "count" and not names_a_state(key))
        nouns = ({value.split()[-1] for value in self.values[key]} - {*FLAGS} for key in keys)
        return [own for words in nouns if len(own := thing_named(" ".join(words))) > 1]

    def extended(
        self, conversations: Sequence[Sequence[tuple[Turn, Known]]], in_prose: Iterable[str]
    ) -> "ClosedKeys":
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        spelt: dict[str, str] = {}
        for messages in conversations:
            own = {item for _, known in messages for item in _fields(known).items()}
            answers = {i for told in self.told(t for t, _ in messages) for i in told.items()}
            answers = {(key, value) for key, value in answers if value in FLAGS}
            pairs = {(key, _count(key, value).lower()) for key, value in own | answers}
            pairs -= {(key, value) for key, value in answers if key in dict(own)}
            for key, value in {(k, spelt.setdefault(spelling(v), v)) for k, v in sorted(pairs)}:
                counts[key][value] += 1
        found = {key: list(values) for key, values in self.values.items()}
        for key, seen in sorted(counts.items()):
            most = sorted(seen.items(), key=lambda pair: (-pair[1], pair[0]))[:MOST_VALUES]
            shared = [value for value, n in most if n >= LEAST_SHARING and _is_word(value)]
            covers = sum(map(seen.__getitem__, shared)) >= COVERED * seen.total()
            if key in found or (covers and seen.total() >= LEAST_CONVERSATIONS):
                old = set(map(spelling, found.setdefault(key, [])))
                found[key] += [value for value in shared if spelling(value) not in old]
        closed = ClosedKeys(found, sorted(found.keys() & {*in_prose, *self.in_prose}))
        told = Counter[str]()
        for messages in conversations:
            *_, last = {}, *closed.told(turn for turn, _ in messages)
            told.update(last.keys() & found.keys())
        asked = {key for key, count in told.items() if count >= ASKED * counts[key].total()}
        return replace(closed, asked=sorted(asked.union(self.asked)))

    def situation(self, known: Known, context: Sequence[Turn]) -> Situation:
        *_, told = {}, *self.told(context)
        has_spoken = any(turn.role == "assistant" for turn in context)
        return self.at(known, told, any(map(shows_an_action, context)), has_spoken)

    def at(self, known: Known, told: Mapping[str, str], acted: bool, has_spoken: bool) -> Situation:
        """What a result says outweighs what the customer has `told`."""
        values = {**told, **{slot_name(key): text for key, text in known.fields.items()}}
        given, closed = {**told, **_fields(known)}, {TURN: "later" if has_spoken else "first"}
        for key in sorted(given, key=lambda key: (key in known.fields, key in self.values)):
            if own := self.meant(key, given[key]):
                values[own] = given[key]
                closed[own] = self.spelt(own, given[key])
        if known.failed or known.ambiguous or known.fields:
            closed[LOOKUP] = "failed" if known.failed else "ambiguous" if known.ambiguous else "ok"
        is_record = len(known.newest) > 1 and not self.in_prose
        if (acted or is_record) and not known.failed:
            closed[ACTION] = "done"
        return Situation(closed | values, closed)

    def told(self, messages: Iterable[Turn]) -> Iterator[Mapping[str, str]]:
        """After each message, what the customer has said of closed keys, or said yes or no to."""
        found: dict[str, str] = {}
        question, unanswered = "", list[str]()
        for turn in messages:
            if turn.role == "assistant":
                unanswered.append(turn.text)
            elif turn.role == "user":
                new = next((text for text in reversed(unanswered) if acts_of(text).asks), "")
                question, unanswered = new or question, []
                found = found | dict(self._answers(question, turn.text, bool(new)))
            yield found

    def spelt(self, key: str, value: str) -> str:
        """A closed key's value as the logs spell it."""
        return self._spellings[key].get(spelling(_count(key, value)), OTHER)

    def named(self, sentence: Sequence[str]) -> Iterator[tuple[str, str]]:
        """The keys and values that the words of a sentence affirm."""
        for value in affirmed(self._phrases, sentence):
            yield from ((key, value) for key, values in self.values.items() if value in values)

    def _answers(self, question: str, text: str, is_first: bool) -> Iterator[tuple[str, str]]:
        asked, acts = acts_of(question), acts_of(text)
        is_one = asked.asks_if_held and [*map(len, asked.requested)] == [1]
        if is_first and is_one and (is_held := has_it(text)) is not None:
            things = asked.requested[0][0]
            words = [word for word in asked.content if thing_named(word) & things]
            if set(self.values.get(key := "_".join(words[-3:]), ())) <= set(FLAGS):
                yield key, "yes" if is_held else "no"
        for sentence in acts.stated or [tuple(Tokens(text[:80]).keys)] * (not acts.asks):
            named = list(self.named(sentence))
            for key, value in named:
                own = thing_named(key)
                is_asked = own & thing_named(" ".join(asked.content))
                is_said = (own - thing_named("status state type")) & thing_named(" ".join(sentence))
                if (is_asked or is_said) and sum(other == key for other, _ in named) == 1:
                    yield key, value

    def meant(self, key: str, value: str) -> str | None:
        """A caller's own name for a closed key, such as `tier` or `order_state`, by its value."""
        if key in self.values:
            return key
        words, spelt = set(key.split("_")) - _generic(), spelling(value)
        if not (found := [own for own, has in self._words.items() if words <= has]):
            return None
        if holding := [
            own for own in found if spelt in self._spellings[own] and value not in FLAGS
        ]:
            return holding[0]
        return next((own for own in found if is_state(own) and is_state(key)), None)

    @cached_property
    def _words(self) -> dict[str, set[str]]:
        return {key: set(key.split("_")) for key in self.values}

    @cached_property
    def _spellings(self) -> dict[str, dict[str, str]]:
        return {key: {spelling(v): v for v in values} for key, values in self.values.items()}

    @cached_property
    def _phrases(self) -> Phrases[str]:
        values = {v for key, own in self.values.items() if key != "count" for v in own} - {*FLAGS}
        return Phrases((form, v) for v in sorted(values) for form in (spelling(v), v))


def state_meant(value: str) -> object | None:
    """The same for "dispatched" and "in_transit"; None for a state that no word list has."""
    return own[1] if (own := phrases("states").meanings.get(key_of(value))) else None


def states_said(key: str, sentence: Sequence[str]) -> set[object]:
    """Those that a sentence affirms of what the key is about: of "your order", but not of "your
    order confirmation" or "the new item"."""
    said: set[object] = set()
    for phrase in affirmed(phrases("states"), sentence):
        first = next(at for at, _, meaning in phrases("states").find(sentence) if meaning == phrase)
        if own := _own_subject(key):
            said |= {phrase[1]} if own & thing_named(" ".join(sentence)) else set()
        elif _is_about_goods(sentence[max(0, first - SUBJECT_WORDS) : first]):
            said.add(phrase[1])
    return said


def _is_about_goods(before: Sequence[str]) -> bool:
    """Whether the last noun phrase of these words is an order, a parcel or "it"."""
    goods = {end - 1: start for start, end, _ in phrases("goods").find(before)}
    for place in reversed(range(len(before))):
        if place in goods:
            return not any(map(_is_content, before[: goods[place]][-1:]))
        if _is_content(before[place]):
            break
    return False


def _is_content(word: str) -> bool:
    return word.isalpha() and word not in _unnamed()


def subject_of(key: str) -> frozenset[str]:
    """The stems of the words for what it is the state of."""
    return _own_subject(key) or thing_named(" ".join(listed("goods")))


@remembered(256)
def _own_subject(key: str) -> frozenset[str]:
    return thing_named(key) - thing_named(" ".join(_generic()))


@cache
def _unnamed() -> frozenset[str]:
    lists = "function_words", "pleasantries", "before_a_state", "articles", "yours", "goods"
    return frozenset(map(key_of, listed(*lists)))


def shows_an_action(turn: Turn) -> bool:
    return turn.role == "tool" and _has_an_action(turn.text[:300])


@remembered(4096)
def _has_an_action(text: str) -> bool:
    return any(phrases("actions").find(Tokens(text).keys))


def is_under_way(result: str, known: Known) -> bool:
    """Whether it only tells that a look-up has begun. A field may be "pending" too."""
    text = result.strip()[-300:]
    if text.endswith(("...", "…", "。。")):
        return True
    return not known.newest and any(phrases("not_yet").find(Tokens(text).keys))


def _fields(known: Known) -> dict[str, str]:
    fields = known.fields.items()
    return {k: v for k, v in fields if k not in known.personal and not is_identifier(k)}


def _count(key: str, value: str) -> str:
    return value if key != "count" else "none" if value == "0" else "some"


def _is_word(value: str) -> bool:
    return 0 < len(value) <= LONGEST_VALUE and not re.search(r"[\d{},;|=<>!\n]", value)


def _generic() -> frozenset[str]:
    return listed("state_words")


def names_a_state(key: str) -> bool:
    return key.rpartition("_")[2] in _generic() or is_state(key)
