"""What the Siamese encoder learns from one batch, whose other turns are the wrong answers.

It learns the agent's next message, a message that would do for it, the agent's later messages and
the customer's next one. All four come from one reading of each turn.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rsel.core.progress import Progress, in_batches
from rsel.index.meaning import Meaning
from rsel.index.sentences import MOST_SENTENCES, marks_of
from rsel.nn.device import in_one_copy, tensor
from rsel.rerank.utility import Utilities
from rsel.retrieval.encoder import Encoder
from rsel.retrieval.models.siamese import Siamese
from rsel.retrieval.vocabulary import pad
from rsel.training.device_texts import Gathered
from rsel.training.pieces import Piece, TokenizedCorpus
from rsel.training.workers import joined

SAID, TEMPLATE, UTILITY, CUSTOMER = 0.25, 0.75, 2.5, 0.5
"""Each loss's weight, beside 1 for the later messages. They were chosen on held-out logs."""
AHEAD, FADING = 6, 0.7
"""So many later messages of the agent's count, each by this share of the one before."""


@dataclass(frozen=True)
class Task:
    """Some contexts against the batch's distinct next turns."""

    scores: Tensor
    truth: Tensor
    """The column of each context's own."""
    texts: np.ndarray
    """Each column's row among the corpus's texts."""

    def loss(self) -> Tensor:
        return functional.cross_entropy(self.scores, self.truth)

    def ranks(self) -> Tensor:
        return (self.scores >= self.scores.gather(1, self.truth.unsqueeze(1))).sum(1)


@dataclass(frozen=True)
class Tasks:
    said: Task
    template: Task
    customer: Task | None
    later: Tensor
    """The scores of the template's columns as what the agent will say after it."""
    pieces: Tensor
    """The piece that each of the agent's turns is in."""


class Objective:
    def __init__(
        self, corpus: TokenizedCorpus, pretrained: Encoder, meaning: Meaning, progress: Progress
    ) -> None:
        """The pretrained model reads the most used replies, as grouping needs it to anyway."""
        self.corpus, self._meaning = corpus, meaning
        uses = np.concatenate([piece.texts[piece.roles == 1, 1] for piece in corpus.pieces])
        rows, counts = np.unique(uses, return_counts=True)
        rows = rows[np.argsort(-counts, kind="stable")[:MOST_SENTENCES]]
        texts = [corpus.texts[row] for row in rows.tolist()]
        self._places = np.zeros(len(corpus.texts), np.int32)  # The first is like no reply.
        self._places[rows] = 1 + np.arange(len(rows))
        read = map(pretrained.sentences, in_batches(texts, 4096, "Comparing replies", progress))
        self._sentences = np.pad(np.concatenate(list(read)), ((1, 0), (0, 0)))
        self._marks = np.array([(0, 0), *map(marks_of, texts)], np.uint32)

    def loss(self, model: Siamese, batch: list[Piece]) -> Tensor:
        tasks = tasks_of(model, self.corpus, batch)
        with torch.autocast(tasks.later.device.type, enabled=False):
            loss = SAID * tasks.said.loss() + TEMPLATE * tasks.template.loss()
            loss = loss + UTILITY * self._utility_loss(tasks.template) + _later_loss(tasks)
            return loss + CUSTOMER * tasks.customer.loss() if tasks.customer else loss

    def _utility_loss(self, task: Task) -> Tensor:
        """Suggestions are chosen by expected utility, so a reply that would do is no mistake."""
        places = self._places[task.texts]
        vectors, marks = self._sentences[places], self._marks[places]
        cosines = self._meaning.standard(vectors @ vectors.T)
        np.fill_diagonal(cosines, 1)
        utility = tensor(Utilities.of(cosines, marks, marks).utility, task.scores.device)
        return -(task.scores.softmax(1) * utility[task.truth]).sum(1).log().mean()


def _later_loss(tasks: Tasks) -> Tensor:
    """Where a conversation is going shows its subject better than its next message does."""
    order = torch.arange(len(tasks.pieces), device=tasks.pieces.device)
    lag = order - order.unsqueeze(1)
    follows = (lag > 0) & (lag <= AHEAD) & (tasks.pieces == tasks.pieces.unsqueeze(1))
    weights = functional.normalize(follows * FADING ** lag.clamp(0, AHEAD), p=1)
    likelihoods = tasks.later.log_softmax(1).index_select(1, tasks.template.truth)
    return -(weights * likelihoods).sum() / weights.sum().clamp(min=1)


def tasks_of(model: Siamese, corpus: TokenizedCorpus, batch: list[Piece]) -> Tasks:
    device = model.word.centre.device
    texts, _ = pad([piece.texts for piece in batch])
    roles, _ = pad([piece.roles for piece in batch])
    keys, real = pad([piece.keys for piece in batch])
    distinct, grid = np.unique(texts.ravel(), return_inverse=True)
    sides = [np.flatnonzero(real & (keys[..., 0] >= 0) & (roles == role)) for role in (1, 0)]
    cells, ends = grid.reshape(texts.shape)[..., 0], np.concatenate(sides) - 1
    plan, views = [distinct, cells, roles, ends, sides[0] // roles.shape[1]], []
    for side, view in (0, 0), (0, 1), (1, 0):
        if len(slots := 2 * sides[side] + view):
            _, first, truth = np.unique(keys.flat[slots], return_index=True, return_inverse=True)
            plan += grid[slots[first]], truth
            views.append((side, texts.flat[slots[first]]))
    rows, places, speaking, last, pieces, *targets = in_one_copy(plan, device)

    stored = corpus.on(device)
    vectors, lexical = _encode(model, stored.gathered(distinct))
    vectors = model.inform(vectors, stored.sentences[rows])
    replies = model.response(vectors, lexical[:, 1])
    turns = functional.embedding(places, vectors), functional.embedding(places, lexical[:, 0])
    queries, states = model.context(*turns, speaking, last)
    own, ahead = queries.split(list(map(len, sides))), model.ahead(states[: len(pieces)])
    with torch.autocast(device.type, enabled=False):
        columns = [replies.index_select(0, chosen) for chosen in targets[::2]]
        said, template, *customer = (
            Task(own[side] @ answers.T, truth, named)
            for (side, named), answers, truth in zip(views, columns, targets[1::2], strict=True)
        )
        later = ahead @ columns[1][:, : ahead.size(1)].T
    return Tasks(said, template, next(iter(customer), None), later, pieces)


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
