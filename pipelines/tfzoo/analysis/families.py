"""Which family's model file suits a checkpoint."""

import re
from collections.abc import Iterable

import yaml

from tfzoo.storage.paths import CONF

_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader  # C's is far faster


def fitting_family(names: Iterable[str]) -> str | None:
    """Returns the family with the most `signs`, of those whose signs all occur in the names."""
    text = "\n".join(names)
    fitting = []
    for path in sorted((CONF / "model").glob("*.yaml")):
        model = yaml.load(path.read_text(encoding="utf-8"), _LOADER)
        signs = model.get("signs")
        if signs and model.get("family") and all(re.search(sign, text, re.M) for sign in signs):
            fitting.append((len(signs), model["family"]))
    return max(fitting)[1] if fitting else None
