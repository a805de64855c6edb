"""Notices a question from outside the pool's domain.

A softmax over the pool always has a winner, however foreign the question. So confidence is also
scaled by how near the customer's last turn is to anything said in the logs.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rsel.dialogue import Context
from rsel.retrieval.channels import products

RAMP = 0.2


@dataclass(frozen=True)
class Domain:
    vectors: np.ndarray
    """Pretrained vectors of a sample of questions and replies."""
    familiar: float
    """The nearest cosine that nearly all real questions reach."""

    @classmethod
    def load(cls, folder: Path, familiar: float) -> "Domain":
        return cls(np.load(folder / "domain.npy").astype(np.float32), familiar)

    def save(self, folder: Path) -> None:
        np.save(folder / "domain.npy", self.vectors.astype(np.float16))

    def familiarity(self, question: np.ndarray) -> float:
        """1 for a familiar question, falling to 0 at RAMP below that."""
        nearest = float(products(question, self.vectors).max())
        return min(1.0, max(0.0, 1 + (nearest - self.familiar) / RAMP))


def has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)


def last_question(context: Context) -> str:
    """The customer's newest turn with words in it, or else anyone's."""
    worded = [turn for turn in context if has_words(turn.text)] or context
    return ([turn for turn in worded if turn.role == "user"] or worded)[-1].text
