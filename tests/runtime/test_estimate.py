"""The estimate of a blob's time on a Myriad X, and where `inspect` says that it goes."""

import json
import shutil
import subprocess
import sys
from functools import partial

import pytest

import tfzoo
from scripts.myriad_time import compiling, networks
from tests.support.corpus import SHARED
from tests.support.graphs import Net, conv, needs_toolchain, weights
from tests.support.releases import STORED
from tfzoo import cli
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.pipeline import summary
from tfzoo.tf import tf
from tfzoo_runtime.blob import Emulator, by_layer, costs, read
from tfzoo_runtime.blob.timing import estimate
from tfzoo_runtime.device_time import DeviceTime

pytestmark = needs_toolchain

STEPPED = STORED.with_name("stored_0.2.0") / "zoo/recurrent/stepped"


def network(x):
    x = tf.nn.relu(tf.nn.bias_add(conv(x, 32, name="first"), weights(32)))
    x = tf.nn.conv2d(x, weights(3, 3, 32, 32), 1, "SAME", dilations=2, name="dilated")
    return tf.math.cumsum(tf.reduce_max(x, [1, 2]), 1, name="scores")  # the host's


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("estimate")
    with tf.Graph().as_default() as graph:
        network(tf.compat.v1.placeholder(tf.float32, [1, 32, 32, 3], "x"))
    (folder / "net.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return tfzoo.convert(
        f"checkpoint={folder / 'net.pb'}",
        "model.outputs=[scores]",
        "target=ir_myriad",
        "target.engine_rewrites=false",
        "verify.enabled=false",
        "benchmark.runs=3",
        f"out={folder / 'out'}",
        f"cache={folder / 'cache'}",
    )


