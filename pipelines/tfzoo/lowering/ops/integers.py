"""Integer arithmetic that a converter or runtime rounds otherwise than TensorFlow, or lacks."""

from functools import partial

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.match import skip
from tfzoo.graph.terms import Term
from tfzoo.graph.uses import follows_values
from tfzoo.lowering.rules import rule

_exact = partial(rule, fix="exact_integers", detail="Integers are computed as in TensorFlow.")
_ARITHMETIC = ("Add", "AddV2", "Sub", "Mul", "FloorDiv", "FloorMod", "Div", "TruncateDiv")
_COMPARISONS = ("Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual")
_SHORT_INTEGERS = ("int8", "uint8", "int16", "uint16")
_FLOAT32_BITS = 22  # of a quotient, that one division in float32 is sure to get right
_ROUNDING = 256  # float32 is never this far from an int32


def _may_be_large(x: Term) -> bool:
    return x.dtype in (np.int32, np.int64) and follows_values(x.tensor)


def _floored(node: Node, quotient: Term, rest: Term, divisor: Term) -> list[Term]:
    """Returns the node's result, from a quotient that is right or else one too large."""
    sign = 1 - divisor.flag("Less", 0) * 2 if (known := divisor.value) is None else np.sign(known)
    excess = (rest * sign).flag("Less", 0)
    if node.op == "FloorMod":
        return [rest + excess * divisor]
    if node.op == "FloorDiv":
        return [quotient - excess]
    floor = quotient - excess
    return [floor + floor.flag("Less", 0) * rest.flag("NotEqual", 0)]


@_exact("FloorDiv", "FloorMod", on=("onnx",))
def _from_truncation(node: Node, x: Term, y: Term) -> list[Term] | None:
    """ONNX's division rounds towards zero."""
    if x.dtype.kind != "i":
        return None
    quotient = x.pair("Div", y)
    return _floored(node, quotient, x - quotient * y, y)


