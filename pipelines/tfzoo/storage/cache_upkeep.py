"""Measures and prunes the cache."""

import os
import shutil
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from tfzoo.storage.cache import Cache, notes_in
from tfzoo.storage.cache_places import PLACES
from tfzoo.storage.files import read_json
from tfzoo.storage.ownership import RECEIPTS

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
    _prune_notes(cache, now - days * _DAY)
    return freed


def _prune_notes(cache: Cache, oldest: float) -> None:
    """Deletes the small files that are older, or tell of a place that is gone.

    A receipt of a file that is still there stays, or that file would count as the user's.
    """
    places = notes_in(cache.folder / PLACES, "folder")
    for note in (*cache.memos(), *places, *notes_in(cache.folder / RECEIPTS, "sha256", "file")):
        with suppress(FileNotFoundError):  # another prune took it
            told = read_json(note)
            place = told.get("file", told.get("folder"))
            is_gone = place is not None and not os.path.lexists(str(place))
            if is_gone or ("file" not in told and note.stat().st_mtime <= oldest):
                note.unlink()


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
