"""A result past protobuf's 2 GiB, here with one tensor that is past it alone."""

import shutil

import numpy as np
import pytest

import tfzoo
from scripts.samples.tf1 import legacy_graph, v1
from tfzoo.tf import tf

pytestmark = pytest.mark.slow

ROWS, COLUMNS = 2**19 + 2**12, 1024


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("big")
    with legacy_graph(), v1.Session() as session:
        rows, columns = (tf.range(size, dtype=tf.float32) / size for size in (ROWS, COLUMNS))
        weights = v1.Variable(rows[:, None] + columns, name="weights")
        tf.matmul(v1.placeholder(tf.float32, [1, ROWS], "x"), weights, name="y")
        session.run(weights.initializer)
        v1.train.Saver().save(session, str(folder / "source" / "model"))
    yield folder
    shutil.rmtree(folder)


def convert(root, target):
    places = {"checkpoint": root / "source", "out": root / "out", "cache": root / "cache"}
    return tfzoo.convert("model.outputs=[y]", "benchmark.enabled=false", target=target, **places)


def test_a_frozen_graph_is_refused(root):
    with pytest.raises(tfzoo.TfzooError, match=r"2 GiB.*target=saved_model"):
        convert(root, "frozen_pb")
    assert not list(root.rglob("frozen_model.pb"))


@pytest.mark.parametrize("target", ["saved_model", "ir"])
def test_the_other_formats_hold_it(root, target):
    result = convert(root, target)
    last_row = np.eye(1, ROWS, ROWS - 1, np.float32)
    actual = tfzoo.load(result)({"x:0": last_row})["y:0"]

    assert result.manifest["verify"]["verdict"] == "passed"
    assert sum(file["bytes"] for file in result.manifest["files"]) > 2**31
    np.testing.assert_allclose(actual[0], (ROWS - 1) / ROWS + np.arange(COLUMNS) / COLUMNS, 1e-6)
