"""What the manifest and the summary say about a Myriad result."""

from collections import defaultdict
from typing import Any

from tfzoo import console
from tfzoo.errors import TfzooError, listing
from tfzoo.ports import Input
from tfzoo.targets.myriad import memory
from tfzoo.targets.myriad.blobs import u8_inputs
from tfzoo.targets.myriad.compiler import describe
from tfzoo.targets.myriad.extract import value_name
from tfzoo.targets.myriad.macs import multiplies
from tfzoo.targets.myriad.partition import Part, Placement
from tfzoo.targets.myriad.shapes import open_inputs
from tfzoo.targets.openvino.nodes import Node, Value, bodies, kind, shape

_MOST_NOTES = 3


def device_part(part: Part, xml: str, blob: bytes | None, streams: int) -> dict[str, Any]:
    def port(value: Value) -> dict[str, Any]:
        first, *rest = shape(value)
        dtype = "uint8" if value_name(value) in u8_inputs(part) else "float16"
        return {"name": value_name(value), "shape": [first // part.calls, *rest], "dtype": dtype}

    return {
        "model": xml,
        "blob": None if blob is None else xml.replace(".xml", ".blob"),
        "inputs": list(map(port, part.inputs)),
        "outputs": list(map(port, part.outputs)),
        "calls": part.calls,
        "layers": len(part.nodes),
        "macs": part.macs,
        "estimated_memory_bytes": memory.estimate(part, streams),
        **({} if blob is None else describe(blob)),
    }


def section(
    placement: Placement, parts: list[dict[str, Any]], host_parts: int, macs: float, shaves: int
) -> dict[str, Any]:
    compiled = all(part["blob"] for part in parts)
    on_device = sum(part["macs"] for part in parts)
    # The total was summed in float32, so it is a little off the exact count.
    share = round(min(1.0, on_device / macs), 5) if macs else 1.0
    blob_bytes = sum(part["blob_bytes"] for part in parts) if compiled else None
    state = f"compiled to {console.size(blob_bytes)} for {shaves} shaves" if blob_bytes else None
    return {
        "compiled": compiled,
        "device_mac_share": share,
        "blob_bytes": blob_bytes,
        "shaves": shaves,
        "parts": parts,
        "host_parts": host_parts,
        "host_layers": _host_layers(placement),
        "moved_to_host": [
            {"layer": node.get_friendly_name(), "op": kind(node), "reason": placement.reasons[node]}
            for node in placement.evicted
        ],
        "summary": (
            f"{len(parts)} device part{'s' * (len(parts) > 1)} with {share:.1%} of the MACs, "
            f"{state or 'not compiled'}; {host_parts} on the host. Not run on a device."
        ),
    }


def _host_layers(placement: Placement) -> list[dict[str, Any]]:
    grouped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for node in placement.model.get_ordered_ops():
        if node in placement.reasons:
            grouped[placement.reasons[node], kind(node)].append(node.get_friendly_name())
    return [
        {"reason": reason, "op": op, "count": len(names), "first": names[0]}
        for (reason, op), names in sorted(grouped.items())
    ]


def _sentence(placement: Placement, node: Node) -> str:
    name = f"{node.get_friendly_name()} ({kind(node)})"
    return f"{name} runs on the host, because {placement.reasons[node].rstrip('.')}."


def eviction_notes(placement: Placement) -> list[str]:
    notes = [_sentence(placement, node) for node in placement.evicted[:_MOST_NOTES]]
    if (rest := len(placement.evicted) - _MOST_NOTES) > 0:
        notes.append(f"{rest} more layers moved to the host; see myriad.moved_to_host.")
    return notes


def nothing_on_device(placement: Placement, inputs: list[Input]) -> TfzooError:
    nodes = [node for node in placement.model.get_ordered_ops() if node in placement.reasons]
    heavy = [node for node in nodes if multiplies(node) or bodies(node)]
    unsupported = [node for node in nodes if "too little" not in placement.reasons[node]]
    telling = dict.fromkeys([*placement.evicted, *(heavy or unsupported)])
    why = " ".join(_sentence(placement, node) for node in list(telling)[:_MOST_NOTES])
    cure = "Use target=ir, which runs on the CPU."
    if unsized := [f"{port.tensor} {port.shape}" for port in open_inputs(inputs)]:
        cure = f"Give {listing(unsized)} a full shape or device_shape in model.inputs."
    return TfzooError(f"No part of this model can run on a Myriad X. {why} {cure}")
