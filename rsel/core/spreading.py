"""Spreads Python work over the cores, on forks that have all which this process has read."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import closing, suppress
from multiprocessing.reduction import ForkingPickler
from types import MappingProxyType
from typing import Any, TypeVar

from rsel.core.cores import keep_to_one_thread, pool_size
from rsel.core.progress import Progress, in_batches

T = TypeVar("T")
R = TypeVar("R")

BATCH = 64
BATCHES_EACH = 4
"""With fewer, a fork takes longer to start than it saves."""
MOST_FORKS = 8
"""About as many as one process can take the results of."""

_work: Callable[[int], Any]


def spread(
    function: Callable[[Sequence[T]], R],
    items: Sequence[T],
    stage: str = "",
    progress: Progress | None = None,
) -> Iterator[R]:
    """What it gives for each batch of the items, in order. Any side effect may be lost."""
    starts = range(0, len(items), BATCH)
    most = len(starts) // BATCHES_EACH
    with closing(forked(lambda at: function(items[at : at + BATCH]), starts, most)) as results:
        for _ in in_batches(starts, 1, stage, progress):
            yield next(results)


def forked(work: Callable[[int], R], starts: range, most: int) -> Generator[R, None, None]:
    """What it gives for each number, in order, on `most` forks at most."""
    count, done = min(fork_count(), most), 0
    if count > 1:
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start, (work,))
        try:
            with suppress(BrokenProcessPool, OSError):  # Short of memory. The rest is done here.
                for result in pool.map(_do, starts):
                    yield result
                    done += 1
        finally:
            pool.shutdown(cancel_futures=True)
    yield from map(work, starts[done:])


def fork_count() -> int:
    """1 where it cannot fork. A lock that another thread holds would stay locked in the fork."""
    is_alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    return min(pool_size(), MOST_FORKS) if is_alone and sys.platform == "linux" else 1


def _start(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    keep_to_one_thread()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides.
    ForkingPickler.register(MappingProxyType, lambda view: (_read_only, (dict(view),)))
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _do(start: int) -> Any:
    return _work(start)


def _read_only(mapping: dict[Any, Any]) -> MappingProxyType[Any, Any]:
    return MappingProxyType(mapping)


def _end_with_parent() -> None:
    """Or it would keep the lock on the index after a build was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
