"""Verification must be able to fail."""

import json
import warnings

import numpy as np
import pytest

import tfzoo
from tests.support.twins import X, conv, convert, image, save, tf, v1, weight
from tfzoo.checking.probes import plan
from tfzoo.checking.quantised import fault_at_other_sizes
from tfzoo.passes import order
from tfzoo.passes.base import Pass, Phase
from tfzoo.records.verification import CheckedInput, Coverage
from tfzoo_runtime.comparison.values import elements, rows
from tfzoo_runtime.errors import TfzooError, VerificationError
from tfzoo_runtime.reference import Reference

TARGETS = ["frozen_pb", "saved_model", "ir"]


def network():
    return conv(tf.nn.relu(conv(image(), "first")), "last")


@pytest.fixture
def sabotage(monkeypatch):
    """Change a constant after the reference is taken, as a faulty rewrite would."""

    def arrange(name, change):
        @Pass.define("fault", Phase.TIDYING, exact=True)
        def fault(draft, report):
            draft.graph.become_constant(draft.graph[name], change(draft.graph[name].value.copy()))

        before = [each for each in order.PASSES if each.phase is not Phase.TIDYING]
        monkeypatch.setattr(order, "PASSES", (*before, fault))

    return arrange


def one_wrong_weight(kernel):
    kernel[1, 1, 0, 0] += 0.2
    return kernel


@pytest.mark.parametrize("target", [*TARGETS, "ir_myriad"])
def test_a_corrupted_weight_fails(tmp_path, sabotage, target):
    sabotage("last/kernel", one_wrong_weight)
    with pytest.raises(VerificationError, match="y:0 is off by"):
        convert(save(tmp_path, network), tmp_path, target, "target.compile=false")
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert (manifest["status"], manifest["verify"]["verdict"]) == ("failed", "failed")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["manifest.json"]


def test_an_empty_output_fails(tmp_path, sabotage):
    def build():
        x = tf.reshape(conv(image()), [-1])
        return tf.boolean_mask(x, x > weight("threshold", []))

    sabotage("threshold", lambda value: np.array(1e9, "f"))
    with pytest.raises(VerificationError, match=r"has the shape \[0\]"):
        convert(save(tmp_path, build), tmp_path)


def test_a_constant_output_fails_even_within_the_tolerance(tmp_path, sabotage):
    sabotage("last/kernel", np.zeros_like)
    with pytest.raises(VerificationError, match="constant where the source's is not"):
        narrow = {"inputs": [{"tensor": "x", "range": [0, 1]}]}
        convert(save(tmp_path, lambda: network() + 5000), tmp_path, model=narrow)


def test_a_source_in_which_nothing_varies_is_inconclusive(tmp_path, capsys):
    result = convert(
        save(tmp_path, lambda: image() * weight("w", [], 0, 0)), tmp_path, strict=False
    )
    assert result.manifest["verify"]["verdict"] == "inconclusive"
    assert "inconclusive" in capsys.readouterr().out


HIDING = {
    "a constant": lambda x: tf.nn.relu(tf.tanh(x) - 2),
    "nothing": lambda x: tf.where(tf.tanh(x) > 2),
    "a saturated softmax": lambda x: tf.nn.softmax(tf.tanh(x) + np.float32([99, 0, 0])),
    "one class": lambda x: tf.argmax(tf.tanh(x) + np.float32([9, 0, 0]), -1),
    "noise": lambda x: x + tf.random.normal(tf.shape(x)) * tf.exp(tf.tanh(x)),
    "a draw": lambda x: tf.random.categorical(tf.reshape(x, [-1, 3]), 1),
}


@pytest.mark.parametrize("name", HIDING)
def test_verification_looks_behind_an_output_that_shows_too_little(name, tmp_path, sabotage):
    prefix = save(tmp_path, lambda: HIDING[name](network()))
    section = convert(prefix, tmp_path, strict=False).manifest["verify"]
    assert (section["verdict"], section["unverified"]) == ("passed", [])
    sabotage("last/kernel", one_wrong_weight)
    with pytest.raises(VerificationError, match="is off by"):
        convert(prefix, tmp_path / "wrong", strict=False)


def test_the_probability_of_a_rare_event_is_checked_by_its_logit(tmp_path, sabotage):
    """ONNX Runtime gives 0 for a sigmoid this small."""
    prefix = save(tmp_path, lambda: tf.sigmoid(tf.tanh(network()) - 20))
    section = convert(prefix, tmp_path, "onnx").manifest["verify"]
    assert section["verdict"] == "passed"
    sabotage("last/kernel", one_wrong_weight)
    with pytest.raises(VerificationError, match="is off by"):
        convert(prefix, tmp_path / "wrong", "onnx")


def test_the_users_samples_add_to_the_probes_and_stay_out_of_the_result(tmp_path):
    np.savez(tmp_path / "real.npz", x=X + 7e5)
    result = convert(save(tmp_path, network), tmp_path, verify={"inputs": tmp_path / "real.npz"})
    section = result.manifest["verify"]
    assert section["inputs"] == "1 real, and synthetic, seed 0"
    (checked,) = section["coverage"]["inputs"]
    assert -1e5 <= checked["range"][0] < -1000 < 1000 < checked["range"][1] <= 1e5
    assert Reference.open(tmp_path / "out").inputs["x:0"].max() <= 1


