"""Leaves out the suggestions that would probably be wrong, and says why none is left."""

from collections.abc import Sequence

from rsel.facts.situation import ACTION, FINDING, LOOKUP, OTHER, OWN_KEYS, Situation
from rsel.rerank.ranker import Candidate
from rsel.review.conditions.grammar import Condition

MIN_CONFIDENCE = 0.2
"""Low enough that three outcomes which the conversation cannot tell apart are all shown."""
FOR_ANSWERS = 0.4
"""A curated answer states policy, while a logged reply that misses is mostly another fair one."""

NO_WORDS = "the conversation has no words that the index knows"
ALL_HELD = "every reply is held, as too few customers got it; review the pool, or add more logs"
NONE_LEFT = "no reply is left after the review, filters and options"
NO_CONTINUATION = "no reply goes on from the prefix"
CUSTOMERS_TURN = "the agent has put a question, so it is the customer's turn"
FAILED = "the look-up failed, and the logs do not show what agents say then"
UNFAMILIAR = "the customer's message is unlike anything in the logs"


def threshold(min_confidence: float | None) -> float:
    return MIN_CONFIDENCE if min_confidence is None else min_confidence


def needed_by(pick: Candidate, min_confidence: float | None) -> float:
    is_answer = pick.place < 0 and min_confidence is None
    return FOR_ANSWERS if is_answer else threshold(min_confidence)


def too_unsure(best: Candidate, min_confidence: float | None) -> str:
    sure, needed = best.features["confidence"], needed_by(best, min_confidence)
    return f"the best reply is only {sure:.0%} sure, and {needed:.0%} is needed"


def unmet(
    conditions: Sequence[Condition], situation: Situation, reply: str = "the best reply"
) -> str:
    """Names the fact that keeps a reply back."""
    first = min(conditions, key=lambda one: one.key in OWN_KEYS)
    key, lookup = first.fact(situation), situation.closed.get(LOOKUP)
    if situation.in_doubt and key in (None, LOOKUP):
        state = "the look-up failed" if lookup == "failed" else "several records may be meant"
    elif first.key == FINDING:
        state = "the logs do not show what the agents' look-ups found"
    elif key is None:
        state = "no result shows that" if first.key == ACTION else f"{first.key} is not known"
    else:
        is_new = situation.closed.get(key) == OTHER
        state = f"{key} is {situation.values[key][:40]!r}" + ", which the logs never had" * is_new
    return f"{reply} needs {first}, and {state}"
