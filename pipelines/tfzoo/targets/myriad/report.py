"""What the manifest and the summary say about a Myriad result."""

from collections import defaultdict
from dataclasses import dataclass

from tfzoo.display import console
from tfzoo.graph.openvino import Node, Value, bodies, is_static, kind, shape
from tfzoo.lowering.input_shapes import is_open
from tfzoo.lowering.myriad import memory
from tfzoo.lowering.myriad.extract import value_name
from tfzoo.lowering.myriad.fp16 import Assessment
from tfzoo.lowering.myriad.macs import multiplies
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.lowering.myriad.partition import TOO_LITTLE_WORK, Placement
from tfzoo.lowering.refusal import Unsuited
from tfzoo.targets.myriad.blobs import Mend, describe_error, u8_inputs
from tfzoo.targets.myriad.plan import OnDevice, Plan
from tfzoo_runtime.blob import Blob, BlobError, Emulator
from tfzoo_runtime.blob.file import read_header
from tfzoo_runtime.blob.timing import Estimate, estimate, total
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.ports import Input

_MOST_NOTES = 3


@dataclass(frozen=True)
class BlobPort:
    name: str
    shape: list[int]
    dtype: str


@dataclass(frozen=True)
class DevicePart:
    """The fields from `blob_bytes` on are None where the part was not compiled."""

    model: str
    blob: str | None
    inputs: list[BlobPort]
    outputs: list[BlobPort]
    calls: int
    turns: int | None  # how often a loop calls it, where it is of a recurrent layer's step
    layers: int
    macs: int
    estimated_memory_bytes: int
    blob_bytes: int | None
    stages: int | None
    scratch_bytes: int | None
    shaves: int | None
    cmx_slices: int | None


@dataclass(frozen=True)
class HostLayers:
    """All layers of one op that run on the host for one reason."""

    reason: str
    op: str
    count: int
    first: str


@dataclass(frozen=True)
class MovedLayer:
    layer: str
    op: str
    reason: str


@dataclass(frozen=True)
class MyriadSection:
    """The manifest's `myriad`."""

    compiled: bool
    device_mac_share: float
    engine_mac_share: float | None
    estimated_ms: float | None
    estimated_range_ms: list[float] | None
    unmeasured_share: float | None
    dated_share: float | None
    blob_bytes: int | None
    shaves: int
    parts: list[DevicePart]
    host_parts: int
    host_layers: list[HostLayers]
    moved_to_host: list[MovedLayer]
    summary: str
    fp16: Assessment


