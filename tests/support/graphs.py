"""Small TensorFlow graphs, taken straight to a target, with TensorFlow's own answers."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from scripts.samples.tf1 import legacy_graph
from tfzoo.config.schema import BenchmarkConfig, Config, VerifyConfig
from tfzoo.graph.serialise import from_graph_def
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.passes.frozen import FrozenModel
from tfzoo.sources.checkpoint import protos
from tfzoo.targets import registry
from tfzoo.targets.base import Artifact
from tfzoo.targets.toolchain import platform_has_toolchain
from tfzoo.tf import tf
from tfzoo_runtime import emulated
from tfzoo_runtime.openvino import open_engine
from tfzoo_runtime.ports import Input, Port

needs_toolchain = pytest.mark.skipif(
    not platform_has_toolchain(), reason="Intel's old releases exist only for x86-64"
)


def weights(*shape, seed=0):
    values = np.random.default_rng([seed, *shape]).normal(size=shape)
    return np.float32(values / np.sqrt(np.prod(shape[:-1])))


def conv(x, channels=4, size=3, stride=1, padding="SAME", seed=0, name=None):
    kernel = weights(size, size, x.shape[-1], channels, seed=seed)
    return tf.nn.conv2d(x, kernel, stride, padding, name=name)


@dataclass
class Built:
    written: Artifact
    folder: Path

    @property
    def myriad(self):
        return self.written.sections["myriad"]

    @property
    def places(self):
        return [part["place"] for part in self.written.runtime["parts"]]

    @property
    def fixes(self):
        return [fix.name for fix in self.written.fixes]

    def layers(self, file="device_0.xml"):
        return [layer.get("type") for layer in ElementTree.parse(self.folder / file).iter("layer")]

    def __call__(self, feeds):
        return open_engine(self.folder, self.written.runtime, None)(feeds)

    def emulated(self, feeds):
        return emulated.open_engine(self.folder, self.written.runtime)(feeds)


class Net:
    """`build` takes one float tensor per shape. `sizes` are those fed where a shape is open."""

    def __init__(self, build, *shapes, sizes=None, span=(-1, 1), span_is_known=True):
        with legacy_graph() as graph:
            tensors = [
                tf.compat.v1.placeholder(tf.float32, shape, f"x{index}")
                for index, shape in enumerate(shapes)
            ]
            results = tf.nest.flatten(build(*tensors))
        self._graph, self._results = graph, {tensor.name: tensor for tensor in results}
        known_span = list(span) if span_is_known else None
        inputs = [
            Input(
                x.name, "float32", [n or -1 for n in shape], placeholder=x.op.name, range=known_span
            )
            for x, shape in zip(tensors, shapes, strict=True)
        ]
        outputs = [Port(tensor.name, tensor.dtype.name) for tensor in results]
        editable = from_graph_def(
            protos.GraphDef.FromString(graph.as_graph_def().SerializeToString())
        )
        self.frozen = FrozenModel(editable, editable, inputs, outputs)
        rng = np.random.default_rng(1)
        self.feeds = {
            x.name: np.float32(rng.uniform(*span, size))
            for x, size in zip(tensors, sizes or shapes, strict=True)
        }

    def expected(self):
        with tf.compat.v1.Session(graph=self._graph) as session:
            return session.run(self._results, self.feeds)

    def write(self, folder, name="ir_myriad", simulate=False, **target):
        config = Config(
            target=MyriadOptions(name=name, **{"compile": False} | target),
            verify=VerifyConfig(enabled=simulate),
            benchmark=BenchmarkConfig(enabled=False),
            cache=str(folder / "cache"),
        )
        out = folder / f"result{len(list(folder.glob('result*')))}"
        out.mkdir(parents=True)
        return Built(registry.find(name).write(self.frozen, config, out), out)

    def check(self, folder, name="ir_myriad", **target):
        built = self.write(folder, name, **target)
        assert_close(built(self.feeds), self.expected(), 1e-4 if name == "ir" else 5e-3)
        if target.get("compile") and built.myriad["compiled"]:
            assert_close(built.emulated(self.feeds), self.expected(), 5e-3)
        return built


def assert_close(actual, expected, share):
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        assert actual[name].shape == values.shape, name
        bound = share * np.abs(values).max() if values.dtype.kind == "f" else 0
        np.testing.assert_allclose(actual[name], values, rtol=0, atol=bound, err_msg=name)
