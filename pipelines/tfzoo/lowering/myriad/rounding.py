"""Imitates FP16 on the CPU where there is no blob to run: weights and all results are rounded."""

from tfzoo.graph.openvino import Model, Value, floats, is_float, kind
from tfzoo.lowering.myriad import support
from tfzoo.lowering.myriad.extract import extract, rounded
from tfzoo.lowering.myriad.partition import Part
from tfzoo_runtime.chain import PartRunner
from tfzoo_runtime.openvino import compile_for_cpu
from tfzoo_runtime.ov import ops

_EXACT = support.MOVES | {"Concat", "MaxPool", "Negative", "Pad", "Relu", "Result"}


def rounding_runner(model: Model, part: Part, outputs: list[Value]) -> PartRunner:
    cut = extract(model, part, outputs)
    _round_everywhere(cut)
    return compile_for_cpu(cut, part.calls)


def _round_everywhere(model: Model) -> None:
    for node in model.get_ordered_ops():
        if kind(node) in _EXACT:
            continue
        for value in filter(is_float, node.outputs()):
            targets = value.get_target_inputs()
            is_weight = kind(node) == "Constant"
            half = floats(rounded(node.data)).output(0) if is_weight else round_to_fp16(value)
            for target in targets:
                target.replace_source_output(half)


def round_to_fp16(value: Value) -> Value:
    """By arithmetic, because the CPU plugin removes a Convert to FP16 and back."""
    spread = ops.multiply(value, floats(2**13 + 1))  # Veltkamp's split keeps 11 of 24 bits
    normal = ops.subtract(spread, ops.subtract(spread, value))
    steps = ops.round(ops.multiply(value, floats(2.0**24)), "half_to_even")
    subnormal = ops.multiply(steps, floats(2.0**-24))
    return ops.select(ops.less(ops.absolute(value), floats(2.0**-14)), subnormal, normal).output(0)
