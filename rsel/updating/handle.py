"""`rsel.Index`: an index on disk, to look at and to keep current."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from rsel.errors import RselError
from rsel.index.decisions import Decision, Decisions, Status, load_decisions, save_decisions
from rsel.index.manifest import Manifest, read_manifest
from rsel.index.pool import Pool
from rsel.index.store import POOL, Draft, read_version, write_version
from rsel.updating.reviewing import decide
from rsel.updating.sheet import read_sheet, write_sheet

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Change:
    """How many replies a call changed in each way. If all are 0, the index is as it was."""

    added: int = 0
    removed: int = 0
    recounted: int = 0
    """Replies that gained or lost uses, and neither entered nor left the pool."""
    allowed: int = 0
    blocked: int = 0
    unreviewed: int = 0
    reworded: int = 0


class Index:
    """Each call works on the version that is current then. Each change is a new version."""

    def __init__(self, path: Location) -> None:
        self.path = Path(path)

    def export(self, out: Location | IO[str]) -> None:
        """Write the pool as CSV for review, to a path or to a file opened with `newline=""`."""
        pool, decisions = read_version(self.path, _pool_and_decisions)
        if not isinstance(out, str | os.PathLike):
            return write_sheet(pool, decisions, out)
        if Path(out).suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise RselError(f"the export is CSV, and {out} names a workbook", "end it in .csv.")
        try:
            with open(out, "w", encoding="utf-8", newline="") as file:
                write_sheet(pool, decisions, file)
        except OSError as error:
            raise RselError(f"cannot write {out}: {error.strerror}", "give another path.") from None

    def review(self, file: Location) -> Change:
        """Apply an edited export, as CSV or xlsx: all of it, or nothing if a row is bad."""
        with self._changing() as (draft, folder, manifest):
            pool, before = _pool_and_decisions(folder, manifest)
            changes = decide(read_sheet(os.fspath(file)), pool, before)
            if changes:
                save_decisions(before | changes, draft.folder)
                draft.inherit(folder, manifest)
                draft.publish(manifest, "review")
        pairs = [(before.get(key, Decision()), new) for key, new in changes.items()]
        marked = Counter(new.status for old, new in pairs if new.status != old.status)
        return Change(
            allowed=marked[Status.ALLOWED],
            blocked=marked[Status.BLOCKED],
            unreviewed=marked[Status.UNREVIEWED],
            reworded=sum(new.text != old.text for old, new in pairs),
        )

    @contextmanager
    def _changing(self) -> Iterator[tuple[Draft, Path, Manifest]]:
        """The next version, and the current one with its files checked."""
        read_manifest(self.path)
        with write_version(self.path) as draft:
            yield read_version(self.path, lambda *current: (draft, *current), whole=True)


def _pool_and_decisions(folder: Path, manifest: Manifest) -> tuple[Pool, Decisions]:
    return Pool.load(folder / POOL), load_decisions(folder, manifest)
