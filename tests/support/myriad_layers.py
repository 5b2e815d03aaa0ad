"""Ops whose meaning is easy to lose in conversion. Each takes a [1, 9, 10, 3] tensor."""

from functools import partial

from tests.support.graphs import conv, weights
from tfzoo.tf import tf

SHAPE = [1, 9, 10, 3]
v1 = tf.compat.v1


def pad(x, mode="CONSTANT"):
    return tf.pad(x, [[0, 0], [2, 0], [1, 3], [0, 0]], mode)


def dilated_1d(x):
    def convolve(data, _, padding):
        return tf.nn.conv1d(data, weights(3, 3, 4), 1, padding)

    return tf.nn.with_space_to_batch(x[:, 0], [3], "SAME", convolve, filter_shape=[3, 3, 4])


def instance_norm(x, epsilon=0.1):
    mean, variance = tf.nn.moments(x, [1, 2], keepdims=True)
    return (x - mean) / tf.sqrt(variance + epsilon)


def conv3d(x, strides, padding):
    return tf.nn.conv3d(tf.stack([x, x * x], -1), weights(3, 4, 2, 2, 4), [1, *strides, 1], padding)


def transposed(x, size, output, padding):
    return tf.nn.conv2d_transpose(x, weights(size, size, 2, 3), [1, *output, 2], 2, padding)


# Each of these runs on the device as a whole.
def recurrent(x):
    """As `dynamic_rnn` does, it gathers its steps in a TensorArray of unknown element shape."""

    def step(row, state, outputs):
        state = tf.tanh(state + x[0, row])
        return row + 1, state, outputs.write(row, state)

    rows = x.shape[1]
    start = [0, x[0, 0], tf.TensorArray(tf.float32, rows)]
    return v1.while_loop(lambda row, *_: row < rows, step, start)[2].stack()


