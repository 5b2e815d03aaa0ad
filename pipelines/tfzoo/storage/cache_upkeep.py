"""Measures and prunes the cache."""

import shutil
import time
from collections import defaultdict
from pathlib import Path

from filelock import Timeout

from tfzoo.storage.cache import Cache

_DAY = 24 * 3600
_LAUNCH_DAYS = 7  # no lock tells whether a launcher is still at work


def entry_sizes(cache: Cache) -> dict[str, list[int]]:
    """Returns the bytes of each entry, by the entries' kind."""
    sizes = defaultdict(list)
    for home in cache.homes():
        sizes[home.parent.name].append(_size(home))
    return dict(sizes)


def prune(cache: Cache, days: float) -> list[int]:
    """Deletes the entries that are unfinished or unused for so long, and returns their sizes."""
    now, freed = time.time(), []
    for home in cache.homes():
        days_kept = max(days, _LAUNCH_DAYS) if home.parent.name == "launches" else days
        try:
            with cache.lock(home.with_suffix("")).acquire(blocking=False):
                if home.suffix == ".partial" or now - home.stat().st_mtime >= days_kept * _DAY:
                    freed.append(_size(home))
                    shutil.rmtree(home)
        except (Timeout, FileNotFoundError):  # it is being built, or another prune took it
            continue
    for digest in cache.memos():
        if now - digest.stat().st_mtime >= days * _DAY:
            digest.unlink(missing_ok=True)
    return freed


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
