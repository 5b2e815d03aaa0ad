import base64
import json

import numpy as np
import pytest

from tests.sources.tensorflow2.helpers import assert_computes, read
from tfzoo import TfzooError
from tfzoo.sources.checkpoint.locate import locate
from tfzoo.sources.tensorflow2.tensorflow_js.arrays import read_arrays
from tfzoo_runtime.tf import tf

RNG = np.random.default_rng(0)


def write(folder, topology, arrays, **more):
    data = b"".join(each.tobytes() for each in arrays.values())
    (folder / "a.bin").write_bytes(data[:10])
    (folder / "b.bin").write_bytes(data[10:])
    listed = [{"name": n, "shape": x.shape, "dtype": x.dtype.name} for n, x in arrays.items()]
    index = {"modelTopology": topology, **more}
    index["weightsManifest"] = [{"paths": ["a.bin", "b.bin"], "weights": listed}]
    (folder / "model.json").write_text(json.dumps(index))
    return index


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_layers_model(tmp_path):
    keras = pytest.importorskip("tf_keras")
    layers = keras.layers
    inner = keras.Sequential(
        [layers.Dense(4, name="d", input_shape=(4,)), layers.BatchNormalization()]
    )
    stack = [layers.Bidirectional(layers.LSTM(2)), inner, layers.Dense(4, name="d_1")]
    model = keras.Sequential([keras.Input((3, 2), name="x"), *stack, layers.Dense(4, name="y")])
    model.set_weights([RNG.uniform(0.1, 1, each.shape) for each in model.weights])
    by_name = sorted(model.layers, key=lambda layer: layer.name, reverse=True)
    arrays = {each.name[:-2]: each.numpy() for layer in by_name for each in layer.weights}
    write(
        tmp_path, {"keras_version": "2.15.0", "model_config": json.loads(model.to_json())}, arrays
    )
    x = RNG.random((2, 3, 2), np.float32)
    assert_computes(read(tmp_path), {"x": x}, {"y": model(x).numpy()})
    assert {"a.bin", "b.bin"} <= {each.name for each in locate(tmp_path).files}


def test_a_graph_model_with_fused_ops(tmp_path):
    def text(word):
        return base64.b64encode(word.encode()).decode()

    real = {"type": "DT_FLOAT"}
    shapes = {"kernel": (2, 2, 2, 3), "bias": (3,), "slope": (3,)}
    arrays = {name: RNG.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    attributes = {"T": real, "padding": {"s": text("SAME")}, "num_args": {"i": "2"}}
    attributes["strides"] = {"list": {"i": ["1", "2", "2", "1"]}}
    attributes["fused_ops"] = {"list": {"s": [text("BiasAdd"), text("Prelu")]}}
    shape = {"dim": [{"size": size} for size in ("-1", "4", "4", "2")]}
    nodes = [
        {"name": "x", "op": "Placeholder", "attr": {"dtype": real, "shape": {"shape": shape}}},
        *({"name": name, "op": "Const", "attr": {"dtype": real}} for name in arrays),
        {"name": "conv", "op": "_FusedConv2D", "input": ["x", *arrays], "attr": attributes},
    ]
    signature = {
        "inputs": {"x": {"name": "x:0", "dtype": "DT_FLOAT", "tensorShape": shape}},
        "outputs": {
            "y": {"name": "conv:0", "dtype": "DT_FLOAT", "tensorShape": {"unknownRank": True}}
        },
    }
    write(tmp_path, {"node": nodes, "versions": {"producer": 1000}}, arrays, signature=signature)
    x = RNG.normal(size=(2, 4, 4, 2)).astype(np.float32)
    sums = tf.nn.conv2d(x, arrays["kernel"], 2, "SAME").numpy() + arrays["bias"]
    assert_computes(
        read(tmp_path), {"x": x}, {"y": np.where(sums > 0, sums, sums * arrays["slope"])}
    )


def test_quantised_weights_and_bad_shards(tmp_path):
    index = write(tmp_path, {"node": []}, {"w": np.arange(12, dtype=np.uint8)})
    (group,), path = index["weightsManifest"], tmp_path / "model.json"
    packing = {"dtype": "uint8", "scale": 0.5, "min": -1}
    group["weights"][0] |= {"dtype": "float32", "quantization": packing}
    path.write_text(json.dumps(index))
    np.testing.assert_array_equal(read_arrays(path)["w"], np.arange(12) / 2 - 1)
    for paths, words in (
        (["a.bin"], "damaged"),
        ([f"../{tmp_path.name}/a.bin"], "not in its folder"),
    ):
        group["paths"] = paths
        path.write_text(json.dumps(index))
        with pytest.raises(TfzooError, match=words):
            read_arrays(path)
