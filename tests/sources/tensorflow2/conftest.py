import shutil
from functools import cache
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def saved_by(tmp_path_factory):
    """The folder of the files that `old_keras.py` wrote with one release."""

    @cache
    def unpacked(release):
        folder = tmp_path_factory.mktemp(release)
        shutil.unpack_archive(Path(__file__).parent / "stored" / f"{release}.zip", folder)
        return folder

    return unpacked
