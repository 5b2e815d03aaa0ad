"""Arithmetic on integers, which must be exact."""

import numpy as np

from tests.conformance.harness import ops, table
from tests.conformance.operands import (
    among,
    divisors,
    flags,
    huge_longs,
    indices,
    integers,
    large_integers,
    large_longs,
    longs,
    normal,
    pixels,
)
from tfzoo.tf import tf

_UNARY = "Abs Neg Sign Invert"
_BINARY = "AddV2 Sub Maximum Minimum Equal NotEqual Less LessEqual Greater GreaterEqual"
_BITWISE = "BitwiseAnd BitwiseOr BitwiseXor"
_DIVISIONS = "FloorDiv FloorMod Div TruncateDiv Mod TruncateMod"


def _sizes(x):
    length = tf.shape(x)[1]
    return [-(-length // 2), -length % 4, (length - 9) // 4, length / 2, (length + 2) // 3]


CASES = [
    *table(integers(), **ops(f"{_UNARY} Square Relu", "small_")),
    *table(integers(), integers(), **ops(f"{_BINARY} Mul SquaredDifference", "small_")),
    *table(integers(), divisors(), **ops(_DIVISIONS, "small_")),
    *table(integers(), indices(0, 4, "n m"), **ops("Pow LeftShift RightShift")),
    *table(integers(), integers(), **ops("RightShift", "any_")),
    *table(*[among(range(-40, 40), np.int16)()] * 2, **ops("RightShift", "short_")),
    *table(large_integers(), **ops(_UNARY)),
    *table(large_integers(), large_integers(), **ops(f"{_BINARY} {_BITWISE}")),
    *table(large_integers(), among([-2, -1, 0, 1, 2], np.int32)(), **ops("Mul")),
    *table(large_integers(), divisors(), **ops(_DIVISIONS)),
    *table(flags(), large_integers(), large_integers(), **ops("SelectV2")),
    *table(large_longs(), large_longs(), **ops(_BINARY, "long_")),
    *table(large_longs(), among([-7, 3, 1000], np.int64)(), **ops("FloorDiv FloorMod", "long_")),
    *table(huge_longs(), longs(), **ops("AddV2 Mul Maximum Less", "huge_")),
    *table(huge_longs(), huge_remainder=lambda x: [x % 1000, x // 1000]),
    *table(
        integers(),
        small_constants=lambda x: [x // 2, x // -3, x % 3, x % -4, x * 3 + 1, 5 - x, x / 4],
        small_clip=lambda x: tf.clip_by_value(x, -3, 7),
        small_casts=lambda x: [tf.cast(x, dtype) for dtype in (tf.bool, tf.float32, tf.int64)],
        wrap_to_bytes=lambda x: tf.cast(x * 3, tf.uint8),
        small_mean=lambda x: tf.reduce_mean(x, 1),
        small_sums=lambda x: [tf.reduce_sum(x, 1), tf.cumsum(x, 1)],
    ),
    *table(
        large_integers(),
        constant_sum=lambda x: [x + 1, 5 - x, x * 2 - 1],
        constant_division=lambda x: [x // 10, x % 10, x // -7, x % 1000003],
        constant_comparison=lambda x: [tf.equal(x, 2**24 + 1), x > 2**24],
        clip=lambda x: tf.clip_by_value(x, -(2**24) - 1, 2**24 + 1),
        casts=lambda x: [tf.cast(x, tf.int64), tf.cast(x, tf.float32)],
        moves=lambda x: [tf.transpose(x), tf.concat([x, x], 1), x[:, ::2], tf.pad(x, [[1, 1]] * 2)],
        gather=lambda x: tf.gather(x, [0, 0], axis=1),
    ),
    *table(
        indices(0, 50000, "n m"),
        indices(0, 40000, "n m"),
        pair_hash=lambda x, y: (x * 40009 + y) % 1009,
    ),
    *table(
        among([2**24, 2**24 + 1, 2**24 + 2, 2**24 + 3, -5], np.int32)("n k"),
        sum=lambda x: tf.reduce_sum(x, 1),
        running_sum=lambda x: tf.cumsum(x, 1),
        extremes=lambda x: [tf.reduce_max(x, 1), tf.reduce_min(x, 1)],
        argmax=lambda x: tf.argmax(x, 1),
    ),
    *table(among([-3, 1, 2, 7], np.int32)("n k"), product=lambda x: tf.reduce_prod(x, 1)),
    *table(integers("n 3"), integers("3 k"), integer_product=tf.matmul),
    *table(
        indices(0, 400, "n m"),
        among([3, 7, 41, 47], np.int32)(),
        rounded_ratio=lambda x, y: [
            tf.math.ceil(x * y / y),
            tf.cast(x * y / y, tf.int32),
            tf.math.ceil(x / 7),
        ],
    ),
    *table(normal("n k"), sizes=_sizes),
    *table(pixels(), pixels(), **ops("AddV2 Sub Mul Maximum Greater Equal", "byte_")),
    *table(pixels(), byte_division=lambda x: [x // 3, tf.cast(x, tf.float32) / 255]),
]
