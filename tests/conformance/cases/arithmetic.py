"""Ops on floats, value by value."""

import numpy as np

from tests.conformance.harness import ops, table
from tests.conformance.operands import among, edges, flags, normal, ordinary, special
from tfzoo.tf import tf

raw, v1 = tf.raw_ops, tf.compat.v1


def _rounded(x, **options):
    return tf.quantization.fake_quant_with_min_max_args(x, **options)


CASES = [
    *table(
        edges(),
        **ops("Abs Neg Sign Floor Ceil Round Rint Square Sqrt Rsqrt Reciprocal Inv Exp Log"),
        **ops("Tanh Sigmoid Erf Erfc Atan Asinh Acosh Relu Relu6 Elu Selu Softplus Softsign"),
        **ops("ZerosLike OnesLike StopGradient Snapshot PreventGradient"),
        leaky=lambda x: [tf.nn.leaky_relu(x, slope) for slope in (0.2, 0.0, -0.5, 2.0)],
        leaky_by_maximum=lambda x: [tf.maximum(x, x * slope) for slope in (0.2, -0.5, 2.0)],
        leaky_twice=lambda x: tf.maximum(y := tf.maximum(x, 0.2 * x), 0.5 * y),
        gelu=tf.nn.gelu,
        gelu_beside_half=lambda x: tf.nn.gelu(x) + 0.5 * x,
        gelu_by_tanh=lambda x: tf.nn.gelu(x, approximate=True),
        swish=lambda x: [x * tf.sigmoid(x), x * tf.sigmoid(1.702 * x)],
        mish=lambda x: x * tf.tanh(tf.nn.softplus(x)),
        hard_swish=lambda x: [x * tf.nn.relu6(x + 3) / 6, tf.nn.relu6(x + 3) * (1 / 6)],
        log_sigmoid=tf.math.log_sigmoid,
        clip=lambda x: [tf.clip_by_value(x, *ends) for ends in ((-1, 1), (0, 6), (0, np.inf))],
        crossed_clip=lambda x: [tf.minimum(tf.maximum(x, 2), 1), tf.maximum(tf.minimum(x, 1), 2)],
        ClipByValue=lambda x: raw.ClipByValue(t=x, clip_value_min=-1.0, clip_value_max=2.5),
        constant_powers=lambda x: [x**power for power in (0.0, 1.0, 2.0, 3.0, -1.0, -2.0)],
        constant_roots=lambda x: [tf.abs(x) ** power for power in (0.5, -0.5, 1.5)],
        inverse_root=lambda x: 1 / tf.sqrt(x),
        gelu_by_erf=lambda x: 0.5 * x * (1 + tf.math.erf(x / 2**0.5)),
        gelu_of_bert=lambda x: x * (0.5 * (1 + tf.math.erf(x / 2**0.5))),
        constant_operands=lambda x: [x + 0, 0 - x, x * 0, x * -1, x / 3, 1 / x, 2**x],
        constant_remainders=lambda x: [x % 2, x % -1.5, x // 2, x // -0.5],
        to_flags=lambda x: tf.cast(x, tf.bool),
        Bucketize=lambda x: raw.Bucketize(input=x, boundaries=[-1.0, 0.0, 0.5, 3.0]),
    ),
    *table(
        ordinary(),
        **ops("Sin Cos Tan Asin Acos Atanh Sinh Cosh Lgamma Digamma"),
        to_integers=lambda x: [tf.cast(x, dtype) for dtype in (tf.int32, tf.int64)],
        through_integers=lambda x: tf.cast(tf.cast(x, tf.int32), tf.float32) + 0.25,
        through_flags=lambda x: tf.cast(tf.cast(x, tf.bool), tf.float32) + 0.25,
        through_bytes=lambda x: tf.cast(tf.cast(tf.abs(x) * 30, tf.uint8), tf.float32),
        saturate=lambda x: tf.saturate_cast(x * 50, tf.uint8),
    ),
    # These exist for the sake of tiny values.
    *table(edges(), floor=1e-6, **ops("Log1p Expm1")),
    *table(among([1e-30, 1e-12, 1e-7, 1e20])(), floor=0, tiny=lambda x: [tf.math.log(x), x**0.5]),
    *table(
        edges(),
        edges(),
        **ops("Add AddV2 Sub Mul RealDiv Div Maximum Minimum SquaredDifference Atan2"),
        **ops("DivNoNan MulNoNan Xdivy Xlogy Xlog1py ApproximateEqual"),
        **ops("Equal NotEqual Less LessEqual Greater GreaterEqual"),
        AddN=lambda x, y: tf.add_n([x, y, x]),
    ),
    *table(ordinary(), ordinary(), **ops("Pow")),
    *table(among([0, 1])(), edges(), cross_entropy=tf.nn.sigmoid_cross_entropy_with_logits),
    *table(ordinary(), among([-3, -1.5, -0.5, 0.25, 1, 2])(), **ops("FloorDiv TruncateDiv")),
    *table(ordinary(), among([-3e9, -3, -1.5, 0.25, 2])(), **ops("FloorMod Mod TruncateMod")),
    *table(
        normal("n 1 k"),
        normal("w 1"),
        broadcasts=lambda x, y: [x + y, y - x, x * y, y / x, tf.maximum(x, y), x < y],
    ),
    *table(normal("e 3"), normal(""), empty_arithmetic=lambda x, y: tf.nn.relu(x * y + 1)),
    *table(special(), **ops("IsNan IsInf IsFinite")),
    *table(
        special(),
        nan_to_zero=lambda x: tf.where(tf.math.is_nan(x), tf.zeros_like(x), x),
        nan_by_comparison=lambda x: [tf.not_equal(x, x), tf.equal(x, x)],
        nan_is_unordered=lambda x: [x > 0, x >= 0, x < 0, x <= 0],
        infinite_curves=lambda x: [tf.sigmoid(x), tf.tanh(x), tf.exp(x), tf.nn.relu(x)],
        infinite_clip=lambda x: [tf.clip_by_value(x, -1, 1), tf.maximum(x, 0), tf.minimum(x, 0)],
    ),
    *table(special(), among([0, 2])(), hidden_nan=lambda x, y: tf.math.multiply_no_nan(x, y)),
    *table(flags(), special(), special(), **ops("Select SelectV2")),
    *table(flags("n"), special("n k 2"), special("n k 2"), select_rows=v1.where),
    *table(flags("k"), special("n 1"), special(""), select_broadcast=tf.where),
    *table(flags(""), special("n k"), special("n k"), select_whole=v1.where),
    *table(flags(), flags(), flags(), select_flags=tf.where),
    *table(
        edges(),
        guarded_root=lambda x: tf.where(x > 0, tf.sqrt(x), 0.0),
        guarded_logarithm=lambda x: v1.where(x > 0, tf.math.log(x), x),
        guarded_division=lambda x: tf.where(tf.equal(x, 0), 1.0, 1 / x),
        guarded_exponential=lambda x: tf.where(x > 0, x, tf.exp(x) - 1),
    ),
    *table(
        flags(),
        flags(),
        **ops("LogicalAnd LogicalOr"),
        logic=lambda x, y: [~x, x ^ y, tf.equal(x, y), tf.not_equal(x, y), tf.cast(x, tf.float32)],
    ),
    *table(
        among([-9, -1.03, -0.31, 0, 0.27, 0.77, 1.93, 9])("n m 2"),
        fake_quant=lambda x: _rounded(x, min=-1.1, max=2.3),
        fake_quant_positive=lambda x: _rounded(x, min=0.2, max=2.3),
        fake_quant_narrow=lambda x: _rounded(x, min=-1.1, max=2.3, narrow_range=True),
        fake_quant_4_bits=lambda x: _rounded(x, min=-1.1, max=2.3, num_bits=4),
        fake_quant_channels=lambda x: tf.quantization.fake_quant_with_min_max_vars_per_channel(
            x, [-1.1, 0.0], [2.3, 6.0]
        ),
        quantize_and_dequantize=lambda x: [
            raw.QuantizeAndDequantizeV2(input=x, input_min=-1.1, input_max=2.3, range_given=True),
            tf.quantization.quantize_and_dequantize_v2(x, 0.0, 2.3, False, 4, True),
            tf.quantization.quantize_and_dequantize_v2(x, -3.0, 2.3, True, 8, True, "HALF_UP"),
            tf.quantization.quantize_and_dequantize_v2(x, 0.0, 0.0, narrow_range=True),
        ],
    ),
]
