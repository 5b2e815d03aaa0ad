"""What tfzoo loads, sets up and asks of OpenVINO."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.support.graphs import Net, assert_close, conv
from tests.support.myriad_layers import SHAPE
from tfzoo.storage import paths
from tfzoo.targets.toolchain import Toolchain
from tfzoo.tf import tf
from tfzoo_runtime import openvino as engine
from tfzoo_runtime.errors import TfzooError


def test_the_runtime_loads_no_telemetry_tensorflow_or_hydra(tmp_path):
    code = (
        "import sys, tfzoo_runtime.openvino\n"
        "heavy = ('telemetry', 'tensorflow', 'hydra', 'openvino.tools.')\n"
        "assert not [name for name in sys.modules if any(word in name for word in heavy)]"
    )
    environment = os.environ | {"HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())


def test_a_failed_set_up_leaves_nothing_and_the_next_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "user_cache", lambda: tmp_path)
    attempts = []

    def install(self):
        self.folder.mkdir()
        attempts.append(self.folder)
        if len(attempts) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Toolchain, "_install", install)
    tools = Toolchain("trial", ("a-package",))
    with pytest.raises(KeyboardInterrupt):
        tools.set_up()
    assert not tools.folder.exists()
    tools.folder.mkdir()  # as a killed process would leave it
    tools.set_up()
    tools.set_up()
    assert len(attempts) == 2


def test_only_device_parts_go_to_the_device(tmp_path, monkeypatch):
    net = Net(lambda x: tf.sin(conv(x)), SHAPE)
    built = net.write(tmp_path, shaves=4)
    core, asked = engine._core(), []

    def compile_model(model, device, options):
        asked.append((device, options.get("MYRIAD_NUMBER_OF_SHAVES")))
        return core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    stand_in = SimpleNamespace(
        available_devices=["CPU", "MYRIAD.1.2-ma2480"],
        read_model=core.read_model,
        get_property=core.get_property,
        compile_model=compile_model,
    )
    monkeypatch.setattr(engine, "_core", lambda: stand_in)
    run = engine.open_engine(built.folder, built.written.runtime, "MYRIAD")
    assert asked == [("MYRIAD", "4"), ("CPU", None)]
    assert_close(run(net.feeds), net.expected(), 5e-3)


def test_an_absent_device_and_a_damaged_part_are_explained(tmp_path):
    built = Net(conv, SHAPE).write(tmp_path)
    with pytest.raises(TfzooError, match=r"no MYRIAD device.*2022\.3"):
        engine.open_engine(built.folder, built.written.runtime, "MYRIAD")
    (built.folder / "device_0.bin").write_bytes(b"1")
    with pytest.raises(TfzooError, match=r"device_0\.xml cannot be read"):
        engine.open_engine(built.folder, built.written.runtime, None)


def test_a_toolchain_imports_nothing_from_the_working_folder(tmp_path, monkeypatch):
    def install(self):
        (self.folder / "bin").mkdir(parents=True)
        (self.folder / "bin/python").symlink_to(os.path.realpath(sys.executable))

    monkeypatch.setattr(paths, "user_cache", lambda: tmp_path / "cache")
    monkeypatch.setattr(Toolchain, "_install", install)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "colorsys.py").write_text("print('shadowed')")
    done = Toolchain("trial", ()).run(["-c", "import colorsys"])
    assert (done.returncode, done.stdout) == (0, "")
