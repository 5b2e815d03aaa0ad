"""Loading, inspecting and refusing a blob by itself."""

import json
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import tfzoo
from tests.support.graphs import Net, assert_close, conv, needs_toolchain, weights
from tfzoo import TfzooError, cli
from tfzoo.tf import tf
from tfzoo_runtime.blob import Blob, BlobError, Emulator
from tfzoo_runtime.blob.file import Header
from tfzoo_runtime.blob.summary import summarise

pytestmark = needs_toolchain


def network(x):
    x = tf.nn.max_pool2d(tf.nn.relu(conv(tf.nn.relu(conv(conv(x), seed=1)), seed=2)), 3, 2, "SAME")
    x = tf.nn.atrous_conv2d(
        tf.compat.v1.image.resize_bilinear(x, [6, 6]), weights(3, 3, 4, 2), 2, "SAME"
    )
    x = tf.nn.conv2d_transpose(tf.tanh(x), weights(3, 3, 2, 2), [3, 12, 12, 2], 2, "SAME")
    return tf.nn.softmax(tf.reduce_max(x, 1) @ weights(2, 5), name="scores")


@pytest.fixture(scope="module")
def net():
    return Net(network, [3, 9, 10, 3])


@pytest.fixture(scope="module")
def path(net, tmp_path_factory):
    built = net.write(tmp_path_factory.mktemp("blob"), compile=True, engine_rewrites=False)
    return built.folder / "device_0.blob"


def with_header(data, **changes):
    header = Blob(data).header._replace(**changes)
    return data[:52] + struct.pack(f"<{len(Header._fields)}I", *header) + data[132:]


def with_unknown_stage(data, code=9999):
    start = Blob(data).header.stages_offset
    length = struct.unpack_from("<I", data, start)[0]
    changed = bytearray(data)
    for place in (start + 4, start + length - 8):
        struct.pack_into("<I", changed, place, code)
    return bytes(changed)


def test_a_blob_runs_by_its_own_port_names(net, path):
    model = tfzoo.load(path)
    assert [(port.tensor, port.shape) for port in model.inputs] == [("x0", [3, 9, 10, 3])]
    outputs = model({"x0": net.feeds["x0:0"]})
    assert_close({"scores:0": outputs["scores"]}, net.expected(), 5e-3)
    with pytest.raises(TfzooError, match=r"no input x0:0\. Nearest: x0"):
        model(net.feeds)
    with pytest.raises(TfzooError, match="needs a value for x0"):
        model({})
    with pytest.raises(TfzooError, match="takes the shape"):
        model({"x0": np.zeros((3, 3, 9, 10))})


def test_a_blob_with_a_batch_in_its_header_runs_each_item(net, path, tmp_path):
    header = Blob(path.read_bytes()).header
    sizes = {"input_bytes": 2 * header.input_bytes, "output_bytes": 2 * header.output_bytes}
    (tmp_path / "two.blob").write_bytes(with_header(path.read_bytes(), batch=2, **sizes))
    items = [net.feeds["x0:0"], -net.feeds["x0:0"]]
    expected = np.concatenate([tfzoo.load(path)({"x0": item})["scores"] for item in items])
    both = tfzoo.load(tmp_path / "two.blob")({"x0": np.concatenate(items)})
    np.testing.assert_array_equal(both["scores"], expected)


def test_the_emulator_needs_numpy_alone(path):
    code = (
        "import sys, numpy, tfzoo\n"
        "tfzoo.load(sys.argv[1])({'x0': numpy.zeros((3, 9, 10, 3))})\n"
        "assert not {'openvino', 'tensorflow', 'hydra', 'scipy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 0


def test_inspect_shows_ports_memory_and_stages(path, capsys):
    depthai = pytest.importorskip("depthai")
    assert cli.main(["inspect", str(path), "--json"]) == 0
    shown, independent = json.loads(capsys.readouterr().out), depthai.OpenVINO.Blob(path)
    assert (shown["shaves"], shown["cmx_slices"]) == (independent.numShaves, independent.numSlices)
    assert [port["tensor"] for port in shown["outputs"]] == list(independent.networkOutputs)
    stages = {stage["kind"]: stage for stage in shown["stages"]}
    assert stages["Conv"]["engine"] == "shaves"
    assert stages["Conv"]["macs"] == 3 * 6 * 6 * 2 * 3 * 3 * 4
    assert stages["Tanh"]["bytes_moved"] == 2 * 2 * 3 * 6 * 6 * 2
    assert (stages["Convolution"]["engine"], stages["LoopStart"]["engine"]) == ("hardware", "dma")
    assert cli.main(["inspect", str(path)]) == 0
    assert "6 shaves" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "no Myriad X blob"),
        (lambda data: b"\x7fELF" + data[4:], "no Myriad X blob"),
        (lambda data: data[:60], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: with_header(data, major=5), r"version 5\.0"),
        (lambda data: with_header(data, scratch_bytes=64), "outside its scratch memory"),
        (lambda data: with_header(data, scratch_bytes=2**32 - 1), "far more memory"),
        (lambda data: with_header(data, stage_count=2**31), "damaged"),
        (with_unknown_stage, "stage of type 9999"),
    ],
)
def test_a_bad_file_is_refused_by_name(spoil, message, path, tmp_path, capsys):
    bad = tmp_path / "bad.blob"
    bad.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(TfzooError, match=rf"bad\.blob.*{message}"):
        tfzoo.load(bad)
    assert cli.main(["inspect", str(bad)]) == 1
    assert "Traceback" not in capsys.readouterr().err


def test_a_stage_that_is_not_emulated_is_still_described(path, tmp_path, capsys):
    other = tmp_path / "yolo.blob"
    other.write_bytes(with_unknown_stage(path.read_bytes(), code=29))
    assert cli.main(["inspect", str(other), "--json"]) == 0
    assert "RegionYolo" in [
        layer["kind"] for layer in json.loads(capsys.readouterr().out)["layers"]
    ]
    with pytest.raises(TfzooError, match=r"yolo\.blob.*stage of type 29"):
        tfzoo.load(other)


def fuzz(data, seeds):
    """Returns how many of the damaged copies were refused. Any other error ends the test."""
    stages_end, refused = Blob(data).header.constants_offset, 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        words = np.frombuffer(data, "<u4").copy()
        # Half of the changes go to the stages, and half anywhere, which includes the shapes.
        for place in rng.integers(13, rng.choice([stages_end // 4, len(words)]), size=seed % 3 + 1):
            old = int(words[place])
            choices = [0, 1, 2, old + 1, old - 1, old * 2, old << 8, 2**16, 2**31, -1]
            words[place] = [*choices, rng.integers(150)][rng.integers(11)] % 2**32
        try:
            emulator = Emulator(Blob(words.tobytes()))
            summarise(emulator)
            batch = emulator.blob.header.batch
            emulator({k: np.ones(batch * v.size, v.dtype) for k, v in emulator.inputs.items()})
        except BlobError:
            refused += 1
    return refused


@pytest.mark.parametrize("count", [300, pytest.param(5000, marks=pytest.mark.slow)])
def test_a_damaged_blob_runs_or_is_refused_in_bounded_memory(path, count):
    tracemalloc.start()
    try:
        assert count / 5 < fuzz(path.read_bytes(), range(count)) < count
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
