"""Spreads work over the cores. Python's goes to forks, which have all this process's data."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
MOST_THREADS = 16
"""More would only wait for Python's lock."""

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


def threaded(work: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """For work that releases Python's lock. The caller's thread is one of them, as it is awake."""
    if (helpers := min(threads, len(items), MOST_THREADS) - 1) < 1:
        return list(map(work, items))
    left, done = deque(enumerate(items)), dict[int, R]()

    def take_all() -> None:
        try:
            while (taken := _take(left)) is not None:
                done[taken[0]] = work(taken[1])
        finally:
            left.clear()  # After an error or Ctrl-C, the others stop too.

    with ThreadPoolExecutor(helpers) as pool:
        started = [pool.submit(take_all) for _ in range(helpers)]
        take_all()
    for one in started:
        one.result()
    return [done[place] for place in range(len(items))]


def fork_count() -> int:
    """1 where it cannot fork. A lock that another thread holds would stay locked in the fork."""
    is_alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    return min(pool_size(), MOST_FORKS) if is_alone and sys.platform == "linux" else 1


def _take(left: deque[T]) -> T | None:
    with suppress(IndexError):
        return left.popleft()
    return None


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
