"""Notes on this machine which cache a result came through, since the result names no folder."""

from contextlib import suppress
from pathlib import Path

from tfzoo.storage import paths
from tfzoo.storage.cache import Cache, fingerprint
from tfzoo.storage.files import read_json, write_json

PLACES = "other-caches"


def remember(key: str, cache: Cache) -> None:
    if _note(key).exists() or cache.folder != Cache().folder:  # anew, as pruning goes by its age
        with suppress(OSError):  # `evaluate` can still be told the folder
            _note(key).parent.mkdir(parents=True, exist_ok=True)
            write_json(_note(key), {"folder": cache.folder})


def recall(key: str) -> Cache:
    """Returns the cache that was last noted for the key, or else the user's."""
    return Cache(read_json(_note(key)).get("folder"))


def _note(key: str) -> Path:
    return paths.user_cache() / PLACES / fingerprint(key)
