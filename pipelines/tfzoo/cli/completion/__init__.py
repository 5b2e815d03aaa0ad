"""Tab completion, which is switched on as for any Hydra application: `tfzoo -sc install=bash`."""

import os
import shlex
import sys
from collections.abc import Collection
from pathlib import Path

from tfzoo.display import console
from tfzoo_runtime.errors import TfzooError

FLAGS = ("-sc", "--shell-completion")
_UNINSTALL = {
    "bash": "complete -p python 2>&1 | grep -q _tfzoo && complete -r python\n"
    "complete -r tfzoo; unset -f _tfzoo",
    "zsh": "compdef -d tfzoo; unfunction _tfzoo",
    "fish": "complete -e -c tfzoo; functions -e __tfzoo",
}
_USAGE = """\
-sc takes install=SHELL or uninstall=SHELL. Put the line for your shell in its start-up file:
  eval "$(tfzoo -sc install=bash)"
  eval "$(tfzoo -sc install=zsh)"
  tfzoo -sc install=fish | source"""


def main(argv: list[str], verbs: Collection[str]) -> int:
    """Prints a shell's script, or answers that script's query about the line in `COMP_LINE`."""
    action, _, shell = " ".join(argv).partition("=")
    if shell not in _UNINSTALL or action not in ("install", "uninstall", "query"):
        raise TfzooError(_USAGE)
    if action == "install":
        script = (Path(__file__).parent / f"script.{shell}").read_text("utf-8")
        # Hydra's own applications are completed under `python` when they are run as a script.
        as_script = shell == "bash" and sys.argv[0].endswith("run.py")
        names = "tfzoo python" if as_script else "tfzoo"
        console.say(script.replace("NAMES", names).replace("TFZOO", _command()))
    elif action == "uninstall":
        console.say(_UNINSTALL[shell])
    else:
        from tfzoo.cli.completion.candidates import candidates

        for candidate in candidates(os.environ.get("COMP_LINE", ""), verbs):
            console.say(candidate)
    return 0


def _command() -> str:
    """Returns the words that start this very installation, from any folder."""
    return shlex.join([sys.executable, "-P", "-m", "tfzoo"])
