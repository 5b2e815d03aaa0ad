"""`tfzoo restore` makes an earlier version of a zoo's result the current one."""

from tfzoo.cli.arguments import Parser
from tfzoo.display import console

_DESCRIPTION = """\
Make an earlier version of a result the current one again. `tfzoo pull ZOO` lists the versions.

  tfzoo restore ZOO MODEL/TARGET             the version before the current one
  tfzoo restore ZOO MODEL/TARGET@VERSION     any version that is kept"""


def parser() -> Parser:
    flags = Parser("tfzoo restore", _DESCRIPTION)
    flags.add_argument("zoo", metavar="ZOO", help="the out= of `tfzoo rebuild`")
    flags.add_argument("name", metavar="MODEL/TARGET")
    flags.add_argument("--cache", metavar="DIR", help="the rebuild's cache, which holds its locks")
    return flags


def main(argv: list[str]) -> int:
    arguments = parser().parse_keys_as_flags(argv, "cache")

    from tfzoo.zoo.fetching.restore import restore

    result = restore(arguments.zoo, arguments.name, cache=arguments.cache)
    console.say(f"{result.folder} holds version {result.record.version} again.")
    console.say(
        "The next rebuild converts the model's source anew. "
        "Put the good checkpoint back, or have any other one refused with gate.source=true."
    )
    return 0
