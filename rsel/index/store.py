"""An index on disk: a manifest that names one version folder and the checksums of its files.

A writer fills a new folder and then replaces the manifest, which is one atomic step. So a reader
finds the old version or the new one, whole, whenever the writer dies.
"""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import xxhash

from rsel.errors import RselError

FORMAT = 1
MANIFEST = "manifest.json"
LOCK = "rsel.lock"
POOL = "pool.arrow"
VECTORS = "vectors.faiss"
_VERSION = re.compile(r"version-(\d+)")
_REBUILD = "restore the index from a backup, or run `rsel index build` again."

Manifest = dict[str, Any]
T = TypeVar("T")


def read_manifest(index: Path) -> Manifest:
    if not (index / MANIFEST).is_file():
        raise RselError(
            f"there is no index at {index}: it has no {MANIFEST}",
            "run `rsel index build DATA`, or point --index or $RSEL_INDEX at an index.",
        )
    try:
        manifest = json.loads((index / MANIFEST).read_bytes())
        number, checksum = manifest["rsel_format"], manifest.pop("checksum")
        newer = number > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise RselError(f"{index / MANIFEST} is damaged or is not rsel's", _REBUILD) from error
    if newer:
        raise RselError(
            f"the index at {index} has format {number}, and this rsel reads up to {FORMAT}",
            "upgrade rsel.",
        )
    if checksum != _manifest_checksum(manifest):
        raise RselError(f"{index / MANIFEST} is damaged: its checksum differs", _REBUILD)
    return manifest


def read_version(index: Path, load: Callable[[Path, Manifest], T]) -> T:
    """Check the current version's files and `load` them, starting over if a writer replaces it."""
    while True:
        manifest = read_manifest(index)
        folder = index / manifest["version"]
        try:
            for name, checksum in manifest["files"].items():
                if not (folder / name).is_file():
                    raise RselError(f"the index is damaged: {folder / name} is missing", _REBUILD)
                if _checksum(folder / name) != checksum:
                    raise RselError(f"the index is damaged: {folder / name} is altered", _REBUILD)
            return load(folder, manifest)
        except Exception:  # Each library has its own way to say that a file has just gone.
            if read_manifest(index)["version"] == manifest["version"]:
                raise


class Draft:
    """The next version of an index. It is thrown away unless it is published."""

    def __init__(self, index: Path) -> None:
        numbers = [int(folder.name.partition("-")[2]) for folder in _versions(index)]
        self.index, self.folder = index, index / f"version-{max(numbers, default=0) + 1}"
        self.published = False
        self.folder.mkdir()

    def publish(self, manifest: Manifest) -> Manifest:
        files = sorted(self.folder.iterdir())
        manifest = {
            **manifest,
            "rsel_format": FORMAT,
            "version": self.folder.name,
            "files": {file.name: _checksum(file) for file in files},
        }
        staged = self.folder / MANIFEST
        text = json.dumps({**manifest, "checksum": _manifest_checksum(manifest)}, indent=2)
        staged.write_text(text + "\n")
        for file in (*files, staged):
            with file.open("ab") as handle:
                os.fsync(handle.fileno())
        os.replace(staged, self.index / MANIFEST)
        self.published = True
        for folder in _versions(self.index):
            if folder != self.folder:
                shutil.rmtree(folder, ignore_errors=True)
        return manifest


@contextmanager
def write_version(index: Path) -> Iterator[Draft]:
    """Be the index's only writer. The folder must be an index, empty or absent."""
    from filelock import FileLock, Timeout

    existed = index.exists()
    if existed and not _is_ours(index):
        raise RselError(
            f"{index} exists and is not an rsel index, so it is left as it is",
            "give --out a new or empty folder.",
        )
    index.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(index / LOCK).acquire(blocking=False)
    except Timeout as error:
        raise RselError(
            f"another process is writing the index at {index}", "wait for it to end."
        ) from error
    with lock:
        draft = Draft(index)
        try:
            yield draft
        finally:
            if not draft.published:
                shutil.rmtree(draft.folder if existed else index, ignore_errors=True)


def _is_ours(index: Path) -> bool:
    """True also of a damaged index, and of what a killed first build leaves."""
    if not index.is_dir():
        return False
    names = {entry.name for entry in index.iterdir()}
    if MANIFEST in names and b'"rsel_format"' in (index / MANIFEST).read_bytes():
        return True
    versions = {folder.name for folder in _versions(index)}
    return not names or (LOCK in names and names <= {LOCK, MANIFEST, *versions})


def _versions(index: Path) -> list[Path]:
    return [entry for entry in index.iterdir() if _VERSION.fullmatch(entry.name)]


def _checksum(path: Path) -> str:
    digest = xxhash.xxh3_64()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _manifest_checksum(manifest: Manifest) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(manifest, sort_keys=True).encode())
