"""The argument parser that every verb starts from."""

import argparse

from tfzoo.compose.flags import FlagParser


class Parser(FlagParser):
    """A parser that shows its help as written, and takes no abbreviated flag."""

    def __init__(self, prog: str, description: str, epilog: str | None = None) -> None:
        super().__init__(
            prog=prog,
            description=description,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
