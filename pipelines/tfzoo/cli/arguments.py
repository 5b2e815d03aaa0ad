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

    def parse_keys_as_flags(self, argv: list[str], *keys: str) -> argparse.Namespace:
        """Returns the arguments, taking `out=DIR` for `--out DIR`, as a conversion does."""
        starts = tuple(f"{key}=" for key in keys)
        return self.parse_intermixed_args([f"--{w}" if w.startswith(starts) else w for w in argv])
