"""What the first stage would suggest in held-out conversations, and whether each reply would do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsel.core.progress import in_batches
from rsel.evaluation.examples import Example
from rsel.fitting.regression import fit_logistic
from rsel.index.meaning import Meaning
from rsel.index.sentences import marks_of
from rsel.rerank.utility import Utilities, log_odds, softmax
from rsel.retrieval.encoder import Encoder

MOST_TEMPLATES = 10_000
VOTERS = 48
OFFERED = 3
"""Replies for each context, of which each adds most to those before it."""
PRIOR = 0.5


@dataclass(frozen=True)
class Offers:
    """Arrays of [examples, OFFERED]."""

    templates: list[list[str]]
    expected: np.ndarray
    """The first stage's log odds that the reply will do."""
    outcomes: np.ndarray
    """How well it did, from 0 to 1."""


class TemplatePool:
    """The most used templates of the conversations that the encoder was trained on."""

    def __init__(self, examples: Sequence[Example], encoder: Encoder, meaning: Meaning) -> None:
        counts = dict(Counter(one.template for one in examples).most_common(MOST_TEMPLATES))
        self._encoder, self._meaning, self._texts = encoder, meaning, list(counts)
        self._vectors = encoder.channels.join(replies := encoder.replies(self._texts))
        self._learned = replies["learned"]
        self._prior = PRIOR * np.log(list(counts.values()), dtype=np.float32)
        self._sentences, self._marks = self._read(self._texts)

    def offers(self, examples: Sequence[Example]) -> Offers:
        channels, found = self._encoder.channels, []
        for batch in in_batches(examples, 512):
            contexts = self._encoder.contexts([one.context for one in batch])
            scores = channels.join(contexts, channels.list_weights) @ self._vectors.T + self._prior
            sent = [one.template for one in batch]
            truths = zip(*self._read(sent), self._encoder.replies(sent)["learned"], strict=True)
            found += [self._offer(own, *truth) for own, truth in zip(scores, truths, strict=True)]
        rows, odds, outcomes = map(np.array, zip(*found, strict=True))
        slope, intercept = fit_logistic(odds.reshape(-1, 1), outcomes.ravel(), [1.0, 0.0])
        templates = [[self._texts[row] for row in own] for own in rows.tolist()]
        return Offers(templates, (slope * odds + intercept).astype(np.float32), outcomes)

    def _offer(
        self, scores: np.ndarray, sentence: np.ndarray, marks: np.ndarray, learned: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = np.argpartition(-scores, min(VOTERS, len(scores)) - 1)[:VOTERS]
        cosines = self._sentences[rows] @ np.vstack([self._sentences[rows], sentence]).T
        meant = np.vstack([self._marks[rows], marks])
        own = self._learned[rows]
        in_place = self._meaning.learned({"learned": own}, {"learned": np.vstack([own, learned])})
        alike = Utilities.of(self._meaning.standard(cosines), self._marks[rows], meant, in_place)
        doing, chances = (alike.utility + alike.same) / 2, softmax(scores[rows])
        places, left = [], chances
        for _ in range(OFFERED):
            places.append(int((alike.utility[:, :-1] @ left).argmax()))
            left = left * (1 - doing[places[-1], :-1])
        return rows[places], log_odds(doing[places, :-1] @ chances), doing[places, -1]

    def _read(self, templates: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        return self._encoder.sentences(templates), np.array(list(map(marks_of, templates)))
