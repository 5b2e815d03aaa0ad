"""The flags of a conversion, which the command line and `tfzoo.convert` both read."""

import argparse
from typing import NoReturn

from tfzoo_runtime.errors import TfzooError


class FlagParser(argparse.ArgumentParser):
    """An argument parser that raises TfzooError where argparse would end the process."""

    def error(self, message: str) -> NoReturn:
        raise TfzooError(f"{message}. See `{self.prog} --help`.")

    def add_conversion_flags(self) -> None:
        self.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="a config override")
        self.add_argument(
            "-m", "--multirun", action="store_true", help="sweep over a,b and glob(*)"
        )
        self.add_config_dir()
        self.add_argument("-c", "--cfg", choices=["job"], help="print the config, and do not run")

    def add_config_dir(self) -> None:
        self.add_argument(
            "--config-dir",
            "-cd",
            action="append",
            default=[],
            metavar="DIR",
            help="also read DIR/model/*.yaml and DIR/target/*.yaml",
        )
