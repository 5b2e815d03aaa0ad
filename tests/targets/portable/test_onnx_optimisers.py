"""What tfzoo changes in tf2onnx: the order of its work, and how it moves transposes."""

import os
import subprocess
import sys

import pytest

from tests.targets.portable.helpers import onnx_ops, v1, verdict, weights
from tfzoo.targets.onnx import optimisers
from tfzoo.tf import tf

LAYERS = 30


def residual_network():
    x = v1.placeholder(tf.float32, [1, 4, 4, 8], "x")
    for layer in range(LAYERS):
        x += tf.nn.relu(tf.nn.conv2d(x, weights(3, 3, 8, 8, seed=layer) / 8, 1, "SAME"))
    return [tf.identity(x, "y")]


def test_transposes_pass_a_deep_network_in_a_few_sweeps(convert_graph, monkeypatch):
    sweep, sweeps = optimisers._Transposes._sweep, []

    def counted(self):
        sweeps.append(sweep(self))
        return sweeps[-1]

    monkeypatch.setattr(optimisers._Transposes, "_sweep", counted)
    result = convert_graph(residual_network, "onnx")
    assert (verdict(result), onnx_ops(result)["Transpose"]) == ("passed", 2)
    assert 0 < sum(sweeps) <= 3


@pytest.mark.slow
def test_two_processes_write_the_same_bytes(tmp_path):
    def written(seed):
        words = ["model=faster_rcnn", "target=onnx", "verify.enabled=false"]
        words += ["benchmark.enabled=false", f"out=out{seed}", f"cache=cache{seed}"]
        command = [sys.executable, "-m", "tfzoo", *words]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
        return (tmp_path / f"out{seed}" / "model.onnx").read_bytes()

    assert written("1") == written("2")
