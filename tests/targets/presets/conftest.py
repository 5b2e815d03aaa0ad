import runpy
import sys

import numpy as np
import pytest
from PIL import Image

from tests.targets.devices.conftest import as_classifier, convert, source
from tests.targets.presets.models import pictures

__all__ = ["as_classifier", "convert", "source"]


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Settings for INT8 on 60 pictures. The networks are random, so their classes nearly tie."""
    folder = tmp_path_factory.mktemp("pictures")
    for number, pixels in enumerate(pictures(60)):
        Image.fromarray(pixels).save(folder / f"{number}.png")
    return f"model.data={folder}", "benchmark.max_drop=0.3"


@pytest.fixture(scope="session")
def photo(tmp_path_factory):
    file = tmp_path_factory.mktemp("photo") / "photo.png"
    Image.fromarray(np.repeat(pictures(61)[-1], 2, axis=0)).save(file)
    return file


@pytest.fixture
def run_program(monkeypatch, capsys, tmp_path):
    """Runs a result's program, with these modules in place of the device's libraries."""

    def run(file, *arguments, modules):
        capsys.readouterr()
        monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)
        monkeypatch.setattr(sys, "argv", [str(file), *map(str, arguments)])
        for name, module in modules.items():
            monkeypatch.setitem(sys.modules, name, module)
        runpy.run_path(str(file), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run