ON_DEVICE = {
    "pad_conv": lambda x: conv(pad(x)),
    "pad_strided_conv": lambda x: conv(pad(x), stride=2),
    "pad_no_op_conv": lambda x: conv(pad(pad(x)) * 1.0),
    "pad_depthwise": lambda x: tf.nn.depthwise_conv2d(
        pad(x), weights(3, 3, 3, 2), [1, 2, 2, 1], "SAME"
    ),
    "pad_average": lambda x: tf.nn.avg_pool2d(pad(x), 3, 2, "SAME"),
    "pad_max": lambda x: tf.nn.max_pool2d(pad(x - 2), 3, 2, "SAME"),
    "average": lambda x: tf.nn.avg_pool2d(x, 3, 2, "SAME"),
    "max": lambda x: tf.nn.max_pool2d(x - 2, 2, 2, "SAME"),
    "reflect": lambda x: pad(x, "REFLECT"),
    "reflect_conv": lambda x: conv(pad(x, "REFLECT"), padding="VALID"),
    "pad_valid_average": lambda x: tf.nn.avg_pool2d(pad(x), 3, 2, "VALID"),
    "pad_valid_max": lambda x: tf.nn.max_pool2d(pad(x - 2), 3, 2, "VALID"),
    "filled_conv": lambda x: conv(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], constant_values=2)),
    "leaky": lambda x: tf.maximum(x, 0.2 * x) + tf.maximum(x, 2 * x),
    "clipped": lambda x: tf.nn.relu6(x * 9) + tf.clip_by_value(x, -0.2, 0.3),
    "swishes": lambda x: x * tf.sigmoid(x) + x * tf.nn.relu6(x + 3) / 6,
    "unit_length": lambda x: tf.nn.l2_normalize(x + 3, 3),
    "reductions": lambda x: tf.reduce_max(x - 3, 1) + tf.reduce_sum(x, 1) + tf.reduce_mean(x, 1),
    "products": lambda x: tf.matmul(x[0], x[0], transpose_b=True) @ weights(10, 2) + weights(2),
    "space_to_depth": lambda x: tf.nn.space_to_depth(x[:, :8], 2),
    "nearest_odd": lambda x: v1.image.resize_nearest_neighbor(x, [13, 7]),
    "nearest_corners": lambda x: v1.image.resize_nearest_neighbor(x, [18, 20], align_corners=True),
    "pad_3d": lambda x: tf.pad(x[0], [[1, 0], [0, 2], [0, 0]]),
    "transposed_same": lambda x: transposed(x, 3, [18, 20], "SAME"),
    "transposed_odd": lambda x: transposed(x, 4, [17, 19], "SAME"),
    "transposed_valid": lambda x: transposed(x, 3, [20, 22], "VALID"),
    "dilated": lambda x: tf.nn.atrous_conv2d(x, weights(3, 3, 3, 4), 2, "SAME"),
    "dilated_valid": lambda x: tf.nn.atrous_conv2d(x, weights(3, 3, 3, 4), 4, "VALID"),
    "dilated_1d": dilated_1d,
    "conv3d": partial(conv3d, strides=[1, 1, 1], padding="SAME"),
    "conv3d_strided": partial(conv3d, strides=[2, 3, 1], padding="SAME"),
    "conv3d_valid": partial(conv3d, strides=[3, 2, 2], padding="VALID"),
    "instance_norm": instance_norm,
    "batch_statistics": lambda x: v1.nn.fused_batch_norm(
        x, weights(3), weights(3, seed=1), epsilon=0.1
    )[0],
    "lrn": lambda x: tf.nn.lrn(tf.concat([x, x * 3], 3), 2, 1.5, 0.3, 0.75),
    "prelu": lambda x: tf.nn.relu(x) - weights(3) * tf.nn.relu(-x),
    "where": lambda x: v1.where(x > 0, x, 0.1 * x),
    "selu": tf.nn.selu,
    "softsign": tf.nn.softsign,
    "softmax": tf.nn.softmax,
    "log_softmax": tf.nn.log_softmax,
    "tile": lambda x: tf.tile(x, [1, 2, 1, 2]),
    "depth_to_space": lambda x: tf.nn.depth_to_space(conv(x, 8), 2),
    "shrink_and_add_axis": lambda x: x[0, None, -3:, ::2],
    "ellipsis": lambda x: x[:, -1, ..., None, 1:],
    "gather": lambda x: tf.gather(x, [2, 0], axis=3) + tf.gather(x, [1], axis=3),
    "split": lambda x: tf.subtract(*tf.split(x, 2, 2)),
    "bilinear": lambda x: v1.image.resize_bilinear(x, [13, 7]),
    "bilinear_corners": lambda x: v1.image.resize_bilinear(x, [18, 20], align_corners=True),
    "bilinear_centres": lambda x: v1.image.resize_bilinear(x, [18, 20], half_pixel_centers=True),
    "nearest": lambda x: v1.image.resize_nearest_neighbor(x, [18, 20]),
}
ON_HOST = {
    "reverse": lambda x: x[:, ::-1],
    "cumsum": lambda x: tf.cumsum(x, 1, exclusive=True),
    "recurrent": recurrent,
    "computed_index": lambda x: x[0, tf.argmax(x[0, :, 0, 0], output_type=tf.int32), 2:5],
    "computed_last": lambda x: x[..., tf.cast(tf.reduce_max(x) > 50, tf.int32) - 1],
    "atan2": lambda x: tf.atan2(x, 3 + x),
    "top_k": lambda x: tf.nn.top_k(x, 2).values,
    "logic": lambda x: v1.where(tf.logical_and(x > -50, tf.logical_not(x > 50)), x, -x),
    "masked": lambda x: tf.boolean_mask(x[0], tf.reduce_max(x[0], [1, 2]) > -50),
    "crops": lambda x: tf.image.crop_and_resize(
        x, [[0.1, 0.2, 0.8, 0.9], [-0.2, 0.1, 0.5, 1.3]], [0, 0], [3, 3]
    ),
    "resized_crops": lambda x: v1.image.resize_bilinear(
        pad(tf.nn.max_pool2d(tf.boolean_mask(x, tf.reduce_max(x, [1, 2, 3]) > -50), 2, 2, "SAME")),
        [4, 4],
    ),
}


def after_convolution(*idioms):
    """A convolution first, so that the frontend's layout changes pass through the idioms."""

    def build(x):
        features = conv(x, 3, seed=5)
        return [tf.identity(idiom(features), name) for name, idiom in idioms]

    return build
