import shutil

import pytest

from tests.support.releases import STORED


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of what release 0.1.0 wrote, as the working directory."""
    root = shutil.copytree(STORED, tmp_path / "stored")
    monkeypatch.chdir(root)
    return root
