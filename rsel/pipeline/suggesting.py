"""From prepared contexts to suggestions, one step after the other and many contexts at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Literal

import numpy as np

from rsel.completion.words import check_prefix
from rsel.core.dialogue import CONTEXT_TURNS
from rsel.core.errors import RselError
from rsel.core.progress import in_batches
from rsel.core.vectors import take
from rsel.facts.situation import LOOKUP
from rsel.index.filters import Where
from rsel.pipeline import abstention
from rsel.pipeline.answers import curated_answers
from rsel.pipeline.choice import Choice
from rsel.pipeline.confidence import calibrated, in_order, may_reach, with_confidences
from rsel.pipeline.narrowing import Narrower
from rsel.pipeline.objections import is_customers_turn
from rsel.pipeline.query import Query
from rsel.pipeline.scope import Scope
from rsel.pipeline.skipping import skipped_exchange
from rsel.pipeline.snapshot import Snapshot
from rsel.pipeline.suggestion import Suggestion, Suggestions
from rsel.rerank.ranker import Candidate
from rsel.retrieval.like_contexts import context_marks
from rsel.retrieval.retriever import SHORTLIST, Shortlist
from rsel.review.conditions.grammar import Verdict

Stage = Literal["recall", "rerank"]

RECALL = 10
MOST_SUGGESTIONS = 100
MOST_RECALL = 1000
DEPTHS = (SHORTLIST, 768, 4096)
"""Of further searches, among the replies that may be offered."""
BATCH = 32
"""Contexts. Each holds its shortlist's vectors, which take up to a megabyte."""
FEWEST_OFFERED = 16
"""A shortlist with fewer of those gets one at once."""


@dataclass(frozen=True, slots=True)
class Options:
    """Those of `Selector.suggest`."""

    prefix: str = ""
    top: int = 3
    recall: int = RECALL
    stage: Stage = "rerank"
    min_confidence: float | None = None
    approved_only: bool = False
    ready_only: bool = False
    where: Where | None = None

    def __post_init__(self) -> None:
        _check_range("top", self.top, 1, MOST_SUGGESTIONS)
        _check_range("recall", self.recall, 1, MOST_RECALL)
        _check_range("min_confidence", abstention.threshold(self.min_confidence), 0, 1)
        reranks(self.stage)
        object.__setattr__(self, "prefix", check_prefix(self.prefix))


@dataclass
class QueryState:
    """One context on its way through the steps."""

    query: Query
    scope: Scope
    min_confidence: float | None
    choice: Choice | None = None
    candidates: list[Candidate] = field(default_factory=list)
    """The logged replies that the reranker reads."""
    picks: list[Candidate] = field(default_factory=list)


