"""The decision log: an SQLite file beside an index's versions, with a row for each step of review.

A version holds the review as it stood when that was written, and the number of the last step that
it includes. The review in force is that one, updated with the later steps. So a decision writes
no version, and an earlier pool can be restored under today's decisions.
"""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import xxhash

from rsel.core.errors import RselError
from rsel.core.storage import Unreadable, replacing
from rsel.index.manifest import Manifest
from rsel.index.store import LOG, explained
from rsel.review.review import Review

PATIENCE = 3600
"""Seconds to wait for another writer of the log. One normally takes milliseconds."""
SETTLED = 3
"""Seconds. A file system's clock may give two writes within so many the same time."""

_TABLES = """
CREATE TABLE log (identity INTEGER NOT NULL);
CREATE TABLE steps (number INTEGER PRIMARY KEY, body TEXT NOT NULL, checksum TEXT NOT NULL);
"""
_IF_DAMAGED = (
    "restore that file from a backup, or run `rsel index rollback` to go on without the decisions "
    "made since the pool last changed."
)


@dataclass(frozen=True)
class Step:
    """One sheet, decision, split or rule."""

    number: int
    """It grows from step to step, and is about the time in nanoseconds."""
    changes: Review
    before: Review
    """What the changes took the place of."""


class Steps:
    """The log within one transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def last(self) -> int:
        """The number of the newest step, or 0. It names the state of the log."""
        return self._database.execute("SELECT max(number) FROM steps").fetchone()[0] or 0

    def get(self, number: int) -> Step | None:
        return next(self._select("= ?", number), None)

    def after(self, number: int) -> list[Step]:
        return list(self._select("> ?", number))

    def applied_to(self, review: Review, manifest: Manifest) -> Review:
        """The review in force, from that of the version."""
        return review.updated(*(step.changes for step in self.after(manifest.decided)))

    def append(self, changes: Review, review: Review, manifest: Manifest) -> Step:
        """Record changes to the review in force."""
        number = max(time.time_ns(), self.last() + 1, manifest.decided + 1)
        self.put(step := Step(number, changes, review.replaced_by(changes)))
        return step

    def put(self, step: Step) -> None:
        body = json.dumps([step.changes.as_json(), step.before.as_json()])
        row = step.number, body, _checksum(step.number, body)
        self._database.execute("INSERT OR REPLACE INTO steps VALUES (?, ?, ?)", row)

    def drop(self, number: int) -> None:
        self._database.execute("DELETE FROM steps WHERE number = ?", (number,))

    def _select(self, test: str, number: int) -> Iterator[Step]:
        query = f"SELECT * FROM steps WHERE number {test} ORDER BY number"
        for found, body, checksum in self._database.execute(query, (number,)).fetchall():
            if checksum != _checksum(found, body):
                raise sqlite3.DatabaseError("a step's checksum differs")
            yield Step(found, *map(Review.of_json, json.loads(body)))


class DecisionLog:
    def __init__(self, index: Path, identity: int) -> None:
        """With the `identity` 0 of an earlier format, there may be no log yet."""
        self.index, self.identity = index.absolute(), identity
        self._path = self.index / LOG
        self._address = f"{self._path.as_uri()}?mode=rw"

    @classmethod
    def begun(cls, index: Path, anew: bool = False) -> "DecisionLog":
        """The index's log. If it has none, or `anew`, an empty one."""
        if anew or not (index / LOG).exists():
            (index / f"{LOG}-journal").unlink(missing_ok=True)
            with _explained(index), replacing(index / LOG) as staged:
                staged.unlink(missing_ok=True)
                with closing(sqlite3.connect(staged)) as database:
                    database.executescript(f"{_TABLES} INSERT INTO log VALUES ({time.time_ns()});")
        with cls(index, 0)._connected("BEGIN") as database:
            return cls(index, *database.execute("SELECT identity FROM log").fetchone())

    def copy_to(self, index: Path) -> None:
        with self._connected("BEGIN") as database, closing(sqlite3.connect(index / LOG)) as copy:
            database.backup(copy)

    def stamp(self) -> tuple[int, ...] | None:
        """While it stays the same, so has the log. None where that cannot be told."""
        with suppress(OSError):
            found = self._path.stat()
            if time.time() - max(found.st_mtime, found.st_ctime) > SETTLED:
                return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        return None

    @contextmanager
    def reading(self) -> Iterator[Steps]:
        with self._connected("BEGIN") as database:
            yield Steps(database)

    @contextmanager
    def writing(self) -> Iterator[Steps]:
        """Be its only writer, after any other. Readers go on meanwhile."""
        begin = "PRAGMA secure_delete = ON; PRAGMA cache_spill = OFF; BEGIN IMMEDIATE"
        with self._connected(begin) as database:
            yield Steps(database)
            database.commit()

    @contextmanager
    def _connected(self, begin: str) -> Iterator[sqlite3.Connection]:
        """Each use opens the file anew, since a copy of the index may have replaced it."""
        exists = self.identity or (self.index / LOG).exists()
        address = self._address if exists else "file::memory:"
        with _explained(self.index), closing(sqlite3.connect(address, PATIENCE, uri=True)) as own:
            own.executescript(begin if exists else _TABLES)
            if self.identity and own.execute("SELECT * FROM log").fetchone() != (self.identity,):
                raise sqlite3.DatabaseError("it is another index's")
            yield own


def _checksum(number: int, body: str) -> str:
    return xxhash.xxh3_64_hexdigest(f"{number} {body}".encode())


@contextmanager
def _explained(index: Path) -> Iterator[None]:
    try:
        with explained(index):
            yield
    except sqlite3.Error as error:
        cause = getattr(error, "sqlite_errorname", "")
        if cause.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_BUSY")):
            fix = "check that you may write there, or free some disk space, and try again."
            raise RselError(f"cannot write {index / LOG}: {error}", fix) from error
        problem = f"the index is damaged: {index / LOG} is missing or altered ({error})"
        raise Unreadable(problem, _IF_DAMAGED) from error
