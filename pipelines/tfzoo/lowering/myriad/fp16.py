"""Makes the device's share of a model safe in FP16, and says how safe."""

import math
from dataclasses import dataclass
from typing import Literal

from tfzoo.graph.openvino import Value
from tfzoo.lowering.myriad.audit import PartAudit
from tfzoo.lowering.myriad.extract import FP16_MAX, name_uniquely, value_name
from tfzoo.lowering.myriad.partition import Part, Placement
from tfzoo.lowering.myriad.rescale import Rescaler, overflow
from tfzoo.lowering.refusal import Unsuited
from tfzoo.passes.base import Report
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo_runtime.errors import TfzooError


def protect(
    placement: Placement, device: list[Part], peaks: dict[Value, float], policy: str, report: Report
) -> dict[Value, float]:
    """Returns the peaks as the device will hold them."""
    if policy == "rescale":
        rescaler = Rescaler(placement, peaks)
        rescaler.run(device)
        name_uniquely(placement.model)
        names = [node.get_friendly_name() for node in rescaler.rescaled]
        detail = "Scaled by powers of two, and back, to stay well inside FP16's range."
        report.fixed(names, detail, name="fp16_rescale")
        return rescaler.peaks
    for node in (node for part in device for node in part.nodes):
        if problem := overflow(node, peaks):
            if policy == "refuse":
                raise TfzooError(
                    f"The layer {node.get_friendly_name()} is unsafe in FP16: {problem}. "
                    "Use target.fp16_overflow=rescale or =host, or give the inputs' real `range` "
                    "in model.inputs if it is smaller."
                )
            placement.evict(node, problem)
    return peaks


@dataclass(frozen=True)
class Assessment:
    """The manifest's `myriad.fp16`."""

    largest_value: float | None  # None where it is infinite
    largest_in: str
    headroom: float | None
    simulated_error: float | None  # None where verification is off
    measured_on: Literal["blob", "ir"]


def assess(device: list[Part], peaks: dict[Value, float], findings: list[PartAudit]) -> Assessment:
    """`findings` has an entry for each part, or is empty. `peaks` serve where no blob was run."""
    traces = [finding.trace for finding in findings if finding.trace]
    if traces:
        number, trace = max(enumerate(traces), key=lambda pair: pair[1].peak)
        peak, place = trace.peak, f"{trace.peak_stage} of device_{number}.blob"
    else:
        values = [value for part in device for node in part.nodes for value in node.outputs()]
        values += [value for part in device for value in part.inputs]
        highest = max(values, key=lambda value: peaks.get(value, 0.0))
        peak, place = peaks.get(highest, 0.0), value_name(highest)
    error = max((finding.error for finding in findings), default=None)
    if error == math.inf:
        raise Unsuited(
            "In FP16 a device part gives infinities or NaN where float32 does not. Keep the layers "
            "that divide, or take roots or logarithms, on the host with target.host.",
            instead="ir",
        )
    return Assessment(
        largest_value=peak if math.isfinite(peak) else None,
        largest_in=place,
        headroom=FP16_MAX / peak if peak else None,
        simulated_error=error,
        measured_on="blob" if traces else "ir",
    )


def doubts(assessment: Assessment, tolerance: float) -> list[Doubt]:
    """Returns a question for too large an error that verification cannot see, having no blob."""
    error = assessment.simulated_error
    if assessment.measured_on == "blob" or error is None or error <= tolerance:
        return []
    text = (
        "With every layer rounded to FP16, as on the device, a part's output is off by "
        f"{error:.1%} of its largest value. Without a blob, the layer at fault cannot be found."
    )
    accepted = Alternative.of("accept it", {"verify.tolerance": math.ceil(error * 100) / 100})
    otherwise = (
        "Or let tfzoo compile the blobs, on x86-64 Linux, or keep layers in float32 with "
        "target.host."
    )
    return [Doubt.between("fp16_error", text, [accepted], otherwise)]
