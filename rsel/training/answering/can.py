"""`rsel train can`: from stories and questions to a model folder."""

import hashlib
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import torch
from torch import Tensor, nn

from rsel.core.dialogue import Location
from rsel.core.errors import RselError
from rsel.core.model_folder import READER, WEIGHTS
from rsel.core.progress import in_batches
from rsel.data.formats.stories import QAExample, read_examples
from rsel.data.values import listed
from rsel.evaluation.answering import by_length, measure
from rsel.evaluation.examples import grouped
from rsel.nn.device import save_weights
from rsel.qa.answerer import Answerer
from rsel.qa.network import CAN, Reading
from rsel.qa.vocabulary import ANSWERED, ASKED, PAD, Batcher, QAVocabulary
from rsel.training.answering.restarts import SOLVED, OnCheck, best_start
from rsel.training.compute import seeded
from rsel.training.job import Job, TrainResult
from rsel.training.loop import Limit, Need, Trained, train

HELD_OUT, MOST_HELD_OUT = 0.1, 1000
DECAY, RATE = 0.1, 5e-3
FEW, RATE_FOR_FEW = 2000, 1e-2
"""The higher rate keeps few questions from being learned by heart, and is unstable on many."""
CHECK_EVERY = (250, 1000)
"""Quality is checked once a pass over the examples, within these numbers of steps."""
GOAL = 0.999
"""The held-out quality at which a start ends at once."""
POOL = 8
"""So many batches are drawn together and sorted by length, which saves most of the padding."""


@dataclass(frozen=True)
class Learning:
    task: str = "all"
    """Which tasks of the data to learn, with commas between them."""
    batch: int = 32
    rate: float = 0.0
    """If 0, it goes by the number of questions."""
    restarts: int = 2
    """How often training may start again from new weights, if it ends with much left to gain."""


SETTINGS = (CAN, Learning)


def fit(job: Job) -> TrainResult:
    learning = job.recipe.part(Learning)
    named = [task.strip() for task in learning.task.casefold().split(",")]
    tasks = [] if named == ["all"] else named
    examples = _read(job.data, tasks, job)
    if job.dev is None:
        examples, held = hold_out(examples, job.seed)
    else:
        held = _read(job.dev, tasks, job)
    job.progress.note(f"{len(examples):,} questions to learn, {len(held):,} to stop on.")

    vocabulary = QAVocabulary.of([*examples, *held])
    teacher = Teacher(vocabulary, job.device)
    digest = hashlib.sha256(ascii((examples, held)).encode()).hexdigest()
    limit, on_check = job.start(digest, "probability")
    rate = learning.rate or (RATE_FOR_FEW if len(examples) <= FEW else RATE)
    epoch, quality = len(examples) // learning.batch, partial(teacher.quality, examples=held)

    def start(number: int, limit: Limit, on_check: OnCheck) -> Trained[CAN]:
        with seeded(job.device, job.seed + number):
            network = job.recipe.part(CAN, len(vocabulary), vocabulary.writing).to(job.device)
            return train(
                network,
                [{"params": list(network.parameters()), "lr": rate, "weight_decay": DECAY}],
                _batches(examples, learning.batch, job.seed + number),
                lambda batch: teacher.losses(network, batch).mean(),
                quality,
                min(max(epoch, CHECK_EVERY[0]), CHECK_EVERY[1]),
                limit,
                "Training can",
                job.progress,
                on_check,
                Need(epoch, least=5000, most=20_000),
                GOAL,
                SOLVED,
            )

    trained, starts = best_start(start, quality, learning.restarts, limit, on_check, job.progress)
    vocabulary.save(job.folder / READER)
    save_weights(trained.model, job.folder / WEIGHTS)
    evaluation = measure(Answerer(trained.model, vocabulary), held)[Answerer.name]
    return job.finish(trained, evaluation, (READER, WEIGHTS), {"tasks": tasks, "starts": starts})


class Teacher:
    """Scores a network by how likely it is to write what the examples do."""

    def __init__(self, vocabulary: QAVocabulary, device: torch.device) -> None:
        self._target, self._batcher = cache(vocabulary.target), Batcher(vocabulary, device)
        self._device = device

    def losses(self, network: CAN, batch: Sequence[QAExample]) -> Tensor:
        """[B]: the loss of the answer, with any feedback, plus that of any clarifying question."""
        # At this width, casting to bfloat16 takes longer than it saves.
        with torch.autocast(self._device.type, enabled=False):
            return self._losses(network, batch)

    def _losses(self, network: CAN, batch: Sequence[QAExample]) -> Tensor:
        batcher, target = self._batcher, self._target
        stories, questions = [e.story for e in batch], [e.question for e in batch]
        reading = network.read(*batcher.inputs(stories, questions))
        asking = [row for row, e in enumerate(batch) if e.feedback and network.feedback != "none"]
        rows = batcher.padded([[*range(len(batch)), *asking]])[0]
        feedback = None
        if asking:
            reading = Reading(*(part.index_select(0, rows) for part in reading))
            feedback = batcher.texts([e.feedback for e in batch] + [""] * len(asking))
        targets = batcher.padded(
            [target(example.answer, ANSWERED) for example in batch]
            + [target(batch[row].clarification, ASKED) for row in asking]
        )
        logits = network.decode(network.attend(reading, feedback)[0], targets)
        losses = nn.functional.cross_entropy(
            logits.transpose(1, 2), targets, ignore_index=PAD, reduction="none"
        ).sum(1)
        return losses.new_zeros(len(batch)).index_add(0, rows, losses)

    @torch.no_grad()
    def quality(self, network: CAN, examples: Sequence[QAExample]) -> float:
        """The mean probability of the right exchange, which rises before accuracy does.

        It is rounded so that training ends when little is left to gain.
        """
        losses = torch.cat([self.losses(network, batch) for batch in by_length(examples)])
        return round(float(losses.neg().exp().mean()), 3)


def hold_out(examples: Sequence[QAExample], seed: int) -> tuple[list[QAExample], list[QAExample]]:
    """Examples to learn and examples to stop on. The questions of one story stay together."""
    groups, held = grouped(examples, lambda example: example.opening), list[QAExample]()
    if len(groups) < 2:
        raise RselError(
            "the data has one story, which leaves none to stop on", "give more, or give --dev."
        )
    random.Random(seed).shuffle(groups)
    while len(groups) > 1 and len(held) < min(HELD_OUT * len(examples), MOST_HELD_OUT):
        held += groups.pop()
    return [example for group in groups for example in group], held


def _read(data: Sequence[Location], tasks: Sequence[str], job: Job) -> list[QAExample]:
    examples = read_examples(data, job.reading, job.progress)
    present = dict.fromkeys(example.task for example in examples)
    if missing := [task for task in tasks if task not in present]:
        raise RselError(
            f"the data has no task {missing[0]!r}",
            f"leave the setting out, or use one that it has: {listed(filter(None, present))}.",
        )
    return [example for example in examples if not tasks or example.task in tasks]


def _batches(examples: Sequence[QAExample], size: int, seed: int) -> Iterator[Sequence[QAExample]]:
    rng = random.Random(seed)
    while True:
        for pool in in_batches(rng.sample(examples, len(examples)), POOL * size):
            batches = list(in_batches(sorted(pool, key=lambda example: len(example.story)), size))
            yield from rng.sample(batches, len(batches))
