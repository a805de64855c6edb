"""Keeps one version's pool under the decisions as they stand."""

import threading
from contextlib import suppress
from pathlib import Path

from rsel.core.errors import RselError
from rsel.index.manifest import Manifest
from rsel.review.log import DecisionLog, Steps
from rsel.review.review import Review
from rsel.review.reviewed_pool import GroupedPool, ReviewedPool
from rsel.review.successors import Successors


class LogFollower:
    """Threads can share it. It works the pool out anew only when the log has changed."""

    def __init__(self, index: Path, folder: Path, manifest: Manifest, mapped: bool = True) -> None:
        self.manifest, self.log = manifest, DecisionLog(index, manifest.log)
        self.successors = Successors.load(folder, manifest)
        grouped, base = GroupedPool.load(folder, manifest, mapped), Review.load(folder)
        self._base, self._lock = base, threading.Lock()
        self._stamp: tuple[int, ...] | None = None
        with self.log.reading() as steps:
            self._state = steps.last(), grouped.reviewed(steps.applied_to(base, manifest))

    @property
    def seen(self) -> int:
        """The log's last step when it was last read."""
        return self._state[0]

    def current(self) -> ReviewedPool:
        """While the log cannot be read, the decisions that it last had stay in force."""
        if (stamp := self.log.stamp()) is None or stamp != self._stamp:
            with suppress(RselError), self.log.reading() as steps:
                reviewed, self._stamp = self.as_of(steps), stamp
                return reviewed
        return self._state[1]

    def as_of(self, steps: Steps) -> ReviewedPool:
        last, (seen, reviewed) = steps.last(), self._state
        if last == seen:
            return reviewed
        with self._lock:
            seen, reviewed = self._state
            if last != seen:
                if last > seen > self.manifest.decided and steps.get(seen):
                    review = reviewed.review.updated(*(one.changes for one in steps.after(seen)))
                else:  # A step was rolled back.
                    review = steps.applied_to(self._base, self.manifest)
                self._state = last, (reviewed := reviewed.grouped.reviewed(review))
            return reviewed
