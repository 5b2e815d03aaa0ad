"""Fixes that leave the numbers alone."""

import numpy as np
import pytest

from tests.support.twins import (
    X,
    assert_twins,
    conv,
    convert,
    edited,
    fix_names,
    frozen,
    image,
    result_of,
    run,
    save,
    tf,
    v1,
    weight,
)
from tfzoo import TfzooError, load
from tfzoo.tf import run_graph


def plain():
    return tf.nn.relu(conv(image()), "relu")


def test_pins_stale_hints_dropped_attributes_and_stray_ops_do_not_matter(tmp_path):
    def age(graph_def, nodes):
        relu = nodes["relu"]
        relu.device = "/job:worker/device:GPU:3"
        relu.attr["_class"].list.s.append(b"loc:@gone")
        relu.attr["_output_shapes"].list.shape[0].dim[1].size = 99
        relu.attr["long_forgotten"].b = True
        graph_def.node.add(name="memory", op="MaxBytesInUse", input=["relu"])

    result = convert(edited(save(tmp_path, plain), age), tmp_path)
    np.testing.assert_allclose(load(result)({"x": X})["y:0"], run(plain), atol=1e-6)
    applied = {fix["name"] for fix in result.manifest["fixes"]}
    assert {"device_pins", "colocation", "stray_ops"} <= applied


@pytest.mark.parametrize(
    ("op", "why"), [("MyCustomOp", "does not know"), ("PyFunc", "Python"), ("ReadFile", "files")]
)
def test_an_op_that_cannot_be_deployed_is_named_with_the_tensors_to_cut_at(tmp_path, op, why):
    prefix = save(tmp_path, lambda: conv(plain(), "second"))
    edited(prefix, lambda _, nodes: setattr(nodes["relu"], "op", op))
    with pytest.raises(TfzooError, match=rf"relu \({op}\).*{why}.*relu:0.*Conv2D:0"):
        frozen(prefix)


def test_a_dropped_op_is_decomposed(tmp_path):
    def build(training):
        statistics = [weight(name, [3], 0.5, 1.5) for name in ("mean", "var", "beta", "gamma")]
        if training:
            return tf.identity_n([conv(image()), *statistics], "norm")[0]
        return tf.nn.batch_normalization(conv(image()), *statistics, 0.01)

    def age(graph_def, nodes):
        node = nodes["norm"]
        node.op = "BatchNormWithGlobalNormalization"
        node.attr["T"].type = tf.float32.as_datatype_enum
        node.attr["variance_epsilon"].f = 0.01
        node.attr["scale_after_normalization"].b = True

    model = frozen(edited(save(tmp_path, lambda: build(True)), age))
    np.testing.assert_allclose(result_of(model), run(lambda: build(False)), atol=1e-5)
    assert "legacy_ops" in fix_names(model)


def test_channels_first_runs_on_the_cpu(tmp_path):
    def build(channels_first):
        x, layout = image(X.shape), "NCHW" if channels_first else "NHWC"
        x = tf.transpose(x, [0, 3, 1, 2]) if channels_first else x
        x = tf.nn.conv2d(x, weight("a", (3, 2, 3, 5)), [2, 1], "SAME", layout)
        x = tf.nn.bias_add(x, weight("bias", [5]), layout)
        x = tf.nn.max_pool2d(x, [1, 2], [1, 2], "SAME", layout)
        sizes = [4, 2, 6, 6] if channels_first else [4, 6, 6, 2]
        x = tf.nn.conv2d_transpose(x, weight("b", (3, 3, 2, 5)), sizes, 2, "SAME", layout)
        return tf.transpose(x, [0, 2, 3, 1]) if channels_first else x

    assert "channels_first" in fix_names(assert_twins(tmp_path, build))


def test_float16_becomes_float32(tmp_path):
    def build(half):
        kernel = weight("kernel", (3, 3, 3, 2), dtype=np.float16)
        if half:
            return tf.nn.conv2d(tf.cast(image(), tf.float16), kernel, 1, "SAME") * 3
        return tf.nn.conv2d(image(), tf.cast(kernel, tf.float32), 1, "SAME") * 3

    assert assert_twins(tmp_path, build).outputs[0].dtype == "float32"