def test_the_manifest_and_the_summary_say_what_was_checked(tmp_path):
    prefix = save(tmp_path, lambda: conv(image([None, None, 8, 3])))
    narrow = {"inputs": [{"tensor": "x", "range": [-2, 5]}]}
    section = convert(prefix, tmp_path, model=narrow).manifest["verify"]
    assert section["summary"].endswith("x:0 [1 to 33, 1 to 1080, 8, 3] from -2 to 5")
    assert [2, 57, 8, 3] in section["coverage"]["inputs"][0]["shapes"]


def test_a_source_that_runs_on_nothing_synthetic_asks_for_a_sample_that_then_serves(tmp_path):
    def build():
        places = v1.placeholder(tf.int32, [None], "x")
        return tf.gather(weight("table", [9]), places - 5000)

    prefix = save(tmp_path, build)
    with pytest.raises(
        TfzooError, match=r'savez\("sample.npz", \*\*{"x:0": ...}\), and add verify'
    ):
        convert(prefix, tmp_path)
    np.savez(tmp_path / "sample.npz", **{"x:0": [5001, 5007]})
    result = convert(prefix, tmp_path, "frozen_pb", f"verify.inputs={tmp_path / 'sample.npz'}")
    assert result.manifest["verify"]["verdict"] == "passed"


def test_a_probe_on_which_the_source_never_ends_is_dropped(tmp_path, monkeypatch):
    def build():
        x = v1.placeholder(tf.float32, [], "x") * weight("w", [], 1, 2)
        return tf.while_loop(lambda x: x < 9, lambda x: x * 2, [x])

    monkeypatch.setattr(plan, "_PATIENCE_AT_EDGES", 0.01)
    section = convert(save(tmp_path, build), tmp_path).manifest["verify"]
    assert section["verdict"] == "passed"
    assert section["coverage"]["dropped"] > 0


@pytest.mark.parametrize(
    ("arrays", "message"), [({"z": X}, "z:0 .* is no input"), ({"x": X[0]}, "takes the shape")]
)
def test_wrong_inputs_of_the_users_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "real.npz", **arrays)
    with pytest.raises(TfzooError, match=message):
        convert(save(tmp_path, network), tmp_path, verify={"inputs": tmp_path / "real.npz"})


def test_synthetic_sizes_and_lengths_are_ones_that_the_model_runs_on(tmp_path):
    def build():
        frames = v1.placeholder(tf.float32, [None, None, 3], "frames")
        lengths = v1.placeholder(tf.int32, [None], "lengths")
        strided = tf.slice(frames, [0, 100, 0], [-1, -1, -1])[:, ::4] * weight("gain", [3])
        return tf.reverse_sequence(strided, lengths, seq_axis=1)

    assert convert(save(tmp_path, build), tmp_path).manifest["verify"]["verdict"] == "passed"


def test_synthetic_inputs_may_differ_in_size(tmp_path):
    def build():
        small, large = (v1.placeholder(tf.float32, [None, None, None, 3]) for _ in range(2))
        return tf.nn.depth_to_space(conv(small, channels=27), 3) + large

    assert convert(save(tmp_path, build), tmp_path).manifest["verify"]["verdict"] == "passed"


def test_rows_match_in_any_order_but_must_be_there():
    boxes = np.random.default_rng(0).random((40, 4))

    def verdict(actual):
        return rows({"b": boxes}, {"b": actual}, 1e-3)[0].verdict

    assert verdict(boxes[::-1]) == "passed"
    assert {verdict(boxes[:30]), verdict(boxes + 0.01), verdict(boxes[:0])} == {"failed"}


def test_nan_never_passes():
    assert elements({"y": X}, {"y": X * np.nan}, 1)[0].verdict == "failed"


def test_load_warns_only_outside_a_configured_range(tmp_path):
    narrow = {"inputs": [{"tensor": "x", "range": [-1, 1]}]}
    model = tfzoo.load(convert(save(tmp_path, network), tmp_path, model=narrow))
    with warnings.catch_warnings(action="error"):
        model(X)
    with pytest.warns(UserWarning, match="x:0 was given values outside -1 to 1"):
        model(X * 2)


def test_integers_that_a_result_refuses_are_listed_as_not_verified(tmp_path):
    def build():
        return tf.cast(v1.placeholder(tf.int64, [4]) > 5, tf.float32) * weight("w", [4])

    section = convert(save(tmp_path, build), tmp_path, "ir").manifest["verify"]
    assert section["verdict"] == "passed"
    assert section["unverified"] == ["integers past 2^31, which it refuses"]


def test_an_int8_result_that_is_wrong_only_in_a_batch_is_caught():
    coverage = Coverage("any", 2, 0, 0, [CheckedInput("x", [[1, 4], [3, 4]], None)], 0, 0)

    def fault(int8):
        return fault_at_other_sizes(dict, int8, {"x": np.ones((1, 4))}, coverage, by_value=True)

    assert fault(lambda feeds: {"x": feeds["x"] * 1.02}) is None
    assert "is off by 2 on x [3, 4]" in fault(lambda feeds: {"x": feeds["x"] * len(feeds["x"])})


def test_an_empty_transcript_has_no_length_in_onnx_either(tmp_path):
    def build():
        logits = v1.placeholder(tf.float32, [5, 1, 3], "x") + weight("bias", [3])
        return tf.nn.ctc_greedy_decoder(logits, [5])[0][0].dense_shape

    model = tfzoo.load(convert(save(tmp_path, build), tmp_path, "onnx"))
    assert model(np.tile([0, 0, 9], (5, 1, 1)))["y:0"].tolist() == [1, 0]
