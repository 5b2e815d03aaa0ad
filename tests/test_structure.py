"""The package's shape, as docs/architecture.md gives it."""

import ast
import re
from pathlib import Path

import pytest
import yaml

from tfzoo import paths

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "pipelines" / "tfzoo"
# From the top down. A module imports only from its own entry and from lower lines.
LAYERS = [
    "api",
    "cli",
    "fleet",
    "inspection",
    "pipeline",
    "compose",
    "targets",
    "evaluate+data",
    "tasks analysis",
    "passes runtime sources.download",
    "frozen tf ov",
    "graph",
    "sources config cache",
    "console ports storage records",
    "errors limits overlap paths",
]
PLACES = {
    name: (depth, entry)
    for depth, line in enumerate(LAYERS)
    for entry in line.split()
    for name in entry.split("+")
}
MODULES = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"})


def place_of(module):
    return PLACES[max((n for n in PLACES if f"{module}.".startswith(f"{n}.")), key=len)]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_go_one_way():
    upward = []
    for path in MODULES:
        depth, entry = place_of(".".join(path.relative_to(PACKAGE).with_suffix("").parts))
        for name in imports_of(path):
            if name.startswith("tfzoo."):
                other_depth, other = place_of(name.removeprefix("tfzoo."))
                if other != entry and other_depth <= depth:
                    upward.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert not upward


@pytest.mark.parametrize("part", ["sources", "graph", "passes", "pipeline", "evaluate"])
def test_the_pipeline_knows_no_family_by_name(part):
    files = (paths.CONF / "model").glob("*.yaml")
    families = {yaml.safe_load(path.read_text()).get("family") for path in files} - {None}
    named = re.compile("|".join(rf"\b{family}\b" for family in families), re.IGNORECASE)
    assert not [path for path in (PACKAGE / part).rglob("*.py") if named.search(path.read_text())]
