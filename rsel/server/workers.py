"""Threads for slow work, behind a queue that is bounded in length and in time."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rsel.server import limits
from rsel.server.answers import Refusal

T = TypeVar("T")


class Workers:
    def __init__(self, threads: int) -> None:
        self.threads, self._executor = threads, ThreadPoolExecutor(threads)
        self.admitted = 0
        """Calls that are running or waiting. Only the event loop changes it."""

    async def run(self, call: Callable[[], T]) -> T:
        if self.admitted < self.threads + limits.WAITING:
            self.admitted += 1
            try:
                job = self._executor.submit(call)
                result = asyncio.wrap_future(job)
                await asyncio.wait([result], timeout=limits.WAIT_SECONDS)
                if not job.cancel():  # That fails once it has started.
                    return await result
            finally:
                self.admitted -= 1
        raise Refusal(429, "the server is overloaded", "try again in a second.")

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
