"""`tfzoo scrub` removes the private data that an earlier release stored."""

from tfzoo.cli import options
from tfzoo.cli.arguments import Parser
from tfzoo.display import console
from tfzoo_runtime.errors import TfzooError

_DESCRIPTION = """\
Remove the samples, file names, paths and URL secrets that releases up to 0.2.0 stored in a zoo
or a result. Every model and kept version stays. A result whose reference.npz was one of your
samples loses it, and so cannot take `tfzoo parity` until it is converted again."""


def parser() -> Parser:
    flags = Parser("tfzoo scrub", _DESCRIPTION)
    flags.add_argument("folder", type=options.path, metavar="DIR", help="a zoo, or one result")
    flags.add_argument("--cache", metavar="DIR", help="the rebuild's cache, which holds its locks")
    return flags


def main(argv: list[str]) -> int:
    arguments = parser().parse_keys_as_flags(argv, "cache")

    from tfzoo.storage.cache import Cache
    from tfzoo.storage.files import real_path
    from tfzoo.zoo import scrub
    from tfzoo.zoo.rebuild import index

    root, cache = real_path(arguments.folder), Cache(arguments.cache)
    if not root.is_dir():
        raise TfzooError(f"{root} is no folder. Give a zoo or a result.")
    found = scrub.findings(root)
    scrub.scrub(root, cache)
    index.refresh(root, cache)
    for folder, what in found.items():
        console.say(f"{folder}: removed {what}")
    console.say(f"{root} holds no private data of an earlier release.")
    return 0
