"""One context's view of the pool: its best replies, fetched deeper only when they run out."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from rsel.dialogue import Context
from rsel.index.pool import Pool
from rsel.index.vectors import VectorIndex
from rsel.privacy import reply_key
from rsel.rerank.overlap import words_of
from rsel.retrieval.channels import Channels, Vectors, products, take
from rsel.selection.meaning import Meaning
from rsel.selection.reference import Reference
from rsel.selection.voting import Votes

DEPTHS = (128, 768, 4096)
"""A large pool has hundreds of wordings of its best reply ahead of any other."""
ON_BALLOT = 16
"""At least this many of the best-matching replies are voted on."""
RESTATED = 0.8
"""The share of words that two texts have in common when one restates the other."""


class Candidates:
    def __init__(
        self,
        context: Context,
        query: np.ndarray,
        pool: Pool,
        index: VectorIndex,
        channels: Channels,
        meaning: Meaning,
        reference: Reference,
        allowed: np.ndarray | None,
    ) -> None:
        self._query, self._pool, self._index, self._allowed = query, pool, index, allowed
        self._channels, self._meaning, self._reference = channels, meaning, reference
        customer = [turn.text for turn in context if turn.role == "user"]
        agent = [turn.text for turn in context if turn.role == "assistant"]
        self._said = [_words(text) for text in customer[-2:] + agent[-1:]]
        self._depths = iter(DEPTHS)
        self._taken: list[int] = []
        self.sampled = reference.scores(query)
        self.vectors = self._placed(np.zeros((0, len(query)), np.float32))
        self.rows = np.zeros(0, np.int64)
        """Rows of the pool. A candidate is a position in this array, and keeps it."""
        self.matches = np.zeros(0, np.float32)
        """Inner products with the query."""
        self.scores: dict[int, float] = {}
        """The first stage's: a match with its votes, for the candidates that `best` has seen."""
        self.open = np.zeros(0, bool)
        """False once a candidate restates a turn or means the same as one that was taken."""

    def best(self, count: int) -> list[int]:
        """Up to `count` open candidates. A deeper search is made only if there is none."""
        while True:
            found = list(islice(self._walk(), max(count, ON_BALLOT)))
            if found or not self._deepen(count):
                break
        if fresh := [i for i in found if i not in self.scores]:
            self.scores.update(zip(fresh, self._voted(np.array(fresh)).tolist(), strict=True))
        return sorted(found, key=lambda i: -self.scores[i])[:count]

    def take(self, candidate: int) -> None:
        self._taken.append(candidate)
        self.open &= ~self._alike([candidate], self.vectors)
        self.open[candidate] = False

    def _walk(self) -> Iterator[int]:
        order = np.argsort(-self.matches, kind="stable")
        for i in order[self.open[order]].tolist():
            words = _words(self._pool.text(self.rows[i]))
            if any(len(words & said) >= RESTATED * len(words | said) for said in self._said):
                self.open[i] = False
            else:
                yield i

    def _voted(self, candidates: np.ndarray) -> np.ndarray:
        matches = self.matches[candidates]
        if not self._meaning.voting:
            return matches
        return matches + self._votes.bonus(candidates, self.vectors["place"][candidates], matches)

    @cached_property
    def _votes(self) -> Votes:
        first = slice(DEPTHS[0])
        others = np.where(np.isin(self._reference.rows, self.rows[first]), -np.inf, self.sampled)
        return Votes(
            self.vectors["place"][first],
            self.matches[first],
            self._reference.vectors["place"],
            others,
        )

    def _deepen(self, at_least: int) -> bool:
        depth = next(self._depths, None)
        if depth is None or len(self.rows) == len(self._pool):
            return False
        (found,) = self._index.search(self._query[None], max(depth, at_least), self._allowed)
        rows = found[~np.isin(found, self.rows)]
        stored = self._index.vectors(rows)[:, : len(self._query)]
        new = self._placed(stored)
        self.open = np.append(self.open, ~self._alike(self._taken, new))
        self.rows = np.append(self.rows, rows)
        self.matches = np.append(self.matches, products(self._query, stored))
        self.vectors = {name: np.vstack([self.vectors[name], new[name]]) for name in new}
        return True

    def _placed(self, stored: np.ndarray) -> Vectors:
        """Only the channels that say what a reply means."""
        placed = self._meaning.placed(self._channels.split(stored))
        return {name: placed[name] for name in ("place", "own") if name in placed}

    def _alike(self, candidates: list[int], others: Vectors) -> np.ndarray:
        these = take(self.vectors, np.array(candidates, np.int64))
        return self._meaning.alike(these, others).sum(0) > 0


def _words(text: str) -> frozenset[str]:
    return words_of(text) or frozenset([reply_key(text)])
