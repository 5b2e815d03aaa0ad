"""Makes a segmentation blob give its scores in the form that DepthAI's parsers read.

They take each pixel's best channel, and a blob's second axis for the channels. The host gets the
inverse of the change, so that `load` still gives the source's tensor.
"""

import math

import numpy as np

from tfzoo.graph.openvino import (
    Value,
    constant_input,
    floats,
    integers,
    is_float,
    keep_on_host,
    kind,
    shape,
)
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.myriad.camera.inputs import find_pictures, wants_frames
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.records.labels import PixelLabels
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.ov import ops
from tfzoo_runtime.ports import with_port

BLOB_OUTPUT = "class_scores"
_CHANNELS_LAST = [0, 2, 3, 1]
_MARGIN = 1e-4  # keeps the logit of a threshold finite


@Pass.define("camera_mask", Phase.LOWERING, exact=True)
def give_planes(draft: Lowered, report: Report) -> None:
    config = draft.config
    is_wanted = MyriadOptions.of(config.target).camera and wants_frames(draft.frozen, config)
    if not is_wanted or tasks.entry_of(config.model.processing).labels is not PixelLabels:
        return
    named = config.model.processing_options.get("output")
    maps = [
        (name, result)
        for name, result in zip(draft.outputs, draft.model.get_results(), strict=False)
        if _is_a_map(result.input_value(0)) and name == with_port(named or name)
    ]
    if len(maps) != 1:
        return
    ((name, result),) = maps
    scores = result.input_value(0)
    is_planar = find_pictures(draft.frozen, config)[0].layout.channels_first
    planes = scores if is_planar else _channels_first(scores)
    restored = planes
    if shape(planes)[1] == 1:
        are_logits = draft.frozen.metadata.logits.get(name, kind(scores.get_node()) != "Sigmoid")
        least = _threshold(config.model.processing_options.get("min_score", 0.5), are_logits)
        # Mirrored at the threshold, a score is that of the background.
        background = ops.add(ops.multiply(planes, floats(-1)), floats(2 * least))
        planes = ops.concat([background, planes], 1).output(0)
        restored = keep_on_host(ops.gather(planes, integers([1]), integers(1))).output(0)
    planes.get_node().set_friendly_name(BLOB_OUTPUT)
    # Even an order that changes nothing leaves the planes a name of their own.
    order = integers([0, 1, 2, 3] if is_planar else _CHANNELS_LAST)
    result.input(0).replace_source_output(keep_on_host(ops.transpose(restored, order)).output(0))
    draft.model.validate_nodes_and_infer_types()
    report.fixed([name], f"The blob gives {BLOB_OUTPUT}, with a plane for each class.")


def _channels_first(scores: Value) -> Value:
    node = scores.get_node()
    if kind(node) == "Transpose" and np.array_equal(constant_input(node, 1), _CHANNELS_LAST):
        return node.input_value(0)
    return ops.transpose(scores, integers([0, 3, 1, 2])).output(0)


def _is_a_map(value: Value) -> bool:
    return is_float(value) and value.get_partial_shape().is_static and len(shape(value)) == 4


def _threshold(chance: float, are_logits: bool) -> float:
    inner = min(max(chance, _MARGIN), 1 - _MARGIN)
    return math.log(inner / (1 - inner)) if are_logits else chance
