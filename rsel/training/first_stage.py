"""Trains the Siamese encoder: for how long, in which batches and at which rates."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rsel.core.dialogue import Conversation
from rsel.core.progress import Progress
from rsel.index.meaning import Meaning
from rsel.retrieval.encoder import Encoder
from rsel.retrieval.models.siamese import STATE_WIDTH, Siamese
from rsel.training.loop import Limit, Need, Trained, train
from rsel.training.objective import Objective, tasks_of
from rsel.training.pieces import Piece, TokenizedCorpus
from rsel.training.workers import workers

BATCH_TURNS = 640
PASSES, MUON_PASSES = 10, 5
MUON_FROM = 50_000
"""Turns. Muon learns larger logs in half of AdamW's steps, and smaller ones no sooner."""
MOST_STEPS, MOST_TOKENS = (400, 800), 10_000_000
"""Large logs get the steps that read so many tokens, within these: a step costs by its tokens."""
DECAY = 6e-4
"""The share of a weight that each step takes away, unless it is pretrained or a scale."""


def train_siamese(
    training: Sequence[Conversation],
    held_out: Sequence[Conversation],
    pretrained: Encoder,
    meaning: Meaning,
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
        ranks: list[Tensor] = []
        for batch in check.batches(range(len(check.pieces)), BATCH_TURNS):
            tasks = tasks_of(candidate, check, batch)
            ranks += tasks.said.ranks(), tasks.template.ranks()
        return float((1 / torch.cat(ranks)).mean())

    stage, objective = "Training the encoder", Objective(corpus, pretrained, meaning, progress)
    return _train(model.to(device), objective, reciprocal_rank, limit, stage, random, progress)


def continue_siamese(
    model: Siamese,
    training: Sequence[Conversation],
    pretrained: Encoder,
    meaning: Meaning,
    steps: int,
    random: np.random.Generator,
    progress: Progress,
) -> Trained[Siamese]:
    """With nothing held out to judge by, the newest weights count as the best."""
    corpus, checks = TokenizedCorpus(training, pretrained), count()
    objective = Objective(corpus, pretrained, meaning, progress)
    stage, limit = "Training on all conversations", Limit(steps=steps)
    return _train(model, objective, lambda _: next(checks), limit, stage, random, progress)


def _train(
    model: Siamese,
    objective: Objective,
    quality: Callable[[Siamese], float],
    limit: Limit,
    stage: str,
    random: np.random.Generator,
    progress: Progress,
) -> Trained[Siamese]:
    model.train().requires_grad_(True)
    corpus = objective.corpus
    largest = BATCH_TURNS * (4 if model.word.centre.is_cuda else 1)
    batch_turns = int(np.clip(corpus.turns // 16, BATCH_TURNS // 4, largest))
    batch_tokens = corpus.mean_length() * min(batch_turns, BATCH_TURNS)
    most = int(np.clip(MOST_TOKENS / batch_tokens, *MOST_STEPS))

    def batches() -> Iterator[list[Piece]]:
        while True:
            yield from corpus.batches(random.permutation(len(corpus.pieces)), batch_turns, random)

    muon = corpus.turns >= MUON_FROM
    need = Need(corpus.turns / batch_turns, MUON_PASSES if muon else PASSES, least=200, most=most)
    with workers(model.word.centre.is_cpu and model.turn.layers is None):
        return train(
            model,
            _parameter_groups(model, muon),
            batches(),
            partial(objective.loss, model),
            quality,
            check_every=int(np.clip(2 * corpus.turns // batch_turns, 20, 200)),
            limit=limit,
            stage=stage,
            progress=progress,
            need=need,
        )


def _parameter_groups(model: Siamese, muon: bool) -> list[dict[str, Any]]:
    groups: dict[tuple[float, float, bool], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        is_matrix = parameter.ndim == 2 and min(parameter.shape) >= STATE_WIDTH
        if name.startswith("turn.layers"):
            kind = 1e-4, 0.0, False
        elif name.endswith(("scales", "recency")):
            kind = 1e-2, 0.0, False
        elif muon and is_matrix and not name.startswith(("word.own", "turn.positions")):
            kind = 6e-3, DECAY, True
        else:
            kind = 4e-3 if muon else 2e-3, DECAY, False
        groups.setdefault(kind, []).append(parameter)
    return [
        {"params": group, "lr": rate, "weight_decay": decay / rate, "orthogonal": orthogonal}
        for (rate, decay, orthogonal), group in groups.items()
    ]
