"""One context's view of the pool: its best replies, fetched deeper only when they run out."""

import re
from collections.abc import Iterator

import numpy as np

from rsel.dialogue import Context
from rsel.index.pool import Pool
from rsel.index.vectors import VectorIndex
from rsel.privacy import reply_key
from rsel.retrieval.channels import Channels, Vectors, products, take
from rsel.selection.meaning import Meaning

DEPTHS = (128, 768, 4096)
"""A large pool has hundreds of wordings of its best reply ahead of any other."""
RESTATED = 0.8
"""The share of words that two texts have in common when one restates the other."""

_WORD = re.compile(r"[^\W\u3040-\u9fff]+|\w")  # Chinese and Japanese go by character.


class Candidates:
    def __init__(
        self,
        context: Context,
        query: np.ndarray,
        pool: Pool,
        index: VectorIndex,
        channels: Channels,
        meaning: Meaning,
        allowed: np.ndarray | None,
    ) -> None:
        self._query, self._pool, self._index, self._allowed = query, pool, index, allowed
        self._channels, self._meaning = channels, meaning
        customer = [turn.text for turn in context if turn.role == "user"]
        agent = [turn.text for turn in context if turn.role == "assistant"]
        self._said = [_words(text) for text in customer[-2:] + agent[-1:]]
        self._depths = iter(DEPTHS)
        self._taken: list[int] = []
        self._stored = np.zeros((0, len(query)), np.float32)
        self.rows = np.zeros(0, np.int64)
        """Rows of the pool. A candidate is a position in this array, and keeps it."""
        self.scores = np.zeros(0, np.float32)
        self.open = np.zeros(0, bool)
        """False once a candidate restates a turn or means the same as one that was taken."""

    @property
    def vectors(self) -> Vectors:
        return self._channels.split(self._stored)

    def best(self, count: int) -> list[int]:
        """Up to `count` open candidates. A deeper search is made only if there is none."""
        while True:
            found = [i for i, _ in zip(self._walk(), range(count), strict=False)]
            if found or not self._deepen(count):
                return found

    def take(self, candidate: int) -> None:
        self._taken.append(candidate)
        self.open &= ~self._alike([candidate], self.vectors)
        self.open[candidate] = False

    def _walk(self) -> Iterator[int]:
        for i in np.argsort(-self.scores, kind="stable"):
            if self.open[i]:
                words = _words(self._pool.text(self.rows[i]))
                if any(len(words & said) >= RESTATED * len(words | said) for said in self._said):
                    self.open[i] = False
                else:
                    yield int(i)

    def _deepen(self, at_least: int) -> bool:
        depth = next(self._depths, None)
        if depth is None or len(self.rows) == len(self._pool):
            return False
        (found,) = self._index.search(self._query[None], max(depth, at_least), self._allowed)
        rows = found[~np.isin(found, self.rows)]
        stored = self._index.vectors(rows)[:, : len(self._query)]
        self.open = np.append(self.open, ~self._alike(self._taken, self._channels.split(stored)))
        self.rows = np.append(self.rows, rows)
        self.scores = np.append(self.scores, products(self._query, stored))
        self._stored = np.vstack([self._stored, stored])
        return True

    def _alike(self, candidates: list[int], others: Vectors) -> np.ndarray:
        these = take(self.vectors, np.array(candidates, np.int64))
        return self._meaning.alike(these, others).sum(0) > 0


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()) or [reply_key(text)])
