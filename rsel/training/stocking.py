"""Gives a pool what is stored beside it: its vectors, and a sample of its domain."""

from collections.abc import Sequence

import numpy as np

from rsel.dialogue import Conversation
from rsel.index.pool import Pool
from rsel.progress import in_batches
from rsel.retrieval.channels import Vectors, unit
from rsel.retrieval.encoder import Encoder
from rsel.selection.domain import Domain, has_words
from rsel.training.cases import Case, cases_of

DOMAIN_QUESTIONS = 2000
DOMAIN_REPLIES = 500


def with_history(
    responses: Vectors, pool: Pool, conversations: Sequence[Conversation], encoder: Encoder
) -> Vectors:
    """Add the channels that depend on how the pool's replies were used."""
    vectors = {**responses, "prior": np.log(pool.counts(), dtype=np.float32)[:, None]}
    if "past" in encoder.channels.sizes:
        blend = encoder.channels.blends["past"]
        vectors["past"] = past_vectors(responses, pool, cases_of(conversations), encoder, blend)
    return vectors


def past_vectors(
    responses: Vectors, pool: Pool, cases: Sequence[Case], encoder: Encoder, blend: Sequence[float]
) -> np.ndarray:
    """The mean of the contexts that each reply followed. One that followed none has its own."""
    rows = pool.rows([case.reply for case in cases])
    sums = 1e-4 * responses["own"]
    for batch in in_batches(np.flatnonzero(rows >= 0).tolist(), 256):
        np.add.at(sums, rows[batch], encoder.blended([cases[i].context for i in batch], blend))
    return unit(sums)


def sample_domain(
    conversations: Sequence[Conversation], encoder: Encoder, random: np.random.Generator
) -> Domain:
    owners: dict[str, dict[str, int]] = {"user": {}, "assistant": {}}
    for number, conversation in enumerate(conversations):
        for turn in conversation.turns:
            if has_words(turn.text) or turn.is_reply:
                owners[turn.role].setdefault(turn.text, number)

    def draw(role: str, count: int) -> list[tuple[str, int]]:
        texts = list(owners[role].items())
        return [texts[i] for i in random.permutation(len(texts))[:count]]

    questions = draw("user", DOMAIN_QUESTIONS)
    sample = questions + draw("assistant", DOMAIN_QUESTIONS + DOMAIN_REPLIES - len(questions))
    vectors = encoder.sentences([text for text, _ in sample])
    if len(questions) < 200:
        return Domain(vectors, 0.45)
    # Each question is as a new one would be: without the rest of its own conversation.
    numbers = np.array([number for _, number in sample])
    cosines = vectors[: len(questions)] @ vectors.T
    cosines[numbers[: len(questions), None] == numbers] = 0
    return Domain(vectors, float(np.quantile(cosines.max(1), 0.05).clip(0.4, 0.6)))
