"""A cache by content. An entry appears whole or not at all, and a damaged one is rebuilt."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import google_crc32c
from filelock import BaseFileLock, FileLock

from tfzoo.storage import paths
from tfzoo.storage.files import read_json, real_path, to_json, write_json

_LAYOUT = "v1"
ENTRY_RECORD = "entry.json"
_FINGERPRINT = re.compile(r"[0-9a-f]{64}")
_LAUNCH = re.compile(r"tmp\w{8}")  # as `tempfile` names a folder
# A builder sets this key in its data where another try might build something better.
PROVISIONAL = "provisional"
_WORTH_REMEMBERING = 1 << 20  # bytes; a smaller file is hashed as fast as it is looked up
# No record names these entries' files, so a checksum, which is much faster, guards them.
_METHODS = {"frozen": "crc32c"}


def fingerprint(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()


@dataclass(frozen=True)
class CacheEntry:
    folder: Path  # read it, never write to it
    data: dict[str, Any]  # what its builder returned
    files: dict[str, str]  # the digest of each, by relative path
    cached: bool


class Cache:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = real_path(Path(folder or paths.user_cache()).expanduser())
        self.root = self.folder / _LAYOUT

    def entry(
        self, kind: str, key: Any, build: Callable[[Path], dict[str, Any] | None]
    ) -> CacheEntry:
        """The entry for `key`, which is any JSON-able value.

        Where there is none, `build` fills an empty folder, under a lock. Failures are not kept,
        and a provisional entry serves only the caller that built it.
        """
        home = self.home(kind, key)
        with self.lock(home):
            if entry := self.find(kind, key):
                return entry
            partial = home.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            content = partial / "files"
            content.mkdir(parents=True)
            try:
                data = json.loads(to_json(build(content) or {}))
                files = self.digests(content, kind)
                seal = None if data.pop(PROVISIONAL, False) else fingerprint([data, files])
                write_json(partial / ENTRY_RECORD, {"data": data, "files": files, "seal": seal})
                shutil.rmtree(home, ignore_errors=True)
                partial.rename(home)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
        return CacheEntry(home / "files", data, files, cached=False)

    def find(self, kind: str, key: Any) -> CacheEntry | None:
        home = self.home(kind, key)
        record = read_json(home / ENTRY_RECORD)
        if record.get("seal") != fingerprint([record.get("data"), record.get("files")]):
            return None
        try:
            if self.digests(home / "files", kind) != record["files"]:
                return None
        except OSError:
            return None
        with suppress(OSError):  # another user's entry
            os.utime(home)  # its last use, for pruning
        return CacheEntry(home / "files", record["data"], record["files"], cached=True)

    def home(self, kind: str, key: Any) -> Path:
        return self.root / kind / fingerprint(key)

    def lock(self, path: Path) -> BaseFileLock:
        """The lock, between processes, on an entry or on any other path."""
        name = str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "locks" / fingerprint(name))

    def homes(self) -> Iterator[Path]:
        """Each entry's folder, unfinished ones too. What else lies in the cache is not tfzoo's."""
        return filter(_is_home, sorted(self.root.glob("*/*")))

    def memos(self) -> Iterator[Path]:
        """Each file that remembers a digest."""
        return notes_in(self.root / "digests", "sha256", *_METHODS.values())

    def digests(self, folder: Path, kind: str = "") -> dict[str, str]:
        method = _METHODS.get(kind, "sha256")
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        return {file.relative_to(folder).as_posix(): self.digest(file, method) for file in files}

    def digest(self, file: Path, method: str = "sha256") -> str:
        """A file's digest, remembered until the file is touched."""
        status = file.stat()
        state = (status.st_dev, status.st_ino, status.st_size)
        memo = self.home("digests", [*state, status.st_mtime_ns, status.st_ctime_ns])
        large = status.st_size >= _WORTH_REMEMBERING
        if large and (known := read_json(memo).get(method)):
            return known
        # A second write within one tick of the file system's clock would leave no trace.
        tick = 2e7 if status.st_ctime_ns % 10**9 else 2e9
        settled = time.time_ns() - status.st_ctime_ns > tick
        digest = _digest(file, method)
        if large and settled:
            with suppress(OSError):  # a read-only cache only costs time
                memo.parent.mkdir(parents=True, exist_ok=True)
                write_json(memo, {method: digest})
        return digest


def notes_in(folder: Path, *keys: str) -> Iterator[Path]:
    """Yields tfzoo's small files there, which are named by a fingerprint and have such keys."""
    for path in folder.glob("*"):
        if _FINGERPRINT.fullmatch(path.name) and set() < set(read_json(path)) <= set(keys):
            yield path


def _digest(file: Path, method: str) -> str:
    with file.open("rb") as stream:
        if method == "sha256":
            return hashlib.file_digest(stream, method).hexdigest()
        chunks = iter(lambda: stream.read(1 << 18), b"")
        return f"{reduce(google_crc32c.extend, chunks, 0):08x}-{stream.tell()}"


def _is_home(path: Path) -> bool:
    """Returns whether the folder has the name and the layout that tfzoo gives to its own."""
    if path.is_symlink() or not path.is_dir():
        return False
    if path.parent.name == "launches":
        return bool(_LAUNCH.fullmatch(path.name))
    if not _FINGERPRINT.fullmatch(path.stem):
        return False
    if path.suffix:
        return path.suffix in (".partial", ".resume")
    return {child.name for child in path.glob("*")} <= {"files", ENTRY_RECORD}
