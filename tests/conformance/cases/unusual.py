"""Conditions, open ranks, empty outputs, volumes and rounding to levels."""

import numpy as np

from tests.conformance.harness import table
from tests.conformance.operands import integers, large_integers, normal
from tfzoo.tf import tf

_KERNEL = np.random.default_rng(0).normal(0, 0.3, (3, 2, 3, 2, 3)).astype(np.float32)


def _case(x):
    branches = [(tf.reduce_all(x > -1), lambda: x + 1), (tf.reduce_any(x > 9), lambda: x * 2)]
    return tf.case(branches, lambda: -x)


def _halved_until_small(x):
    return tf.while_loop(lambda y: ~tf.reduce_all(tf.abs(y) < 0.1), lambda y: [y * 0.5], [x])


def _by_channel(x):
    return tf.raw_ops.QuantizeAndDequantizeV2(
        input=x, input_min=[-1.0, -2, -3], input_max=[1.0, 2, 2], axis=2
    )


def _by_batch_statistics(x):
    moving = {"mean": [3.0, 4], "variance": [5.0, 6], "exponential_avg_factor": 0.1}
    return tf.compat.v1.nn.fused_batch_norm(x, [1.0, 2], [0.5, 0], **moving)[0]


CASES = [
    *table(normal("n h w 2"), floor=1, batch_statistics=_by_batch_statistics),
    *table(
        normal("n h w 6 2"),
        floor=1,
        dilated_volume=lambda x: [
            tf.nn.convolution(x, _KERNEL, 1, "SAME", dilations=[2, 1, 3]),
            tf.nn.convolution(x, _KERNEL, 1, "VALID", dilations=2),
        ],
    ),
    *table(
        normal("n k 3"),
        floor=1,
        case=_case,
        halved_until_small=_halved_until_small,
        nothing_found=lambda x: [tf.where(x > 9), tf.boolean_mask(x, x > 9)],
        unknown_rank=lambda x: tf.squeeze(tf.concat([x, x], 1)[:1]),
        bits_as_operand=lambda x: tf.raw_ops.QuantizeAndDequantizeV3(
            input=x, input_min=-1.0, input_max=2.0, num_bits=6
        ),
        levels_by_channel=_by_channel,
        # With no positive value there is no range, and TensorFlow itself gives 1e35.
        unsigned_levels=lambda x: tf.quantization.quantize_and_dequantize_v2(
            tf.concat([x, -x], 1), 0, 0, signed_input=False
        ),
        hue_of_signed_pixels=lambda x: tf.image.adjust_hue(x, 0.2),
        split_by_computed_sizes=lambda x: tf.split(x, [-1, tf.shape(x)[1] // 2], 1),
        product_of_a_scalar=lambda x: tf.reduce_prod(x[0, 0, 0]),
    ),
    *table(
        large_integers("n h w 2"),
        pool_of_integers=lambda x: [tf.nn.max_pool2d(x, 2, 2, each) for each in ("SAME", "VALID")],
    ),
    *table(
        integers("3 k"),
        least_of_no_integers=lambda x: tf.math.unsorted_segment_min(x, [2, 0, 2], 4),
    ),
]
