import numpy as np

from tests.support.twins import frozen
from tfzoo.config.model import ModelConfig
from tfzoo.pipeline.stages.fix import fix
from tfzoo.pipeline.stages.freeze import freeze
from tfzoo.pipeline.stages.restore import restore
from tfzoo.sources.checkpoint.locate import locate
from tfzoo.tf import run_graph


def read(path, **model):
    return frozen(path, **{"outputs": [], **model})


def read_with_graph(weights, graph, **model):
    return freeze(fix(restore(locate(weights, graph), ModelConfig(graph=str(graph), **model))))


def assert_computes(model, inputs, expected, tolerance=2e-5):
    """Both are keyed by the names that Keras or the signature gave."""
    assert sorted(model.output_names) == sorted(f"{name}:0" for name in expected)
    feeds = {f"{name}:0": value for name, value in inputs.items()}
    for graph in (model.graph, model.independent):
        actual = {} if graph is None else run_graph(graph, model.output_names, feeds)
        for name, value in expected.items() if actual else ():
            assert np.ptp(value) > 0
            np.testing.assert_allclose(actual[f"{name}:0"], value, 1e-4, tolerance, err_msg=name)


def recorded(folder, name, outputs="outputs"):
    """The inputs of a stored model, and what its own release predicted for them."""
    return [dict(np.load(folder / f"{name}.{side}.npz")) for side in ("inputs", outputs)]
