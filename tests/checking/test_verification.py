"""Verification must be able to fail."""

import json

import numpy as np
import pytest

from tests.support.twins import X, conv, convert, image, save, tf, v1, weight
from tfzoo.passes import order
from tfzoo.passes.base import Pass, Phase
from tfzoo_runtime.comparison.values import elements, rows
from tfzoo_runtime.errors import TfzooError, VerificationError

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
        convert(save(tmp_path, lambda: network() + 5000), tmp_path)


@pytest.mark.parametrize(
    "build", [lambda: tf.nn.relu(network() - 99), lambda: tf.where(network() > 99)]
)
def test_a_constant_or_empty_source_is_inconclusive(tmp_path, capsys, build):
    result = convert(save(tmp_path, build), tmp_path, strict=False)
    assert result.manifest["verify"]["verdict"] == "inconclusive"
    assert "inconclusive" in capsys.readouterr().out


def test_a_range_or_the_users_inputs_settle_it(tmp_path):
    prefix = save(tmp_path, lambda: tf.nn.relu(network() - 99))
    np.savez(tmp_path / "real.npz", x=X * 1000)
    for options in (
        {"verify": {"inputs": tmp_path / "real.npz"}},
        {"model": {"inputs": [{"tensor": "x", "range": [-1000, 1000]}]}},
    ):
        assert convert(prefix, tmp_path, **options).manifest["verify"]["verdict"] == "passed"


@pytest.mark.parametrize(
    ("arrays", "message"), [({"z": X}, "z:0 .* is no input"), ({"x": X[0]}, "takes the shape")]
)
def test_wrong_inputs_of_the_users_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "real.npz", **arrays)
    with pytest.raises(TfzooError, match=message):
        convert(save(tmp_path, network), tmp_path, verify={"inputs": tmp_path / "real.npz"})


def test_made_up_sizes_and_lengths_are_ones_that_the_model_runs_on(tmp_path):
    def build():
        frames = v1.placeholder(tf.float32, [None, None, 3], "frames")
        lengths = v1.placeholder(tf.int32, [None], "lengths")
        strided = tf.slice(frames, [0, 100, 0], [-1, -1, -1])[:, ::4] * weight("gain", [3])
        return tf.reverse_sequence(strided, lengths, seq_axis=1)

    assert convert(save(tmp_path, build), tmp_path).manifest["verify"]["verdict"] == "passed"


def test_made_up_inputs_may_differ_in_size(tmp_path):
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
