"""Trains the Siamese encoder: each reply must beat the other replies of its batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count, islice, starmap
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rsel.core.dialogue import CONTEXT_TURNS, Conversation
from rsel.core.progress import Progress
from rsel.nn.device import in_one_copy
from rsel.retrieval.encoder import Encoder, speakers
from rsel.retrieval.models.siamese import STATE_WIDTH, Siamese
from rsel.retrieval.vocabulary import pad
from rsel.templates.keys import reply_key
from rsel.training.device_texts import DeviceTexts, Gathered
from rsel.training.loop import Limit, Need, Trained, train
from rsel.training.workers import joined, workers

BATCH_TURNS = 640
CUSTOMER_SHARE = 0.5
"""Predicting the customer's turns too costs little, since they are encoded anyway."""
TOPIC_CHANGES = 0.25
"""Logs have few conversations that take up a second matter, so this share is made to."""
PASSES, MUON_PASSES = 10, 5
MUON_FROM = 50_000
"""Turns. Muon learns larger logs in half of AdamW's steps, and smaller ones no sooner."""
MOST_STEPS, MOST_TOKENS = (400, 800), 10_000_000
"""Large logs get the steps that read so many tokens, within these: a step costs by its tokens."""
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
        self.tokens = self.vocabulary.tokenize(list(rows))
        self.sentences = pretrained.informing(list(rows))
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


def train_siamese(
    training: Sequence[Conversation],
    held_out: Sequence[Conversation],
    pretrained: Encoder,
    layers: nn.Module | None,
    device: torch.device,
    limit: Limit,
    random: np.random.Generator,
    progress: Progress,
) -> Trained[Siamese]:
    corpus, check = TokenizedCorpus(training, pretrained), TokenizedCorpus(held_out, pretrained)
    # Few logs are learned by heart without dropout; many are only slowed by it.
    dropout = float(np.interp(np.log10(corpus.turns), [4.3, 5.2], [0.3, 0.0]))
    model = Siamese(
        corpus.vocabulary.table,
        corpus.frequencies(),
        corpus.turns,
        corpus.sentences.shape[1],
        dropout,
        layers,
    )

    @torch.no_grad()
    def reciprocal_rank(candidate: Siamese) -> float:
        ranks = []
        for batch in check.batches(range(len(check.pieces)), BATCH_TURNS):
            for scores, truth in islice(_tasks(candidate, check, batch), 2):
                ranks.append((scores >= scores.gather(1, truth.unsqueeze(1))).sum(1))
        return float((1 / torch.cat(ranks)).mean())

    stage = "Training the encoder"
    return _train(model.to(device), corpus, reciprocal_rank, limit, stage, random, progress)


def continue_siamese(
    model: Siamese,
    training: Sequence[Conversation],
    pretrained: Encoder,
    steps: int,
    random: np.random.Generator,
    progress: Progress,
) -> Trained[Siamese]:
    """With nothing held out to judge by, the newest weights count as the best."""
    corpus, checks = TokenizedCorpus(training, pretrained), count()
    stage, limit = "Training on all conversations", Limit(steps=steps)
    return _train(model, corpus, lambda _: next(checks), limit, stage, random, progress)


