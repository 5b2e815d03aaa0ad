"""What tfzoo knows of TensorFlow's formats, ops and dtypes agrees with TensorFlow."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from tests.support.twins import conv, edited, frozen, image, legacy_graph, save, tf, v1
from tfzoo import TfzooError
from tfzoo.graph import Graph
from tfzoo.graph.serialise import from_graph_def
from tfzoo.sources.checkpoint import protos

SCRIPT = Path(__file__).parents[2] / "scripts/tensorflow_definitions.py"


@pytest.mark.parametrize("name", ["schemas", "signatures"])
def test_the_generated_data_is_the_installed_tensorflows(name):
    fresh = runpy.run_path(str(SCRIPT))[name]()
    stored = type(fresh).FromString((protos.GENERATED / f"{name}.binpb").read_bytes())
    is_current = stored == fresh  # so that a failure does not print both
    assert is_current, f"Run scripts/{SCRIPT.name}."


@pytest.mark.parametrize("strip_defaults", [False, True])
def test_every_tensor_has_the_dtype_that_tensorflow_gives_it(strip_defaults):
    with legacy_graph() as built:
        x = v1.placeholder(tf.float32, [4, 16])
        tf.abs(tf.signal.irfft(tf.signal.rfft(x)))
        tf.abs(tf.signal.rfft(tf.cast(x, tf.float64)))
        tf.unique_with_counts(tf.argmax(x))
        tf.shape_n([x] * 20)
        tf.identity_n([tf.math.top_k(x).indices, tf.strings.as_string(x), x > 0])
        tf.nn.ctc_beam_search_decoder(x[:, None], [4], top_paths=2)
        tf.map_fn(tf.sin, x)
        meta = v1.train.export_meta_graph(strip_default_attrs=strip_defaults)
    graph = from_graph_def(protos.GraphDef.FromString(meta.graph_def.SerializeToString()))
    expected = {t.name: t.dtype.name for op in built.get_operations() for t in op.outputs}
    assert expected["rfft:0"] == "complex64"
    assert {name: graph.tensor(name).dtype for name in expected} == expected


def test_a_spectrum_is_fed_as_complex_numbers(tmp_path):
    prefix = save(tmp_path, lambda: tf.abs(tf.signal.rfft(conv(image()), name="spectrum")))
    assert frozen(prefix, inputs=[{"tensor": "spectrum"}]).inputs[0].dtype == "complex64"


def test_an_unknown_op_has_the_dtype_that_its_reader_takes(tmp_path):
    def make_unknown(graph_def, nodes):
        nodes["index"].op = "Custom"
        nodes["index"].attr.clear()

    prefix = save(tmp_path, lambda: tf.argmax(conv(image()), name="index") + 1)
    model = frozen(edited(prefix, make_unknown), inputs=[{"tensor": "index"}])
    assert model.inputs[0].dtype == "int64"


def test_a_dtype_that_nothing_tells_is_not_taken_for_float32():
    dtype = Graph().add("Custom", "custom").dtype
    with pytest.raises(TfzooError, match="unknown dtype"):
        np.zeros(1, dtype.numpy)
