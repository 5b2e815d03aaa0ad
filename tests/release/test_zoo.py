"""The zoo of release 0.2.0 still opens, runs, serves its results and takes a new rebuild."""

from pathlib import Path

import numpy as np
import pytest

import tfzoo
from tests.release.test_results import assert_as_released, inputs_of, key_paths, read_json
from tests.support.tiny import contents
from tfzoo.cli import main
from tfzoo.pipeline import isolation, runner
from tfzoo.records.manifest import Manifest
from tfzoo_runtime.parity import check_parity

pytestmark = pytest.mark.usefixtures("stored_zoo")
KEPT = "frozen_pb@c608918a"
TARGETS = ["frozen_pb", "saved_model", "ir", "ir_myriad", "oak", "onnx", "tflite", "tflite_int8"]
CURRENT = [*(("colours", target) for target in TARGETS), ("recurrent", "stepped")]
COMPILED = [("colours", "ir_myriad"), ("colours", "oak"), ("recurrent", "stepped")]
every_result = pytest.mark.parametrize(("model", "target"), [*CURRENT, ("colours", KEPT)])


def tolerance_of(model, target):
    """Allows for FP16, and for one step of INT8."""
    return 0.02 if (model, target) in COMPILED or target == "tflite_int8" else 1e-4


@every_result
def test_a_stored_result_gives_its_outputs_and_passes_parity(model, target):
    folder = Path("zoo", model, target)
    tolerance = 0.005 if target == "tflite_int8" else 1e-4
    assert_as_released(tfzoo.load(folder)(inputs_of(model)), model, target, tolerance)
    assert check_parity(folder, runs=1).verdict == "passed"


@pytest.mark.parametrize(("model", "target"), COMPILED)
def test_the_stored_blobs_run_in_the_emulator(model, target):
    folder = Path("zoo", model, target)
    assert_as_released(tfzoo.load(folder, "emulator")(inputs_of(model)), model, target, 0.02)
    assert check_parity(folder, "emulator", runs=1).verdict == "passed"


@every_result
def test_a_stored_manifest_loses_nothing_when_it_is_read(model, target):
    def holds(read, stored):
        if isinstance(stored, dict):
            return all(key in read and holds(read[key], value) for key, value in stored.items())
        if isinstance(stored, list):
            return len(read) == len(stored) and all(map(holds, read, stored))
        return read == stored

    file = Path("zoo", model, target, "manifest.json")
    assert holds(Manifest.read(file).to_json(), read_json(file))


@every_result
def test_a_stored_result_is_pulled_as_it_is(model, target):
    assert main(["pull", "zoo", f"{model}/{target}", "--out", "got", "cache=cache"]) == 0
    assert contents(Path("got")) == contents(Path("zoo", model, target))


def test_a_stored_result_predicts_and_is_scored(capsys):
    assert main(["predict", "zoo/colours/onnx", "data/b_green/holiday_10.png", "--json"]) == 0
    assert "prediction" in capsys.readouterr().out
    assert tfzoo.evaluate("zoo/colours/onnx", "data").result == 1


def test_a_kept_version_is_restored():
    replaced = tfzoo.load("zoo/colours/frozen_pb")(inputs_of("colours"))
    assert main(["restore", "zoo", "colours/frozen_pb", "cache=cache"]) == 0
    assert_as_released(tfzoo.load("zoo/colours/frozen_pb")(inputs_of("colours")), "colours", KEPT)
    previous = tfzoo.pull("zoo", "colours/frozen_pb@previous", "got", cache="cache")
    np.testing.assert_equal(tfzoo.load(previous)(inputs_of("colours")), replaced)


@pytest.mark.parametrize(
    ("model", "target"),
    [CURRENT[0], *(pytest.param(*each, marks=pytest.mark.slow) for each in CURRENT[1:])],
)
def test_a_new_rebuild_replaces_a_stored_result_and_keeps_the_others(model, target, monkeypatch):
    monkeypatch.setattr(isolation, "run", runner.run)  # this process has TensorFlow loaded
    folder, offered = Path("zoo", model, target), tfzoo.pull("zoo")
    before = read_json(folder, "manifest.json")
    words = ["--config-dir", "conf", "out=zoo", "cache=cache", "benchmark.seconds=0"]
    # The release recorded doubts about this model, which now would stop the job.
    assert main(["rebuild", model, f"target={target}", *words, "strict=false"]) == 0

    after = read_json(folder, "manifest.json")
    assert after["created"] != before["created"]
    assert before.keys() <= after.keys()
    assert key_paths(before["source"]) <= key_paths(after["source"])
    outputs = tfzoo.load(folder)(inputs_of(model))
    assert_as_released(outputs, model, target, tolerance_of(model, target))
    assert {each.pinned_name for each in offered} <= {e.pinned_name for e in tfzoo.pull("zoo")}
