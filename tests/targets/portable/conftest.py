import itertools

import pytest

import tfzoo
from tests.support.detector_fixtures import convert, export
from tfzoo.tf import tf

__all__ = ["convert", "export"]


@pytest.fixture
def convert_graph(tmp_path):
    """Converts and verifies what a function builds. It returns the outputs, or their names."""
    numbers = itertools.count()

    def run(build, target, *overrides):
        folder = tmp_path / str(next(numbers))
        with tf.Graph().as_default() as graph:
            outputs = [getattr(each, "name", each) for each in build()]
        tf.io.write_graph(graph, str(folder), "graph.pb", as_text=False)
        return tfzoo.convert(
            f"model.outputs={outputs}",
            "benchmark.enabled=false",
            *overrides,
            checkpoint=folder / "graph.pb",
            target=target,
            out=folder / "out",
            cache=tmp_path / "cache",
        )

    return run