class Suggester:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.narrower = snapshot, Narrower(snapshot)

    def suggest(self, queries: Sequence[Query], options: Options) -> list[Suggestions]:
        searches = (self.searches(batch, options) for batch in in_batches(queries, BATCH))
        return list(map(self._shown, chain.from_iterable(searches)))

    def searches(self, queries: Sequence[Query], options: Options) -> list[QueryState]:
        allowed = self.snapshot.allowed(options.approved_only, options.where)
        searches = [self._scoped(query, allowed, options) for query in queries]
        understood = [
            one for one in searches if one.query.familiarity is not None or one.scope.typed
        ]
        of_logs = [one for one in understood if one.scope.voters is None or one.scope.voters.any()]
        for search, shortlist in zip(of_logs, self._retrieve(of_logs), strict=True):
            self._choose(search, shortlist, options)
            self._skip_a_question(search, options)
        self._rerank(of_logs, options)
        for search in understood:
            self._calibrate(search, options.top)
        return searches

    def _scoped(self, query: Query, allowed: np.ndarray | None, options: Options) -> QueryState:
        scope = Scope(
            self.snapshot, self.narrower, query, allowed, options.prefix, options.ready_only
        )
        # An agent who types the start of a reply is asking for it, so there is no default limit.
        return QueryState(
            query, scope, (options.min_confidence or 0) if scope.typed else options.min_confidence
        )

    def _retrieve(self, searches: Sequence[QueryState]) -> list[Shortlist]:
        if not searches:
            return []
        retriever = self.snapshot.retriever
        queries = np.stack([retriever.queries(one.query.vectors) for one in searches])
        masks = [one.scope.voters for one in searches]
        shortlists = retriever.shortlists(queries, masks)
        if not (feedback := self.snapshot.feedback):
            return shortlists
        closed = self.snapshot.reviewed.grouped.conditions.closed
        marks = [context_marks(s.query.context, s.query.situation, closed) for s in searches]
        return feedback.applied(retriever, shortlists, marks, masks)

    def _choose(self, search: QueryState, shortlist: Shortlist, options: Options) -> None:
        """It searches deeper only where the shortlist has too little that may be offered."""
        retriever, scope, depths = self.snapshot.retriever, search.scope, iter(DEPTHS)
        threshold, models = abstention.threshold(search.min_confidence), self.snapshot.models
        wanted, may_show = 1 if threshold else options.top, None
        if threshold and not (scope.typed or models.ranker.weights.pool["reranker"]):
            may_show = partial(may_reach, models.calibration, threshold)
        offered = scope.logged is None or scope.logged[shortlist.rows].sum() >= FEWEST_OFFERED
        searched = len(retriever.pool) if scope.voters is None else np.count_nonzero(scope.voters)
        is_whole = len(shortlist.rows) == searched
        while True:
            if offered or is_whole:
                search.choice = Choice(self.snapshot, search.query, shortlist, scope)
                search.picks = search.choice.picks(options.top, may_show=may_show)
            if len(search.picks) >= wanted or is_whole:
                break
            if (depth := next(depths, None)) is None:
                break
            (rows,) = retriever.index.search(shortlist.query[None], depth, scope.logged)
            new = rows[~np.isin(rows, shortlist.rows)]
            if depth > SHORTLIST:
                new = np.fromiter(islice(filter(scope.admits, new.tolist()), SHORTLIST), np.int64)
            shortlist, offered = retriever.extended(shortlist, new), True
            depths = depths if len(rows) == depth else iter(())
        search.candidates = search.picks

    def _skip_a_question(self, search: QueryState, options: Options) -> None:
        """Where the agent would now ask for a fact that is known, go on as if they had."""
        if search.choice and (
            exchange := skipped_exchange(self.snapshot, search.query, search.choice.withdrawn)
        ):
            context = (*search.query.context, *exchange)[-CONTEXT_TURNS:]
            vectors = take(self.snapshot.models.encoder.contexts([context]), 0)
            search.query, search.picks = replace(search.query, context=context, vectors=vectors), []
            self._choose(search, self._retrieve([search])[0], options)

    def _rerank(self, searches: Sequence[QueryState], options: Options) -> None:
        ranker = self.snapshot.models.ranker
        if not (ranker.reranker and reranks(options.stage)):
            return
        chosen = [(search, search.choice) for search in searches if search.choice and search.picks]
        # Rivals are read only where the reranker has a say in the order.
        count = options.recall * bool(ranker.weights.pool["reranker"])
        lists = [
            one.picks + choice.rivals(one.picks, count - len(one.picks)) for one, choice in chosen
        ]
        reranked = ranker.rerank([search.query.context for search, _ in chosen], lists)
        for (search, choice), candidates in zip(chosen, reranked, strict=True):
            search.picks = choice.picks(options.top, candidates)
            search.candidates = choice.as_first(candidates)

    def _calibrate(self, search: QueryState, top: int) -> None:
        query, scope, picks = search.query, search.scope, search.picks
        waits = is_customers_turn(query.context) and not scope.typed
        answers = [] if scope.typed or waits else curated_answers(self.snapshot, query, top, scope)
        if search.choice and picks:
            evidence = search.choice.evidence(picks)
            pairs = zip(picks, evidence, strict=True)
            picks = [replace(pick, features=pick.features | own) for pick, own in pairs]
            left = 1 - max((one.features["confidence"] for one in answers), default=0)
            trust = 0 if waits or self._is_unforeseen(search) else left * (query.familiarity or 0)
            confidences = calibrated(self.snapshot.models.calibration, picks, trust)
            shares = (
                search.choice.utilities.same[[one.place for one in picks]] @ search.choice.chances
            )
            picks = with_confidences(picks, scope.narrowed.surer(confidences, shares, picks))
        best: dict[str, Candidate] = {}  # Several replies can be reworded or filled to one text.
        for pick in sorted([*picks, *answers], key=lambda one: -one.features["confidence"]):
            best.setdefault(pick.filled.text, pick)
        search.picks = in_order(list(best.values())[:top])
        search.candidates = [*search.candidates, *answers]

    def _is_unforeseen(self, search: QueryState) -> bool:
        """A look-up has just failed, as none did in the logs, and no reply is meant for that."""
        reviewed, query = self.snapshot.reviewed, search.query
        if query.situation.closed.get(LOOKUP) != "failed" or query.context[-1].role != "tool":
            return False
        whens = (reviewed.conditions[pick.row] for pick in search.picks[:1])
        is_meant = any(
            one.key == LOOKUP for when in whens for one in when.judge(query.situation)[1]
        )
        return not (is_meant or reviewed.grouped.conditions.precedents.failures)

    def _shown(self, search: QueryState) -> Suggestions:
        conditions, situation, found = self.snapshot.reviewed.conditions, search.query.situation, []
        for pick in search.picks:
            if pick.features["confidence"] >= abstention.needed_by(pick, search.min_confidence):
                met = (
                    one
                    for one in conditions[pick.row].judge(situation)[1]
                    if one.is_telling(situation)
                )
                found.append(Suggestion.of(pick, search.candidates, met))
        return Suggestions(found, None if found else self._reason(search))

    def _reason(self, search: QueryState) -> str:
        snapshot, query, scope = self.snapshot, search.query, search.scope
        if snapshot.reviewed.held.any() and not snapshot.reviewed.usable.any():
            return abstention.ALL_HELD
        if query.familiarity is None and not scope.typed:
            return abstention.NO_WORDS
        if is_customers_turn(query.context) and not scope.typed:
            return abstention.CUSTOMERS_TURN
        if self._is_unforeseen(search):
            return abstention.FAILED
        if search.picks and query.is_unfamiliar and not scope.typed:
            return abstention.UNFAMILIAR
        if (row := scope.withheld()) is not None:
            verdict, conditions = snapshot.reviewed.conditions[row].judge(query.situation)
            if verdict != Verdict.HOLDS:
                return abstention.unmet(conditions, query.situation)
            if objection := scope.objection(row):
                return f"the best reply {objection}"
        if search.picks:
            return abstention.too_unsure(search.picks[0], search.min_confidence)
        return abstention.NO_CONTINUATION if scope.typed else abstention.NONE_LEFT


def reranks(stage: Stage) -> bool:
    if stage not in ("recall", "rerank"):
        raise RselError(f"there is no stage {stage!r}", "use 'recall' or 'rerank'.")
    return stage == "rerank"


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise RselError(f"{name} is {value}", f"give a number from {low} to {high}.")