def _train(
    model: Siamese,
    corpus: TokenizedCorpus,
    quality: Callable[[Siamese], float],
    limit: Limit,
    stage: str,
    random: np.random.Generator,
    progress: Progress,
) -> Trained[Siamese]:
    model.train().requires_grad_(True)
    largest = BATCH_TURNS * (4 if model.word.centre.is_cuda else 1)
    batch_turns = int(np.clip(corpus.turns // 16, BATCH_TURNS // 4, largest))
    batch_tokens = corpus.mean_length() * min(batch_turns, BATCH_TURNS)
    most = int(np.clip(MOST_TOKENS / batch_tokens, *MOST_STEPS))

    def batches() -> Iterator[list[Piece]]:
        while True:
            yield from corpus.batches(random.permutation(len(corpus.pieces)), batch_turns, random)

    def loss(batch: list[Piece]) -> Tensor:
        said, template, *customer = starmap(functional.cross_entropy, _tasks(model, corpus, batch))
        return (said + template) / 2 + CUSTOMER_SHARE * sum(customer)

    muon = corpus.turns >= MUON_FROM
    need = Need(corpus.turns / batch_turns, MUON_PASSES if muon else PASSES, least=200, most=most)
    with workers(model.word.centre.is_cpu and model.turn.layers is None):
        return train(
            model,
            _parameter_groups(model, muon),
            batches(),
            loss,
            quality,
            check_every=int(np.clip(2 * corpus.turns // batch_turns, 20, 200)),
            limit=limit,
            stage=stage,
            progress=progress,
            need=need,
        )


def _parameter_groups(model: Siamese, muon: bool) -> list[dict[str, Any]]:
    groups: dict[tuple[float, bool], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        is_matrix = parameter.ndim == 2 and min(parameter.shape) >= STATE_WIDTH
        if name.startswith("turn.layers"):
            kind = 1e-4, False
        elif name.endswith(("scales", "recency")):
            kind = 1e-2, False
        elif muon and is_matrix and not name.startswith(("word.own", "turn.positions")):
            kind = 6e-3, True
        else:
            kind = 4e-3 if muon else 2e-3, False
        groups.setdefault(kind, []).append(parameter)
    return [
        {"params": group, "lr": rate, "weight_decay": 0.0, "orthogonal": orthogonal}
        for (rate, orthogonal), group in groups.items()
    ]


def _tasks(
    model: Siamese, corpus: TokenizedCorpus, batch: list[Piece]
) -> Iterator[tuple[Tensor, Tensor]]:
    """Every context against the batch's distinct next turns, with the true one's column.

    The agent's turns come first, as they were said and then as templates. The customer's follow
    if there are any to predict.
    """
    device = model.word.centre.device
    texts, _ = pad([piece.texts for piece in batch])
    roles, _ = pad([piece.roles for piece in batch])
    keys, real = pad([piece.keys for piece in batch])
    distinct, grid = np.unique(texts.ravel(), return_inverse=True)
    sides = [np.flatnonzero(real & (keys[..., 0] >= 0) & (roles == role)) for role in (1, 0)]
    cells, ends = grid.reshape(texts.shape)[..., 0], np.concatenate(sides) - 1
    plan, views = [distinct, cells, roles, ends], []
    for side, view in (0, 0), (0, 1), (1, 0):
        if len(slots := 2 * sides[side] + view):
            _, first, truth = np.unique(keys.flat[slots], return_index=True, return_inverse=True)
            plan += grid[slots[first]], truth
            views.append(side)
    rows, places, speaking, last, *targets = in_one_copy(plan, device)

    stored = corpus.on(device)
    vectors, lexical = _encode(model, stored.gathered(distinct))
    vectors = model.inform(vectors, stored.sentences[rows])
    replies = model.response(vectors, lexical[:, 1])
    turns = functional.embedding(places, vectors), functional.embedding(places, lexical[:, 0])
    queries = model.context(*turns, speaking, last).split(list(map(len, sides)))
    for side, columns, true in zip(views, targets[::2], targets[1::2], strict=True):
        with torch.autocast(device.type, enabled=False):
            scores = queries[side] @ replies.index_select(0, columns).T
        yield scores, true


def _encode(model: Siamese, texts: Gathered) -> tuple[Tensor, Tensor]:
    embedded, unit, idf = model.word(texts.ids, texts.words)

    def read(group: tuple[Tensor, Tensor]) -> tuple[Tensor, ...]:
        local, mask = group
        tokens = functional.embedding(local, embedded), functional.embedding(local, unit)
        words = None if model.turn.layers is None else texts.words[local]
        return model.turn.read(*tokens, idf[local], mask, words)[1:]

    weights = [own for name, own in model.turn.named_parameters() if not name.startswith("pool")]
    summaries, lexical = joined(read, texts.groups, [embedded, *weights])
    vectors = model.turn.pool(summaries).float()
    return vectors.index_select(0, texts.places), lexical.index_select(0, texts.places)
