"""Tells of a result's files that are no longer what its manifest describes."""

from __future__ import annotations

import hashlib
import json
import warnings
from pathlib import Path

from tfzoo_runtime.companions import is_companion

_ALWAYS_HASHED_BYTES = 2**26
_CHUNK_BYTES = 2**20


def warn_of_changed_files(folder: Path) -> None:
    for complaint in changed_files(folder):
        warnings.warn(complaint, stacklevel=4)


def changed_files(folder: Path) -> list[str]:
    """Returns a complaint about each file of the model. A folder with no manifest gets none."""
    manifest = folder / "manifest.json"
    try:
        written = manifest.stat().st_mtime_ns
        changed = [
            entry["path"]
            for entry in json.loads(manifest.read_bytes())["files"]
            if not is_companion(entry["path"])
            and _differs(folder / entry["path"], entry["bytes"], entry["sha256"], written)
        ]
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [
        f"{folder / name} differs from the file that manifest.json describes, so what tfzoo "
        "verified no longer holds. Convert the model again to restore it."
        for name in changed
    ]


def _differs(file: Path, size: int, sha256: str, manifest_written: int) -> bool:
    if not file.is_file():
        return True
    status = file.stat()
    if status.st_size != size:
        return True
    untouched = max(status.st_mtime_ns, status.st_ctime_ns) < manifest_written
    if untouched and size > _ALWAYS_HASHED_BYTES:
        return False
    digest = hashlib.sha256()
    with file.open("rb") as content:
        for chunk in iter(lambda: content.read(_CHUNK_BYTES), b""):
            digest.update(chunk)
    return digest.hexdigest() != sha256
