"""Each result's README and programs."""

import json
import runpy
import sys
import warnings

import depthai
import numpy as np
import pytest
from PIL import Image

import tfzoo
from tests.support.detectors import IMAGE as IMAGE_TENSOR
from tests.support.detectors import picture
from tests.targets.devices.models import (
    CLASSES,
    MEAN,
    SCALE,
    Source,
    as_frame,
    needs_compiler,
    photo,
)
from tests.targets.devices.stand_in import Camera2
from tfzoo_runtime.cli import main


@pytest.fixture
def run_program(monkeypatch, capsys):
    def run(file, *arguments):
        capsys.readouterr()
        for name, value in (("DEPTHAI_PROTOCOL", "usb"), ("DEPTHAI_TELEMETRY", "0")):
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(sys, "argv", [str(file), *map(str, arguments)])
        runpy.run_path(str(file), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def assert_names_the_best_class(line, source):
    (scores,) = source((photo() - MEAN) / SCALE)
    score, label = line.strip().split("  ")
    assert label == CLASSES[scores.argmax()]
    assert float(score) == pytest.approx(scores.max(), abs=5e-3)


@pytest.mark.parametrize(
    "target", ["frozen_pb", "saved_model", "ir", "ir_myriad", "onnx", "tflite"]
)
def test_the_example_and_the_runtime_classify_a_photo(
    convert, source, as_classifier, run_program, tmp_path, capsys, target
):
    for module in {"onnx": ["tf2onnx", "onnxruntime"], "tflite": ["ai_edge_litert"]}.get(
        target, []
    ):
        pytest.importorskip(module)
    no_blob = ["target.compile=false"] * (target == "ir_myriad")
    folder = convert(source, target, *as_classifier, *no_blob).folder
    Image.fromarray(photo()[0]).save(file := tmp_path / "photo.png")
    assert_names_the_best_class(run_program(folder / "example.py", file, "--device=CPU")[0], source)
    assert main(["predict", str(folder), str(file)]) == 0
    assert_names_the_best_class(capsys.readouterr().out.splitlines()[1], source)
    assert main(["parity", str(folder), "--runs=1"]) == 0
    readme = (folder / "README.md").read_text()
    assert "`x:0`" in readme and "(pixel - [120, 90, 30]) / [60, 50, 90]" in readme


def test_the_example_of_any_other_model_runs_on_arrays(convert, run_program, tmp_path):
    folder = convert(Source(tmp_path, lambda x: 2 * x, (1, 3)), "frozen_pb").folder
    np.savez(tmp_path / "x.npz", x=np.float32([[1, 2, 3]]))
    assert run_program(folder / "example.py", tmp_path / "x.npz") == [
        "y:0 float32 [1, 3] [2. 4. 6.]"
    ]
    assert run_program(folder / "example.py")[0].startswith("y:0 float32 [1, 3]")


def test_a_users_own_readme_stays_and_an_edited_page_raises_no_warning(convert, source, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    for _ in range(2):
        convert(source, "frozen_pb", out=tmp_path)
        assert (tmp_path / "README.md").read_text() == "mine"
        assert "`x:0`" in (tmp_path / "README_tfzoo.md").read_text()
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["files"].append({"path": "accuracy.html", "bytes": 1, "sha256": ""})
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "example.py").write_text("# edited")
    with warnings.catch_warnings(action="error", category=UserWarning):
        tfzoo.load(tmp_path)


@needs_compiler
def test_the_depthai_2_program_feeds_a_classifier(camera, source, run_program, monkeypatch):
    device = Camera2(camera.folder / "device_0.blob", as_frame(photo()))
    monkeypatch.setattr(depthai, "Device", device)
    (line,) = run_program(camera.folder / "example_depthai2.py")
    assert_names_the_best_class(line, source)
    (eye,) = [n for n in device.pipeline.getAllNodes() if isinstance(n, depthai.node.ColorCamera)]
    assert (eye.getPreviewSize(), eye.getInterleaved(), eye.getColorOrder().name) == (
        (16, 12),
        False,
        "BGR",
    )
    assert len(device.pipeline.getConnections()) == 2
    compile((camera.folder / "example_depthai3.py").read_text("utf-8"), "example", "exec")


@needs_compiler
def test_the_programs_of_a_detector_name_its_best_box(detector, run_program, monkeypatch, tmp_path):
    pixels = picture()[IMAGE_TENSOR]
    found = tfzoo.load(detector)(pixels)
    name = {1: "rectangle", 2: "ellipse"}[found["detection_classes:0"][0, 0]]
    device = Camera2(detector.folder / "device_0.blob", as_frame(pixels))
    monkeypatch.setattr(depthai, "Device", device)
    Image.fromarray(pixels[0]).save(tmp_path / "scene.png")
    (on_camera,) = run_program(detector.folder / "example_depthai2.py")
    _, on_host, *_ = run_program(detector.folder / "example.py", tmp_path / "scene.png")
    for line in (on_camera, on_host):
        assert line.split()[1] == name
        assert float(line.split()[0]) == pytest.approx(found["detection_scores:0"][0, 0], abs=0.02)


def test_the_example_and_the_runtime_ask_for_an_unknown_scale(
    convert, source, run_program, tmp_path, capsys
):
    folder, file = convert(source, "frozen_pb").folder, tmp_path / "photo.png"
    Image.fromarray(photo()[0]).save(file)
    assert main(["predict", str(folder), str(file)]) == 1
    assert "--mean and --scale" in capsys.readouterr().err
    out = tmp_path / "y.npz"
    assert main(["predict", str(folder), str(file), "--mean=9", "--scale=50", f"--out={out}"]) == 0
    expected = source((photo() - 9.0) / 50)
    np.testing.assert_allclose(np.load(out)["y:0"], expected, atol=1e-5)
    with pytest.raises(SystemExit):
        run_program(folder / "example.py", file)
    (line, *_) = run_program(folder / "example.py", file, "--mean=9", "--scale=50")
    assert line.startswith(f"y:0 float32 [1, 5] {str(expected[0])[:6]}")
