"""When two replies say the same thing, judged without labels."""

from dataclasses import dataclass

import numpy as np

from rsel.retrieval.channels import Vectors, products, unit

PARAPHRASE = 0.8
"""The pretrained cosine from which two replies are taken to be wordings of one."""
ALIKE = 0.8
"""Suggestions are kept at least this far apart in the learned channel."""
ALIKE_TOGETHER = 1.1
"""And this far in the sum of the learned and the pretrained cosine."""


@dataclass(frozen=True)
class Meaning:
    """Replies mean the same if they are paraphrases, or as interchangeable as paraphrases are."""

    centre: list[float] | None = None
    """The mean of the replies' learned vectors."""
    threshold: float = ALIKE
    """The cosine of centred learned vectors that nine in ten paraphrases reach."""

    @classmethod
    def fit(cls, learned: np.ndarray, sentences: np.ndarray) -> "Meaning":
        """From the learned and the pretrained vectors of some distinct replies."""
        centre = learned.mean(0)
        centred = unit(learned - centre)
        cosines = (centred @ centred.T)[np.triu(sentences @ sentences.T, 1) >= PARAPHRASE]
        threshold = np.quantile(cosines, 0.1).clip(0.5, 0.9) if len(cosines) >= 20 else ALIKE
        return cls(centre.tolist(), float(threshold))

    def same(self, these: Vectors, those: Vectors) -> np.ndarray:
        """A boolean matrix over two sets of replies."""
        learned, own = self._cosines(these, those)
        return (own >= PARAPHRASE) | (learned >= self.threshold)

    def alike(self, these: Vectors, those: Vectors) -> np.ndarray:
        """Too close to be offered side by side: the same, or fairly near in both channels."""
        learned, own = self._cosines(these, those)
        near = learned + own >= ALIKE_TOGETHER
        return near | (own >= PARAPHRASE) | (learned >= min(self.threshold, ALIKE))

    def _cosines(self, these: Vectors, those: Vectors) -> tuple[np.ndarray, np.ndarray]:
        """In the learned and the own channel; zero for one that the index lacks."""
        learned = own = np.zeros((1, 1), np.float32)
        if "own" in these:
            own = products(these["own"], those["own"])
        if self.centre is not None:
            centre = np.array(self.centre, np.float32)
            learned = products(unit(these["learned"] - centre), unit(those["learned"] - centre))
        return learned, own
