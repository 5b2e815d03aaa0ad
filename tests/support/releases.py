"""Where the results that earlier releases wrote are kept."""

from pathlib import Path

STORED = Path(__file__).parents[1] / "release" / "stored"
STORED_ZOO = STORED.with_name("stored_0.2.0")
