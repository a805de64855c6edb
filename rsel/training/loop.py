"""The training loop of every model.

No learning rate depends on when training will end. A running average of the weights does the work
of a decay, so a run can stop at any step, and a step count is enough to repeat it.
"""

import copy
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from rsel.progress import Progress
from rsel.training.compute import mixed_precision

Model = TypeVar("Model", bound=nn.Module)

WARM_UP = 20
AVERAGING = 8
"""The average reaches back over about 1/AVERAGING of the steps so far."""
PATIENCE = 4


@dataclass(frozen=True)
class Limit:
    """A number of steps if one is given, else a time."""

    seconds: float
    steps: int | None = None


@dataclass(frozen=True)
class Trained(Generic[Model]):
    model: Model
    steps: int
    seconds: float


def train(
    model: Model,
    groups: list[dict[str, Any]],
    losses: Iterator[Tensor],
    quality: Callable[[Model], float],
    check_every: int,
    limit: Limit,
    stage: str,
    progress: Progress,
) -> Trained[Model]:
    """Descend `losses` until the limit, or until held-out `quality` stops rising; keep the best."""
    started = time.monotonic()
    device = next(model.parameters()).device
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda t: min(1, (t + 1) / WARM_UP))
    average = copy.deepcopy(model).eval()
    best, best_quality, stale = copy.deepcopy(average), quality(average), 0
    check_seconds = time.monotonic() - started

    step, done = 0, limit.steps == 0
    while not done:
        step_started = time.monotonic()
        step += 1
        with mixed_precision(device):
            loss = next(losses)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2.0, foreach=True)
        optimizer.step()
        schedule.step()
        with torch.no_grad():
            for mean, weight in zip(average.parameters(), model.parameters(), strict=True):
                mean.lerp_(weight, AVERAGING / (step + AVERAGING - 1))

        now = time.monotonic()
        # Leave time for one more step and for the last check.
        reserve = now - step_started + 2 * check_seconds
        share = step / limit.steps if limit.steps else (now - started + reserve) / limit.seconds
        done = share >= 1
        if done or step % check_every == 0:
            current = quality(average)
            check_seconds = time.monotonic() - now
            stale = 0 if current > best_quality else stale + 1
            if not stale:
                best, best_quality = copy.deepcopy(average), current
        if not done and stale >= PATIENCE:
            break
        progress.update(stage, min(share, 1.0), (now - started) * max(0.0, 1 / share - 1))
    if not done:
        progress.update(stage, 1.0, 0.0)
        progress.note(f"{stage} stopped early: held-out quality no longer rises.")
    return Trained(best, step, time.monotonic() - started)
