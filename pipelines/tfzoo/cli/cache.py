"""`tfzoo cache` shows what the cache holds, and prunes it."""

from tfzoo.cli.arguments import Parser
from tfzoo.display import console
from tfzoo_runtime.errors import TfzooError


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

    from tfzoo.storage.cache import Cache
    from tfzoo.storage.cache_upkeep import entry_sizes, prune

    cache = Cache(folder)
    if "prune" in arguments.words:
        freed = prune(cache, 0 if arguments.all else arguments.days)
        console.say(f"Pruned {len(freed)} entries, {console.size(sum(freed))}\n")
    console.say(f"Cache: {cache.folder}")
    _show(entry_sizes(cache))
    return 0


def _show(sizes: dict[str, list[int]]) -> None:
    sizes = sizes | {"total": [size for each in sizes.values() for size in each]}
    rows = [(kind, str(len(each)), console.size(sum(each))) for kind, each in sizes.items()]
    console.table([("kind", "entries", "size"), *rows])
