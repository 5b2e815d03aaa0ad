"""The package's shape, as docs/contributing.md gives it. `make lint` checks its imports."""

import re
from pathlib import Path

import pytest
import yaml

from tfzoo.storage import paths

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "pipelines" / "tfzoo"


@pytest.mark.parametrize("part", ["sources", "graph", "passes", "pipeline", "checking"])
def test_the_pipeline_knows_no_family_by_name(part):
    files = (paths.CONF / "model").glob("*.yaml")
    families = {yaml.safe_load(path.read_text()).get("family") for path in files} - {None}
    named = re.compile("|".join(rf"\b{family}\b" for family in families), re.IGNORECASE)
    modules = list((PACKAGE / part).rglob("*.py"))
    assert modules
    assert not [path for path in modules if named.search(path.read_text())]
