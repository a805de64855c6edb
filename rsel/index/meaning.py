"""When two replies say the same thing, judged without labels."""

from dataclasses import dataclass

import numpy as np

from rsel.core.vectors import Vectors, dot, normalize

PARAPHRASE = 0.8
"""The standard cosine from which two replies are taken to be wordings of one."""
EQUIVALENT = 0.8
"""Stands in for what `Meaning.fit` finds, where the logs have too few paraphrases."""
INFORMED = 0.7
"""An encoder that reads the pretrained vector puts paraphrases closer than other replies of one
meaning. So it has this threshold at most."""
USUAL = 0.375
"""The standard cosine that one pair of different replies in ten reaches."""
CROWDED = 0.85
"""A spread above this is that of a narrow subject, and is left alone."""
FEWEST = 100
"""Distinct replies that it takes to measure that."""
OFFSET = 0.1
"""Whitening lowers a cosine by about this much, and the learned channel raises it as much."""


def spread_of(sentences: np.ndarray) -> float:
    """From the pretrained vectors of some distinct replies. Some encoders, and some languages,
    crowd all sentences together. The scale that undoes this is below 1 there."""
    if len(sentences) < FEWEST:
        return 1.0
    cosines = (sentences @ sentences.T)[np.triu_indices(len(sentences), 1)]
    spread = float(1 - np.quantile(cosines, 0.9)) / (1 - USUAL)
    return max(spread, 0.05) if spread < CROWDED else 1.0


@dataclass(frozen=True)
class Meaning:
    """Replies mean the same if they are paraphrases, or as interchangeable as paraphrases are."""

    centre: list[float] | None = None
    """The mean of the replies' learned vectors."""
    threshold: float = EQUIVALENT
    """The cosine of centred learned vectors from which replies mean the same."""
    spread: float = 1.0
    """What `spread_of` found."""

    @classmethod
    def fit(
        cls, learned: np.ndarray, sentences: np.ndarray, spread: float, informed: bool = False
    ) -> "Meaning":
        """From the learned and the pretrained vectors of some distinct replies."""
        centre = learned.mean(0)
        centred, standard = normalize(learned - centre), cls(spread=spread).standard
        cosines = (centred @ centred.T)[np.triu(standard(sentences @ sentences.T), 1) >= PARAPHRASE]
        least = np.quantile(cosines, 1 / 6).clip(0.5, 0.9) if len(cosines) >= 20 else EQUIVALENT
        return cls(centre.tolist(), float(min(least, INFORMED if informed else 1)), spread)

    def standard(self, cosines: np.ndarray) -> np.ndarray:
        """Pretrained cosines on one scale, whatever the encoder and the language."""
        return 1 - (1 - cosines) / self.spread

    def equivalent(self, these: Vectors, those: Vectors) -> np.ndarray:
        """A boolean matrix over the first stage's vectors of two sets of replies."""
        found = np.zeros((1, 1), bool)
        if "own" in these:
            found = dot(these["own"], those["own"]) >= PARAPHRASE
        if self.centre is not None:
            found = found | (dot(self._centred(these), self._centred(those)) >= self.threshold)
        return found

    def estimated(self, these: Vectors, those: Vectors) -> np.ndarray:
        """The standard cosines of replies that have only the first stage's vectors."""
        if "own" not in these:
            return self.learned(these, those)
        cosines = dot(these["own"], those["own"])
        return self.standard(cosines) if self.centre is None else cosines + OFFSET

    def learned(self, these: Vectors, those: Vectors) -> np.ndarray:
        """How far agents use replies in the same places, on the scale of standard cosines."""
        centred = self._centred(these)
        return dot(centred, centred if those is these else self._centred(those)) - OFFSET

    def _centred(self, vectors: Vectors) -> np.ndarray:
        return normalize(vectors["learned"] - np.array(self.centre, np.float32))
