"""How alike the replies of a shortlist are, from what the index has stored of them."""

import numpy as np

from rsel.core.vectors import take
from rsel.index.sentences import marks_of
from rsel.pipeline.snapshot import Snapshot
from rsel.rerank.utility import Utilities
from rsel.retrieval.retriever import Shortlist


def utilities_of(snapshot: Snapshot, shortlist: Shortlist) -> Utilities:
    """Of each of its replies for each other. A reply without a pretrained vector takes that of its
    group's head, or else is compared by the first stage's vectors."""
    pool, meaning, rows = snapshot.pool, snapshot.models.meaning, shortlist.rows
    sentences = snapshot.reviewed.grouped.groups.sentences
    own = sentences.find(pool.ids()[rows])
    marks = np.zeros((len(rows), 2), np.uint32)
    marks[own >= 0] = sentences.records["marks"][own[own >= 0]]
    for place in np.flatnonzero(marks[:, 0] == 0).tolist():
        marks[place] = marks_of(pool.logged(int(rows[place])))

    places = np.where(own < 0, sentences.find(pool.groups[rows]), own)
    cosines = np.zeros((len(rows), len(rows)), np.float32)
    if (places >= 0).any():
        vectors = sentences.vectors(places)
        cosines = meaning.standard(vectors @ vectors.T)
    stored = snapshot.retriever.channels.split(shortlist.stored)
    if len(lacking := np.flatnonzero(places < 0)):
        cosines[lacking] = meaning.estimated(take(stored, lacking), stored)
        cosines[:, lacking] = cosines[lacking].T
    np.fill_diagonal(cosines, 1)
    learned = None if meaning.centre is None else meaning.learned(stored, stored)
    return Utilities.of(cosines, marks, marks, learned)
