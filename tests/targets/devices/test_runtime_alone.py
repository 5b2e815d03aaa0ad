"""The runtime needs neither tfzoo nor a recent Python."""

import ast
import os
import shutil
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest

from tests.targets.devices.models import needs_compiler
from tfzoo.storage import paths
from tfzoo_runtime import load, openvino
from tfzoo_runtime.errors import TfzooError

_ONLY_NUMPY = """
import sys
sys.modules.update(dict.fromkeys(["tfzoo", "openvino", "tensorflow", "PIL", "scipy", "depthai"]))
import numpy, tfzoo_runtime, tfzoo_runtime.cli
print(tfzoo_runtime.load(sys.argv[1])({"frame": numpy.zeros([1, 3, 12, 16], "uint8")})["y"].sum())
"""
# A Python 3.8 that has OpenVINO 2022.3.2, Pillow and NumPy.
OLD_PYTHON = os.environ.get("TFZOO_OLD_PYTHON")


def test_its_distribution_requires_only_numpy_and_python_3_8():
    project = tomllib.loads((paths.RUNTIME.parent / "pyproject.toml").read_text())["project"]
    assert (project["dependencies"], project["requires-python"]) == (["numpy"], ">=3.8")
    for file in paths.RUNTIME.rglob("*.py"):
        ast.parse(file.read_text("utf-8"), file, feature_version=(3, 8))


@needs_compiler
def test_a_blob_runs_with_numpy_alone(camera):
    command = [sys.executable, "-c", _ONLY_NUMPY, camera.folder / "device_0.blob"]
    assert float(subprocess.check_output(command)) == pytest.approx(1, abs=0.01)


def test_a_missing_engine_is_named(convert, source, monkeypatch):
    folder = convert(source, "frozen_pb").folder
    for name in ("tfzoo_runtime.frozen_pb", "tfzoo_runtime.tf"):
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(TfzooError, match="pip install tensorflow"):
        load(folder)


def test_a_plugin_gets_no_key_that_it_does_not_list(convert, source, monkeypatch):
    folder, core, given = convert(source, "ir").folder, openvino._core(), []

    def compile_model(model, device, options):
        given.append(options)
        return core.compile_model(model, device)

    for listed in ({"INFERENCE_PRECISION_HINT": "RW"}, {"PERF_COUNT": "RW"}):
        plugin = SimpleNamespace(
            read_model=core.read_model,
            compile_model=compile_model,
            get_property=lambda *_, listed=listed: listed,
        )
        monkeypatch.setattr(openvino, "_core", lambda plugin=plugin: plugin)
        load(folder)
    assert given == [{"INFERENCE_PRECISION_HINT": "f32"}, {}]


@needs_compiler
@pytest.mark.skipif(not OLD_PYTHON, reason="TFZOO_OLD_PYTHON is not set")
def test_it_runs_on_an_old_python(camera, detector, tmp_path):
    shutil.copytree(paths.RUNTIME, tmp_path / paths.RUNTIME.name)

    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([OLD_PYTHON, *words], env=environment, text=True)

    for result in (camera, detector):
        for device in ("CPU", "emulator"):
            printed = run(
                "-m", "tfzoo_runtime", "parity", result.folder, "--runs=1", "--device", device
            )
            assert f"passed on {device}" in printed
        assert run(result.folder / "example.py")
