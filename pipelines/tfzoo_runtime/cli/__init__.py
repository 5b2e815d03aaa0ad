"""The `tfzoo-runtime` command: the verbs that need no conversion."""

from __future__ import annotations

import argparse
import sys

from tfzoo_runtime.cli import parity, predict
from tfzoo_runtime.errors import TfzooError, debugging
from tfzoo_runtime.version import __version__

_VERBS = {"predict": predict, "parity": parity}


def main(argv: list[str] | None = None) -> int:
    """Runs the command on these arguments, or on the process's, and returns its exit code."""
    parser = argparse.ArgumentParser("tfzoo-runtime", description="Run a result of tfzoo.")
    parser.add_argument("--version", action="version", version=f"tfzoo-runtime {__version__}")
    verbs = parser.add_subparsers(dest="verb", required=True)
    for name, verb in _VERBS.items():
        verb.add_arguments(verbs.add_parser(name, help=verb.SUMMARY, description=verb.SUMMARY))
    arguments = parser.parse_args(argv)
    try:
        return int(_VERBS[arguments.verb].run(arguments))
    except KeyboardInterrupt:
        return 130
    except (TfzooError, OSError) as error:
        if debugging():
            raise
        print(error, file=sys.stderr)
        return 1
