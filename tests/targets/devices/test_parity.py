"""`parity` checks a device against the outputs that a result stores. The emulator is the device."""

import json
import shutil
import sys
from types import SimpleNamespace

import depthai
import numpy as np
import pytest

from tests.support.graphs import conv
from tests.targets.devices.models import Source, needs_compiler
from tests.targets.devices.stand_in import Camera2, Message
from tfzoo import TfzooError, cli, load
from tfzoo_runtime import check_parity
from tfzoo_runtime.blob import Emulator
from tfzoo_runtime.cli import main
from tfzoo_runtime.reference import Reference


@needs_compiler
@pytest.mark.parametrize("command", [main, cli.main])
def test_both_commands_print_parity_and_latency(camera, detector, command, capsys):
    assert command(["parity", str(camera.folder), "--device", "emulator", "--runs", "2"]) == 0
    printed = capsys.readouterr().out
    assert "passed on emulator, against the source" in printed and "over 2 calls" in printed
    assert command(["parity", str(detector.folder), "--device=emulator", "--runs=1", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["verdict"], found["outputs"][0]["tensor"]) == ("passed", "the list of detections")


@needs_compiler
@pytest.mark.parametrize("right_calls", [0, 1])
def test_a_device_that_goes_wrong_fails(camera, monkeypatch, capsys, right_calls):
    run, calls = Emulator.__call__, []

    def faulty(self, *arguments):
        calls.append(run(self, *arguments))
        return {
            name: y if len(calls) <= right_calls else y[:, ::-1] for name, y in calls[-1].items()
        }

    monkeypatch.setattr(Emulator, "__call__", faulty)
    assert main(["parity", str(camera.folder), "--device=emulator", "--runs=1"]) == 1
    assert "failed on emulator" in capsys.readouterr().out


@needs_compiler
def test_an_oak_gets_the_blobs_bytes(camera, detector, monkeypatch):
    monkeypatch.setenv("DEPTHAI_PROTOCOL", "usb")
    monkeypatch.setenv("DEPTHAI_TELEMETRY", "0")
    monkeypatch.setattr(depthai, "NNData", Message)
    for result in (camera, detector):
        monkeypatch.setattr(depthai, "Device", Camera2(result.folder / "device_0.blob"))
        assert check_parity(result, "OAK", runs=1).verdict == "passed"


@needs_compiler
def test_only_a_real_devices_time_stands_beside_the_estimate(camera, monkeypatch, capsys):
    monkeypatch.setenv("DEPTHAI_PROTOCOL", "usb")
    monkeypatch.setenv("DEPTHAI_TELEMETRY", "0")
    monkeypatch.setattr(depthai, "NNData", Message)
    monkeypatch.setattr(depthai, "Device", Camera2(camera.folder / "device_0.blob"))
    assert main(["parity", str(camera.folder), "--device=OAK", "--runs=1"]) == 0
    estimate = f"Estimate {camera.manifest['myriad']['estimated_ms']:.2f} ms estimated"
    assert f"with USB and any host parts\n{estimate}" in capsys.readouterr().out
    assert check_parity(camera, "emulator", runs=1).estimate is None


@needs_compiler
@pytest.mark.parametrize(
    ("device", "gain", "verdict"),
    [("OAK", 1.06, "passed"), ("OAK", 1.15, "failed"), ("emulator", 1.06, "failed")],
)
def test_only_a_real_device_is_allowed_its_kernels_rounding(
    camera, monkeypatch, device, gain, verdict
):
    run = Emulator.__call__

    def rounding(self, *arguments):
        return {name: gain * y for name, y in run(self, *arguments).items()}

    monkeypatch.setenv("DEPTHAI_PROTOCOL", "usb")
    monkeypatch.setenv("DEPTHAI_TELEMETRY", "0")
    monkeypatch.setattr(Emulator, "__call__", rounding)
    monkeypatch.setattr(depthai, "NNData", Message)
    monkeypatch.setattr(depthai, "Device", Camera2(camera.folder / "device_0.blob"))
    assert check_parity(camera, device, runs=1).verdict == verdict


@needs_compiler
def test_depthai_3_is_refused_an_input_that_it_would_drop(convert, tmp_path, monkeypatch):
    source = Source(tmp_path, lambda x: conv(x[:, ::16, ::16], 4), shape=(1, 704, 800, 6))
    result = convert(source, "ir_myriad", "verify.enabled=false", "benchmark.enabled=false")
    assert "'depthai<3'" in (result.folder / "README.md").read_text()
    monkeypatch.setenv("DEPTHAI_PROTOCOL", "usb")
    monkeypatch.setenv("DEPTHAI_TELEMETRY", "0")
    monkeypatch.setitem(sys.modules, "depthai", SimpleNamespace(__version__="3.2.0"))
    with pytest.raises(TfzooError, match=r"takes 6\.4 MiB a call.*'depthai<3'"):
        load(result, "OAK")


def test_a_quantised_result_is_held_to_its_own_outputs(convert, source, tmp_path):
    pytest.importorskip("ai_edge_litert")
    samples = np.random.default_rng(0).normal(size=(40, 12, 16, 3)).astype(np.float32)
    np.savez(tmp_path / "real.npz", **{"x:0": samples})
    result = convert(
        source, "tflite", "target.precision=int8", f"model.data={tmp_path / 'real.npz'}"
    )
    found = check_parity(result, runs=1)
    assert (found.verdict, found.outputs[0].error) == ("passed", 0)
    assert "INT8" in found.reference


def test_a_missing_or_damaged_reference_is_explained(convert, source, tmp_path, capsys):
    folder = shutil.copytree(convert(source, "frozen_pb").folder, tmp_path / "copy")
    stored = folder / "reference.npz"
    stored.write_bytes(stored.read_bytes()[:200])
    assert main(["parity", str(folder)]) == 1
    assert "reference.npz is damaged" in capsys.readouterr().err
    stored.unlink()
    assert main(["parity", str(folder)]) == 1
    assert "verify.enabled left on" in capsys.readouterr().err


def test_a_reference_keeps_any_bytes_and_any_name(tmp_path):
    inputs = {"a/b:0": np.array([[b"\xff\x00", b""]], object), "about": np.array(3, np.int32)}
    Reference(inputs, {"a/b:0": np.ones(2)}, "a test", "elements", 0.1).save(tmp_path)
    read = Reference.open(tmp_path)
    assert read.inputs["a/b:0"].tolist() == [[b"\xff\x00", b""]]
    assert (read.inputs["about"].shape, read.inputs["about"].dtype) == ((), np.int32)
    assert (read.outputs["a/b:0"].tolist(), read.tolerance) == ([1, 1], 0.1)