def _device_part(planned: OnDevice, number: int, streams: int) -> DevicePart:
    part, blob = planned.part, planned.blob

    def port(value: Value) -> BlobPort:
        first, *rest = shape(value)
        dtype = "uint8" if value_name(value) in u8_inputs(part) else "float16"
        return BlobPort(value_name(value), [first // part.calls, *rest], dtype)

    header = read_header(blob) if blob else None
    return DevicePart(
        model=f"device_{number}.xml",
        blob=f"device_{number}.blob" if blob else None,
        inputs=list(map(port, part.inputs)),
        outputs=list(map(port, part.outputs)),
        calls=part.calls,
        turns=planned.iterations,
        layers=len(part.nodes),
        macs=part.macs,
        estimated_memory_bytes=memory.estimate(part, streams),
        blob_bytes=len(blob) if blob else None,
        stages=header.stage_count if header else None,
        scratch_bytes=header.scratch_bytes if header else None,
        shaves=header.shaves if header else None,
        cmx_slices=header.cmx_slices if header else None,
    )


def _timed(device: list[OnDevice]) -> Estimate | None:
    try:
        each_part = [
            estimate(Emulator(Blob(each.blob))).repeated(each.part.calls * (each.iterations or 1))
            for each in device
            if each.blob
        ]
    except BlobError:  # without verification, a blob may hold a stage that the emulator lacks
        return None
    return total(each_part) if each_part else None


def section(plan: Plan, target: MyriadOptions, assessment: Assessment) -> MyriadSection:
    device, plans = list(plan.device_parts()), plan.with_steps()
    blobs = [each.blob for each in device if each.blob]
    host_parts = sum(len(each.parts) - len(each.device) - len(each.steps) for each in plans)
    on_device = sum(each.part.macs * (each.iterations or 1) for each in device)
    # The total was summed in float32, so it is a little off the exact count.
    share = round(min(1.0, on_device / plan.macs), 5) if plan.macs else 1.0
    blob_bytes = sum(map(len, blobs))
    state = "not compiled"
    if blobs:
        state = f"compiled to {console.size(blob_bytes)} for {target.shaves} shaves"
    emulated = "Emulated on the CPU, not" if assessment.measured_on == "blob" else "Not"
    timed = _timed(device)
    time = timed.device_time if timed else None
    return MyriadSection(
        compiled=bool(blobs),
        device_mac_share=share,
        engine_mac_share=round(timed.engine_share_of(on_device), 5) if timed else None,
        estimated_ms=time.estimated_ms if time else None,
        estimated_range_ms=time.estimated_range_ms if time else None,
        unmeasured_share=time.unmeasured_share if time else None,
        dated_share=time.dated_share if time else None,
        blob_bytes=blob_bytes or None,
        shaves=target.shaves,
        parts=[
            _device_part(each, number, target.inference_threads)
            for number, each in enumerate(device)
        ],
        host_parts=host_parts,
        host_layers=_host_layers(plans),
        moved_to_host=[
            MovedLayer(node.get_friendly_name(), kind(node), each.placement.reasons[node])
            for each in plans
            for node in each.placement.evicted
        ],
        summary=(
            f"{len(device)} device part{'s' * (len(device) > 1)} with {share:.1%} of the MACs, "
            f"{state}; {host_parts} on the host. {emulated} run on a device."
        ),
        fp16=assessment,
    )


def _host_layers(plans: list[Plan]) -> list[HostLayers]:
    grouped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for plan in plans:
        reasons = plan.placement.reasons
        for node in plan.placement.model.get_ordered_ops():
            if node in reasons and node not in plan.steps:
                grouped[reasons[node], kind(node)].append(node.get_friendly_name())
    return [
        HostLayers(reason, op, len(names), names[0])
        for (reason, op), names in sorted(grouped.items())
    ]


def single_blob(parts: list[DevicePart]) -> DevicePart | None:
    """Returns the device part, if there is only one and a frame passes through it once."""
    is_single = len(parts) == 1 and parts[0].calls == 1 and parts[0].turns is None
    return parts[0] if is_single else None


def camera_notes(section: MyriadSection, dtype: str) -> list[str]:
    """Returns why a camera cannot run the result by itself, if it cannot."""
    cure = 'Feed it from the host, with tfzoo.load(folder, device="OAK").'
    if (part := single_blob(section.parts)) is None:
        return [f"The model is not one call of one blob, so it has no NN Archive. {cure}"]
    if all(port.dtype != dtype for port in part.inputs):
        return [
            "The host computes the model's first layers (see myriad.host_layers), so the blob "
            f"cannot take the camera's frames. {cure}"
        ]
    return []


def mend_notes(mends: list[Mend]) -> list[str]:
    return [
        f"In the blob, {mend.layer} ({mend.op}) {describe_error(mend.error)}. It now {mend.cure}."
        for mend in mends
    ]


def _sentence(placement: Placement, node: Node) -> str:
    name = f"{node.get_friendly_name()} ({kind(node)})"
    return f"{name} runs on the host, because {placement.reasons[node].rstrip('.')}."


def eviction_notes(placement: Placement) -> list[str]:
    notes = [_sentence(placement, node) for node in placement.evicted[:_MOST_NOTES]]
    if (rest := len(placement.evicted) - _MOST_NOTES) > 0:
        notes.append(f"{rest} more layers moved to the host; see myriad.moved_to_host.")
    return notes


def open_size_notes(placement: Placement, inputs: list[Input]) -> list[str]:
    """Tells how to move the work that an input's open size keeps on the host."""
    held = any(_is_heavy(node) and not is_static(node) for node in placement.reasons)
    cure = _how_to_size(inputs)
    return [f"The device takes no layer with an open size. {cure}"] if held and cure else []


def _is_heavy(node: Node) -> bool:
    return bool(multiplies(node) or bodies(node))


def _how_to_size(inputs: list[Input]) -> str:
    unsized = [f"{port.tensor} {port.shape}" for port in inputs if is_open(port)]
    return (
        f"Give {listing(unsized)} a full shape or device_shape in model.inputs." if unsized else ""
    )


def nothing_on_device(placement: Placement, inputs: list[Input], notes: list[str]) -> TfzooError:
    nodes = [node for node in placement.model.get_ordered_ops() if node in placement.reasons]
    heavy = list(filter(_is_heavy, nodes))
    unsupported = [node for node in nodes if placement.reasons[node] != TOO_LITTLE_WORK]
    telling = dict.fromkeys([*placement.evicted, *(heavy or unsupported)])
    why = " ".join(_sentence(placement, node) for node in list(telling)[:_MOST_NOTES])
    why = " ".join([why, *notes, _how_to_size(inputs)])
    return Unsuited(f"No part of this model can run on a Myriad X. {why}".rstrip(), instead="ir")
