"""No model of a public bug report gives a result that passes and is wrong."""

import json

import numpy as np
import pytest

import tfzoo
from tests.support.corpus import SHARED, assert_matches
from tfzoo_runtime.errors import TfzooError

CASES = {
    path.parent: json.loads(path.read_text())
    for path in sorted((SHARED / "faults" / "tensorflow2").glob("*/case.json"))
}
JOBS = [
    pytest.param(folder, target, id=f"{folder.name}-{target}")
    for folder, case in CASES.items()
    for target in case["targets"]
]


def arrays(file, prefix, names):
    with np.load(file) as stored:
        return {name: stored[f"{prefix}_{place}"] for place, name in enumerate(names)}


@pytest.mark.slow
@pytest.mark.parametrize(("folder", "target"), JOBS)
def test_a_result_is_right_on_all_that_it_takes_or_is_refused(folder, target, tmp_path):
    case = CASES[folder]
    places = {"out": tmp_path / "out", "cache": tmp_path / "cache"}
    words = [*case["overrides"], "benchmark.enabled=false"]
    try:
        tfzoo.convert(*words, checkpoint=str(folder / case["model"]), target=target, **places)
    except TfzooError as refusal:
        # Unless a result of this model was once wrong, a failed verification is a false alarm.
        was_right = case["observed"][target].startswith("right")
        assert not was_right, refusal
        return
    model = tfzoo.load(places["out"])
    tolerance = 0.02 if target in ("ir_myriad", "oak") else case.get("tolerance", 0.001)
    compared = 0
    for file in sorted(folder.glob("inputs_*.npz")):
        inputs = arrays(file, "in", case["input_names"])
        expected = arrays(
            folder / file.name.replace("inputs", "expected"), "out", case["output_names"]
        )
        try:
            outputs = model(inputs)
        except TfzooError as refusal:
            assert "takes the shape" in str(refusal)  # it has fixed a size, and says so
            continue
        assert_matches(outputs, expected, tolerance)
        compared += 1
    assert compared