def inspected(path, capsys):
    capsys.readouterr()
    assert cli.main(["inspect", str(path), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_manifest_the_folder_and_the_blob_agree(result, capsys):
    myriad = result.manifest["myriad"]
    for path in (result.folder, result.folder / "device_0.blob"):
        shown = inspected(path, capsys)
        assert shown["estimated_ms"] == myriad["estimated_ms"]
        by_layers = sum(layer["estimated_ms"] for layer in shown["layers"])
        assert by_layers == pytest.approx(shown["estimated_ms"], abs=0.002)
    assert myriad["engine_mac_share"] == pytest.approx(3 / (3 + 32), abs=1e-4)


def test_layers_have_their_source_names_and_say_why_they_left_the_engine(result, capsys):
    slowest, *others = inspected(result.folder, capsys)["layers"]
    assert (slowest["layer"], slowest["unit"]) == ("dilated", "shaves")
    assert slowest["off_engine_because"] == "it is dilated"
    (first,) = (layer for layer in others if layer["layer"] == "first")
    assert (first["unit"], first["off_engine_because"]) == ("hardware", None)


def test_layers_that_the_frontend_renames_are_found_in_the_source(tmp_path):
    def build(x):
        x = tf.nn.relu(conv(x, 8, name="first") * weights(8) + weights(8, seed=1))
        x = tf.nn.depthwise_conv2d(x, weights(3, 3, 8, 1), [1] * 4, "SAME", name="depthwise")
        return conv(tf.nn.max_pool2d(x * weights(8), 3, 2, "VALID", name="pool"), name="last")

    built = Net(build, [1, 16, 16, 3]).write(tmp_path, compile=True)
    names = {
        name for stage in by_layer.read_names(built.folder / "device_0.blob") for name in stage
    }
    assert {"first", "depthwise", "pool"} <= names


def test_the_summary_widens_the_range_and_gives_the_hosts_time(result, capsys):
    myriad, benchmark = result.manifest["myriad"], result.manifest["benchmark"]
    least, most = myriad["estimated_range_ms"]
    assert least < myriad["estimated_ms"] / 1.5 and most > myriad["estimated_ms"] * 1.5
    assert 0 < benchmark["host_ms"] < benchmark["median_ms"]
    summary.show(result)
    printed = capsys.readouterr().out
    assert "no measurement covers" in printed and "the host parts took" in printed


def test_names_stay_text_on_the_page(result, tmp_path):
    blob = shutil.copy(result.folder / "device_0.blob", tmp_path / "a&b.blob")
    names = by_layer.read_names(result.folder / "device_0.blob")
    by_layer.write_names(blob, [[f"<script>{name}" for name in stage] for stage in names])
    assert cli.main(["inspect", str(blob), "--html", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;dilated" in page and "<script" not in page
    assert '<rect class="shaves" width="100.0%"' in page


@pytest.mark.parametrize("names", ["", "[", '{"layers": ["a"], "stages": [[0]]}'])
def test_names_that_do_not_fit_give_way_to_stage_numbers(result, names, tmp_path, capsys):
    blob = shutil.copy(result.folder / "device_0.blob", tmp_path / "alone.blob")
    by_layer.names_file(blob).write_text(names)
    assert all(layer["layer"].startswith("stage ") for layer in inspected(blob, capsys)["layers"])


def test_inspecting_a_result_needs_numpy_alone(result):
    code = (
        "import sys; from tfzoo import cli\n"
        "assert cli.main(['inspect', sys.argv[1]]) == 0\n"
        "assert not {'openvino', 'tensorflow', 'hydra', 'scipy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, result.folder]).returncode == 0


def test_an_earlier_releases_loop_counts_each_iteration(capsys):
    once, step = (inspected(STEPPED / f"device_{n}.blob", capsys)["estimated_ms"] for n in (0, 1))
    assert inspected(STEPPED, capsys)["estimated_ms"] == pytest.approx(once + 5 * step, abs=0.004)
    assert DeviceTime.among(json.loads((STEPPED / "manifest.json").read_text())) is None


def test_a_sliced_batch_counts_each_call(tmp_path):
    built = Net(conv, [30, 5, 5, 3]).write(tmp_path, compile=True)
    (part,), blob = built.myriad["parts"], Emulator(read(built.folder / "device_0.blob"))
    assert part["calls"] > 1
    expected = part["calls"] * estimate(blob).ms
    assert built.myriad["estimated_ms"] == pytest.approx(expected, abs=1e-3)


def test_the_engine_is_held_to_its_peak_and_overlapped_stages_count_once(tmp_path):
    net = Net(lambda x: conv(tf.nn.relu(conv(x, 128)), 128), [1, 64, 64, 128])
    built = net.write(tmp_path, compile=True)
    emulator = Emulator(read(built.folder / "device_0.blob"))
    at_peak_ms = 2 * 64 * 64 * 128 * 128 * 9 / 256 / 700e3
    assert at_peak_ms < built.myriad["estimated_ms"] < 2 * at_peak_ms
    assert built.myriad["unmeasured_share"] < 0.2
    stages = estimate(emulator).stages
    pairs = [stages[i - 1 : i + 1] for i, each in enumerate(emulator.program) if each.beside]
    assert pairs
    for pair in pairs:
        counted = (costs.counts(each.instruction).items() for each in pair)
        alone = [sum(costs.NS[name] * count for name, count in each) / 1e6 for each in counted]
        assert sum(each.ms for each in pair) == pytest.approx(max(alone))


@pytest.mark.slow
def test_the_estimate_is_near_times_that_were_measured(tmp_path):
    if not (folder := SHARED / "latency/nn_meter").is_dir():
        pytest.skip("nn-Meter's measurements are absent")
    families, target = ("alexnet", "mobilenetv1", "shufflenetv2"), MyriadOptions()
    chosen = [each for each in networks.sample(folder, 0, 1) if each.family in families]
    writers = {n.name: partial(compiling.save_as_tfzoo, networks.build(n), target) for n in chosen}
    compiling.compile_missing(writers, target, tmp_path)
    found = [estimate(Emulator(compiling.stored_blob(tmp_path / n.name))).ms for n in chosen]
    assert len(found) == 3 and found == pytest.approx([n.ms for n in chosen], rel=0.1)


def test_a_cost_of_the_older_compiler_is_named():
    assert "probably nearer 7.0 ms" in DeviceTime(10.0, [5.8, 12.0], 0.0, 0.3).summary
    assert DeviceTime(10.0, [8.3, 12.0], 0.0, 0.0).summary.endswith("(range 8.3 to 12.0 ms)")
