"""Functions of floats, value by value, that a converter lacks or gets wrong at some values."""

from functools import partial

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import equals, evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_mended = partial(rule, fix="edge_values", detail="Written in a form that is right at every value.")
_LINEAR_SOFTPLUS = 20  # from here on, float32 cannot tell softplus(x) from x
_SERIES_LIMIT = 0.02  # below it, three terms of a series are more exact than adding 1


@_mended("Softplus", on=("tflite",))
def _softplus(node: Node, x: Term) -> list[Term]:
    """The converter writes log(1 + exp(x)), which overflows."""
    return [x.pair("Minimum", _LINEAR_SOFTPLUS).op("Softplus").pair("Maximum", x)]


def _has_epsilon(tensor: Tensor) -> bool:
    """Returns whether a positive constant was added or is a floor, as in any norm layer."""
    tensor = skip(tensor)
    if tensor.op not in op_kinds.ADDS | {"Maximum"}:
        return False
    return any(value is not None and (value > 0).all() for value in map(evaluate, tensor.inputs))


@_mended("Rsqrt", "Pow", "RealDiv", "Reciprocal", on=("tflite",))
def _inverse_root(node: Node, x: Term, y: Term | None = None) -> list[Term] | None:
    """The converter makes each of these an RSQRT, for which XNNPACK gives NaN at zero."""
    base, last = x, x if y is None else y
    if node.op == "Pow" and not equals(last.tensor, -0.5):
        return None
    if node.op in ("RealDiv", "Reciprocal"):
        root = skip(last.tensor)
        if root.op != "Sqrt" or (y is not None and not equals(x.tensor, 1)):
            return None
        base = Term(x.builder, root.inputs[0])
    if _has_epsilon(base.tensor):
        return None
    return [base.pair("Equal", 0).choose(np.inf, base.op("Rsqrt"))]


@_mended("Mul", on=("tflite",))
def _times_zero(node: Node, x: Term, y: Term) -> list[Term] | None:
    """The converter folds a product with zero into a constant, even where its size is open."""
    for factor, other in ((x, y), (y, x)):
        is_zero = (value := factor.value) is not None and not value.any()
        if is_zero and -1 in (other.static_shape or ()):
            return [other.op("ZerosLike") + factor]
    return None


@rule("Relu", on=("tflite",))
def _negative_part(node: Node, x: Term) -> list[Term] | None:
    """Hides a PReLU of five axes from the converter, which would fuse it and then refuse it."""
    negated = skip(x.tensor)
    if negated.op != "Neg" or (x.rank or 0) < 5:
        return None
    return [-Term(x.builder, negated.inputs[0]).pair("Minimum", 0)]


@rule("Maximum", on=("onnx",))
def _leaky_by_maximum(node: Node, *operands: Term) -> list[Term] | None:
    """tf2onnx fuses this too, but loses a tensor where one such maximum feeds another."""
    for x, scaled in (operands, operands[::-1]):
        factors = [each for each in scaled.tensor.inputs if each != x.tensor]
        if x.dtype == np.float32 and scaled.tensor.op == "Mul" and len(factors) == 1:
            slope = evaluate(factors[0])
            if slope is not None and slope.ndim == 0 and slope < 1:
                return [x.op("LeakyRelu", alpha=float(slope))]
    return None


@_mended("Greater", "GreaterEqual", on=("openvino",))
def _mirrored_comparison(node: Node, x: Term, y: Term) -> list[Term] | None:
    """For the CPU plugin NaN is greater than any number, though it is rightly never less."""
    return [y.pair(node.op.replace("Greater", "Less"), x)] if x.dtype.kind == "f" else None


@rule("Log1p", "Expm1", on=("myriad",))
def _beside_one(node: Node, x: Term) -> list[Term]:
    """Spares the device the series, whose gain lies far below FP16's error."""
    return [(x + 1).op("Log") if node.op == "Log1p" else x.op("Exp") - 1]


@rule("Log1p", "Expm1")
def _beside_one_exactly(node: Node, x: Term) -> list[Term]:
    second, third = (-1 / 2, 1 / 3) if node.op == "Log1p" else (1 / 2, 1 / 6)
    series = ((x * third + second) * x + 1) * x
    return [x.op("Abs").pair("Less", _SERIES_LIMIT).choose(series, *_beside_one(node, x))]


def _is_in_gelu(node: Node) -> bool:
    """Returns whether TFLite's converter will fuse this Erf or Erfc into its GELU op."""
    if node.op == "Erf":
        node = next((each for each in node.readers if each.op in op_kinds.ADDS), node)
    factors = (t for each in node.readers if each.op == "Mul" for t in each.inputs)
    # The converter merges two halvings of one tensor, and then finds the half in use elsewhere.
    return any(
        sum(map(_is_halving, operand.node.readers)) == 1
        for factor in factors
        if _is_halving(factor.node)
        for operand in factor.inputs
        if operand.op != "Const"
    )


def _is_halving(node: Node) -> bool:
    return node.op == "Mul" and any(equals(each, 0.5) for each in node.inputs)


@rule("Erfc", on=("onnx",))
def _complementary_error(node: Node, x: Term) -> list[Term]:
    return [1 - x.op("Erf")]


