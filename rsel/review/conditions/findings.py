"""Finds the replies that pass on what a look-up found, where logs show only that it was started.

After "Querying the system ...", one agent wrote "That was our error" and the next "It was not".
Each was true for one customer, and nothing that a query can know tells which.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from rsel.core.progress import in_batches
from rsel.index.meaning import Meaning, spread_of
from rsel.index.pool import Pool
from rsel.index.sentences import SentenceVectors
from rsel.templates.signature import signature
from rsel.text.acts import Acts
from rsel.text.lists import phrases

RELATED = 0.5
"""The standard cosine from which a statement's uses count for another's, and more when nearer."""
AFTER_A_LOOKUP = 0.25
"""The share of those uses that must have come straight after such a look-up."""
DOUBT = 0.5
"""Uses elsewhere that are assumed, so that a rare statement needs nearer evidence."""


def unshown_findings(
    acts: Mapping[int, Acts],
    uses: np.ndarray,
    hidden: np.ndarray,
    pool: Pool,
    sentences: SentenceVectors,
) -> Iterator[int]:
    """Of the rows with `acts`. `hidden` counts those of each row's `uses` that followed one."""
    rows = np.array([row for row in acts if uses[row]], np.int64)
    if not hidden[rows].any():
        return
    places = sentences.find(pool.ids()[rows])
    rows, vectors = rows[places >= 0], sentences.vectors(places[places >= 0])
    standard = Meaning(spread=spread_of(vectors[:: len(rows) // 500 + 1])).standard
    claims = [i for i, row in enumerate(rows.tolist()) if _claims(acts[row], pool.logged(row))]
    for batch in in_batches(claims, 256):
        weights = ((standard(vectors[batch] @ vectors.T) - RELATED) / (1 - RELATED)).clip(0) ** 2
        shares = weights @ hidden[rows] / (weights @ uses[rows] + DOUBT)
        yield from rows[batch][shares >= AFTER_A_LOOKUP].tolist()


def _claims(acts: Acts, text: str) -> bool:
    """It says how things are, unlike advice or "Let me see". Slots, figures, states and actions
    have checks of their own, by which a fact can bear them out."""
    if acts.reports or ("{" in text and signature(text).slots):
        return False
    return any(
        any(phrases("copulas", "auxiliaries", "findings", "look_ups").find(sentence))
        and not any(phrases("holds", "states", "conditionals").find(sentence))
        and not any(word.isdecimal() for word in sentence)
        for sentence in acts.stated
    )
