import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of what the release wrote, as the working directory."""
    root = shutil.copytree(STORED, tmp_path / "stored")
    monkeypatch.chdir(root)
    return root