@rule("Erf", "Erfc", on=("tflite",))
def _error_function(node: Node, x: Term) -> list[Term] | None:
    """Uses formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7."""
    if _is_in_gelu(node):
        return None
    t = x.constant(1) / (x.op("Abs") * 0.3275911 + 1)
    polynomial = t * 1.061405429
    for coefficient in (-1.453152027, 1.421413741, -0.284496736, 0.254829592):
        polynomial = (polynomial + coefficient) * t
    erf = (1 - polynomial * (-(x * x)).op("Exp")) * x.op("Sign")
    return [erf if node.op == "Erf" else 1 - erf]


_UNLESS_ZERO = {
    "Xdivy": lambda x, y: x / y,
    "Xlogy": lambda x, y: x * y.op("Log"),
    "Xlog1py": lambda x, y: x * y.op("Log1p"),
}


@rule("Xdivy", "Xlogy", on=("onnx",))
@rule("Xlog1py")
def _zero_at_zero(node: Node, x: Term, y: Term) -> list[Term]:
    return [x.pair("Equal", 0).choose(0, _UNLESS_ZERO[node.op](x, y))]


@rule("MulNoNan", on=("onnx",))
def _product_unless_by_zero(node: Node, x: Term, y: Term) -> list[Term]:
    return [y.pair("Equal", 0).choose(0, x * y)]


def _arcsine(x: Term) -> Term:
    return x.pair("Atan2", ((1 - x) * (x + 1)).op("Sqrt"))


def _area_sine(x: Term) -> Term:
    size = x.op("Abs")
    return (size + (size * size + 1).op("Sqrt")).op("Log") * x.op("Sign")


_TRIGONOMETRY = {
    "Tan": lambda x: x.op("Sin") / x.op("Cos"),
    "Asin": _arcsine,
    "Acos": lambda x: np.pi / 2 - _arcsine(x),
    "Atan": lambda x: x.pair("Atan2", x.op("ZerosLike") + 1),
    "Sinh": lambda x: (x.op("Exp") - (-x).op("Exp")) * 0.5,
    "Cosh": lambda x: (x.op("Exp") + (-x).op("Exp")) * 0.5,
    "Asinh": _area_sine,
    "Acosh": lambda x: (x + (x - 1).op("Sqrt") * (x + 1).op("Sqrt")).op("Log"),
    "Atanh": lambda x: ((x + 1) / (1 - x)).op("Log") * 0.5,
}


@rule(*_TRIGONOMETRY, on=("tflite",))
def _trigonometry(node: Node, x: Term) -> list[Term]:
    return [_TRIGONOMETRY[node.op](x)]


@rule("ClipByValue", on=("tflite",))
def _clip(node: Node, x: Term, low: Term, high: Term) -> list[Term]:
    return [x.clip(low, high)]


@rule("ApproximateEqual", on=("onnx", "tflite"))
def _is_near(node: Node, x: Term, y: Term) -> list[Term]:
    return [(x - y).op("Abs").pair("Less", node.attr("tolerance", 1e-5))]


@rule("Bucketize", on=("onnx",))
def _bucket(node: Node, x: Term) -> list[Term]:
    boundaries = node.attr("boundaries")
    return [x.cast(np.float32).expand(-1).flag("GreaterEqual", boundaries, np.int32).op("Sum", -1)]


@rule("Inv", on=("onnx",))
def _reciprocal(node: Node, x: Term) -> list[Term]:
    return [x.op("Reciprocal")]


@rule("Snapshot", "PreventGradient", on=("onnx",))
def _unchanged(node: Node, x: Term) -> list[Term]:
    return [x]


@rule("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4")
def _quantised_and_back(
    node: Node, x: Term, low: Term, high: Term, bits: Term | None = None
) -> list[Term] | None:
    """The converters lack it, or take it for FakeQuant, whose levels lie elsewhere."""
    axis, width = node.attr("axis", -1), bits.value if bits else node.attr("num_bits", 8)
    is_given = node.attr("range_given", bits is not None)
    if (rank := x.rank or 0) <= axis or width is None or (is_given and axis != -1):
        return None  # TensorFlow itself does not run a given range for each channel
    if axis == -1 and not is_given:
        low, high = (x.reshape(-1).op(extreme, 0) for extreme in ("Min", "Max"))
    elif not is_given:
        others = x.vector(*(each for each in range(rank) if each != axis))
        low, high = (x.op(extreme, others, keep_dims=True) for extreme in ("Min", "Max"))
    count, is_signed = 2 ** int(width), node.attr("signed_input", True)
    first = node.attr("narrow_range", False) - count // 2 if is_signed else 0
    last = (count // 2 if is_signed else count) - 1

    def scale_for(level: int, limit: Term) -> Term:
        fits = (limit * level).pair("Greater", 0)
        return fits.choose(x.constant(level) / limit, np.finfo(np.float32).max)

    scale = scale_for(first, low).pair("Minimum", scale_for(last, high))
    levels = (x * scale).clip(first, last) if is_given else x * scale
    is_half_up = node.attr("round_mode") == "HALF_UP"
    return [((levels + 0.5).op("Floor") if is_half_up else levels.op("Round")) / scale]
