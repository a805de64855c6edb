"""Measures an index beside baselines, on candidate lists and against its whole pool."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from rsel.core.dialogue import Context, Conversation, split_messages
from rsel.core.progress import Progress, in_batches
from rsel.evaluation.metrics import Estimate, estimate
from rsel.evaluation.sameness import cosines_with
from rsel.pipeline.models import Models
from rsel.pipeline.query import Prefix, encode, replay
from rsel.pipeline.snapshot import Snapshot
from rsel.pipeline.suggesting import Options, Stage, Suggester
from rsel.pipeline.suggestion import Suggestion
from rsel.rerank.utility import SAME

Table = dict[str, dict[str, Estimate]]
"""For each system, its metrics."""
Cases = dict[str, np.ndarray]
"""For each metric, a value for each case."""

FREQUENT, RECALL, RERANK = "most frequent reply", "recall alone", "recall + rerank"
CUTS = (1, 3)
VOTERS = 20


@dataclass(frozen=True, slots=True)
class Moment:
    """An agent's message that follows something, as a query would meet it."""

    prefix: Prefix
    written: str
    plain: str
    template: str
    conversation: int
    curated: bool


def moments(
    snapshot: Snapshot, conversations: Iterable[Conversation], rewrite: bool = False
) -> Iterator[Moment]:
    for number, conversation in enumerate(conversations):
        opening = split_messages(conversation.turns[:1])[:1]
        for one in replay(snapshot, conversation, rewrite):
            if one.written is not opening[0]:
                texts = one.written.text, one.read.text, one.read.template
                yield Moment(one.prefix, *texts, number, conversation.id is None)


def stages(models: Models) -> dict[str, Stage]:
    """The index's own systems."""
    second = models.ranker.reranker or models.ranker.overlap
    return {RECALL: "recall", RERANK: "rerank"} if second else {RECALL: "recall"}


def recent_text(context: Context, turns: int) -> str:
    return " ".join(turn.text for turn in context[-turns:])


def best_rows(scores: np.ndarray, count: int, allowed: np.ndarray | None = None) -> np.ndarray:
    if allowed is not None:
        rows = np.flatnonzero(allowed)
        return rows[best_rows(scores[rows], count)] if len(rows) else rows
    best = np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
    return best[np.argsort(-scores[best], kind="stable")]


class PastContexts:
    """BM25 from a context to past contexts. The nearest vote for the replies that followed them."""

    def __init__(self, contexts: Sequence[Context], rows: np.ndarray) -> None:
        from rsel.retrieval.bm25 import BM25  # An install for serving lacks its scipy.

        self._rows = rows[rows >= 0]
        self.bm25 = BM25(
            [recent_text(c, 2) for c, row in zip(contexts, rows, strict=True) if row >= 0]
        )

    def suggest(self, context: Context) -> list[int]:
        if not len(self._rows):
            return []
        scores = self.bm25.scores(recent_text(context, 2))
        votes: Counter[int] = Counter()
        for past in best_rows(scores, VOTERS):
            votes[int(self._rows[past])] += scores[past]
        return [row for row, _ in votes.most_common()]


def suggestions_for(
    snapshot: Snapshot,
    prefixes: Sequence[Prefix],
    stages: Collection[Stage],
    title: str,
    progress: Progress,
) -> list[list[list[Suggestion]]]:
    """By stage, the suggestions after each prefix."""
    suggest, found = Suggester(snapshot).suggest, [list[list[Suggestion]]() for _ in stages]
    for batch in in_batches(prefixes, 64, title, progress):
        queries = encode(snapshot, batch)
        for own, stage in zip(found, stages, strict=True):
            own += suggest(queries, Options(top=max(CUTS), stage=stage, min_confidence=0))
    return found


def are_right(snapshot: Snapshot, moment: Moment, templates: Sequence[str]) -> np.ndarray:
    """Which of some templates, once filled, mean what the agent sent."""
    return cosines_at(snapshot, moment, templates) >= SAME


def cosines_at(snapshot: Snapshot, moment: Moment, templates: Sequence[str]) -> np.ndarray:
    grounding = moment.prefix.grounding
    offers = [(template, grounding.fill(template)) for template in templates]
    return cosines_with(snapshot.models, grounding, moment.written, moment.template, offers)


def _is_shown(suggestion: Suggestion) -> bool:
    return suggestion.confidence >= suggestion.features["needed"]


def pool_table(
    snapshot: Snapshot,
    asked: Sequence[Moment],
    baselines: dict[str, list[list[int]]],
    progress: Progress,
) -> Table:
    """Hits on the true reply itself, and on its meaning; and how often the first suggestion is
    shown and right by default. `baselines` has each one's best rows."""
    frequent = best_rows(snapshot.pool.counts(), max(CUTS), snapshot.allowed()).tolist()
    # A baseline has no confidence, so it answers every time.
    cases = {
        name: _judged(snapshot, asked, rows, np.ones(len(asked), bool))
        for name, rows in {FREQUENT: [frequent] * len(asked), **baselines}.items()
    }
    own, groups = stages(snapshot.models), [one.conversation for one in asked]
    cases.update(zip(own, pool_cases(snapshot, asked, own.values(), progress), strict=True))
    return {name: pool_metrics(found, groups) for name, found in cases.items()}


def pool_cases(
    snapshot: Snapshot, asked: Sequence[Moment], stages: Collection[Stage], progress: Progress
) -> list[Cases]:
    """By stage, how the index does at each moment."""
    prefixes, found = [one.prefix for one in asked], []
    for lists in suggestions_for(snapshot, prefixes, stages, "Evaluating", progress):
        located = iter(snapshot.pool.locate([one.id for row in lists for one in row]))
        offered = [list(islice(located, len(row))) for row in lists]
        answered = np.array([any(map(_is_shown, row)) for row in lists])
        found.append(_judged(snapshot, asked, offered, answered))
    return found


def pool_metrics(cases: Cases, groups: Sequence[int]) -> dict[str, Estimate]:
    metrics = {name: estimate(values, groups) for name, values in cases.items()}
    if len(shown := np.flatnonzero(cases["coverage"])):
        metrics["precision"] = estimate(
            cases["meaning hit@1"][shown], [groups[i] for i in shown.tolist()]
        )
    return metrics


def _judged(
    snapshot: Snapshot, asked: Sequence[Moment], offered: list[list[int]], answered: np.ndarray
) -> Cases:
    pool, top = snapshot.pool, max(CUTS)
    true_rows = pool.rows([one.template for one in asked])
    exact, alike = np.zeros((2, len(asked), top), bool)
    for i, rows in enumerate(rows[:top] for rows in offered):
        exact[i, : len(rows)] = np.equal(rows, true_rows[i])
        alike[i, : len(rows)] = are_right(snapshot, asked[i], list(map(pool.text, rows)))
    kinds = ("", exact), ("meaning ", alike)
    hits = {f"{kind}hit@{cut}": own[:, :cut].max(1) for kind, own in kinds for cut in CUTS}
    return hits | {"coverage": answered}
