import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.graphs import Net, assert_close, conv, needs_toolchain, weights
from tests.support.myriad_layers import ON_DEVICE, SHAPE, after_convolution
from tfzoo.lowering.myriad import support
from tfzoo.storage import paths
from tfzoo.targets import toolchain
from tfzoo.targets.myriad import compile_script
from tfzoo.targets.myriad.compiler import COMPILER
from tfzoo.tf import tf
from tfzoo_runtime.blob.stages import KINDS
from tfzoo_runtime.errors import TfzooError

pytestmark = needs_toolchain


def parsed(built, index=0):
    depthai = pytest.importorskip("depthai")
    return depthai.OpenVINO.Blob(built.folder / f"device_{index}.blob")


def sandwich(middle):
    return Net(lambda x: conv(middle(conv(x, name="first")), name="second"), SHAPE)


def intercept(monkeypatch, outcome):
    """The real compiler, except on an IR that holds a Tanh."""
    real = toolchain.Toolchain.run

    def run(self, arguments, seconds=None):
        if 'type="Tanh"' in Path(arguments[2]).read_text():
            return outcome()
        return real(self, arguments, seconds)

    monkeypatch.setattr(toolchain.Toolchain, "run", run)


def test_the_blob_is_what_the_manifest_says(tmp_path):
    built = Net(lambda x: conv(x, name="out"), SHAPE).check(
        tmp_path, compile=True, shaves=4, cmx_slices=5
    )
    blob, (part,) = parsed(built), built.myriad["parts"]
    assert built.myriad["compiled"] is True
    assert (blob.numShaves, blob.numSlices) == (part["shaves"], part["cmx_slices"]) == (4, 5)
    assert blob.stageCount == part["stages"]
    assert (list(blob.networkInputs), list(blob.networkOutputs)) == (["x0"], ["out"])
    assert (built.folder / part["blob"]).stat().st_size == built.myriad["blob_bytes"]


def test_the_compiler_takes_every_idiom(tmp_path):
    net = Net(after_convolution(*ON_DEVICE.items()), SHAPE)
    built = net.write(tmp_path, compile=True)
    assert built.myriad["moved_to_host"] == []
    assert len(parsed(built).networkOutputs) == len(ON_DEVICE)
    assert_close(built.emulated(net.feeds), net.expected(), 5e-3)


def test_the_compiler_takes_no_first_axis_for_a_batch(tmp_path):
    def build(x):
        return tf.reshape(conv(x), [2, -1])

    built = Net(build, [2, 5, 5, 3]).check(tmp_path, compile=True)
    assert built.myriad["moved_to_host"] == []


def test_a_dense_layer_is_not_unrolled_over_its_rows(tmp_path):
    net = Net(lambda x: tf.nn.relu(x @ weights(48, 40) + 1) @ weights(40, 29), [2, 100, 48])
    (part,) = net.check(tmp_path, compile=True).myriad["parts"]
    assert part["stages"] < 20


def test_the_same_part_is_compiled_once(tmp_path, monkeypatch):
    first = sandwich(tf.nn.selu).write(tmp_path, compile=True)
    monkeypatch.setattr(toolchain.Toolchain, "run", lambda *_: pytest.fail("compiled again"))
    second = sandwich(tf.nn.selu).write(tmp_path, compile=True)
    assert parsed(second).data == parsed(first).data
    with pytest.raises(pytest.fail.Exception):
        sandwich(tf.nn.selu).write(tmp_path, compile=True, shaves=3)


def test_a_layer_that_the_real_compiler_refuses_moves_to_the_host(tmp_path, monkeypatch):
    monkeypatch.setattr(support, "_ONE_OPERAND", support._ONE_OPERAND | {"Sin"})
    built = sandwich(tf.sin).check(tmp_path, compile=True)
    (moved,) = built.myriad["moved_to_host"]
    assert moved["op"] == "Sin"
    assert "unsupported layer" in moved["reason"]
    assert built.places == ["device", "host", "device"]
    assert parsed(built, 1).stageCount


def finished(code, text=""):
    return lambda: subprocess.CompletedProcess([], code, f"{compile_script.STARTED}\n{text}")


def too_slow():
    raise subprocess.TimeoutExpired("compiler", 1)


