"""Small graphs for the tests of single ops."""

import numpy as np

from tests.support.twins import legacy_graph, tf, v1
from tfzoo.graph.rewrite import apply_rules
from tfzoo.graph.serialise import from_graph_def
from tfzoo.lowering.draft import lower
from tfzoo.lowering.openvino.convert import to_openvino
from tfzoo.passes.frozen import FrozenModel
from tfzoo.passes.reading import contrib
from tfzoo.sources.checkpoint import protos
from tfzoo_runtime.openvino import compile_for_few_calls
from tfzoo_runtime.ports import Input, Port


def uniform(*shape, low=-1.0, high=1.0, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape).astype(np.float32)


class Example:
    """`build` takes a placeholder for each array, and returns one tensor or several."""

    def __init__(self, build, *arrays, open_sizes=False):
        self.feeds = {f"x{n}:0": np.asarray(array) for n, array in enumerate(arrays)}
        self.inputs = []
        with legacy_graph() as graph, v1.Session() as session:
            for name, array in self.feeds.items():
                shape = [-1 if open_sizes else size for size in array.shape]
                v1.placeholder(array.dtype, [None if n < 0 else n for n in shape], name[:-2])
                self.inputs.append(Input(name, array.dtype.name, shape, placeholder=name[:-2]))
            results = tf.nest.flatten(build(*map(graph.get_tensor_by_name, self.feeds)))
            self.outputs = [tf.identity(result, "y").name for result in results]
            self.expected = session.run(self.outputs, self.feeds)
        serialised = graph.as_graph_def().SerializeToString()
        self.graph = from_graph_def(protos.GraphDef.FromString(serialised))

    def lowered(self, *passes, config=None):
        """Runs the passes on the graph, after the rules that every frozen model has had."""
        apply_rules(self.graph, contrib.RULES)
        ports = [Port(name, self.graph.tensor(name).dtype) for name in self.outputs]
        frozen = FrozenModel(self.graph, self.graph, self.inputs, ports)
        return lower(passes, frozen, config)

    def in_openvino(self):
        model = to_openvino(self.lowered().draft.graph, self.inputs, self.outputs)
        return compile_for_few_calls(model)(list(self.feeds.values()))

    def assert_gives(self, actual, tolerance=1e-4):
        for got, wanted in zip(actual, self.expected, strict=True):
            assert got.shape == wanted.shape
            np.testing.assert_allclose(got, wanted, 0, tolerance * np.abs(wanted).max())
