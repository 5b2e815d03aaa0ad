"""`python -m tfzoo` is the `tfzoo` command."""

import sys

from tfzoo.cli import main

if __name__ == "__main__":
    sys.exit(main())
