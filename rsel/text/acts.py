"""Dialogue acts: what a message does, as far as set phrases show it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TypeVar

from rsel.core.recent import remembered
from rsel.text.lists import found_in, listed, phrases
from rsel.text.negation import negations
from rsel.text.once import once_in_a_build
from rsel.text.tokens import Phrases, Tokens, stem

T = TypeVar("T")

Thing = frozenset[str]
"""The stems of the words that name it."""

LONGEST = 600
"""Characters that are read of a message: its end, where a question stands."""
REACH = 5
"""Words from "I have" to the action that it reports."""
_QUESTION_MARKS, _STOPS = frozenset("?？؟"), frozenset(".!?。！？؟\n")
_EMPTY = ("request_phrases", "holds", "help_offers", "pleasantries", "lacks", "possessions")
_OTHERS: tuple[str, ...] = ("done_by_agent", "actions", "negations", "affirmations", "denials")
_OTHERS += ("further", "which_words", "possession_questions")


@dataclass(frozen=True, slots=True)
class Acts:
    asks: bool
    """It puts a question, or requests something."""
    holds: bool
    """It asks for time, as "One moment, please" does."""
    offers_help: bool
    """It is an opening, such as "How can I help?"."""
    asks_if_held: bool
    """It asks whether its reader has something."""
    content: tuple[str, ...]
    """Its words that are in no set phrase, and are no function word or slot."""
    stated: tuple[tuple[str, ...], ...]
    """The keys of the words of each sentence that asks nothing and has such content."""
    requested: tuple[tuple[Thing, ...], ...]
    """Each thing that it asks for, with any that would do instead."""
    lacked: tuple[Thing, ...] | None
    """What its writer has forgotten or does not have; empty for an unnamed "it"."""
    presumed: tuple[Thing, ...]
    """What it says that its reader has."""
    reports: bool
    """It says that something has been done."""
    answer: bool | None
    """Whether it opens with a yes or with a no."""

    @property
    def asks_for_details(self) -> bool:
        """Unlike "Anything else?", it leaves no room for a new subject."""
        return self.asks and not set(self.content) <= listed("vague_words")


@remembered(1 << 14)
@once_in_a_build
def acts_of(text: str) -> Acts:
    tokens = Tokens(text[-LONGEST:])
    found = found_in(tokens.keys, _EMPTY + _OTHERS)
    empty = {i for first, end, kind in found if kind in _EMPTY for i in range(first, end)}
    common, has_slots = _function_words(), "{" in tokens.text
    content = [
        i
        for i, word in enumerate(tokens.words)
        if i not in empty and word not in common and not (has_slots and _in_a_slot(tokens, i))
    ]
    asks, reports, stated = False, False, []
    things: dict[str, list[tuple[Thing, ...]]] = {
        "request_phrases": [],
        "lacks": [],
        "possessions": [],
    }
    for start, end in _sentences(tokens):
        own = [one for one in found if start <= one[0] < end]
        kinds = {kind: after for _, after, kind in reversed(own)}
        is_question = "request_phrases" in kinds or _ends_in_a_question(tokens, end)
        asks |= is_question
        for kind in kinds.keys() & {"which_words", "possession_questions"} if is_question else ():
            kinds["request_phrases"] = min(kinds.get("request_phrases", end), kinds[kind])
        if is_question and "request_phrases" not in kinds:  # "And your zip code?"
            *opening, last = "", *tokens.words[start : next((i for i in content if i >= start), 0)]
            if last in listed("yours") and set(opening[1:]) <= listed("additions", "further"):
                kinds["request_phrases"] = start
        if not is_question and any(start <= i < end for i in content):
            stated.append(tuple(tokens.keys[start:end]))
        affirms = not is_question and "negations" not in kinds
        for kind in things.keys() & kinds.keys() - ({"possessions"} if not affirms else set()):
            things[kind] += _things(tokens, [i for i in content if kinds[kind] <= i < end])
        if affirms and (done := kinds.get("done_by_agent")) is not None:
            reports |= any(kind == "actions" and 0 <= at - done < REACH for at, _, kind in own)
    kinds_found = {kind for _, _, kind in found}
    openers = {kind for first, _, kind in found if first == 0}
    lacked, presumed = (sum(things[kind], ()) for kind in ("lacks", "possessions"))
    return Acts(
        asks,
        "holds" in kinds_found,
        "help_offers" in kinds_found and "further" not in kinds_found,
        "possession_questions" in kinds_found,
        tuple(tokens.words[i] for i in content),
        tuple(stated),
        tuple(things["request_phrases"]),
        lacked if "lacks" in kinds_found else None,
        presumed,
        reports,
        False if "denials" in openers else "affirmations" in openers or None,
    )


@remembered(4096)
def has_it(answer: str) -> bool | None:
    """What an answer to "Do you have it?" says. A denial anywhere is a no, but after a yes only
    one that names nothing else: "I have them all, but not this one"."""
    acts, tokens = acts_of(answer), Tokens(answer[-LONGEST:])
    rests = (tokens.words[denial.stop :] for denial in negations(tokens))
    if any(not acts.answer or set(acts.content).isdisjoint(rest) for rest in rests):
        return False
    return acts.answer


@remembered(4096)
def thing_named(name: str) -> Thing:
    """What a key such as order_id, or a few words, stand for."""
    named = [word for word in Tokens(name).words if word not in listed("request_fillers")]
    is_email = "email" in named  # An email address is no address.
    return frozenset(stem(word) for word in named if not (is_email and word == "address"))


def affirmed(wanted: Phrases[T], sentence: Sequence[str]) -> Iterator[T]:
    """The phrases of a sentence, but for those in "has not shipped" or "once it has shipped"."""
    for first, _, meaning in wanted.find(sentence):
        is_denied = any(phrases("negations").find(sentence[max(0, first - 3) : first]))
        if not (is_denied or any(phrases("conditionals").find(sentence[:first]))):
            yield meaning


@cache
def _function_words() -> frozenset[str]:
    return listed("function_words") - listed("also_nouns")


def _sentences(tokens: Tokens) -> Iterator[tuple[int, int]]:
    """A stop without a space after it, as in a link, ends none."""
    gaps = enumerate(tokens.gaps[1:-1], 1)
    ends = [i for i, gap in gaps if not _STOPS.isdisjoint(gap) and gap not in (".", "?")]
    return pairwise([0, *ends, len(tokens)])


def _ends_in_a_question(tokens: Tokens, end: int) -> bool:
    return tokens.word(end - 1) in ("吗", "呢") or not _QUESTION_MARKS.isdisjoint(tokens.gap(end))


def _in_a_slot(tokens: Tokens, index: int) -> bool:
    start = tokens.starts[index]
    return tokens.text.rfind("{", 0, start) > tokens.text.rfind("}", 0, start)


def _things(tokens: Tokens, content: list[int]) -> list[tuple[Thing, ...]]:
    """The items of a list such as "your name or account ID, and your zip code"."""
    items: list[list[list[str]]] = [[[]]]
    for before, index in pairwise([*content[:1], *content]):
        between = set(tokens.words[before + 1 : index + 1])
        if between & listed("alternatives"):
            items[-1].append([])
        elif between & listed("additions") or "," in "".join(tokens.gaps[before + 1 : index + 1]):
            items.append([[]])
        if tokens.words[index] not in listed("alternatives", "additions"):
            items[-1][-1].append(tokens.words[index])
    named = (tuple(filter(None, (thing_named(" ".join(own)) for own in item))) for item in items)
    return list(filter(None, named))
