"""Builds each system, and finds each peer's best setting on the dev split."""

import json
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from contest.systems import Peer, Setting, joined
from contest.tasks import Questions, Task

TURNS = (1, 2, 3, 10)
PAST_TURNS = (1, 2, 3)
RERANKER_TURNS = (1, 3, 10)
VOTERS = (1, 20, 100)
RERANKED = 10
SAMPLED_CONTEXTS = {"sparse": 20_000, "dense": 1500}
"""The turns of a past context are chosen on a sample, since each choice is a new index."""
RERANKER_DEV_CASES = 100


@dataclass(frozen=True)
class Entrant:
    pool: Setting
    lists: Setting
    build: float
    """Seconds for the one setting, without the search for it."""


def build_rsel(task: Task, encoder: str, budget: str) -> Entrant:
    index = task.folder / "rsel"
    shutil.rmtree(index, ignore_errors=True)  # Or its size would include the version before.
    options = ["--out", index, "--encoder", encoder, "--budget", budget, "--device", "cpu"]
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("rsel"), "index", "build", task.logs, *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return Entrant(Setting(str(index)), Setting(str(index)), time.perf_counter() - started)


def training_seconds(rsel: Entrant) -> float:
    return json.loads(Path(rsel.pool.index, "manifest.json").read_bytes())["training"]["seconds"]


def over_replies(task: Task, model: Path | None) -> Entrant:
    setting = _setting(task, model, "replies")
    seconds = _build(setting, task.past)
    return _best(task, [replace(setting, turns=turns) for turns in TURNS], task.dev, seconds)


def over_contexts(task: Task, model: Path | None) -> Entrant:
    setting = replace(_setting(task, model, "contexts"), voters=VOTERS[1])
    size = min(len(task.past), SAMPLED_CONTEXTS["dense" if model else "sparse"])
    sample = random.Random(0).sample(task.past, size)

    def quality(tried: Setting) -> float:
        _build(tried, sample)
        return _on_pool(task, tried, task.dev) + _on_lists(task, tried, task.dev)

    setting = max((replace(setting, turns=turns) for turns in PAST_TURNS), key=quality)
    seconds = _build(setting, task.past)
    return _best(task, [replace(setting, voters=voters) for voters in VOTERS], task.dev, seconds)


def reranked(task: Task, bases: Sequence[Entrant], reranker: Path) -> Entrant:
    """A cross-encoder on whichever of the `bases` is best for each of the two tasks."""
    base = max(bases, key=lambda entrant: _on_pool(task, entrant.pool, task.dev))
    for_lists = max((e.lists for e in bases), key=lambda tried: _on_lists(task, tried, task.dev))
    dev = task.dev.first(RERANKER_DEV_CASES)

    def choices(setting: Setting) -> list[Setting]:
        fixed = replace(setting, reranker=str(reranker), reranked=RERANKED)
        return [replace(fixed, reranker_turns=turns) for turns in RERANKER_TURNS]

    return Entrant(
        max(choices(base.pool), key=lambda tried: _on_pool(task, tried, dev)),
        max(choices(for_lists), key=lambda tried: _on_lists(task, tried, dev)),
        base.build,
    )


def with_models(entrant: Entrant, model: Path, reranker: Path) -> Entrant:
    pool, lists = (
        replace(setting, model=str(model), reranker=str(reranker))
        for setting in (entrant.pool, entrant.lists)
    )
    return Entrant(pool, lists, entrant.build)


def fine_tuned(task: Task, start: Entrant, seconds: float, rates: Iterable[float]) -> Entrant:
    """It trains on contexts of the length that suits `start`, for `seconds` at each rate."""
    from contest.models import fine_tune

    contexts = joined([context for context, _, _ in task.past], max(2, start.lists.turns))
    pairs = list(zip(contexts, (reply["content"] for _, reply, _ in task.past), strict=True))

    def quality(rate: float) -> float:
        model = task.folder / f"tuned-{rate:g}"
        fine_tune(Path(start.lists.model or ""), pairs, rate, seconds, model)
        return _on_lists(task, replace(start.lists, model=str(model)), task.dev)

    entrant = over_replies(task, task.folder / f"tuned-{max(rates, key=quality):g}")
    return replace(entrant, build=entrant.build + seconds)


def _setting(task: Task, model: Path | None, keys: str) -> Setting:
    index = task.folder / f"{model.name if model else 'bm25s'}-{keys}"
    return Setting(str(index), str(model) if model else None)


def _build(setting: Setting, cases: Sequence[tuple]) -> float:
    peer, started = Peer(setting), time.perf_counter()
    peer.build([context for context, _, _ in cases], [reply["content"] for _, reply, _ in cases])
    return time.perf_counter() - started


def _best(task: Task, choices: Sequence[Setting], dev: Questions, seconds: float) -> Entrant:
    return Entrant(
        max(choices, key=lambda tried: _on_pool(task, tried, dev)),
        max(choices, key=lambda tried: _on_lists(task, tried, dev)),
        seconds,
    )


def _on_pool(task: Task, setting: Setting, dev: Questions) -> float:
    return next(iter(task.on_pool(Peer(setting), dev).values())).value


def _on_lists(task: Task, setting: Setting, dev: Questions) -> float:
    return task.on_lists(Peer(setting), dev)["MRR"].value
