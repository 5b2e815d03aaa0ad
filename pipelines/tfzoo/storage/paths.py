"""Where the bundled data and the user's cache are."""

from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parents[1]
RUNTIME = PACKAGE.with_name("tfzoo_runtime")
# A wheel holds conf/ and zoo/ in a folder of the package; a checkout holds them at its top.
_DATA = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
CONF = _DATA / "conf"
ZOO = _DATA / "zoo"


def user_cache() -> Path:
    return platformdirs.user_cache_path("tfzoo")
