"""Notices a question from outside the pool's domain.

A softmax over the pool always has a winner, however foreign the question. So confidence is also
scaled by how near the customer's last turn is to what is said in the logs, against how near it is
to what people ask anyone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from rsel.core.dialogue import Context
from rsel.core.vectors import dot, sigmoid
from rsel.index.manifest import Manifest
from rsel.index.meaning import Meaning
from rsel.retrieval.encoder import Encoder

VECTORS, WORDS, OWNERS = "domain.npy", "domain-words.npy", "domain-owners.npy"
BACKGROUND = "domain-background.npy"
NEIGHBOURS = 5
"""One near turn may be chance, so this many count, where the sample has a hundred for each."""
ALONE = 0.15
"""What the nearest cosine loses at most by that."""
WEIGHTS = np.array([23.0, -15.0, -25.0, 8.1])
"""Log odds of being on the subject, for the cosines with the logs and with the nearest off-topic
question, the `familiar` one, and 1. They were fitted to dev splits and `benchmarks/openers.txt`."""
USUAL_OFF_TOPIC = 0.36
"""Stands in for the second cosine in an index that was built without off-topic questions."""
STRICTEST = 0.51
"""Scripted logs repeat themselves, and so overstate how near to them real questions come."""
FOREIGN, FAMILIAR = 0.3, 0.8
"""Between these probabilities, confidence rises from nothing to what it would be."""
IN_DOMAIN = 0.6
"""An off-topic question that is this near the logs is on their topic after all."""
SAME_WORDS = 0.75
"""A question this near a sampled turn in its words is familiar, without the pretrained model."""


@dataclass(frozen=True)
class OutOfDomainDetector:
    vectors: np.ndarray
    """Pretrained vectors of a sample of questions and replies."""
    words: np.ndarray
    """Their lexical vectors. There are no columns where a query runs the slow model anyway."""
    owners: np.ndarray
    """The conversation that each is from, so that it can be erased."""
    familiar: float = 0.45
    """The nearest standard cosine that nearly all real questions reach."""
    background: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """Pretrained vectors of off-topic questions."""

    @classmethod
    def of(cls, texts: Sequence[str], owners: Sequence[int], encoder: Encoder) -> Self:
        vectors = encoder.sentences(texts)
        words = vectors[:, :0] if encoder.channels.pretrained else _words(texts, encoder)
        return cls(vectors, words, np.array(owners, np.uint64))

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> Self:
        vectors = np.load(folder / VECTORS).astype(np.float32)
        words, background = (
            np.load(folder / name).astype(np.float32) if name in manifest.files else lacking
            for name, lacking in ((WORDS, vectors[:, :0]), (BACKGROUND, vectors[:0]))
        )
        return cls(vectors, words, np.load(folder / OWNERS), manifest.familiar, background)

    def save(self, folder: Path) -> None:
        for name, own in (
            (VECTORS, self.vectors),
            (WORDS, self.words),
            (BACKGROUND, self.background),
        ):
            np.save(folder / name, own.astype(np.float16))
        np.save(folder / OWNERS, self.owners)

    def with_background(self, encoder: Encoder, meaning: Meaning) -> Self:
        lines = Path(__file__).with_name("off_topic.txt").read_text(encoding="utf-8").splitlines()
        vectors = encoder.sentences(lines[1:])
        nearest = meaning.standard((vectors @ self.vectors.T).max(1))
        return replace(self, background=vectors[nearest < IN_DOMAIN])

    def __getitem__(self, rows: np.ndarray | Sequence[int]) -> Self:
        return replace(
            self, vectors=self.vectors[rows], words=self.words[rows], owners=self.owners[rows]
        )

    def __add__(self, more: Self) -> Self:
        """With this one's threshold, and without words if this one has none."""
        vectors = np.vstack([self.vectors, more.vectors])
        words = np.vstack([self.words, more.words[:, : self.words.shape[1]]])
        return replace(
            self, vectors=vectors, words=words, owners=np.append(self.owners, more.owners)
        )

    def familiarity(
        self, questions: Sequence[str], encoder: Encoder, meaning: Meaning
    ) -> list[float]:
        """1 for a familiar question, and 0 for one off the subject."""
        found, unsure = np.ones(len(questions)), np.arange(len(questions))
        if self.words.size:
            unsure = unsure[dot(_words(questions, encoder), self.words).max(1) < SAME_WORDS]
        if len(unsure):
            asked = encoder.sentences([questions[i] for i in unsure.tolist()])
            count = min(NEIGHBOURS, 1 + len(self.vectors) // 100)
            best = meaning.standard(np.partition(dot(asked, self.vectors), -count)[:, -count:])
            near = np.maximum(best.mean(1), best.max(1) - ALONE)
            off_topic = np.full(len(near), USUAL_OFF_TOPIC)
            if len(self.background):
                off_topic = meaning.standard(dot(asked, self.background).max(1))
            usual = WEIGHTS[2:] @ (min(self.familiar, STRICTEST), 1)
            logits = WEIGHTS[0] * near + WEIGHTS[1] * off_topic + usual
            found[unsure] = (sigmoid(logits) - FOREIGN) / (FAMILIAR - FOREIGN)
        return found.clip(0, 1).tolist()


def _words(texts: Sequence[str], encoder: Encoder) -> np.ndarray:
    return np.stack([turn.lexical[0] for turn in encoder.turns(texts)])


def has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)


def last_question(context: Context) -> str:
    """The customer's newest turn with words in it, or else anyone's."""
    worded = [turn for turn in context if has_words(turn.text)] or context
    return ([turn for turn in worded if turn.role == "user"] or worded)[-1].text
