"""The parts mean the same to the releases that drive a device as they do to the current one."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.graphs import Net, assert_close, needs_toolchain
from tests.support.myriad_layers import ON_DEVICE, ON_HOST, SHAPE, after_convolution
from tfzoo.targets.myriad.compiler import COMPILER
from tfzoo.targets.toolchain import Toolchain

pytestmark = needs_toolchain
SCRIPT = str(Path(__file__).with_name("old_release.py"))


def run_chain(built, feeds, run_part):
    runtime = built.written.runtime
    values = {name: feeds[tensor] for tensor, name in runtime["inputs"].items()}
    for part in runtime["parts"]:
        xml = built.folder / part["model"]
        np.savez(f"{xml}.in.npz", **{name: values[name] for name in part["inputs"]})
        done = run_part(str(xml))
        assert done.returncode == 0, done.stdout
        results = np.load(f"{xml}.out.npz")
        for index, name in enumerate(part["outputs"]):
            values[name] = results[name if name in results else str(index)]
    return {tensor: values[name] for tensor, name in runtime["outputs"].items()}


def test_2021_4_computes_the_device_parts_alike(tmp_path):
    net = Net(after_convolution(*ON_DEVICE.items()), SHAPE)
    actual = run_chain(net.write(tmp_path), net.feeds, lambda x: COMPILER.run([SCRIPT, "2021", x]))
    assert_close(actual, net.expected(), 5e-3)


@pytest.mark.slow
def test_2022_3_reads_device_and_host_parts(tmp_path):
    release = Toolchain("openvino-2022", ("openvino==2022.3.2",))
    net = Net(after_convolution(*(ON_DEVICE | ON_HOST).items()), SHAPE)
    built = net.write(tmp_path)
    assert "host" in built.places
    assert not built.written.notes
    actual = run_chain(built, net.feeds, lambda xml: release.run([SCRIPT, "2022", xml]))
    assert_close(actual, net.expected(), 5e-3)
