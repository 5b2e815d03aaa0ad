"""Convolutions, pools, products, norms and transforms."""

from functools import partial

import numpy as np

from tests.conformance.harness import table
from tests.conformance.operands import among, normal, ties
from tests.support.graphs import weights
from tfzoo.tf import tf

raw, v1 = tf.raw_ops, tf.compat.v1
table = partial(table, floor=1)
_WINDOWS = [
    (3, 1, "SAME"),
    (2, 1, "SAME"),
    (3, 2, "SAME"),
    (4, 3, "SAME"),
    (3, 2, "VALID"),
    (1, 2, "SAME"),
    (1, 4, "SAME"),
    (2, 5, "SAME"),
]
_EXPLICIT = [[0, 0], [1, 2], [0, 1], [0, 0]]
# Activations that do not keep the order of their inputs.
_DIPPING = {
    "abs": tf.abs,
    "swish": lambda x: x * tf.sigmoid(x),
    "hard_swish": lambda x: x * tf.nn.relu6(x + 3) / 6,
    "mish": lambda x: x * tf.tanh(tf.nn.softplus(x)),
    "gelu": partial(tf.nn.gelu, approximate=True),
    "leaky": lambda x: tf.nn.leaky_relu(x, -0.5),
    "square": tf.square,
}


def _pooled(curve, x):
    return curve(tf.nn.max_pool2d(_convolution(x * 3, 3, 1, "SAME"), 2, 2, "SAME"))


def _windows(layer):
    return lambda x: [layer(x, *window) for window in _WINDOWS]


def _convolution(x, size, stride, padding, rate=1):
    kernel = weights(*[size] * (len(x.shape) - 2), x.shape[-1], 3)
    return tf.nn.convolution(x, kernel, stride, padding, dilations=rate)


def _depthwise(x, size, stride, padding, rate=None):
    return tf.nn.depthwise_conv2d(
        x, weights(size, size, 4, 2), [1, stride, stride, 1], padding, None, rate
    )


def _transposed(x, size, stride, padding, short=0):
    axes, shape = len(x.shape) - 2, tf.unstack(tf.shape(x))
    extra = (max(size - stride, 0) if padding == "VALID" else 0) - short
    output = [shape[0], *(n * stride + extra for n in shape[1:-1]), 3]
    kernel = weights(*[size] * axes, 3, x.shape[-1])
    return (
        tf.nn.conv_transpose(x, kernel, tf.stack(output), stride, padding)
        if axes != 2
        else tf.nn.conv2d_transpose(x, kernel, output, stride, padding)
    )


def _batch_norm(x, **options):
    scale, offset = weights(4), weights(4, seed=1)
    return v1.nn.fused_batch_norm(x, scale, offset, **options)[0]


def _layer_norm(x, axes, epsilon=1e-3):
    mean, variance = tf.nn.moments(x, axes, keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, weights(4), weights(4, seed=1), epsilon)


def _rounded(x, limit):
    return tf.quantization.fake_quant_with_min_max_args(x, -limit, limit)


def _quantised_dense(x):
    """Its weights are whole numbers of a step for each column, so no sum lies near a tie."""
    kernel = np.float32(np.round(weights(4, 3) * 3) * [1, 4, 100])
    return _rounded(_rounded(x, 127.5) @ kernel, 127.5)


def _attention(x, mask):
    scores = tf.matmul(x, x, transpose_b=True) * 0.5 + mask
    return tf.nn.softmax(scores) @ x


def _spectrum(x):
    return tf.signal.stft(x, 16, 8, 32)


