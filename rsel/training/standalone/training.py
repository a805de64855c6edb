"""`rsel.train`: from conversations or labelled lists to a model folder."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rsel.data import ReadOptions, ReadReport, read_records
from rsel.dialogue import CandidateList
from rsel.errors import RselError
from rsel.evaluation.metrics import Estimate
from rsel.progress import Progress
from rsel.rerank.standalone.catalogue import CROSS_ENCODER
from rsel.rerank.standalone.knowledge import read_knowledge
from rsel.retrieval.backbone import load_backbone
from rsel.training.checkpoint import Checkpoint
from rsel.training.loop import Check, Limit
from rsel.training.settings import parse_budget
from rsel.training.standalone.corpus import Corpus, Record
from rsel.training.standalone.fitting import check_lists, fit, measure
from rsel.training.standalone.folder import CHECKPOINT, CURVE, publish, workspace
from rsel.training.standalone.model import torch_device
from rsel.training.standalone.recipe import Recipe
from rsel.training.standalone.vectors import Source, read_vectors, table_vectors

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class TrainResult:
    model: Path
    parameters: int
    steps: int
    seconds: float
    evaluation: dict[str, Estimate]
    """On the lists that chose when to stop, which flatters it a little."""


def train(
    model: str,
    data: Location | Sequence[Location],
    out: Location,
    *,
    preset: str = "small",
    settings: Mapping[str, Any] | None = None,
    dev: Location | Sequence[Location] | None = None,
    budget: str | float = "10m",
    steps: int | None = None,
    vectors: Location | Sequence[Location] = (),
    encoder: Location | None = None,
    knowledge: Location | None = None,
    device: str = "auto",
    seed: int = 0,
    reading: ReadOptions | None = None,
    progress: Progress | None = None,
) -> TrainResult:
    """Train the published model named `model` and write it to `out`.

    The arguments are the options of `rsel train`; `settings` holds those of `--set`. A model at
    `out` stays until the new one is whole, and the same call resumes an interrupted run.
    """
    recipe, progress = Recipe.resolve(model, preset, settings or {}), progress or Progress()
    seconds, chosen, files = parse_budget(budget), torch_device(device), _each(vectors)
    if min(seed, steps or 0) < 0:
        raise RselError("the seed or the steps are negative", "correct the number.")
    if knowledge is not None and "knowledge" not in recipe.values:
        raise RselError(f"{model} reads no knowledge", "leave it out, or train k-esim or gsmn.")
    if model == CROSS_ENCODER and files:
        raise RselError(f"{model} has its own word vectors", "leave --vectors out.")
    if model == CROSS_ENCODER and encoder is not None:
        recipe = recipe.changed(encoder=os.fspath(encoder))

    with workspace(Path(out)) as folder:
        facts = [] if knowledge is None else read_knowledge(Path(knowledge))
        records = _read(data, reading, progress)
        corpus = Corpus(records, None if dev is None else _read(dev, reading, progress), seed)
        sources: list[Source] = [partial(read_vectors, Path(file)) for file in files]
        if encoder is not None and model != CROSS_ENCODER:
            sources.append(partial(table_vectors, load_backbone(os.fspath(encoder))[1]))

        origins = list(map(str, (*files, encoder)))
        inputs = (recipe, corpus.digest, facts, origins, seed, seconds, steps, chosen.type)
        run = hashlib.sha256(ascii(inputs).encode()).hexdigest()
        limit = Limit(seconds, steps, Checkpoint(folder / CHECKPOINT, run))
        curve = _Curve(folder, run)
        fitted, trained = fit(
            recipe,
            corpus,
            limit,
            chosen,
            sources=sources,
            facts=facts,
            seed=seed,
            progress=progress,
            on_check=curve.add,
        )
        evaluation = measure(fitted, check_lists(recipe, corpus, limit, chosen))
        history = {"seed": seed, "steps": trained.steps, "seconds": trained.seconds}
        figures = {name: asdict(value) for name, value in evaluation.items()}
        publish(folder, {**fitted._save(folder), **history, "evaluation": figures})
    parameters = fitted._count_parameters()
    return TrainResult(Path(out), parameters, trained.steps, trained.seconds, evaluation)


class _Curve:
    """The learning curve, which goes on from its earlier rows when the same run resumes."""

    def __init__(self, folder: Path, run: str) -> None:
        self._path, owner = folder / CURVE, folder / "run"
        resumed = owner.is_file() and owner.read_text() == run and self._path.is_file()
        self._rows = self._path.read_text().splitlines()[1:] if resumed else []
        owner.write_text(run)
        self._write()

    def add(self, check: Check) -> None:
        self._rows = [row for row in self._rows if int(row.partition(",")[0]) < check.step]
        self._rows.append(f"{check.step},{check.seconds:.1f},{check.loss:.4f},{check.quality:.4f}")
        self._write()

    def _write(self) -> None:
        self._path.write_text("\n".join(["step,seconds,loss,dev_mrr", *self._rows, ""]))


def _each(given: Location | Sequence[Location]) -> Sequence[Location]:
    return [given] if isinstance(given, str | os.PathLike) else given


def _read(
    data: Location | Sequence[Location], reading: ReadOptions | None, progress: Progress
) -> list[Record]:
    report = ReadReport()
    records = list(read_records(_each(data), reading or ReadOptions(), report))
    for line in report.lines():
        progress.note(line)
    labels = [record.labels for record in records if isinstance(record, CandidateList)]
    if unanswered := sum(row is not None and not any(row) for row in labels):
        progress.note(f"{unanswered:,} lists have no true reply and are left out.")
    return records
