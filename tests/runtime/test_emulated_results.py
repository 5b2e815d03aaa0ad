"""The emulator behind verification, `tfzoo.load` and `tfzoo predict`."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import tfzoo
from tests.support.corpus import SHARED, Case, assert_matches
from tests.support.emulated import SHAPE, convert, padded_average
from tests.support.graphs import needs_toolchain, weights
from tfzoo import TfzooError, cli
from tfzoo.targets import toolchain
from tfzoo.tf import tf

pytestmark = needs_toolchain
FEEDS = {"x:0": np.random.default_rng(0).random(SHAPE, np.float32)}


def quantisation_aware(x):
    for seed in range(8):
        x = tf.nn.relu6(tf.nn.conv2d(x, weights(3, 3, x.shape[-1], 8, seed=seed) * 2, 1, "SAME"))
        x = tf.quantization.fake_quant_with_min_max_vars(x, 0.0, 1.5)
    return x


def test_verification_and_predict_run_the_blob(tmp_path):
    result = convert(padded_average, tmp_path)
    assert (result.manifest["verify"]["ran"], result.manifest["verify"]["verdict"]) == (
        "blob",
        "passed",
    )
    on_cpu, emulated = (tfzoo.load(result, device)(FEEDS) for device in (None, "emulator"))
    assert_matches(emulated, on_cpu, 5e-3)
    assert not np.array_equal(emulated["y:0"], on_cpu["y:0"])

    np.savez(tmp_path / "in.npz", **FEEDS)
    files = [result.folder, tmp_path / "in.npz", "--out", tmp_path / "out.npz"]
    assert cli.main(["predict", *map(str, files), "--device", "emulator"]) == 0
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["y:0"], emulated["y:0"])


def test_without_blobs_the_ir_is_verified_and_the_emulator_says_so(tmp_path):
    result = convert(padded_average, tmp_path, "target.compile=false")
    assert result.manifest["verify"]["ran"] == "ir_myriad"
    assert result.manifest["myriad"]["fp16"]["measured_on"] == "ir"
    with pytest.raises(TfzooError, match="The emulator runs blobs"):
        tfzoo.load(result, device="emulator")


def test_a_result_that_a_time_out_degraded_is_not_cached(tmp_path, monkeypatch):
    real = toolchain.Toolchain.run

    def slow_on_tanh(self, arguments, seconds=None):
        if 'type="Tanh"' in Path(arguments[2]).read_text():
            raise subprocess.TimeoutExpired("compiler", 1)
        return real(self, arguments, seconds)

    def convert_stage(result):
        return next(stage for stage in result.manifest["stages"] if stage["name"] == "convert")

    with monkeypatch.context() as patch:
        patch.setattr(toolchain.Toolchain, "run", slow_on_tanh)
        assert convert(padded_average, tmp_path).manifest["myriad"]["moved_to_host"]
    again = convert(padded_average, tmp_path)
    assert not convert_stage(again)["cached"]
    assert again.manifest["myriad"]["moved_to_host"] == []
    assert convert_stage(convert(padded_average, tmp_path))["cached"]


def test_a_quantisation_aware_model_is_clipped_and_not_rounded(tmp_path):
    result = convert(quantisation_aware, tmp_path)
    manifest = result.manifest
    assert (manifest["verify"]["verdict"], manifest["myriad"]["host_parts"]) == ("passed", 0)
    assert manifest["verify"]["error"] < 0.01
    assert "Against the source as it rounds, y:0 is off by" in " ".join(manifest["notes"])
    (emulated,) = tfzoo.load(result, "emulator")(FEEDS).values()
    assert emulated.max() == 1.5
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        rounded = session.run(quantisation_aware(tf.constant(FEEDS["x:0"])))
    assert np.abs(emulated - rounded).mean() < 2 * 1.5 / 255  # two steps


@pytest.mark.parametrize("name", ["bert_cpu", "qat_folded_batch_norm"])
def test_a_reported_fault_reaches_the_device_and_loads_on_the_cpu(name, tmp_path):
    case = Case(name, SHARED / "faults")
    places = {"out": tmp_path / "out", "cache": tmp_path / "cache"}
    result = tfzoo.convert(
        checkpoint=case.checkpoint(tmp_path), model=case.model(), target="ir_myriad", **places
    )
    assert result.manifest["myriad"]["device_mac_share"] > 0.99
    for device in (None, "emulator"):
        assert_matches(tfzoo.load(result, device)(case.inputs()), case.expected(), 0.02)
