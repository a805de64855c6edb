"""Conversations as the Siamese encoder trains on them: in pieces, with each text stored once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from rsel.core.dialogue import CONTEXT_TURNS, Conversation
from rsel.retrieval.encoder import Encoder, speakers
from rsel.templates.keys import reply_key
from rsel.training.device_texts import DeviceTexts

TOPIC_CHANGES = 0.25
"""Logs have few conversations that take up a second matter, so this share is made to."""
LOOK_BACK = 8
"""Turns of context that each later piece of a long conversation starts with."""


@dataclass(frozen=True, slots=True)
class Piece:
    """Up to CONTEXT_TURNS consecutive turns of a conversation."""

    texts: np.ndarray
    """[T, 2] rows of the corpus's token lists: as it was said, and as a pool would hold it."""
    roles: np.ndarray
    keys: np.ndarray
    """[T, 2] numbers that equal texts share, or -1 for a turn that is not to be predicted."""
    opens: bool
    """It starts where its conversation does."""


class TokenizedCorpus:
    """Conversations as token ids, with each distinct text stored once."""

    def __init__(self, conversations: Sequence[Conversation], pretrained: Encoder) -> None:
        self.vocabulary = pretrained.vocabulary
        self.pieces: list[Piece] = []
        rows: dict[str, int] = {}
        keys: dict[str, int] = {}
        key = cache(reply_key)
        for conversation in conversations:
            turns = conversation.turns
            views = [(turn.text, turn.template or turn.text) for turn in turns]
            texts = np.array([[rows.setdefault(t, len(rows)) for t in both] for both in views])
            numbers = np.array([[keys.setdefault(key(t), len(keys)) for t in b] for b in views])
            numbers[[turn.automatic or turn.role == "tool" for turn in turns]] = -1
            for start in range(0, max(1, len(turns) - LOOK_BACK), CONTEXT_TURNS - LOOK_BACK):
                span = slice(start, start + CONTEXT_TURNS)
                wanted, roles = numbers[span].copy(), speakers(turns[span])
                wanted[: LOOK_BACK if start else 1] = -1
                if (wanted[roles == 1] >= 0).any():
                    self.pieces.append(Piece(texts[span], roles, wanted, not start))
        self.texts = list(rows)
        self.tokens = self.vocabulary.tokenize(self.texts)
        self.sentences = pretrained.informing(self.texts)
        self.turns = sum(len(piece.texts) for piece in self.pieces)
        self._copies: dict[torch.device, DeviceTexts] = {}

    def on(self, device: torch.device) -> DeviceTexts:
        if device not in self._copies:
            parts = self.tokens, self.vocabulary.table, self.sentences
            self._copies[device] = DeviceTexts(*parts, device)
        return self._copies[device]

    def mean_length(self) -> float:
        """The tokens of a turn, as it was said."""
        lengths = np.array([len(ids) for ids in self.tokens])
        return max(1.0, sum(lengths[piece.texts[:, 0]].sum() for piece in self.pieces) / self.turns)

    def frequencies(self) -> np.ndarray:
        """How many turns hold each token, as the mean of their two forms."""
        distinct = [np.unique(ids) for ids in self.tokens]
        uses = np.concatenate([distinct[row] for piece in self.pieces for row in piece.texts.flat])
        return np.bincount(uses, minlength=len(self.vocabulary.table)) // 2

    def after_another(self, piece: Piece, random: np.random.Generator) -> Piece:
        """With part of another conversation in front, as if the customer had changed the topic."""
        other = self.pieces[random.integers(len(self.pieces))]
        room = min(CONTEXT_TURNS - len(piece.texts), len(other.texts))
        ends = np.flatnonzero(other.roles[:room] == 1) + 1
        if not (piece.opens and len(ends)):
            return piece
        # Those turns are predicted as in their own conversation, so their encoding is not wasted.
        front = slice(random.choice(ends))
        parts = ((other.texts, piece.texts), (other.roles, piece.roles), (other.keys, piece.keys))
        texts, roles, keys = (np.concatenate([first[front], second]) for first, second in parts)
        return Piece(texts, roles, keys, False)

    def batches(
        self,
        order: Sequence[int] | np.ndarray,
        turns: int,
        random: np.random.Generator | None = None,
    ) -> Iterator[list[Piece]]:
        """Given `random`, some conversations follow a change of topic."""
        batch: list[Piece] = []
        size = 0
        for i in order:
            piece = self.pieces[i]
            changes = random and random.random() < TOPIC_CHANGES
            batch.append(self.after_another(piece, random) if random and changes else piece)
            size += len(batch[-1].texts)
            if size >= turns:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch
