"""Stages that compute each element of their output from the same element of their inputs."""

from __future__ import annotations

import math
from functools import partial
from typing import Callable

import numpy as np

from tfzoo_runtime.blob.file import require
from tfzoo_runtime.blob.memory import Tensor, widened
from tfzoo_runtime.blob.stages.kind import Kind, Operands, Step, Trace, leaky, require_shape
from tfzoo_runtime.compat import cache, zip_equal

Function = Callable[..., np.ndarray]
_RELU, _LEAKY_RELU, _CLAMP, _NOTHING = 6, 44, 57, -1


def _mapping(function: Function, layout: str = "", vectors: int = 0) -> Callable[[Operands], Step]:
    """Returns a stage that calls `function(x, *vectors, *parameters)`.

    `layout` describes the parameters. Each vector has a value for each position on the axis C,
    whatever the IR meant (GT/stages/prelu.cpp, ref_bias, ref_scale).
    """

    def prepare(operands: Operands) -> Step:
        parameters = operands.parameters.unpack(layout)
        source, target, *rest = operands.tensors(2 + vectors)
        data, output = source.array, target.arranged(source.axes)
        require_shape(output, data.shape)
        aligned = [_along_channels(vector, source) for vector in rest]

        def compute(_: Trace | None) -> np.ndarray:
            return function(widened(data), *map(widened, aligned), *parameters)

        return Step(compute, output)

    return prepare


def _along_channels(vector: Tensor, data: Tensor) -> np.ndarray:
    lengths = zip_equal(data.axes, data.array.shape)
    shape = [length if axis == "C" else 1 for axis, length in lengths]
    values = vector.array.reshape(-1)  # a copy, unless it is a run of memory
    require(np.shares_memory(values, vector.array), "a stage's vector has gaps")
    return values[: math.prod(shape)].reshape(shape)


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def _softplus(x: np.ndarray) -> np.ndarray:
    return np.logaddexp(x, np.float32(0))


@cache
def _erf_table(divisor: float) -> np.ndarray:
    every_value = np.arange(1 << 16, dtype=np.uint16).view(np.float16).tolist()
    return np.array([math.erf(value / divisor) for value in every_value], np.float32)


def _erf(x: np.ndarray, divisor: float = 1.0) -> np.ndarray:
    """NumPy has no error function, but FP16 has few enough values for a table."""
    return _erf_table(divisor)[x.astype(np.float16).view(np.uint16)]


def _round(x: np.ndarray, away_from_zero: int) -> np.ndarray:
    return np.trunc(x + np.copysign(0.5, x)) if away_from_zero else np.rint(x)


def _power(x: np.ndarray, bias: float, scale: float, power: float) -> np.ndarray:
    base = x * scale + bias
    return base if power == 1 else base**power


def _convert(x: np.ndarray, scale: float, bias: float) -> np.ndarray:
    return x if (scale, bias) == (1, 0) else x * np.float32(scale) + np.float32(bias)


def _elementwise(operands: Operands, function: Function, count: int = 2) -> Step:
    """GT/stages/eltwise.cpp gives a sum two coefficients, and merge_eltwise_and_relu.cpp adds an
    activation. The functions are those of myriad_layers_eltwise_test.hpp. Axes of length 1 are
    repeated, and tensors of a lower rank line up with the innermost axes."""
    first, target, *others = operands.tensors(count + 1)
    layout = "2fi3f" if first.array.dtype.kind == "f" else "6i"
    *coefficients, activation, slope, low, high = operands.parameters.unpack(layout)
    require(activation in (_RELU, _LEAKY_RELU, _CLAMP, _NOTHING), "an activation is unknown")
    inputs, output = [tensor.array for tensor in (first, *others)], target.array
    for array in inputs:
        np.broadcast_to(array, output.shape)  # refuses an operand that does not fit

    def compute(_: Trace | None) -> np.ndarray:
        values = list(map(widened, inputs))
        if function is np.add and coefficients != [1, 1]:
            values = [value * factor for value, factor in zip_equal(values, coefficients)]
        result = function(*values)
        if activation == _CLAMP:
            return np.clip(result, low, high)
        return result if activation == _NOTHING else leaky(result, slope)

    return Step(compute, output)


def _divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a / b  # storing it in integers cuts off the fraction, as C does


_OF_TWO: dict[int, tuple[str, Function]] = {
    12: ("Sum", np.add),
    13: ("Prod", np.multiply),
    14: ("Max", np.maximum),
    75: ("Div", _divide),
    76: ("Min", np.minimum),
    77: ("Squared_diff", lambda a, b: np.square(a - b)),
    78: ("Equal", np.equal),
    79: ("Not_equal", np.not_equal),
    80: ("Greater", np.greater),
    81: ("Greater_equal", np.greater_equal),
    82: ("Less", np.less),
    83: ("Less_equal", np.less_equal),
    85: ("Logical_AND", np.logical_and),
    86: ("Logical_OR", np.logical_or),
    87: ("Logical_XOR", np.logical_xor),
    88: ("Pow", np.power),
    89: ("Floor_mod", np.mod),
}

KINDS = [
    *(Kind(code, name, partial(_elementwise, function=f)) for code, (name, f) in _OF_TWO.items()),
    Kind(84, "Logical_NOT", partial(_elementwise, function=np.logical_not, count=1)),
    Kind(90, "Select", partial(_elementwise, function=np.where, count=3)),  # ngraph/select.hpp
    # GT/stages/relu.cpp writes whether there is a bias, and then the slope. See ref_ReLU.
    Kind(_RELU, "Relu", _mapping(leaky, "4xf")),
    Kind(_LEAKY_RELU, "LeakyRelu", _mapping(leaky, "4xf")),
    Kind(45, "BiasRelu", _mapping(lambda x, bias, slope: leaky(x + bias, slope), "4xf", 1)),
    Kind(46, "BiasLeakyRelu", _mapping(lambda x, bias, slope: leaky(x + bias, slope), "4xf", 1)),
    Kind(9, "Bias", _mapping(np.add, vectors=1)),  # ref_bias
    Kind(10, "PRelu", _mapping(leaky, vectors=1)),  # ref_PReLU
    Kind(15, "Scale", _mapping(np.multiply, vectors=1)),  # ref_scale
    Kind(47, "ScaleShift", _mapping(lambda x, a, b: x * a + b, vectors=2)),  # ref_scale
    Kind(20, "Sigmoid", _mapping(_sigmoid)),  # ref_sigmoid
    Kind(21, "Tanh", _mapping(np.tanh)),  # ref_tanh
    Kind(23, "Elu", _mapping(lambda x, a: np.where(x > 0, x, a * np.expm1(x)), "f")),  # gen_ref_elu
    Kind(26, "Power", _mapping(_power, "3f")),  # gen_ref_power
    Kind(_CLAMP, "Clamp", _mapping(np.clip, "2f")),  # ref_Clamp
    Kind(92, "Log", _mapping(np.log)),  # ref_log
    Kind(101, "Exp", _mapping(np.exp)),  # ref_exp
    Kind(102, "Floor", _mapping(np.floor)),  # ref_floor
    Kind(110, "Erf", _mapping(_erf)),  # ref_erf
    Kind(111, "Convert", _mapping(_convert, "2f")),  # ref_convert, GT/stages/convert.cpp
    Kind(131, "Mish", _mapping(lambda x: x * np.tanh(_softplus(x)))),  # ngraph/mish.hpp
    Kind(132, "Gelu", _mapping(lambda x: x / 2 * (1 + _erf(x, math.sqrt(2))))),  # ngraph/gelu.hpp
    Kind(134, "SoftPlus", _mapping(_softplus)),  # ngraph/softplus.hpp
    Kind(135, "Swish", _mapping(lambda x, beta: x * _sigmoid(beta * x), "f")),  # ngraph/swish.hpp
    Kind(137, "HSwish", _mapping(lambda x: x * np.clip(x + 3, 0, 6) / 6)),  # ngraph/hswish.hpp
    Kind(138, "Ceiling", _mapping(np.ceil)),  # ngraph/ceiling.hpp
    Kind(140, "Round", _mapping(_round, "i")),  # ngraph/round.hpp
]