def _long_division(node: Node, x: Term, y: Term, bits: int) -> list[Term]:
    """Estimates the quotient in float32, and then that of the rest, which is exact."""
    rest, digits = x, []
    for _ in range(-(-bits // _FLOAT32_BITS)):
        digits.append((rest.cast(np.float32) / y.cast(np.float32)).op("Round").cast(x.dtype))
        rest -= digits[-1] * y
    return _floored(node, sum(digits[1:], digits[0]), rest, y)


@_exact("FloorDiv", "FloorMod", "Div", "TruncateDiv", on=("openvino",))
def _past_float32(node: Node, x: Term, y: Term) -> list[Term] | None:
    """The CPU plugin divides integers in float32, and holds them all in 32 bits."""
    return _long_division(node, x, y, 32) if _may_be_large(x) else None


def exact_ratio(x: Term, y: Term) -> Term:
    """Divides two whole numbers in floats, where a division may be a product with a reciprocal.

    The first 12 bits after the point are found apart, so that the error lies far beyond float32.
    """
    whole = (x / y).op("Round")
    rest = x - whole * y
    fraction = (rest / y * 2**12).op("Round") / 2**12
    return (whole + fraction) + (rest - fraction * y) / y


@_exact("RealDiv", on=("openvino", "tflite"))
def _ratio_to_be_rounded(node: Node, x: Term, y: Term) -> list[Term] | None:
    """These multiply by the reciprocal, so that 41 / 41 rounds down to 0."""
    source = skip(x.tensor)
    if source.op != "Cast" or source.inputs[0].dtype not in ("int32", "int64"):
        return None
    is_rounded = any(
        each.op in ("Floor", "Ceil") or (each.op == "Cast" and not each.out().dtype.is_float)
        for each in node.readers
    )
    if not is_rounded:
        return None
    return [exact_ratio(x.cast(np.float32), y.cast(np.float32)).cast(x.dtype)]


@rule("FloorDiv", on=("tflite",))
def _of_64_bits(node: Node, x: Term, y: Term) -> list[Term] | None:
    return _long_division(node, x, y, 64) if x.dtype == np.int64 else None


@rule("Mod", "TruncateMod")
def _truncated_rest(node: Node, x: Term, y: Term) -> list[Term]:
    return [x - x.pair("TruncateDiv", y) * y]


@rule("TruncateDiv", on=("onnx",))
def _truncated_quotient(node: Node, x: Term, y: Term) -> list[Term] | None:
    if x.dtype.kind != "f":
        return None
    quotient = x / y
    return [quotient.op("Abs").op("Floor") * quotient.op("Sign")]


@_exact("Sum", on=("openvino",))
def _sum_by_running(node: Node, x: Term, axes: Term) -> list[Term] | None:
    """The CPU plugin reduces integers in float32, but its running sum is exact."""
    if not _may_be_large(x) or (listed := axes.value) is None or (rank := x.rank) is None:
        return None
    for axis in sorted({int(each) % rank for each in listed.flat}, reverse=True):
        with_zero = x.padded(*((0, int(each == axis)) for each in range(rank)))
        keeps = node.attr("keep_dims", False)
        x = with_zero.op("Cumsum", axis, reverse=True).take(x.constant([0] if keeps else 0), axis)
        rank -= not keeps
    return [x]


@_exact("Max", "Min", on=("openvino",))
def _extreme_in_two_steps(node: Node, x: Term, axes: Term) -> list[Term] | None:
    """Finds it roughly, and then among the small distances from that, which float32 holds."""
    if not _may_be_large(x):
        return None
    limit = 2**31 - 2 * _ROUNDING
    rough = x.op(node.op, axes, keep_dims=True).clip(-limit, limit)
    rough_at_end = rough.op(node.op, axes, **node.attrs)
    near = x.clip(rough - (2 * _ROUNDING - 1), rough + (2 * _ROUNDING - 1))
    distance = (near - rough).op(node.op, axes, **node.attrs)
    return [rough_at_end + distance.clip(-2 * _ROUNDING, 2 * _ROUNDING - 1)]


@_exact(*_ARITHMETIC, on=("openvino",))
@rule(*_ARITHMETIC, *_COMPARISONS, "Maximum", "Minimum", on=("tflite",))
def _bytes_as_words(node: Node, x: Term, y: Term) -> list[Term] | None:
    """OpenVINO saturates bytes and rounds their quotients. TFLite takes them for quantised."""
    if x.dtype not in (np.uint8, np.int8):
        return None
    return [x.cast(np.int32).pair(node.op, y.cast(np.int32)).cast(node.out().dtype.numpy)]


@_exact("BatchMatMulV3", on=("openvino",))
def _product_of_bytes(node: Node, a: Term, b: Term) -> list[Term] | None:
    """OpenVINO gives the sums the operands' dtype."""
    if a.dtype not in (np.uint8, np.int8):
        return None
    adjoints = {name: node.attr(name, False) for name in ("adj_x", "adj_y")}
    product = a.cast(np.int32).op("BatchMatMulV2", b.cast(np.int32), **adjoints)
    return [product.cast(node.out().dtype.numpy)]


@rule("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", on=("onnx",))
def _transposed_ahead(node: Node, a: Term, b: Term) -> list[Term] | None:
    """tf2onnx takes the adjoint only of floats."""
    adjoints = [node.attr(name, False) for name in ("adj_x", "adj_y")]
    if a.dtype.kind not in "iu" or not any(adjoints) or not a.rank or not b.rank:
        return None
    a, b = (
        x.transpose(*range(rank - 2), rank - 1, rank - 2) if is_adjoint else x
        for x, rank, is_adjoint in zip((a, b), (a.rank, b.rank), adjoints, strict=True)
    )
    return [a.op(node.op, b, **{**node.attrs, "adj_x": False, "adj_y": False})]


@_exact("Cast", on=("openvino", "tflite"))
def _wrapped_around(node: Node, x: Term) -> list[Term] | None:
    """These saturate a float that a short integer cannot hold, where TensorFlow wraps it."""
    if node.inputs[0].dtype != "float32" or node.out().dtype not in _SHORT_INTEGERS:
        return None
    return [x.cast(np.int32).cast(node.out().dtype.numpy)]


@rule("RealDiv", "Ceil", "Floor", "Round", on=("tflite",))
def _in_float32(node: Node, x: Term, *others: Term) -> list[Term] | None:
    """Python's `/` divides integers in float64, which TFLite lacks."""
    if x.dtype != np.float64:
        return None
    narrow = (each.cast(np.float32) for each in others)
    return [x.cast(np.float32).op(node.op, *narrow).cast(np.float64)]


@rule("Invert", on=("onnx", "tflite"))
def _complement(node: Node, x: Term) -> list[Term] | None:
    return [-1 - x] if x.dtype.kind == "i" else None


@rule("BitwiseAnd", "BitwiseOr", on=("tflite",))
def _from_exclusive_or(node: Node, x: Term, y: Term) -> list[Term] | None:
    """`a + b` is `(a ^ b) + 2 * (a & b)`. The last bit goes apart, so that nothing overflows."""
    if x.dtype != np.int32 and x.dtype.name not in _SHORT_INTEGERS:
        return None
    a, b = x.cast(np.int32), y.cast(np.int32)
    high_a, high_b = a.pair("RightShift", 1), b.pair("RightShift", 1)
    both = high_a + high_b - high_a.pair("BitwiseXor", high_b) + (a - high_a * 2) * (b - high_b * 2)
    either = a.pair("BitwiseXor", b) + both
    return [(both if node.op == "BitwiseAnd" else either).cast(x.dtype)]


@rule("LeftShift", on=("tflite",))
def _doubled(node: Node, x: Term, places: Term) -> list[Term] | None:
    if x.dtype != np.int32 and x.dtype.name not in _SHORT_INTEGERS:
        return None
    powers = x.constant(np.int32(1) << np.arange(32, dtype=np.int32), np.int32)
    factors = powers.take(places.cast(np.int32).clip(0, 8 * x.dtype.itemsize - 1))
    return [(x.cast(np.int32) * factors).cast(x.dtype)]


@_exact("LeftShift", "RightShift", on=("onnx", "openvino"))
def _shift(node: Node, x: Term, places: Term) -> list[Term]:
    """TensorFlow limits a shift to the type's width, and keeps the sign that tf2onnx loses."""
    wide = np.int64 if x.dtype.itemsize > 2 else np.int32
    places = places.cast(wide).clip(0, 8 * x.dtype.itemsize - 1).cast(x.dtype)
    if node.op == "LeftShift" or x.dtype.kind == "u":
        return [x.pair(node.op, places)]
    # A negative number is shifted as its complement, which is not negative.
    is_negative = x.cast(wide).flag("Less", 0)
    sign = 1 - is_negative * 2
    shifted = (x.cast(wide) * sign - is_negative).cast(x.dtype).pair(node.op, places)
    return [(shifted.cast(wide) * sign - is_negative).cast(x.dtype)]