@pytest.mark.parametrize(
    ("outcome", "reason"),
    [
        (finished(0, f"{compile_script.REFUSED}AssertionFailed: checkStrides"), "checkStrides"),
        (finished(-11), "crashed"),
        (too_slow, "target.compile_seconds"),
    ],
    ids=["assertion", "crash", "time"],
)
def test_a_failure_that_names_no_layer_is_narrowed_down(outcome, reason, tmp_path, monkeypatch):
    intercept(monkeypatch, outcome)
    built = sandwich(tf.tanh).check(tmp_path, compile=True)
    (moved,) = built.myriad["moved_to_host"]
    assert moved["op"] == "Tanh"
    assert reason in moved["reason"]
    assert built.myriad["compiled"] is True
    assert built.written.provisional == (reason != "checkStrides")


@pytest.mark.parametrize(
    "outcome", [finished(-9), finished(0, f"{compile_script.REFUSED}std::bad_alloc")]
)
def test_a_compiler_that_was_killed_gives_no_verdict(outcome, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(TfzooError, match="killed, or ran out"):
        intercept(patch, outcome)
        sandwich(tf.tanh).write(tmp_path, compile=True)
    assert sandwich(tf.tanh).write(tmp_path, compile=True).places == ["device"]


def test_a_plugin_that_cannot_load_is_set_up_again(tmp_path, monkeypatch):
    COMPILER.set_up()
    whole = COMPILER.folder
    monkeypatch.setattr(paths, "user_cache", lambda: tmp_path)

    def install(self):
        shutil.copytree(whole, self.folder, symlinks=True)

    monkeypatch.setattr(toolchain.Toolchain, "_install", install)
    COMPILER.set_up()
    (plugin,) = COMPILER.folder.rglob("libmyriadPlugin.so")
    plugin.write_bytes(b"")
    assert sandwich(tf.tanh).check(tmp_path, compile=True).places == ["device"]
    assert plugin.stat().st_size


def test_a_stage_that_the_emulator_lacks_moves_to_the_host(tmp_path, monkeypatch):
    monkeypatch.delitem(KINDS, next(code for code in KINDS if KINDS[code].name == "Tanh"))
    built = sandwich(tf.tanh).check(tmp_path, compile=True, simulate=True)
    (moved,) = built.myriad["moved_to_host"]
    assert moved["op"] == "Tanh"
    assert "the emulator cannot check" in moved["reason"]


def test_a_time_limit_that_nothing_meets_fails(tmp_path):
    with pytest.raises(TfzooError, match=r"target\.compile_seconds"):
        sandwich(tf.tanh).write(tmp_path, compile=True, compile_seconds=0.001)


def test_a_broken_toolchain_is_not_taken_for_a_refusal(tmp_path, monkeypatch):
    intercept(monkeypatch, lambda: subprocess.CompletedProcess([], 1, "ImportError: libusb"))
    with pytest.raises(TfzooError, match=r"(?s)does not start.*libusb.*Delete"):
        sandwich(tf.tanh).write(tmp_path, compile=True)


def test_without_a_compiler_the_ir_is_written_with_advice(tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain, "platform_has_toolchain", lambda: False)
    built = Net(conv, SHAPE).check(tmp_path, compile=True)
    assert built.myriad["compiled"] is False
    assert "compile_tool" in built.written.notes[0]
    assert not list(built.folder.glob("*.blob"))


@pytest.mark.parametrize(
    "options", [{"shaves": 17}, {"shaves": 9, "streams": 2}, {"cmx_slices": 2}, {"streams": 4}]
)
def test_resources_that_the_device_lacks_are_refused(options, tmp_path):
    with pytest.raises(TfzooError, match=f"target.{next(iter(options))} is"):
        Net(conv, SHAPE).write(tmp_path, **options)


def test_a_part_of_many_stages_is_compiled_without_overlapping_them(tmp_path):
    net = Net(lambda x: conv(tf.nn.relu(conv(x, 32)), 32), [1, 128, 128, 3])
    built = [net.write(tmp_path, compile=True, overlap_stages=most) for most in (1000, 0)]
    overlapped, plain = (each.myriad["parts"][0]["stages"] for each in built)
    options = [each.written.runtime["parts"][0]["myriad_options"] for each in built]

    assert overlapped < plain
    assert [each.get("MYRIAD_HW_INJECT_STAGES") for each in options] == [None, "NO"]
