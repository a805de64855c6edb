"""Which replies of the pool one context may be offered, and which show what it calls for."""

from dataclasses import replace
from functools import reduce

import numpy as np

from rsel.pipeline.guesses import Guesses
from rsel.pipeline.narrowing import Narrower
from rsel.pipeline.objections import Objections
from rsel.pipeline.query import Query
from rsel.pipeline.snapshot import Snapshot
from rsel.retrieval.retriever import Mask
from rsel.text.acts import acts_of

LOOKED_AT = 3
"""The likeliest replies, among which a reason for silence is sought."""


def both(*masks: Mask) -> Mask:
    given = [mask for mask in masks if mask is not None]
    return reduce(np.logical_and, given) if given else None


def objections_to(snapshot: Snapshot, query: Query) -> Objections:
    situation = query.situation
    if name := query.grounding.full_name:  # The context shows only that there was a name.
        situation = replace(situation, values={"full_name": name, **situation.values})
    return Objections(query.context, situation, snapshot.reviewed.grouped.conditions.closed)


class Scope:
    def __init__(
        self,
        snapshot: Snapshot,
        narrower: Narrower,
        query: Query,
        allowed: Mask,
        prefix: str,
        ready_only: bool,
    ) -> None:
        """`allowed` is what the review and the caller's filters leave."""
        self._snapshot, self._query = snapshot, query
        self.objections = objections_to(snapshot, query)
        closed = snapshot.reviewed.grouped.conditions.closed
        self._guesses = Guesses(query.context, query.situation, closed)
        masks = snapshot.reviewed.conditions.masks(query.situation)
        due = snapshot.follow_ups.narrowed(None, snapshot.pool, query.context)
        self.narrowed = narrower.narrow(query, prefix, both(allowed, due, masks.holds), ready_only)
        self.typed, self.allowed = self.narrowed.typed, self.narrowed.allowed
        by_context = snapshot.faq.logged if snapshot.faq and not self.typed else None
        self.logged = both(self.allowed, by_context)
        """Those that the first stage may offer. An FAQ's answers are found by their questions."""
        self.voters = self.allowed if self.typed else both(by_context, due, masks.possible)
        """A reply that is held, blocked or filtered out still shows what is called for."""
        self.holds = masks.holds
        self._unconditioned = both(allowed, due, by_context)
        self.withheld_answer: int | None = None

    def objects_to(self, row: int) -> bool:
        """Whether the reply is out of place here, as its paraphrases then are."""
        if self.typed:  # Who types its first words may mean to restate a turn, or to ask again.
            return False
        return bool(self.objections.restates(self._snapshot.pool.text(row)) or self.objection(row))

    def objection(self, row: int) -> str | None:
        """What speaks against its words, to follow "the best reply"."""
        pool = self._snapshot.pool
        text, is_logged = pool.text(row), pool.table["conversation"][row].is_valid
        return self.objections.to(text) or (self._guesses.of(text) if is_logged else None)

    def depending(self, rows: np.ndarray) -> np.ndarray:
        """Whether each depends on a state, such as an order's status or a member's level."""
        reviewed = self._snapshot.reviewed
        return reviewed.conditions.about(
            reviewed.grouped.conditions.precedents.results.keys(), rows
        )

    def stating(self, rows: np.ndarray) -> np.ndarray:
        texts = map(self._snapshot.pool.text, rows.tolist())
        return np.array([bool(acts_of(text).stated) for text in texts], bool)

    def fits(self, row: int) -> bool:
        """Whether it goes on from the prefix, and is ready if it has to be."""
        return not self.narrowed.admits or self.narrowed.admits(self._snapshot.pool[row])

    def admits(self, row: int) -> bool:
        return not self.objects_to(row) and self.fits(row)

    def withheld(self) -> int | None:
        """The row of a likely reply that a condition or an objection keeps back."""
        if self.withheld_answer is not None or self.typed:
            return self.withheld_answer
        retriever, holds = self._snapshot.retriever, self.holds
        query = retriever.queries(self._query.vectors)[None]
        for row in retriever.index.search(query, LOOKED_AT, self._unconditioned)[0].tolist():
            if (holds is not None and not holds[row]) or self.objection(row):
                return row
        return None
