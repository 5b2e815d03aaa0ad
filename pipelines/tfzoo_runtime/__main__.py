"""`python -m tfzoo_runtime` is the `tfzoo-runtime` command."""

import sys

from tfzoo_runtime.cli import main

sys.exit(main())
