"""`python run.py ...` is the `tfzoo` command, for a checkout."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    environment = Path(__file__).resolve().parent / ".venv"
    python = environment / "bin" / "python"
    if find_spec("tfzoo") is None:
        if not python.exists() or Path(sys.prefix).resolve() == environment.resolve():
            sys.exit("tfzoo is not installed. Run `make demo` or `pip install -e .` first.")
        os.execv(python, [str(python), *sys.argv])  # the environment that `make` set up

    from tfzoo.cli import main

    sys.exit(main())
