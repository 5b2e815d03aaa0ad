"""`tfzoo cache`: what the cache holds, and pruning it."""

import shutil
import time
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from tfzoo import console
from tfzoo.cli.arguments import Parser
from tfzoo.errors import TfzooError

if TYPE_CHECKING:
    from tfzoo.cache import Cache

_DAY = 24 * 3600


def main(argv: list[str]) -> int:
    parser = Parser("tfzoo cache", "Show the cache, or prune what has not been used lately.")
    parser.add_argument("words", nargs="*", metavar="show | prune | cache=DIR")
    parser.add_argument("--days", type=float, default=30, help="prune what is unused for longer")
    parser.add_argument("--all", action="store_true", help="prune all that is not being built")
    arguments = parser.parse_intermixed_args(argv)
    folder = None
    for word in arguments.words:
        if word.startswith("cache="):
            folder = word.removeprefix("cache=").strip("'\"")
        elif word not in ("show", "prune"):
            raise TfzooError(f"tfzoo cache takes show, prune and cache=DIR, not '{word}'.")

    from tfzoo.cache import Cache

    cache = Cache(folder)
    if "prune" in arguments.words:
        _prune(cache, 0 if arguments.all else arguments.days)
    _show(cache)
    return 0


def _prune(cache: "Cache", days: float) -> None:
    from filelock import Timeout

    now, count, freed = time.time(), 0, 0
    for home in cache.homes():
        # No lock tells whether a launcher is still at work.
        patience = max(days, 7) if home.parent.name == "launches" else days
        try:
            with cache.lock(home.with_suffix("")).acquire(blocking=False):
                if home.suffix == ".partial" or now - home.stat().st_mtime >= patience * _DAY:
                    count, freed = count + 1, freed + _size(home)
                    shutil.rmtree(home)
        except (Timeout, FileNotFoundError):
            continue
    for memo in cache.root.glob("digests/*"):
        if now - memo.stat().st_mtime >= days * _DAY:
            memo.unlink(missing_ok=True)
    console.say(f"Pruned {count} entries, {console.size(freed)}\n")


def _show(cache: "Cache") -> None:
    sizes = defaultdict(list)
    for home in cache.homes():
        sizes[home.parent.name].append(_size(home))
    sizes["total"] = [size for each in sizes.values() for size in each]
    console.say(f"Cache: {cache.folder}")
    rows = [(kind, str(len(each)), console.size(sum(each))) for kind, each in sizes.items()]
    console.table([("kind", "entries", "size"), *rows])


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
