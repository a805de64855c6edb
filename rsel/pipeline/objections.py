"""What speaks against a reply's own words at this point of a conversation."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

from rsel.core.dialogue import Context
from rsel.core.recent import remembered
from rsel.facts.keys import is_state
from rsel.facts.situation import (
    LOOKUP,
    OTHER,
    OWN_KEYS,
    ClosedKeys,
    Situation,
    state_meant,
    states_said,
)
from rsel.templates.keys import reply_key
from rsel.text.acts import Acts, Thing, acts_of, has_it, thing_named
from rsel.text.labels import labels_in
from rsel.text.lists import listed
from rsel.text.patterns import pattern
from rsel.text.tokens import Tokens
from rsel.text.words import words_of

RESTATED = 0.75
"""The share of words that two texts have in common when one restates the other."""
OFFERS_HELP = "asks how to help, which the customer has said"
ASKS_AGAIN = "asks for what is known already"
DISAGREES = "does not agree with"
AFTER_AN_ERROR = "reports an action, but the last result was an error"
_DETAILS = {
    "address": pattern(r"\{address\}|\d \w"),
    "email": pattern(r"\{email\}|\w@\w"),
    "phone": pattern(r"\{phone\}|\d{3}\D?\d{4}"),
}


def is_customers_turn(context: Context) -> bool:
    """The agent has just put a question."""
    last = context[-1]
    return last.role == "assistant" and (acts := acts_of(last.text)).asks and not acts.holds


class Objections:
    def __init__(self, context: Context, situation: Situation, closed: ClosedKeys) -> None:
        self._context, self._situation, self._closed = context, situation, closed
        self._customer = [turn.text for turn in context if turn.role == "user"]

    def to(self, reply: str) -> str | None:
        """Why it must not be sent, to follow "the best reply"."""
        acts = acts_of(reply)
        if acts.offers_help and self._has_stated_a_problem:
            return OFFERS_HELP
        if acts.requested and all(any(map(self._knows, either)) for either in acts.requested):
            return ASKS_AGAIN
        if acts.asks and not acts.stated and self._offers_known_values(reply):
            return ASKS_AGAIN
        if contradicted := self._contradicted(acts):
            return f"{DISAGREES} {contradicted}"
        if any(all(map(self._lacks, either)) for either in acts.requested):
            return "asks for what the customer does not have"
        if any(map(self._lacks, acts.presumed)):
            return "counts on what the customer does not have"
        if acts.reports and self._situation.closed.get(LOOKUP) == "failed":
            return AFTER_AN_ERROR
        if acts.reports and (detail := self._lacking_detail(reply)):
            return f"reports a change of the {detail}, which the customer has not given"
        return None

    def restates(self, reply: str) -> bool:
        words = _words(reply)
        return any(len(words & said) >= RESTATED * len(words | said) for said in self._said)

    @cached_property
    def _said(self) -> list[frozenset[str]]:
        """The customer's last messages, and the agent's last run of them."""
        spoken = (turn for turn in reversed(self._context) if turn.role != "tool")
        runs = groupby(spoken, lambda turn: turn.role)
        agent = next(([turn.text for turn in run] for role, run in runs if role == "assistant"), [])
        return [_words(text) for text in self._customer[-2:] + agent]

    @cached_property
    def _has_stated_a_problem(self) -> bool:
        """Not by "I have a question about jeans", nor by a greeting."""
        for content in (set(acts_of(text).content) for text in reversed(self._customer[-3:])):
            if content:
                return content.isdisjoint(listed("vague_words"))
        return False

    def _knows(self, thing: Thing) -> bool:
        """Also "the status of your order", but not "your new address"."""
        spare = thing_named(" ".join(listed("pointers")))
        named = (own for own in self._given if own <= thing or (thing <= own and thing - spare))
        return any(thing - own <= spare for own in named)

    def _offers_known_values(self, question: str) -> bool:
        """As "Are you a Gold or a Silver member?" does."""
        keys = [key for key, _ in self._closed.named(Tokens(question).keys)]
        return any(keys.count(key) > 1 and key in self._situation.closed for key in keys)

    def _contradicted(self, acts: Acts) -> str | None:
        """A fact whose state is not the one that the reply states. This needs no logs."""
        for key, state, fact in () if acts.reports else self._states:
            if any((said := states_said(key, own)) and state not in said for own in acts.stated):
                return fact
        return None

    @cached_property
    def _states(self) -> Sequence[tuple[str, object, str]]:
        """Each key with its state, which is None where it is in doubt, and the fact in words."""
        situation, found = self._situation, []
        for key, value in situation.values.items():
            if is_state(key) and (state_meant(value) or situation.closed.get(key) == OTHER):
                found.append((key, state_meant(value), f"{key}={value}"))
        if situation.in_doubt:
            keys = filter(is_state, self._closed.values)
            found += [(key, None, f"{LOOKUP}={situation.closed[LOOKUP]}") for key in keys]
        return found

    def _lacks(self, thing: Thing) -> bool:
        return any(thing <= own or own <= thing - {"new"} for own in self._exchanges[1])

    @cached_property
    def _given(self) -> list[Thing]:
        known = self._situation.values.items()
        names = [key for key, value in known if key not in OWN_KEYS and value not in ("yes", "no")]
        names += [name for text in self._customer for name in labels_in(text[-2000:])]
        return [thing for thing in (*map(thing_named, names), *self._exchanges[0]) if thing]

    @cached_property
    def _exchanges(self) -> tuple[list[Thing], list[Thing]]:
        """What the customer has given when it was asked for, and what they have said they lack."""
        given: list[Thing] = []
        lacked: list[Thing] = []
        question: Acts | None = None
        for turn in (turn for turn in self._context if turn.role != "tool"):
            acts = acts_of(turn.text)
            if turn.role == "assistant":
                question = acts if acts.asks else question
                continue
            only = list(question.requested[0]) if question and len(question.requested) == 1 else []
            answer = has_it(turn.text) if question and question.asks_if_held else acts.answer
            if acts.lacked is not None or answer is False:
                lacked += acts.lacked or only
            elif len(only) == 1 and _is_an_answer(turn.text, acts):
                given += only
            question = None
        return given, lacked

    def _lacking_detail(self, reply: str) -> str | None:
        keys = Tokens(reply).keys
        if {"updated", "changed"}.isdisjoint(keys):
            return None
        named = {detail for detail in _DETAILS if detail in thing_named(reply) | set(keys)}
        named -= {"address"} if "email" in named else set()
        said = "\n".join(self._customer)
        return next((one for one in sorted(named) if not _DETAILS[one]().search(said)), None)


def _is_an_answer(text: str, acts: Acts) -> bool:
    """A bare value. "Yes" to "Do you have the number?" does not give it, and a sentence may not."""
    is_bare = len(acts.content) <= 3 and not (acts.asks or acts.holds)
    return is_bare and ("{" in text or any(map(str.isdigit, text)))


@remembered(8192)
def _words(text: str) -> frozenset[str]:
    return words_of(text) or frozenset([reply_key(text)])
