"""`rsel.build`: from logs to an index."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from rsel.data import ReadOptions, ReadReport, read_conversations
from rsel.dialogue import Conversation
from rsel.errors import RselError
from rsel.evaluation.systems import Table
from rsel.index.decisions import (
    Decisions,
    load_decisions,
    merged,
    save_decisions,
    surviving_decisions,
)
from rsel.index.manifest import Manifest
from rsel.index.membership import Membership
from rsel.index.pool import Pool
from rsel.index.store import POOL, VECTORS, read_version, write_version
from rsel.index.vectors import VectorIndex
from rsel.privacy import Redactor
from rsel.progress import Progress
from rsel.retrieval.channels import Vectors, take
from rsel.selection.chooser import Chooser
from rsel.selection.scorer import Scorer
from rsel.training import pool_fit
from rsel.training.cases import FEWEST_CASES, Split, cases_of, count_cases, split_logs
from rsel.training.report import held_out_table
from rsel.training.settings import DEFAULT_ENCODER, BuildResult, Settings, parse_budget
from rsel.training.stocking import sample_domain, with_history

Location = str | os.PathLike[str]


def build(
    data: Location | Sequence[Location],
    out: Location,
    *,
    budget: str | float = "10m",
    steps: tuple[int, int] | None = None,
    encoder: Location = DEFAULT_ENCODER,
    layers: int | None = None,
    reranker: str = "esim",
    from_index: Location | None = None,
    device: str = "auto",
    seed: int = 0,
    redact: bool = True,
    min_count: int = 1,
    reading: ReadOptions | None = None,
    progress: Progress | None = None,
) -> BuildResult:
    """Train on conversations, question-answer pairs or bare replies, and write an index to `out`.

    The arguments are the options of `rsel index build`. An index at `out` serves until the new
    one is whole.
    """
    settings = Settings(
        parse_budget(budget),
        steps,
        os.fspath(encoder),
        layers,
        reranker,
        device,
        seed,
        redact,
        min_count,
    )
    progress, random = progress or Progress(), np.random.default_rng(seed)
    with write_version(Path(out)) as draft:
        decisions = surviving_decisions(draft.index)
        sources = [data] if isinstance(data, str | os.PathLike) else data
        read = ReadReport()
        conversations = list(read_conversations(sources, reading or ReadOptions(), read))
        for line in read.lines():
            progress.note(line)
        membership = Membership.of(conversations)
        redactor = Redactor.fit(conversations) if redact else Redactor.off()
        conversations = [redactor.redact(conversation) for conversation in conversations]
        pool = Pool.collect(conversations, min_count)
        if not len(pool):
            raise RselError(f"no reply was used {min_count} times or more", "lower --min-count.")

        table: Table = {}
        if from_index is None:
            from rsel.training.learning import Learner  # Only training needs torch.

            split = split_logs(conversations, reranker != "none", random)
            if split is None:
                progress.note(_why_untrained(conversations))
            learner = Learner(settings, random, progress)
            scorer = learner.learn(conversations, split)
            learner.export(scorer, draft.folder)
            training = {**asdict(settings), "steps": learner.steps, "seconds": learner.seconds}
        else:
            split = None
            scorer, training, seen, theirs = _reuse(Path(from_index), draft.folder)
            membership, decisions = membership | seen, merged(decisions, theirs)

        responses = scorer.encoder.responses(pool.column("text"), progress)
        if split is not None:
            table = _tune(scorer, pool, responses, conversations, split, settings, random, progress)
        vectors = with_history(responses, pool, conversations, scorer.encoder)
        VectorIndex.build(scorer.encoder.channels.join(vectors)).save(draft.folder / VECTORS)
        pool.save(draft.folder / POOL)
        membership.save(draft.folder)
        save_decisions(decisions, draft.folder)
        domain = sample_domain(conversations, scorer.encoder, random)
        domain.save(draft.folder)
        draft.publish(
            {
                "built": datetime.now(UTC).isoformat(timespec="seconds"),
                "replies": len(pool),
                "min_count": min_count,
                "training": training,
                "evaluation": {
                    system: {name: asdict(value) for name, value in metrics.items()}
                    for system, metrics in table.items()
                },
                "read": read.as_dict(),
                "redaction": redactor.as_dict(),
                "familiar": domain.familiar,
                "models": scorer.save(draft.folder),
            },
            "build",
        )
    first, second = (0, 0) if from_index else training["steps"]
    return BuildResult(Path(out), len(pool), (first, second), table)


def _why_untrained(conversations: Sequence[Conversation]) -> str:
    cases = sum(map(count_cases, conversations))
    reason = (
        f"{cases} replies in context are too few to train on (it takes {FEWEST_CASES}, from 20 "
        "different conversations)"
        if cases
        else "A bare list of replies gives nothing to train on"
    )
    return f"{reason}: the pretrained encoder serves alone, and confidence is only a rough guide."


def _reuse(index: Path, target: Path) -> tuple[Scorer, Manifest, Membership, Decisions]:
    def load(folder: Path, manifest: Manifest) -> tuple[Scorer, Manifest, Membership, Decisions]:
        for graph in folder.glob("*.onnx"):
            shutil.copyfile(graph, target / graph.name)
        scorer = Scorer.load(folder, manifest["models"], cached_sentences=2**31)
        decisions = load_decisions(folder, manifest)
        return scorer, manifest["training"], Membership.load(folder), decisions

    return read_version(index, load)


def _tune(
    scorer: Scorer,
    whole_pool: Pool,
    responses: Vectors,
    conversations: Sequence[Conversation],
    split: Split,
    settings: Settings,
    random: np.random.Generator,
    progress: Progress,
) -> Table:
    """Fit, calibrate and evaluate against a pool that lacks the held-out conversations."""
    held_out = {id(conversation) for conversation in split.tuning + split.report}
    history = [conversation for conversation in conversations if id(conversation) not in held_out]
    pool = Pool.collect(history, settings.min_count)
    if not len(pool):
        return {}
    responses = take(responses, whole_pool.rows(pool.column("text")))
    cases = cases_of(split.tuning)[:3000]
    # An FAQ is asked what it can answer, so a pair whose answer is held out teaches nothing.
    in_pool = pool.rows([case.reply for case in cases]) >= 0
    answerable = [
        case
        for case, known in zip(cases, in_pool, strict=True)
        if known or split.tuning[case.conversation].id is not None
    ]
    vectors = with_history(responses, pool, history, scorer.encoder)
    pool_fit.fit_pool_weights(scorer, pool, vectors, history, answerable)
    vectors = with_history(responses, pool, history, scorer.encoder)
    chooser = Chooser(scorer, pool, VectorIndex.build(scorer.encoder.channels.join(vectors)))
    weight = pool_fit.fit_pool_reranker(chooser, answerable)
    scorer.tuning = replace(scorer.tuning, pool_rerank=weight)
    if scorer.reranker:
        unhelped = {"given candidates": scorer.tuning.list_rerank, "the whole pool": weight}
        if tasks := " or ".join(task for task, value in unhelped.items() if not value):
            progress.note(f"The reranker does not help with {tasks}, so its weight there is 0.")
    pool_fit.calibrate(chooser, answerable[:1500], progress)
    pool_fit.calibrate_pairs(chooser, cases[:1500], random)
    return held_out_table(chooser, history, cases_of(split.report)[:1000], random, progress)
