"""The results and the index that the release stored still open, run and take a new run."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tfzoo
from tfzoo.cli import main

pytestmark = pytest.mark.usefixtures("stored")
TARGETS = ["frozen_pb", "saved_model", "ir", "ir_myriad"]
RESULTS = [*(("tiny", target) for target in TARGETS), ("ssd", "oak")]
every_result = pytest.mark.parametrize(("model", "target"), RESULTS)


def read_json(*parts):
    return json.loads(Path(*parts).read_text())


def inputs_of(model):
    return dict(np.load(f"arrays/{model}.inputs.npz"))


def assert_as_released(outputs, model, target, tolerance=1e-4):
    released = np.load(f"arrays/{model}.{target}.npz")
    assert set(outputs) == set(released)
    for name, expected in released.items():
        assert expected.any()
        np.testing.assert_allclose(outputs[name], expected, tolerance, tolerance, strict=True)


def key_paths(data, prefix=""):
    """The dotted keys of nested mappings, with the items of a list taken together."""
    if isinstance(data, list):
        return {path for item in data for path in key_paths(item, prefix)}
    if not isinstance(data, dict):
        return set()
    nested = (key_paths(value, f"{prefix}{key}.") for key, value in data.items())
    return {prefix + key for key in data}.union(*nested)


@every_result
def test_a_stored_result_is_whole_and_gives_its_outputs(model, target):
    folder = Path("results", model, target)
    manifest = read_json(folder, "manifest.json")
    for file in manifest["files"]:
        assert hashlib.sha256((folder / file["path"]).read_bytes()).hexdigest() == file["sha256"]
    loaded = tfzoo.load(folder)
    for side in ("inputs", "outputs"):
        ports = [(port.tensor, port.dtype, port.shape) for port in getattr(loaded, side)]
        assert ports == [(port["tensor"], port["dtype"], port["shape"]) for port in manifest[side]]
    for name in ("processing", "processing_options", "facts"):
        assert getattr(loaded, name) == read_json(folder, "model.json")[name]
    assert (loaded.folder, loaded.window) == (folder, None)
    assert_as_released(loaded(inputs_of(model)), model, target)


@every_result
def test_predict_runs_a_stored_result_on_arrays(model, target):
    words = [f"results/{model}/{target}", f"arrays/{model}.inputs.npz", "--out", "got.npz"]
    assert main(["predict", *words]) == 0
    assert_as_released(np.load("got.npz"), model, target)


def test_predict_runs_the_stored_detector_on_a_picture(capsys):
    Image.fromarray(inputs_of("ssd")["image_tensor:0"][0]).save("picture.png")
    assert main(["predict", "results/ssd/oak", "picture.png"]) == 0
    best = np.load("arrays/ssd.oak.npz")["detection_scores:0"].max()
    assert f"{best:.3f}" in capsys.readouterr().out
    assert Image.open("picture.predicted.png").size == (96, 96)


@every_result
def test_a_new_run_replaces_a_stored_result_and_keeps_its_fields(model, target):
    folder = Path("results", model, target)
    before = {name: read_json(folder, name) for name in ("manifest.json", "model.json")}
    words = ["--config-dir", "conf", f"model={model}", f"target={target}", "benchmark.seconds=0"]
    result = tfzoo.convert(*words, out=folder, cache="cache")

    manifest = read_json(folder, "manifest.json")
    assert (result.ok, result.folder, result.manifest) == (True, folder.resolve(), manifest)
    assert type(result.manifest) is dict
    assert manifest["created"] != before["manifest.json"]["created"]
    assert (manifest["schema"], read_json(folder, "model.json")["format"]) == (1, 1)
    listed = {file["path"] for file in manifest["files"]}
    assert {path.name for path in folder.iterdir() if path.is_file()} == listed | {"manifest.json"}
    assert before["model.json"].keys() <= read_json(folder, "model.json").keys()
    # A config holds only its own target's options, and the file names may change.
    variable = ("config.target.", "benchmark.file_sizes.")
    promised = {key for key in key_paths(before["manifest.json"]) if not key.startswith(variable)}
    if not manifest.get("myriad", {"compiled": True})["compiled"]:  # no compiler for this platform
        promised = {key for key in promised if not key.startswith("myriad.")}
    assert promised <= key_paths(manifest)
    if model == "tiny":  # a detector's near-ties may swap
        tolerance = 0.02 if target == "ir_myriad" else 1e-4
        assert_as_released(tfzoo.load(result)(inputs_of(model)), model, target, tolerance)


def test_a_failed_run_keeps_a_stored_result():
    words = ["--config-dir", "conf", "model=tiny", "model.outputs=[nothing]", "cache=cache"]
    with pytest.raises(tfzoo.TfzooError, match="earlier result is kept"):
        tfzoo.convert(*words, out="results/tiny/ir")
    assert read_json("results/tiny/ir/failed.json")["status"] == "failed"
    assert_as_released(tfzoo.load("results/tiny/ir")(inputs_of("tiny")), "tiny", "ir")


def test_a_new_rebuild_goes_on_from_the_stored_index():
    before = read_json("results/index.json")
    words = ["rebuild", "tiny", "--config-dir", "conf", "out=results", "cache=cache"]
    assert main([*words, "target=frozen_pb", "benchmark.seconds=0"]) == 0
    index = read_json("results/index.json")
    assert (index["schema"], index["previous"]) == (1, before["created"])
    [job], (earlier, *others) = index["cells"], before["cells"]
    assert job["history"][:-1] == earlier["history"]
    assert {flag["kind"] for flag in job["flags"]} <= {"slowdown"}  # this machine may be slower
    assert key_paths(earlier) <= key_paths(job)
    for kept, other in zip(index["unselected"], others, strict=True):
        assert key_paths(other) <= key_paths(kept)
        assert kept["history"] == other["history"]


def test_a_new_failure_is_reported_with_the_stored_figures():
    before = read_json("results/index.json")
    Path("checkpoint/tiny.meta").write_bytes(b"damaged")
    words = ["rebuild", "tiny", "--config-dir", "conf", "out=results", "cache=cache"]
    assert main([*words, "target=ir_myriad"]) == 1
    [job] = read_json("results/index.json")["cells"]
    assert [flag["kind"] for flag in job["flags"]] == ["new_failure"]
    stored, kept = before["cells"][-1]["last_good"], job["last_good"]
    assert stored.pop("verify").items() <= kept["verify"].items()
    assert stored.items() <= kept.items()
    assert "device_0.blob" in Path("results/report.html").read_text()
