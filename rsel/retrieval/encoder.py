"""Turns texts into the first stage's vectors, encoding each turn once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from rsel.core.dialogue import CONTEXT_TURNS, Context
from rsel.core.progress import Progress, in_batches
from rsel.core.runtime import Cache, Graphs
from rsel.core.spreading import threaded
from rsel.core.vectors import Vectors, normalize, product
from rsel.index.channels import Channels
from rsel.retrieval.stance import opposites
from rsel.retrieval.vocabulary import Vocabulary, length_groups, pad

T = TypeVar("T")

SIAMESE_GRAPHS = ("turn", "context", "response")
CACHED_TURNS, CACHED_SENTENCES = 2048, 8192
GROUP_TOKENS = 1024
CALL_TOKENS = 20
"""A further call of the pretrained model takes about as long as this many further tokens."""
THREAD_TOKENS = 48
"""The pretrained model reads fewer before another thread has woken."""


@dataclass(frozen=True, slots=True)
class EncodedTurn:
    ids: np.ndarray
    tokens: np.ndarray
    """A row for each id, which the reranker reads."""
    vector: np.ndarray
    lexical: np.ndarray
    """Its weighted words as part of a context, and as a reply."""


@dataclass(frozen=True, eq=False)
class Encoder:
    """Make one with `Encoder.of`. A copy with other channels shares its caches."""

    vocabulary: Vocabulary
    graphs: Graphs
    """"sentence", and the SIAMESE_GRAPHS if there was anything to train on."""
    channels: Channels
    whitening: np.ndarray | None
    """A centre, then a matrix. They damp what the pretrained vectors of these logs share."""
    turns: Cache[str, EncodedTurn]
    pretrained: Cache[str, np.ndarray]

    @classmethod
    def of(
        cls,
        vocabulary: Vocabulary,
        graphs: Graphs,
        channels: Channels,
        whitening: np.ndarray | None = None,
        cached_sentences: int = CACHED_SENTENCES,
        cached_turns: int = CACHED_TURNS,
        threads: int = 1,
    ) -> "Encoder":
        """Many texts are read in as many calls at a time as there are `threads`."""
        turns = Cache(partial(_encode_turns, vocabulary, graphs, threads), cached_turns)
        sentences = Cache(partial(_encode_sentences, vocabulary, graphs, threads), cached_sentences)
        return cls(vocabulary, graphs, channels, whitening, turns, sentences)

    def sentences(self, texts: Sequence[str]) -> np.ndarray:
        """The pretrained model's unit vectors."""
        return np.stack(self.pretrained(texts))

    def whitened(self, texts: Sequence[str]) -> np.ndarray:
        vectors = self.sentences(texts)
        if self.whitening is None:
            return vectors
        return normalize(product(vectors - self.whitening[0], self.whitening[1:]))

    def informing(self, texts: Sequence[str]) -> np.ndarray:
        """What the Siamese encoder is told of each text by the pretrained model, if anything."""
        if self.channels.informed:
            return self.whitened(texts)
        return np.zeros((len(texts), 0), np.float32)

    def contexts(self, contexts: Sequence[Context], progress: Progress | None = None) -> Vectors:
        """The vectors of contexts, none of them empty."""
        batches = in_batches(contexts, 128, "Encoding contexts", progress)
        return _stack([self._contexts(batch) for batch in batches])

    def replies(self, texts: Sequence[str], progress: Progress | None = None) -> Vectors:
        """The channels that a reply's text decides: learned, lexical and own."""
        batches = in_batches(texts, 1024, "Encoding replies", progress)
        return _stack([self._replies(batch) for batch in batches])

    def match(self, vectors: Vectors, candidates: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """The first stage's scores of each context's own candidates."""
        rows = {text: row for row, text in enumerate({t: 0 for row in candidates for t in row})}
        if not rows:
            return [np.zeros(0, np.float32) for _ in candidates]
        queries = self.channels.join(vectors, self.channels.list_weights)
        replies = self.channels.join(self.replies(list(rows)))
        pairs = zip(queries, candidates, strict=True)
        return [replies[[rows[text] for text in row]] @ query for query, row in pairs]

    def blended(self, contexts: Sequence[Context], blend: Sequence[float]) -> np.ndarray:
        """Each context as one pretrained vector, in which newer and longer turns count more."""
        return self._blends(contexts, [blend])[0]

    def _blends(
        self, contexts: Sequence[Context], blends: Sequence[Sequence[float]]
    ) -> list[np.ndarray]:
        columns: dict[str, int] = {}
        cells = [
            (row, columns.setdefault(turn.text, len(columns)), age, min(len(turn.text), 160))
            for row, context in enumerate(contexts)
            for age, turn in enumerate(reversed(context[-CONTEXT_TURNS:]))
        ]
        rows, places, ages, lengths = np.array(cells).T
        weights = np.zeros((len(blends), len(contexts), len(columns)), np.float32)
        for own, (decay, power) in zip(weights, blends, strict=True):
            np.add.at(own, (rows, places), decay**ages * lengths**power)
        return list(normalize(weights @ self.whitened(list(columns))))

    def _contexts(self, contexts: Sequence[Context]) -> Vectors:
        sizes = self.channels.sizes
        vectors = {"prior": np.ones((len(contexts), 1), np.float32)}
        if blends := {n: self.channels.blends[n] for n in ("own", "past") if n in sizes}:
            vectors.update(zip(blends, self._blends(contexts, list(blends.values())), strict=True))
        if "stance" in sizes:
            vectors["stance"] = opposites(contexts)
        if "learned" in sizes:
            joined = self._recur([context[-CONTEXT_TURNS:] for context in contexts])
            vectors["learned"], vectors["lexical"] = np.hsplit(joined, [sizes["learned"]])
        return vectors

    def _recur(self, contexts: Sequence[Context]) -> np.ndarray:
        """Run the context graph. A context that continues the one before it shares its pass."""
        passes: list[Context] = []
        places = []
        for context in contexts:
            if passes and context[: len(passes[-1])] == passes[-1]:
                passes.pop()
            passes.append(context)
            places.append((len(passes) - 1, len(context) - 1))
        roles, real = pad([speakers(row) for row in passes])
        grids = {}
        for name, rows in self._inputs([turn.text for row in passes for turn in row], 0).items():
            grids[name] = np.zeros((*real.shape, rows.shape[1]), np.float32)
            grids[name][real] = rows
        ends = np.array([row * real.shape[1] + last for row, last in places], np.int64)
        return self.graphs["context"](**grids, roles=roles, ends=ends)[0]

    def _inputs(self, texts: Sequence[str], side: int) -> dict[str, np.ndarray]:
        turns = self.turns(texts)
        return {
            "vectors": np.stack([turn.vector for turn in turns]),
            "lexical": np.stack([turn.lexical[side] for turn in turns]),
            "sentences": self.informing(texts),
        }

    def _replies(self, texts: Sequence[str]) -> Vectors:
        sizes, vectors = self.channels.sizes, {}
        if "learned" in sizes:
            (joined,) = self.graphs["response"](**self._inputs(texts, 1))
            vectors["learned"], vectors["lexical"] = np.hsplit(joined, [sizes["learned"]])
        if "own" in sizes:
            vectors["own"] = self.whitened(texts)
        return vectors


def _encode_turns(
    vocabulary: Vocabulary, graphs: Graphs, threads: int, texts: list[str]
) -> list[EncodedTurn]:
    rows = vocabulary.tokenize(texts)

    def read(group: np.ndarray) -> list[EncodedTurn]:
        ids, mask = pad([rows[i] for i in group])
        outputs = graphs["turn"](ids=ids, words=vocabulary.embed(ids), mask=mask)
        return [  # Copies, since a view would keep its whole batch alive in the cache.
            EncodedTurn(rows[i], *map(np.copy, (tokens[: len(rows[i])], *vectors)))
            for i, tokens, *vectors in zip(group, *outputs, strict=True)
        ]

    groups = list(length_groups(rows, GROUP_TOKENS))
    return _by_groups(read, groups, min(threads, len(groups) // 2))


def _encode_sentences(
    vocabulary: Vocabulary, graphs: Graphs, threads: int, texts: list[str]
) -> list[np.ndarray]:
    rows = [vocabulary.with_special_tokens(ids) for ids in vocabulary.tokenize(texts)]

    def read(group: np.ndarray) -> list[np.ndarray]:
        ids, mask = pad([rows[i] for i in group])
        return list(map(np.copy, graphs["sentence"](words=vocabulary.embed(ids), mask=mask)[0]))

    tokens = sum(map(len, rows))
    threads = max(1, min(threads, tokens // THREAD_TOKENS))
    each = min(GROUP_TOKENS // 2, tokens // threads + CALL_TOKENS)
    return _by_groups(read, list(length_groups(rows, each, CALL_TOKENS)), threads)


def _by_groups(
    read: Callable[[np.ndarray], list[T]], groups: list[np.ndarray], threads: int
) -> list[T]:
    """What it gives for the positions of each group, in the order of the positions."""
    found = list(chain.from_iterable(threaded(read, groups, threads)))
    return [found[place] for place in np.concatenate(groups).argsort().tolist()]


def fit_whitening(vectors: np.ndarray) -> np.ndarray:
    """Only part of the way to equal variances, which a few thousand vectors can support."""
    variances, axes = np.linalg.eigh(np.cov(vectors.T))
    damping = (variances.clip(0) / (variances.mean() + 1e-12) + 0.5) ** -0.3
    return np.vstack([vectors.mean(0), axes * damping]).astype(np.float32)


def speakers(context: Context) -> np.ndarray:
    """0 for a customer's turn and 1 for the other side's."""
    return np.array([turn.role == "assistant" for turn in context], np.int64)


def _stack(batches: list[Vectors]) -> Vectors:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