CASES = [
    *table(
        normal("n h w 4"),
        Conv2D=_windows(_convolution),
        dilated=lambda x: [_convolution(x, 3, 1, "SAME", 2), _convolution(x, 2, 1, "VALID", 3)],
        dilations=lambda x: tf.nn.conv2d(x, weights(2, 3, 4, 3), 1, "SAME", dilations=[3, 2]),
        uneven_strides=lambda x: tf.nn.conv2d(x, weights(2, 3, 4, 3), [1, 2], "SAME"),
        explicit_padding=lambda x: tf.nn.conv2d(x, weights(3, 3, 4, 3), 2, _EXPLICIT),
        one_filter=lambda x: tf.nn.conv2d(x, weights(3, 3, 4, 1), 1, "SAME"),
        grouped=lambda x: tf.nn.conv2d(x, weights(3, 3, 2, 6), 1, "SAME"),
        padded_convolution=lambda x: _windows(_convolution)(tf.pad(x, _EXPLICIT)),
        depthwise=_windows(_depthwise),
        dilated_depthwise=lambda x: _depthwise(x, 3, 1, "SAME", [2, 2]),
        transposed=_windows(_transposed),
        transposed_to_odd=lambda x: [_transposed(x, size, 2, "SAME", 1) for size in (2, 3, 4)],
        MaxPool=_windows(tf.nn.max_pool2d),
        AvgPool=_windows(tf.nn.avg_pool2d),
        pointwise_transposed=lambda x: _transposed(x[:1, ..., :2], 1, 1, "VALID"),
        **{f"pool_then_{name}": partial(_pooled, curve) for name, curve in _DIPPING.items()},
        wide_pool_then_convolution=lambda x: _convolution(
            tf.nn.avg_pool2d(x, 9, 2, "SAME"), 3, 2, "SAME"
        ),
        uneven_transposed=lambda x: tf.nn.conv2d_transpose(
            x,
            weights(1, 5, 1, 4),
            [tf.shape(x)[0], tf.shape(x)[1] * 3, tf.shape(x)[2] * 3, 1],
            3,
            "SAME",
        ),
        transposed_with_gaps=lambda x: [
            _transposed(x, *window, "VALID") for window in ((1, 3), (2, 3), (2, 2))
        ],
        transposed_with_rest=lambda x: _transposed(x, 3, 2, "VALID", short=-1),
        wide_pools=lambda x: [
            pool(x, 9, 2, "SAME") for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
        ],
        explicit_pool=lambda x: tf.nn.max_pool2d(x, 3, 2, _EXPLICIT),
        padded_maximum=lambda x: _windows(tf.nn.max_pool2d)(tf.pad(x - 2, _EXPLICIT)),
        padded_average=lambda x: _windows(tf.nn.avg_pool2d)(tf.pad(x, _EXPLICIT)),
        dilated_pool=lambda x: tf.nn.pool(x, [2, 2], "MAX", dilations=[2, 2]),
        pool_of_channels=lambda x: tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"),
        MaxPoolV2=lambda x: raw.MaxPoolV2(
            input=x, ksize=[1, 2, 3, 1], strides=[1, 2, 1, 1], padding="SAME"
        ),
        MaxPoolWithArgmax=lambda x: list(tf.nn.max_pool_with_argmax(x, 2, 2, "SAME")),
        overlapping_argmax=lambda x: list(tf.nn.max_pool_with_argmax(x, 3, 2, "SAME")),
        argmax_with_batch=lambda x: tf.nn.max_pool_with_argmax(
            x, 2, 2, "VALID", include_batch_in_index=True
        )[1],
        Dilation2D=lambda x: tf.nn.dilation2d(
            x, weights(2, 3, 4), [1] * 4, "SAME", "NHWC", [1] * 4
        ),
        patches=lambda x: [
            tf.image.extract_patches(x, [1, 2, 3, 1], [1, 2, 2, 1], [1, 1, 1, 1], "SAME"),
            tf.image.extract_patches(x, [1, 2, 2, 1], [1, 1, 1, 1], [1, 2, 3, 1], "VALID"),
        ],
        LRN=lambda x: [
            tf.nn.lrn(x, 1, 2.0, 0.3, 0.75),
            tf.nn.lrn(x, 2),
            tf.nn.lrn(tf.tile(x, [1, 1, 1, 3])),
        ],
        BiasAdd=lambda x: tf.nn.bias_add(x, weights(4)),
        bias_on_the_second_axis=lambda x: [
            raw.BiasAdd(value=each, bias=weights(4), data_format="NCHW")
            for planes in [tf.transpose(x, [0, 3, 1, 2])]
            for each in (planes[..., 0], planes, tf.stack([planes, -planes], 4))
        ],
        batch_norm=lambda x: _batch_norm(
            x, mean=weights(4), variance=weights(4) ** 2, is_training=False
        ),
        batch_statistics=_batch_norm,
        norms=lambda x: [_layer_norm(x, axes) for axes in ([3], [1, 2], [1, 2, 3], [0, 1, 2])],
        dense=lambda x: [x @ weights(4, 3), tf.tensordot(x, weights(4, 3), 1)],
    ),
    *table(
        among([100, 100.5, 101, 102])("m 4"),
        tolerance=1e-3,
        offset_norm=lambda x: _layer_norm(x, [1]),
    ),
    *table(
        ties("m 4"),
        flat_norm=lambda x: _layer_norm(x, [1], 1e-12),
        quantised_dense=_quantised_dense,
    ),
    *table(
        normal("n w 4"),
        Conv1D=_windows(_convolution),
        dilated_1d=lambda x: _convolution(x, 3, 1, "SAME", 4),
        pools_1d=lambda x: [tf.nn.max_pool1d(x, 3, 2, "SAME"), tf.nn.avg_pool1d(x, 3, 2, "SAME")],
    ),
    *table(
        normal("n h w 4 2"),
        prelu_3d=lambda x: tf.nn.relu(x) + weights(2) * tf.nn.relu(-x),
        Conv3D=lambda x: [_convolution(x, *window) for window in _WINDOWS[:5]],
        transposed_3d=lambda x: _transposed(x, 3, 2, "SAME"),
        MaxPool3D=lambda x: [tf.nn.max_pool3d(x, 3, 2, "SAME"), tf.nn.max_pool3d(x, 2, 2, "VALID")],
        AvgPool3D=lambda x: [tf.nn.avg_pool3d(x, 3, 2, "SAME"), tf.nn.avg_pool3d(x, 2, 2, "VALID")],
    ),
    *table(
        normal("k w"),
        normal("k w"),
        MatMul=lambda x, y: [tf.matmul(x, y, True), tf.matmul(x, y, False, True)],
    ),
    *table(normal("n 1 3 k 1"), narrow_volume=lambda x: _convolution(x, 3, [3, 1, 3], "SAME")),
    *table(normal("e 4"), empty_dense=lambda x: tf.nn.softmax(x @ weights(4, 3) + 1)),
    *table(normal("n e"), empty_product=lambda x: tf.matmul(x, x, transpose_b=True)),
    *table(
        normal("n 2 k w"),
        normal("1 k w"),
        BatchMatMulV2=lambda x, y: [
            tf.matmul(x, y, adjoint_a=True),
            tf.matmul(y, x, adjoint_b=True),
        ],
        Einsum=lambda x, y: [
            tf.einsum("nhkw,bjw->nhjk", x, y),
            tf.einsum("...kw,...jw->...kj", x, y),
        ],
        einsum_of_one=lambda x, y: [
            tf.einsum("nhkw->wn", x),
            tf.einsum("nhkw,nhkw->nh", x, x) + y[0, 0, 0],
        ],
    ),
    *table(
        normal("n h 2 4"),
        normal("n w 2 4"),
        einsum_attention=lambda query, key: tf.einsum(
            "abcd,cde->abe",
            tf.einsum("acbe,aecd->abcd", tf.einsum("aecd,abcd->acbe", key, query), key),
            weights(2, 4, 3),
        ),
        einsum_dense=lambda x, _: tf.einsum("abc,cde->abde", x[:, :, 0], weights(4, 2, 3)),
    ),
    *table(normal("n 2 w 4"), among([0, 0, -1e9])("n 1 1 w"), attention=_attention),
    *table(
        normal("n 3 3"),
        Cross=lambda x: tf.linalg.cross(x[:, 0], x[:, 1]),
        trace=tf.linalg.trace,
        MatrixInverse=lambda x: tf.linalg.inv(x + 5 * tf.eye(3)),
        MatrixDeterminant=tf.linalg.det,
    ),
    *table(
        normal("n 48"),
        magnitudes=lambda x: tf.abs(_spectrum(x)),
        parts=lambda x: [tf.math.real(_spectrum(x)), tf.math.imag(_spectrum(x))],
        cropped_transform=lambda x: tf.abs(tf.signal.rfft(x, [32])),
        odd_transform=lambda x: tf.abs(tf.signal.rfft(x[:, :25])),
        inverse_transform=lambda x: tf.signal.irfft(tf.signal.rfft(x[:, :32]) * (0.5 + 1j)),
        dct=lambda x: tf.signal.dct(x[:, :20], norm="ortho"),
    ),
]
