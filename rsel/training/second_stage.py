"""Trains a reranker on two tasks at once: whether each suggestion from the pool will do, and which
of some given candidates is the true reply, among close rivals and corrupted copies."""

import functools
import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rsel.core.progress import Progress, in_batches
from rsel.evaluation.examples import Example, NegativeSampler
from rsel.nn.device import tensors
from rsel.rerank.inputs import context_arrays, reply_arrays
from rsel.rerank.models.residual import ResidualReranker
from rsel.retrieval.encoder import Encoder, speakers
from rsel.training.loop import Limit, Need, Trained, train
from rsel.training.shortlists import OFFERED, Offers, TemplatePool
from rsel.training.workers import joined, workers

BATCH, PART = 32, 16
RIVALS = 4
"""A list is the true reply and the first stage's best few of many random ones."""
CORRUPTED = 2
"""Up to this many of the weaker rivals give way to corruptions of the true reply."""
DRAWN = 300
MOST_STEPS = 240
MOST_CORRUPTED = MOST_STEPS * BATCH
CHECKED = 12 * BATCH
"""Held-out examples by which the best weights are chosen."""
OFFER_WEIGHT = 4.0
"""It brings the two losses to one size."""


class HardLists:
    """Cases with everything that the frozen first stage computes for them."""

    def __init__(
        self,
        examples: Sequence[Example],
        encoder: Encoder,
        offers: Offers,
        corruptions: Sequence[Sequence[str]] = (),
    ) -> None:
        """`corruptions` are those of the first examples."""
        self.examples, self._distractors = examples, NegativeSampler(examples)
        channels = encoder.channels
        contexts = encoder.contexts([example.context for example in examples])
        self._queries = channels.join(contexts, channels.list_weights)
        self._texts = [*(one.reply for one in examples), *chain.from_iterable(corruptions)]
        self._corrupted = list(pairwise(accumulate(map(len, corruptions), initial=len(examples))))
        self._replies = channels.join(encoder.replies(self._texts))
        self._offers = offers
        texts = [*self._texts, *chain.from_iterable(offers.templates)]
        texts += [*(turn.text for one in examples for turn in one.context)]
        texts = list(dict.fromkeys(texts))
        self._turns = dict(zip(texts, encoder.turns(texts), strict=True))

    def epoch(self, random: np.random.Generator) -> Iterator[list[np.ndarray]]:
        """Batches of lists. A list is case numbers, the one with the true reply first."""
        batch = []
        for example in random.permutation(len(self.examples)):
            others = np.append(example, self._distractors.draw(example, DRAWN, random))
            scores = self._replies[others] @ self._queries[example]
            rivals = 1 + np.argsort(-scores[1:])[:RIVALS]
            if len(rivals) == RIVALS:
                start, end = self._corrupted[example] if example < len(self._corrupted) else (0, 0)
                wrong = start + random.permutation(end - start)[:CORRUPTED]
                batch.append(np.r_[example, others[rivals[: RIVALS - len(wrong)]], wrong])
            if len(batch) == BATCH:
                yield batch
                batch = []
        if batch:
            yield batch

    def loss(self, model: ResidualReranker, batch: list[np.ndarray]) -> Tensor:
        parts = list(in_batches(batch, PART if model.slot.weight.is_cpu else BATCH))
        (losses,) = joined(lambda part: [self._losses(model, part)], parts, [*model.parameters()])
        return losses.mean()

    def _losses(self, model: ResidualReranker, batch: Sequence[np.ndarray]) -> Tensor:
        """That of each list. In both tasks, the model corrects the first stage's scores."""
        lists = np.stack(batch)
        contexts = [self.examples[example].context for example in lists[:, 0]]
        arrays = context_arrays(
            model.window,
            [[self._turns[turn.text] for turn in context] for context in contexts],
            [speakers(context) for context in contexts],
        )
        offers, texts = self._offers, self._texts
        rows = [[*(texts[i] for i in own), *offers.templates[own[0]]] for own in lists.tolist()]
        arrays |= reply_arrays(model.window, [self._turns[text] for row in rows for text in row])
        arrays["expected"] = offers.expected[lists[:, 0]]
        arrays["outcomes"] = offers.outcomes[lists[:, 0]].astype(np.float32)
        arrays["base"] = np.einsum("bkd,bd->bk", self._replies[lists], self._queries[lists[:, 0]])
        given = tensors(arrays, model.slot.weight.device)

        base, slots = given.pop("base"), given.pop("context_slots")
        expected, outcomes = given.pop("expected"), given.pop("outcomes")
        context = model.encode_context(given["context_tokens"], given["context_ids"], slots)
        given["response"] = model.encode_response(given["response_tokens"], given["response_ids"])
        for name in ("response", "response_tokens", "response_ids"):
            given[name] = given[name].unflatten(0, (len(rows), -1))
        listed, offered = model.match(context, **given)[0].float().split([RIVALS + 1, OFFERED], 1)
        # A true reply below all its rivals is beyond a reranker's reach, and mostly noise.
        within_reach = base[:, 0] >= base[:, 1:].amin(1)
        choosing = -functional.log_softmax(base + listed, -1)[:, 0] * within_reach
        doing = functional.binary_cross_entropy_with_logits(
            expected + offered, outcomes, reduction="none"
        )
        return choosing + OFFER_WEIGHT * doing.mean(1)


def train_reranker(
    model: ResidualReranker,
    training: Sequence[Example],
    held_out: Sequence[Example],
    corrupt: tuple[Sequence[Sequence[str]], Sequence[Sequence[str]]],
    encoder: Encoder,
    pool: TemplatePool,
    limit: Limit,
    random: np.random.Generator,
    progress: Progress,
) -> Trained[ResidualReranker] | None:
    """None if the logs have too few distinct replies to make lists of.

    `corrupt` has the corruptions of the training examples, and those of the held-out ones.
    """
    lists, check = (
        HardLists(training, encoder, pool.offers(training), corrupt[0]),
        HardLists(held_out, encoder, pool.offers(held_out), corrupt[1]),
    )
    check_batches = list(check.epoch(random))
    if not check_batches or next(lists.epoch(random), None) is None:
        return None

    def batches() -> Iterator[list[np.ndarray]]:
        while True:
            yield from lists.epoch(random)

    @torch.no_grad()
    def likelihood(candidate: ResidualReranker) -> float:
        if (
            not candidate.ranker.output.weight.any()
        ):  # Whether it beats none is for its weight to say.
            return -math.inf
        return -sum(float(check.loss(candidate, batch)) * len(batch) for batch in check_batches)

    with workers(model.slot.weight.is_cpu):
        return train(
            model.train(),
            [{"params": list(model.parameters()), "lr": 3e-3, "weight_decay": 0.05}],
            batches(),
            functools.partial(lists.loss, model),
            likelihood,
            check_every=int(np.clip(len(training) // BATCH, 20, 60)),
            limit=limit,
            stage="Training the reranker",
            progress=progress,
            need=Need(len(training) / BATCH, passes=2, least=60, most=MOST_STEPS),
        )
