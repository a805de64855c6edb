"""Reads the review of formats 1 and 2, which had a table for replies and one for groups.

They had no log: each decision wrote a version.
"""

import json
from operator import itemgetter
from pathlib import Path

from rsel.index.manifest import FORMAT, Manifest, check_files
from rsel.index.tables import load_table
from rsel.review.log import Step
from rsel.review.review import FILE, Review

_TABLES = {"replies": "review.arrow", "groups": "review-groups.arrow"}
_REST = "review.json"
_NOT_IN_FORMAT_1 = {"seen": None, "alone": False, "former": None, "sheet": 0}
_cells = itemgetter("id", "status", "text", "time", *_NOT_IN_FORMAT_1)
OLD_FILES = (*_TABLES.values(), _REST, "standing.arrow", "wordings.arrow")


def has_review(folder: Path) -> bool:
    """Of a version in any format, whose manifest may be gone."""
    return any((folder / name).exists() for name in (FILE, *_TABLES.values(), _REST))


def stored_review(folder: Path, manifest: Manifest) -> Review:
    """That of a version in any format. Only its own files need to be whole."""
    check_files(folder, manifest, manifest.files.keys() & {FILE, *_TABLES.values(), _REST})
    if manifest.rsel_format == FORMAT:
        return Review.load(folder)
    stored: dict[str, list] = {name: [] for name in (*_TABLES, "rules", "curated", "erased")}
    for kind, name in _TABLES.items():
        if name in manifest.files:
            rows = load_table(folder / name).to_pylist()
            stored[kind] = [_cells(_NOT_IN_FORMAT_1 | row) for row in rows]
    if _REST in manifest.files:
        stored |= json.loads((folder / _REST).read_bytes())
    return Review.of_json(stored)


def step_between(earlier: tuple[Path, Manifest], later: tuple[Path, Manifest]) -> Step:
    """As one step of the log, the decisions that the versions after `earlier` stored."""
    before = stored_review(*earlier)
    changes = stored_review(*later).since(before)
    times = [one.time for *_, one in changes.decisions()] + [rule.time for rule in changes.rules]
    return Step(max(times, default=1), changes, before.replaced_by(changes))
