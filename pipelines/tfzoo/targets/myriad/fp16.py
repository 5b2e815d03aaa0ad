"""Makes the device's share of a model safe in FP16, and says how safe."""

from typing import Any

import numpy as np

from tfzoo.errors import TfzooError
from tfzoo.records.fix import Fix
from tfzoo.targets.myriad.extract import FP16_MAX, name_uniquely, value_name
from tfzoo.targets.myriad.partition import Part, Placement
from tfzoo.targets.myriad.rescale import Rescaler, overflow
from tfzoo.targets.myriad.simulate import simulated_errors
from tfzoo.targets.openvino.nodes import Model, Value

_WORRYING_ERROR = 0.02


def protect(
    placement: Placement, device: list[Part], peaks: dict[Value, float], policy: str
) -> tuple[dict[Value, float], list[Fix]]:
    """Returns the peaks as the device will hold them."""
    if policy == "rescale":
        rescaler = Rescaler(placement, peaks)
        rescaler.run(device)
        name_uniquely(placement.model)
        names = [node.get_friendly_name() for node in rescaler.rescaled]
        detail = "Scaled by powers of two, and back, to stay well inside FP16's range."
        return rescaler.peaks, [Fix.exact("fp16_rescale", names, detail)] if names else []
    for node in (node for part in device for node in part.nodes):
        if problem := overflow(node, peaks):
            if policy == "refuse":
                raise TfzooError(
                    f"The layer {node.get_friendly_name()} is unsafe in FP16: {problem}. "
                    "Use target.fp16_overflow=rescale or =host."
                )
            placement.evict(node, problem)
    return peaks, []


def assess(
    model: Model, device: list[Part], peaks: dict[Value, float], feeds: list[np.ndarray] | None
) -> dict[str, Any]:
    """The manifest's `myriad.fp16`. Without `feeds` nothing is simulated."""
    values = [value for part in device for node in part.nodes for value in node.outputs()]
    values += [value for part in device for value in part.inputs]
    highest = max(values, key=lambda value: peaks.get(value, 0.0))
    peak = peaks.get(highest, 0.0)
    error = None if feeds is None else float(np.max(simulated_errors(model, device, feeds)))
    if error is not None and not np.isfinite(error):
        raise TfzooError(
            "In FP16 a device part gives infinities or NaN where float32 does not. Keep the layers "
            "that divide, or take roots or logarithms, on the host with target.host, or use "
            "target=ir."
        )
    return {
        "largest_value": peak,
        "largest_in": value_name(highest),
        "headroom": FP16_MAX / peak if peak else None,
        "simulated_error": error,
    }


def warnings(assessment: dict[str, Any]) -> list[str]:
    error = assessment["simulated_error"]
    if error is None or error <= _WORRYING_ERROR:
        return []
    return [
        "With every layer rounded to FP16, as on the device, a part's output is off by "
        f"{error:.1%} of its largest value. The check on the CPU does not show this. "
        "target.host keeps chosen layers in float32."
    ]
