"""The flags that a conversion and the verbs share."""

import argparse
from typing import NoReturn

from tfzoo.errors import TfzooError


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str | None = None) -> None:
        super().__init__(
            prog=prog,
            description=description,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise TfzooError(f"{message}. See `{self.prog} --help`.")

    def add_overrides(self) -> None:
        self.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="a config override")

    def add_config_dir(self) -> None:
        self.add_argument(
            "--config-dir",
            "-cd",
            action="append",
            default=[],
            metavar="DIR",
            help="also read DIR/model/*.yaml and DIR/target/*.yaml",
        )
