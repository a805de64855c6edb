"""Spreads the parts of a training step over the cores, a whole part to a thread.

torch splits each operation instead. Those of a light network are so short that its threads take
longer to wake than to work, and threads that never sleep ruin training on a busy machine.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")
R = TypeVar("R")

MOST_WORKERS = 8
"""More would only wait for Python's lock."""

_workers: ContextVar[ThreadPoolExecutor | None] = ContextVar("workers", default=None)


@contextmanager
def workers(wanted: bool) -> Iterator[None]:
    """Within it, `each` has the threads that torch had, and torch has one."""
    threads = torch.get_num_threads()
    if not wanted or threads == 1:
        yield
        return
    torch.set_num_threads(1)
    with ThreadPoolExecutor(min(threads, MOST_WORKERS), "rsel-training") as pool:
        before = _workers.set(pool)
        try:
            yield
        finally:
            _workers.reset(before)
            torch.set_num_threads(threads)


def each(work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """The results in order. `work` must draw no random numbers, or no run could be repeated."""
    if (pool := _workers.get()) is None:
        return list(map(work, parts))
    # Each thread has its own of these settings.
    learns, mixed = torch.is_grad_enabled(), torch.is_autocast_enabled("cpu")
    dtype = torch.get_autocast_dtype("cpu")

    def alike(part: T) -> R:
        with torch.set_grad_enabled(learns), torch.autocast("cpu", dtype, mixed):
            return work(part)

    return list(pool.map(alike, parts))


def joined(
    work: Callable[[T], Sequence[Tensor]], parts: Sequence[T], shared: Sequence[Tensor]
) -> list[Tensor]:
    """Each of the outputs of `work`, with the parts' rows one after the other.

    Their gradients are found by parts too, for the `shared` tensors that `work` reads.
    """
    outputs = each(work, parts)
    if _workers.get() is None or not torch.is_grad_enabled():
        return list(map(torch.cat, zip(*outputs, strict=True)))
    return list(_Joining.apply(outputs, *shared))


class _Joining(torch.autograd.Function):
    @staticmethod
    def forward(step: Any, outputs: list[Sequence[Tensor]], *shared: Tensor) -> tuple[Tensor, ...]:
        step.outputs, step.shared = outputs, shared
        return tuple(map(torch.cat, zip(*outputs, strict=True)))

    @staticmethod
    def backward(step: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        sizes = [len(own[0]) for own in step.outputs]
        by_part = zip(*(gradient.split(sizes) for gradient in gradients), strict=True)

        def back(part: tuple[Sequence[Tensor], Sequence[Tensor]]) -> Sequence[Tensor]:
            return torch.autograd.grad(part[0], step.shared, part[1], materialize_grads=True)

        found = each(back, list(zip(step.outputs, by_part, strict=True)))
        return None, *(sum(own[1:], own[0]) for own in zip(*found, strict=True))
