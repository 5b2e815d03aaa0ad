"""Builds a detector's description into one OpenVINO model."""

from collections.abc import Callable
from dataclasses import replace

from tfzoo.config.blob_image import BlobImageConfig
from tfzoo.detector.description import Detector, Round
from tfzoo.detector.openvino import selection
from tfzoo.detector.openvino.image import INTERLEAVED, PLANAR, preprocessed
from tfzoo.detector.openvino.placement import keep_boxes_on_host, keep_followers_on_host
from tfzoo.detector.reading.heads import Heads
from tfzoo.graph.openvino import (
    Model,
    Node,
    Value,
    constant_input,
    consumers,
    integers,
    kind,
    redirect,
)
from tfzoo_runtime.ov import ops, ov


def assemble(detector: Detector, converted: Model, form: BlobImageConfig, static: bool) -> Model:
    """Fills the gaps of the detector's network, which is already converted."""
    network, image = detector.network, detector.image
    input_names = [port.tensor for port in network.inputs]
    parameters = dict(zip(input_names, converted.get_parameters(), strict=True))
    results = dict(zip(network.outputs, converted.get_results(), strict=True))
    start = parameters.pop(detector.preprocessed)
    if any(isinstance(each.reads, Heads) for each in detector.rounds):
        keep_followers_on_host(parameters.values())
    else:
        keep_boxes_on_host(converted, parameters.values())

    def value(tensor: str) -> Value:
        return results[tensor].input_value(0)

    for each in detector.rounds:
        made = _suppressed(each, value, static)
        for role, tensor in each.feeds.items():
            redirect(parameters[tensor], made[role])

    entry = ops.parameter(image.shape, ov.Type.u8 if image.dtype == "uint8" else ov.Type.f32)
    entry.set_friendly_name(image.tensor.removesuffix(":0"))
    entry.output(0).set_names({image.tensor})
    form = form if image.dtype == "uint8" else replace(form, dtype="float16")
    _feed_planar(start, preprocessed(entry, detector.preprocessing, form))
    for name, tensor in detector.outputs.items():
        value(tensor).add_names({name})
    ends = [ops.result(value(tensor)) for tensor in detector.outputs.values()]
    return ov.Model(ends, [entry], "detector")


def _suppressed(
    suppression: Round, value: Callable[[str], Value], static: bool
) -> dict[str, Value]:
    """Returns a round's results by role. `value` finds an output of the network."""
    reads, settings = suppression.reads, suppression.settings
    if isinstance(reads, Heads):
        layer = selection.detection_output(
            value(reads.encodings), value(reads.scores), reads, settings
        )
        handed_over, rows = layer.outputs(), selection.parsed(layer, settings)
    else:
        boxes, scores = value(reads.boxes), value(reads.scores)
        valid = value(reads.valid) if reads.valid else None
        handed_over = [each for each in (boxes, scores, valid) if each is not None]
        rows = (selection.static if static else selection.exact)(boxes, scores, valid, settings)
    made = selection.results(rows, settings)
    keep_followers_on_host(each.get_node() for each in handed_over)
    return made


def _feed_planar(parameter: Node, planar: Node) -> None:
    """Feeds the network a planar image, past the first step that would put channels first."""
    for user in consumers(parameter.output(0)):
        if kind(user) == "Transpose" and list(constant_input(user, 1)) == PLANAR:
            redirect(user, planar.output(0))
    redirect(parameter, ops.transpose(planar, integers(INTERLEAVED)).output(0))
