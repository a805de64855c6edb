"""The manifest: it names an index's current version folder and the checksums of its files."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xxhash

from rsel.errors import RselError

FORMAT = 1
MANIFEST = "manifest.json"
REPAIR = "run `rsel index rollback`, restore the index from a backup, or build it again."

Manifest = dict[str, Any]


class Unreadable(RselError):
    """An index is absent or damaged. One of a newer format is neither."""


def read_manifest(index: Path) -> Manifest:
    """Takes an index, or one of its version folders, each of which keeps its own manifest."""
    if not (index / MANIFEST).is_file():
        raise Unreadable(
            f"there is no index at {index}: it has no {MANIFEST}",
            "run `rsel index build DATA`, or point --index or $RSEL_INDEX at an index.",
        )
    try:
        manifest = json.loads((index / MANIFEST).read_bytes())
        number = manifest["rsel_format"]
        newer = number > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise Unreadable(f"{index / MANIFEST} is damaged or is not rsel's", REPAIR) from error
    if newer:
        raise RselError(
            f"the index at {index} has format {number}, and this rsel reads up to {FORMAT}",
            "upgrade rsel.",
        )
    if manifest.pop("checksum", None) != _own_checksum(manifest):
        raise Unreadable(f"{index / MANIFEST} is damaged: its checksum differs", REPAIR)
    return manifest


def manifest_text(manifest: Manifest) -> str:
    return json.dumps({**manifest, "checksum": _own_checksum(manifest)}, indent=2) + "\n"


def check_files(folder: Path, manifest: Manifest, names: Iterable[str] | None = None) -> None:
    """Name every file that is missing or altered, of all in the version or of `names`."""
    faults = []
    for name in manifest["files"] if names is None else names:
        if not (folder / name).is_file():
            faults.append(f"{folder / name} is missing")
        elif checksum(folder / name) != manifest["files"][name]:
            faults.append(f"{folder / name} is altered")
    if faults:
        raise Unreadable(f"the index is damaged: {'; '.join(faults)}", REPAIR)


def checksum(path: Path) -> str:
    digest = xxhash.xxh3_64()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _own_checksum(manifest: Manifest) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(manifest, sort_keys=True).encode())
