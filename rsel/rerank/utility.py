"""How well one reply would do where the agent means to send another.

A common meaning has thousands of wordings, which share its probability. So the reply to suggest is
not the likeliest, but the one that would do best on average (minimum Bayes risk decoding).
"""

from dataclasses import dataclass

import numpy as np

from rsel.index.meaning import PARAPHRASE

NEAR, SAME = 0.68, 0.42
"""The standard cosines at which a reply is as likely as not a wording of another; and means the
same, once their signatures agree. Short rewordings lie far apart: on sgd-tools' dev split, SAME
passes as many as its labels do."""
SOFTNESS = 0.08
FLOOR = 0.03
"""Any likely reply is worth a little."""
IN_PLACE = 0.25
"""How much it counts that agents use two replies in the same places, beside their wording."""
OTHER_SLOTS, OTHER_SIGNATURE = 0.2, 0.5


@dataclass(frozen=True, slots=True)
class Utilities:
    """Matrices with a row for each reply that may be offered, and a column for each one meant."""

    utility: np.ndarray
    same: np.ndarray
    """The probability that the two mean the same."""
    paraphrases: np.ndarray

    @classmethod
    def of(
        cls,
        cosines: np.ndarray,
        offered: np.ndarray,
        meant: np.ndarray,
        learned: np.ndarray | None = None,
    ) -> "Utilities":
        """From their standard cosines, the `marks_of` each, and their `learned` cosines."""
        slots, signatures = (offered[:, None, i] == meant[:, i] for i in (0, 1))
        factors = np.where(slots, np.where(signatures, 1, OTHER_SIGNATURE), OTHER_SLOTS / 2)
        blended = cosines if learned is None else cosines + IN_PLACE * (learned - cosines)
        utility = (FLOOR + (1 - FLOOR) * nearness(blended)) * factors.astype(np.float32)
        return cls(
            utility, _step(cosines - SAME) * signatures, signatures & (cosines >= PARAPHRASE)
        )


def nearness(cosines: np.ndarray) -> np.ndarray:
    """From standard cosines, the probability that two replies are wordings of one."""
    return _step(cosines - NEAR)


def _step(above: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(above.clip(-1, 1) / -SOFTNESS))


def softmax(scores: np.ndarray) -> np.ndarray:
    chances = np.exp(scores - scores.max(-1, keepdims=True, initial=-np.inf))
    return chances / chances.sum(-1, keepdims=True)


def log_odds(share: np.ndarray) -> np.ndarray:
    """Softened, so that it is finite at 0 and 1."""
    return np.log((share + 0.01) / (1.01 - share))
