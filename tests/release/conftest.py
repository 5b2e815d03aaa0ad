import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored"
STORED_ZOO = Path(__file__).parent / "stored_0.2.0"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of what release 0.1.0 wrote, as the working directory."""
    root = shutil.copytree(STORED, tmp_path / "stored")
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def stored_zoo(tmp_path, monkeypatch):
    """A copy of what release 0.2.0 wrote, as the working directory."""
    root = shutil.copytree(STORED_ZOO, tmp_path / "stored")
    monkeypatch.chdir(root)
    return root