@pytest.mark.parametrize("reader", ["queue", "iterator"])
def test_ports_of_queues_and_iterators_become_inputs_under_their_own_names(tmp_path, reader):
    def build():
        if reader == "queue":
            queue = tf.queue.FIFOQueue(9, [tf.int32, tf.float32, tf.float32], [[], X.shape[1:], []])
            _, x, gain = queue.dequeue_many(4, "next")
        else:
            data = v1.data.Dataset.from_tensors((np.zeros(4, "i"), X, np.ones(4, "f")))
            _, x, gain = v1.data.make_initializable_iterator(data).get_next("next")
        return conv(x) * tf.reshape(gain, [-1, 1, 1, 1])

    result = convert(save(tmp_path, build), tmp_path)
    feeds = {"next:1": X, "next:2": np.full(4, 2, "f")}
    expected = run(lambda: conv(image()) * 2)
    np.testing.assert_allclose(load(result)(feeds)["y:0"], expected, atol=1e-5)
    with tf.Graph().as_default(), v1.Session() as session:
        (path,) = result.folder.glob("*.pb")
        tf.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
        np.testing.assert_allclose(session.run("y:0", feeds), expected, atol=1e-5)


def test_an_inner_tensor_can_be_the_input(tmp_path):
    prefix = save(tmp_path, lambda: conv(tf.identity(image() * 9, "inner")))
    model = frozen(prefix, inputs=[{"tensor": "inner"}])
    assert [port.tensor for port in model.inputs] == ["inner:0"]
    np.testing.assert_allclose(
        result_of(model, {"inner:0": X}), run(lambda: conv(image())), atol=1e-6
    )


def baked(shape):
    """Every size in it is a Python number, as in most trainers."""
    batch, height, width, _ = shape
    x = tf.nn.max_pool2d(conv(image(shape)), 2, 2, "SAME")
    x = tf.nn.conv2d_transpose(x, weight("up", (3, 3, 4, 3)), [batch, height, width, 4], 2)
    x = v1.image.resize_nearest_neighbor(x, [2 * height, 2 * width])
    x = tf.concat([x, tf.ones([batch, 1, 1, 1]) + x[..., :1] * 0], 3)
    x = tf.nn.softmax(tf.reshape(x, [batch * 4 * height * width, 5]))
    return tf.reshape(x, [batch, 2 * height, 2 * width, 5])


@pytest.mark.parametrize("shape", [(1, 6, 6, 3), (7, 6, 6, 3), (4, 10, 8, 3), (2, 4, 12, 3)])
def test_baked_sizes_follow_the_configured_shape(tmp_path, shape):
    inputs = [{"tensor": "x", "shape": list(shape)}]
    result = convert(save(tmp_path, lambda: baked(X.shape)), tmp_path, model={"inputs": inputs})
    feeds = {"x:0": np.random.default_rng(0).random(shape, np.float32)}
    np.testing.assert_allclose(
        load(result)(feeds)["y:0"], run(lambda: baked(shape), feeds), atol=1e-5
    )
    assert bool(result.manifest["verify"]["unverified"]) == (shape[1:] != X.shape[1:])


@pytest.mark.parametrize("trained_with", [1, 4])
def test_a_freed_batch_takes_any_size(tmp_path, trained_with):
    def build(batch):
        x = tf.reshape(conv(image((batch, 6, 6, 3))), [batch, -1])
        return tf.concat([x, tf.zeros([batch, 2])], 1) @ weight("dense", (110, 2))

    prefix = save(tmp_path, lambda: build(trained_with))
    model = frozen(prefix, inputs=[{"tensor": "x", "shape": [-1, 6, 6, 3]}])
    for feeds in ({"x:0": X[:1]}, {"x:0": X[:3]}):
        expected = run(lambda feeds=feeds: build(len(feeds["x:0"])), feeds)
        np.testing.assert_allclose(result_of(model, feeds), expected, atol=1e-5)


@pytest.mark.parametrize(
    "layer",
    [
        lambda x, batch: tf.reshape(x, [batch, -1]) @ weight("dense", (108, 2)),
        lambda x, batch: tf.reshape(x, [batch, 36, 3]),
        lambda x, batch: tf.concat([x, tf.ones([batch, 6, 6, 1])], 3),
        lambda x, batch: tf.nn.conv2d_transpose(
            x, weight("up", (2, 2, 1, 3)), [batch, 12, 12, 1], 2
        ),
    ],
    ids=["flatten", "reshape", "concat", "transposed convolution"],
)
def test_a_batch_that_only_the_layers_fix_is_freed_too(tmp_path, layer):
    result = convert(save(tmp_path, lambda: layer(conv(image()), 4)), tmp_path)
    expected = run(lambda: layer(conv(image()), 3), {"x:0": X[:3]})
    np.testing.assert_allclose(load(result)({"x:0": X[:3]})["y:0"], expected, atol=1e-5)
    assert not result.manifest["verify"]["unverified"]


