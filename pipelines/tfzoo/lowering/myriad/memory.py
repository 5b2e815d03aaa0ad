"""Estimates the device's memory before compiling, and evicts what cannot fit."""

import math

from tfzoo.graph.openvino import Node, is_constant, kind, size, variable_inputs
from tfzoo.lowering.myriad.macs import static_macs
from tfzoo.lowering.myriad.partition import Part, Placement

_BYTES = 2  # of an FP16 value
_BYTES_PER_SCORE = 20  # DetectionOutput's own buffers, for each class of each anchor
MB = 1 << 20


def estimate(part: Part, streams: int) -> int:
    """Returns the bytes for the weights, and for each stream's peak of live tensors."""
    return sum(map(_weight_bytes, part.nodes)) + streams * max(_live_bytes(part).values())


def fit(placement: Placement, budget_mb: float, streams: int) -> list[Part]:
    """Partitions so that all device parts can be loaded at once."""
    while True:
        parts = placement.partition()
        device = [part for part in parts if part.on_device]
        needed = sum(estimate(part, streams) for part in device)
        if needed <= budget_mb * MB or not device:
            return parts
        reason = (
            f"the device's memory is too small: about {needed / MB:.0f} MB with it, "
            f"of {budget_mb:.0f} MB (target.device_memory_mb)"
        )
        for node in _victims(device, streams, budget_mb * MB, needed):
            placement.evict(node, reason)


def _victims(device: list[Part], streams: int, budget: float, needed: int) -> list[Node]:
    live = {node: count for part in device for node, count in _live_bytes(part).items()}
    weights = {node: _weight_bytes(node) for node in live}
    if too_busy := [node for node in live if streams * live[node] > budget]:
        return too_busy
    if sum(weights.values()) < needed / 2:
        return [max(live, key=live.__getitem__)]
    # The least work for their bytes go first, and among equals the last, which keeps parts whole.
    heavy = [node for node in reversed(live) if static_macs(node) and weights[node]]
    heavy.sort(key=lambda node: round(math.log2(static_macs(node) / weights[node])))
    victims = []
    for node in heavy:
        victims.append(node)
        needed -= weights[node]
        if needed <= budget:
            break
    return victims or [max(weights, key=weights.__getitem__)]


def _weight_bytes(node: Node) -> int:
    return _BYTES * sum(size(value) for value in node.input_values() if is_constant(value))


def _scratch_bytes(node: Node) -> int:
    return _BYTES_PER_SCORE * size(node.input_value(1)) if kind(node) == "DetectionOutput" else 0


def _live_bytes(part: Part) -> dict[Node, int]:
    """Returns the bytes in use while each node runs. The part's own ports always count."""
    border = {*part.inputs, *part.outputs}
    last_user = {value: node for node in part.nodes for value in variable_inputs(node)}
    live, result = sum(map(size, border)), {}
    for node in part.nodes:
        live += sum(size(value) for value in node.outputs() if value not in border)
        result[node] = _BYTES * live // part.calls + _scratch_bytes(node)
        finished = {value for value in variable_inputs(node) if last_user[value] is node}
        live -= sum(map(size, finished - border))
    return result
