"""How well a model answers questions about stories, and knows when to ask back."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rsel.core.dialogue import Location
from rsel.core.progress import Progress, in_batches
from rsel.data import ReadOptions
from rsel.data.formats.stories import QAExample, read_examples, words
from rsel.data.values import listed
from rsel.evaluation.metrics import Estimate, estimate
from rsel.evaluation.systems import Table
from rsel.retrieval.vocabulary import length_groups

if TYPE_CHECKING:
    from rsel.qa.answerer import Answerer

Marks = dict[str, bool]

ANSWER, DECISION, AFTER_FEEDBACK = "answer", "ask or answer", "after feedback"
WITHOUT_FEEDBACK = "without feedback"
SENTENCES = 8192


def evaluate_answers(
    answerer: "Answerer", sources: Sequence[Location], reading: ReadOptions, progress: Progress
) -> tuple[int, Table]:
    """The number of questions, and `measure`'s table. A model of some tasks is asked only those."""
    examples = read_examples(sources, reading, progress)
    own = [example for example in examples if example.task in answerer.tasks]
    if 0 < len(own) < len(examples):
        progress.note(
            f"{len(examples) - len(own):,} questions are left out: the model was trained "
            f"with task={','.join(answerer.tasks)}."
        )
        examples = own
    texts = (text for e in examples for text in (*e.story, e.question, e.feedback))
    if unknown := answerer.vocabulary.unknown(texts):
        progress.note(f"The model does not know these words, which costs it: {listed(unknown)}")
    return len(examples), measure(answerer, examples, progress)


def measure(
    answerer: "Answerer", examples: Sequence[QAExample], progress: Progress | None = None
) -> Table:
    """Rows for the model, for each of several tasks, and for the model when it may not ask.

    `answer` is over the clear questions, where to ask back is a miss. `after feedback` is over
    the ambiguous ones, which get their feedback only if the model asks.
    """
    batches = by_length(examples)
    ordered = [example for batch in batches for example in batch]
    asking: list[Marks] = []
    forced: list[Marks] = []
    for (batch,) in in_batches(batches, 1, "Answering", progress):
        for example, (first, told, untold) in zip(batch, answerer.exchanges(batch), strict=True):
            final = told if first.asks and example.feedback else first
            asking.append(_marks(example, first.asks, "" if final.asks else final.text))
            forced.append(_marks(example, False, untold.text))

    name, marked = answerer.name, list(zip(ordered, asking, strict=True))
    table = {name: _row(marked)}
    tasks = dict.fromkeys(example.task for example in examples)
    for task in tasks if len(tasks) > 1 else ():
        row = _row([(example, marks) for example, marks in marked if example.task == task])
        if task and row.keys() == table[name].keys():
            table[f"{name}, task {task if task.isprintable() else ascii(task)}"] = row
    if AFTER_FEEDBACK in table[name]:
        table[f"{name} {WITHOUT_FEEDBACK}"] = _row(list(zip(ordered, forced, strict=True)))
    return table


def by_length(examples: Sequence[QAExample]) -> list[list[QAExample]]:
    """Batches to answer, each within `SENTENCES` once padded."""
    groups = length_groups([example.story for example in examples], SENTENCES)
    return [[examples[place] for place in group] for group in groups]


def _marks(example: QAExample, asked: bool, answer: str) -> Marks:
    ambiguous, right = bool(example.feedback), words(answer) == words(example.answer)
    return {AFTER_FEEDBACK if ambiguous else ANSWER: right, DECISION: asked == ambiguous}


def _row(marked: Sequence[tuple[QAExample, Marks]]) -> dict[str, Estimate]:
    row = {}
    for name in (ANSWER, DECISION, AFTER_FEEDBACK):
        if cases := [(example, marks[name]) for example, marks in marked if name in marks]:
            row[name] = estimate([hit for _, hit in cases], [e.opening for e, _ in cases])
    return row
