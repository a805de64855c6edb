"""Logged replies that were true for another customer, and would only be a guess for this one.

Their agents saw what the logs do not show. So these are no objections to an agent's own words.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from rsel.core.dialogue import Context
from rsel.core.recent import remembered
from rsel.facts.situation import ClosedKeys, Situation, state_meant
from rsel.text.acts import Acts, acts_of, affirmed, thing_named
from rsel.text.lists import listed, phrases
from rsel.text.tokens import Tokens


class Guesses:
    def __init__(self, context: Context, situation: Situation, closed: ClosedKeys) -> None:
        self._context, self._situation, self._closed = context, situation, closed

    def of(self, reply: str) -> str | None:
        """Why it is one, to follow "the best reply"."""
        acts = acts_of(reply)
        if acts.answer is not None and not (acts.content or acts.asks) and self._is_asked:
            return "only says yes or no, which nothing supports"
        if not acts.stated:
            return None
        if self._closed.values and (state := self._unshown_state(acts)):
            return f"says that something is {state}, which no result shows"
        if self._closed.values and "{" not in reply and self._is_an_unshown_finding(acts):
            return "tells of a finding that no result shows"
        if not all(premise <= self._said for premise in _premises(acts)):
            return "counts on something that the customer has not mentioned"
        for options in self._closed.options:
            named = options & _things(" ".join(map(" ".join, acts.stated)))
            if named and named.isdisjoint(self._said) and not options.isdisjoint(self._asked_about):
                return "is about something else than the customer asked about"
        return None

    def _unshown_state(self, acts: Acts) -> object | None:
        """Of something that is the customer's: "your refund is in progress"."""
        own = (sentence for sentence in acts.stated if not listed("yours").isdisjoint(sentence))
        unshown = (
            state
            for sentence in own
            for _, state in affirmed(phrases("states"), sentence)
            if not self._shows(state, _subject(sentence))
        )
        return None if acts.reports else next(unshown, None)

    def _shows(self, state: object, subject: frozenset[str]) -> bool:
        """A tool's "Validation in progress" says nothing of a refund. A person may name no noun."""
        if state in map(state_meant, self._situation.values.values()):
            return True
        return any(
            turn.role != "tool" or not subject.isdisjoint(_things(turn.text))
            for turn in self._context
            if state in _states_in(turn.text)
        )

    def _is_an_unshown_finding(self, acts: Acts) -> bool:
        """As "It looks like there was an error" is, where nothing has spoken of one. What "the
        system shows" must be in a result: the customer's complaint is no proof of it."""
        if self._situation.in_doubt:
            return False
        # A word or two in common, such as "system", do not show it.
        return any(
            2 * len(own & self._said) < len(own) for own in _claims(acts, "findings")
        ) or any(2 * len(own & self._looked_up) < len(own) for own in _claims(acts, "look_ups"))

    @cached_property
    def _is_asked(self) -> bool:
        last = self._context[-1]
        return last.role == "user" and (acts := acts_of(last.text)).asks and bool(acts.content)

    @cached_property
    def _asked_about(self) -> set[str]:
        return set().union(*(_things(turn.text) for turn in self._context if turn.role == "user"))

    @cached_property
    def _looked_up(self) -> set[str]:
        results = (turn.text for turn in self._context if turn.role == "tool")
        return set().union(*map(_things, [*results, *self._situation.values.values()]))

    @cached_property
    def _said(self) -> set[str]:
        return self._looked_up.union(*(_things(turn.text) for turn in self._context))


def _claims(acts: Acts, openings: str) -> Iterator[frozenset[str]]:
    """The things named after each phrase of that list, in the sentences that tell no state."""
    for sentence in acts.stated:
        for _, after, _ in phrases(openings).find(sentence):
            if not any(phrases("states").find(sentence)):
                yield _things(" ".join(word for word in sentence[after:] if word in acts.content))


def _premises(acts: Acts) -> Iterator[frozenset[str]]:
    """The receipt of "Since you have the receipt, you can return it"."""
    grammar = listed("function_words", "articles", "yours")
    for sentence in acts.stated:
        for _, after, _ in phrases("premises").find(sentence):
            yield _things(next((word for word in sentence[after:] if word not in grammar), ""))


def _subject(sentence: Sequence[str]) -> frozenset[str]:
    """What it names beside its states."""
    states = {
        n for first, after, _ in phrases("states").find(sentence) for n in range(first, after)
    }
    common = listed("function_words")
    return _things(
        " ".join(w for n, w in enumerate(sentence) if n not in states and w not in common)
    )


def _things(text: str) -> frozenset[str]:
    return thing_named(text[-2000:])


@remembered(4096)
def _states_in(text: str) -> frozenset[object]:
    return frozenset(state for *_, (_, state) in phrases("states").find(Tokens(text[-2000:]).keys))
