"""`tfzoo parity` is the runtime's verb of that name."""

from tfzoo.cli.arguments import Parser
from tfzoo_runtime.cli import parity


def parser() -> Parser:
    flags = Parser("tfzoo parity", parity.SUMMARY)
    parity.add_arguments(flags)
    return flags


def main(words: list[str]) -> int:
    return parity.run(parser().parse_args(words))
