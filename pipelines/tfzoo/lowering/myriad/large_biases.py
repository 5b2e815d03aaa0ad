"""Adds on the host a bias beside which FP16 has no digits left for the signal.

At 1000, FP16's step is 0.5, so an output of 1000 plus or minus 0.1 would be constant. The error is
tiny as a share of the output, and so no check of a blob against its peak would find it. Inside a
network such a loss shows at the output, and the check of the blob traces it to its layer.
"""

from tfzoo.graph.openvino import Node, is_float, kind, users, variable_inputs
from tfzoo.lowering.myriad import support
from tfzoo.lowering.myriad.partition import Part, Placement
from tfzoo.lowering.myriad.ranges import Peaks
from tfzoo_runtime.comparison.values import FLOAT16_TOLERANCE

_ROUNDING = 2.0**-11  # the most that FP16 is off, as a share of a value
# With constants for their other operands, these pass a bias on along with the signal.
_CARRIERS = {
    *support.MOVES | support.POOLS | support.ARITHMETIC,
    *("Clamp", "Elu", "Exp", "Log", "Negative", "Power", "PRelu", "Relu", "SoftPlus", "Sqrt"),
}


def move_to_host(placement: Placement, device: list[Part], peaks: Peaks) -> bool:
    """Returns whether it moved any. Each takes with it the layers between it and the output."""
    before = len(placement.evicted)
    for node in (node for part in device for node in part.nodes):
        if kind(node) not in ("Add", "Subtract") or not _carries(node) or node in placement.reasons:
            continue
        signal, total = peaks[variable_inputs(node)[0]], peaks[node.output(0)]
        if 0 < signal * FLOAT16_TOLERANCE < total * _ROUNDING and (tail := _to_an_output(node)):
            reason = f"in FP16 its sum of {total:.3g} would swallow a signal of {signal:.3g}"
            placement.evict(node, reason)
            for follower in tail[1:]:
                placement.reasons.setdefault(follower, "it follows a large bias")
    return len(placement.evicted) > before


def _carries(node: Node) -> bool:
    has_one_operand = kind(node) in _CARRIERS and len(variable_inputs(node)) == 1
    return (has_one_operand or kind(node) == "Concat") and is_float(node.output(0))


def _to_an_output(node: Node) -> list[Node]:
    """Returns the node and those that carry its result to an output or an argmax, if any do."""
    readers = users(node)
    later = [each for reader in filter(_carries, readers) for each in _to_an_output(reader)]
    return [node, *later] if later or {"Result", "TopK"} & set(map(kind, readers)) else []
