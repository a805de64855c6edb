"""A promise is the agent's to make. It is not suggested where agents often refused instead, or
where this one has."""

from functools import cached_property
from itertools import dropwhile
from typing import Literal

import numpy as np

from rsel.core.dialogue import Context
from rsel.core.recent import remembered
from rsel.facts.situation import FINDING
from rsel.pipeline.snapshot import Snapshot
from rsel.rerank.utility import softmax
from rsel.retrieval.retriever import Shortlist
from rsel.review.decisions import Status
from rsel.text.acts import acts_of
from rsel.text.lists import phrases
from rsel.text.negation import negations
from rsel.text.tokens import Tokens

CONTESTED = 0.2
"""The share of the replies that decide the matter from which those against a promise count."""
LEAST_CHANCE = 0.002
"""Less likely replies are not read."""
REACH = 4
"""Words after "I can" in which "not", "help" or "check" shows that nothing is granted."""

Decision = Literal["promise", "refusal"]


class Promises:
    def __init__(self, snapshot: Snapshot, shortlist: Shortlist, context: Context) -> None:
        self._snapshot, self._shortlist, self._context = snapshot, shortlist, context

    def is_contested(self, row: int) -> bool:
        """Never so for what a team has written or allowed, which states its policy."""
        pool = self._snapshot.pool
        if decision_in(text := pool.text(row)) != "promise" or text in pool.written:
            return False
        is_allowed = self._snapshot.reviewed.statuses[row] == Status.ALLOWED
        is_logged = pool.table["conversation"][row].is_valid and not is_allowed
        return is_logged and (self._was_refused or self._are_doubtful)

    @cached_property
    def _was_refused(self) -> bool:
        """Until the customer answers, "I cannot recover it" may go on to what the agent can do."""
        answered = dropwhile(lambda turn: turn.role != "user", reversed(self._context))
        decisions = (decision_in(turn.text) for turn in answered if turn.role == "assistant")
        return next(filter(None, decisions), None) == "refusal"

    @cached_property
    def _are_doubtful(self) -> bool:
        """What rests on a look-up that the logs do not show may go either way, so it counts too."""
        chances = softmax(self._shortlist.matches)
        rows, chances = (own[chances >= LEAST_CHANCE] for own in (self._shortlist.rows, chances))
        decisions = np.array([decision_in(self._snapshot.pool.text(row)) for row in rows.tolist()])
        against = self._snapshot.reviewed.conditions.about({FINDING}, rows)
        against |= decisions == "refusal"
        deciding = against | (decisions == "promise")
        return bool(chances @ against > CONTESTED * (chances @ deciding))


@remembered(1 << 14)
def decision_in(reply: str) -> Decision | None:
    """ "I cannot recover it, but I can reset it" is a promise."""
    found: Decision | None = None
    acts = acts_of(reply)
    for sentence in acts.stated or [tuple(Tokens(reply[:80]).keys)] * (not acts.asks):
        if any(phrases("inabilities", "refusals").find(sentence)):
            found = "refusal"
        for first, after, _ in phrases("promises").find(sentence):
            around = sentence[max(0, first - 1) : after + REACH]
            if any(negations(Tokens(" ".join(around)))):
                found = "refusal"
            elif not any(phrases("efforts").find(around)):
                return "promise"
    return found