@pytest.mark.parametrize("target", ["frozen_pb", "ir"])
def test_an_output_keeps_the_dtype_that_an_old_writer_left_unsaid(tmp_path, target):
    def build():
        scores = conv(image())
        tf.argmax(scores, 3, name="classes")
        tf.math.top_k(scores, name="top")

    prefix = edited(
        save(tmp_path, build), lambda _, n: n["classes"].attr.__delitem__("output_type")
    )
    outputs = load(convert(prefix, tmp_path, target, outputs=["classes", "top:1"]))({"x": X})
    assert [value.dtype for value in outputs.values()] == [np.int64, np.int32]


@pytest.mark.parametrize("shape", [[4, 6, 6], [4, 6, 6, 5], [4, 0, 6, 3]])
def test_a_shape_that_the_model_cannot_take_is_refused(tmp_path, shape):
    with pytest.raises(TfzooError, match="shape"):
        frozen(save(tmp_path, plain), inputs=[{"tensor": "x", "shape": shape}])


@pytest.mark.parametrize("target", ["frozen_pb", "saved_model"])
@pytest.mark.parametrize("filled_from", ["constants", "file"])
def test_a_lookup_table_needs_no_initialiser(tmp_path, target, filled_from):
    vocabulary = tmp_path / "words.txt"
    vocabulary.write_text("cat\ndog\nemu\n")

    def build():
        if filled_from == "file":
            filler = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1)
        else:
            filler = tf.lookup.KeyValueTensorInitializer(["cat", "dog", "emu"], np.arange(3))
        ids = v1.lookup.StaticHashTable(filler, 3).lookup(v1.placeholder(tf.string, [None, 2], "x"))
        return tf.gather(weight("embedding", (4, 5)), ids)

    feeds = {"x:0": [["emu", "yak"], ["cat", "gnu"]]}
    result = convert(save(tmp_path, build), tmp_path, target)
    np.testing.assert_array_equal(load(result)(feeds)["y:0"], run(build, feeds))


@pytest.mark.parametrize("target", ["frozen_pb", "saved_model"])
@pytest.mark.parametrize("resources", [False, True])
def test_loops_and_tensor_arrays_stay_whole(tmp_path, target, resources):
    def build():
        kernel, table = weight("kernel", (3, 3)), weight("table", (5, 3))
        return tf.map_fn(lambda one: tf.tensordot(one, kernel, 1) + tf.gather(table, 2), image())

    result = convert(save(tmp_path, build, resources=resources), tmp_path, target)
    np.testing.assert_allclose(load(result)({"x:0": X})["y:0"], run(build), atol=1e-5)


def test_batch_norm_is_folded_into_each_kind_of_layer(tmp_path):
    def build(training):
        def norm(x, name):
            statistics = [weight(f"{name}{i}", [x.shape[-1]], 0.5, 1.5) for i in range(4)]
            return v1.nn.fused_batch_norm(x, *statistics, is_training=False)[0]

        x = norm(tf.nn.bias_add(conv(image(X.shape)), weight("bias", [3])), "a")
        x = norm(tf.nn.depthwise_conv2d(x, weight("deep", (3, 3, 3, 2)), [1] * 4, "SAME"), "b")
        return norm(tf.nn.conv2d_transpose(x, weight("up", (2, 2, 4, 6)), [4, 12, 12, 4], 2), "c")

    model = assert_twins(tmp_path, build)
    assert len(model.reference.of_op("FusedBatchNormV3")) == 3
    assert not model.graph.of_op("FusedBatchNormV3")


def test_a_layer_that_is_also_an_output_is_not_rescaled(tmp_path):
    def build():
        return tf.nn.conv2d(image(), weight("k", (1, 1, 3, 3)), 1, "SAME", name="raw") * weight(
            "g", [3]
        )

    model = frozen(save(tmp_path, build), outputs=["y", "raw"])
    tidied, source = (run_graph(g, ["raw:0"], {"x:0": X}) for g in (model.graph, model.reference))
    np.testing.assert_array_equal(tidied["raw:0"], source["raw:0"])
