import numpy as np
import pytest

from tests.support.graphs import Net, conv, weights
from tests.support.myriad_layers import ON_DEVICE, ON_HOST, SHAPE, after_convolution, pad, v1
from tfzoo.tf import tf
from tfzoo_runtime.errors import TfzooError

IDIOMS = ON_DEVICE | ON_HOST
OPEN = [1, None, None, 3]


@pytest.mark.parametrize("name", IDIOMS)
def test_ir_computes_what_tensorflow_does(name, tmp_path):
    Net(after_convolution((name, IDIOMS[name])), SHAPE).check(tmp_path, "ir")


@pytest.mark.parametrize("name", [n for n in IDIOMS if n.startswith(("pad_", "dilated", "prelu"))])
def test_also_with_open_sizes(name, tmp_path):
    Net(IDIOMS[name], OPEN, sizes=[SHAPE]).check(tmp_path, "ir")


def test_same_padding_behind_a_pad_is_reported(tmp_path):
    assert Net(lambda x: conv(pad(x)), SHAPE).check(tmp_path, "ir").fixes == [
        "openvino_same_padding"
    ]


def test_a_plain_graph_needs_no_repair(tmp_path):
    assert Net(lambda x: tf.nn.relu(conv(x)), SHAPE).check(tmp_path, "ir").fixes == []


def test_slopes_follow_the_last_axis_where_the_second_is_as_long(tmp_path):
    Net(IDIOMS["prelu"], [1, 3, 5, 3]).check(tmp_path, "ir")


def test_dilation_becomes_a_rate(tmp_path):
    built = Net(IDIOMS["dilated_1d"], SHAPE).check(tmp_path, "ir")
    assert "dilated_convolution" in built.fixes
    assert "SpaceToBatch" not in built.layers("model.xml")


@pytest.mark.parametrize("version", ["NonMaxSuppression", "NonMaxSuppressionV2"])
def test_old_suppression_keeps_negative_scores(version, tmp_path):
    def build(corners, scores):
        boxes = tf.concat([corners, corners + 0.1], 1)
        op = getattr(tf.raw_ops, version)
        return op(boxes=boxes, scores=scores - 2, max_output_size=9, iou_threshold=0.5)

    net = Net(build, [20, 2], [20])
    assert net.check(tmp_path, "ir").fixes == ["openvino_nms"]
    assert [len(kept) for kept in net.expected().values()] == [9]


def test_squeezes_without_axes_on_open_shapes(tmp_path):
    def build(x):
        return tf.squeeze(tf.squeeze(x)[:, :1]) * 2

    net = Net(build, [None, 1, 4], sizes=[[5, 1, 4]])
    assert net.check(tmp_path, "ir").fixes == ["openvino_squeeze"]


@pytest.mark.parametrize("per_channel", [False, True])
def test_fake_quantisation_in_a_narrow_range(per_channel, tmp_path):
    def build(x):
        if per_channel:
            quantise = tf.quantization.fake_quant_with_min_max_vars_per_channel
            return quantise(x, [-0.3, 0.0, -1.0], [0.8, 0.5, 0.1], narrow_range=True)
        return tf.quantization.fake_quant_with_min_max_vars(x, -0.37, 0.81, narrow_range=True)

    Net(build, SHAPE).check(tmp_path, "ir")


@pytest.mark.parametrize("target", ["ir", "ir_myriad"])
def test_outputs_that_are_inputs_constants_or_twins(target, tmp_path):
    def build(x, unused):
        y = conv(x)
        return [x, y, tf.identity(y), tf.constant([1.0, 2.0]), tf.shape(x)]

    Net(build, SHAPE, [2]).check(tmp_path, target)


def test_an_op_that_openvino_lacks_is_named(tmp_path):
    net = Net(lambda x: v1.math.digamma(conv(x), name="odd"), SHAPE)
    with pytest.raises(TfzooError, match=r"OpenVINO cannot convert odd"):
        net.write(tmp_path, "ir")


def test_weights_are_shared_and_not_copied():
    from tfzoo.lowering.openvino.convert import to_openvino

    frozen = Net(lambda x: x + weights(300, 300), [300, 300]).frozen
    (source,) = (node.value for node in frozen.graph.of_op("Const"))
    model = to_openvino(frozen.graph, frozen.inputs, frozen.output_names)
    (constant,) = (node for node in model.get_ops() if node.get_type_name() == "Constant")
    assert np.shares_memory(constant.data, source)
