"""A detector as one static OpenVINO model: the source's layers, with new ends."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from tfzoo.errors import TfzooError
from tfzoo.frozen import FrozenModel
from tfzoo.graph import Tensor
from tfzoo.ov import ops, ov
from tfzoo.ports import Input
from tfzoo.records.fix import Fix
from tfzoo.targets.openvino.convert import to_openvino
from tfzoo.targets.openvino.detector import reports, selection
from tfzoo.targets.openvino.detector.image import INTERLEAVED, PLANAR, preprocessed
from tfzoo.targets.openvino.detector.placement import keep_boxes_on_host
from tfzoo.targets.openvino.nodes import (
    Model,
    Node,
    Value,
    constant_input,
    consumers,
    integers,
    keep_on_host,
    kind,
    wants_host,
)
from tfzoo.targets.openvino.options import ImageConfig
from tfzoo.tasks.detection.errors import NotUnderstood
from tfzoo.tasks.detection.heads import Heads, read_heads
from tfzoo.tasks.detection.structure import Structure, read_structure, stage_inputs, static_network
from tfzoo.tasks.detection.suppression import Stage

_ANY_SIZE = ([-1, -1, -1, 3], [1, -1, -1, 3])


class Built(NamedTuple):
    model: Model
    inputs: list[Input]  # with the shapes that the model takes
    fixes: list[Fix]
    notes: list[str]


def build(frozen: FrozenModel, inputs: list[Input], form: ImageConfig, for_device: bool) -> Built:
    check_form(form, for_device)
    outputs = frozen.output_names
    fixes: list[Fix] = []
    notes: list[str] = []
    try:
        image, size = one_image(inputs)
        structure = read_structure(frozen.graph, image.placeholder, size, outputs)
        heads = _heads(structure, notes) if for_device else None
        # An open size stays open where the first step is a resize to a fixed one.
        stays_open = structure.preprocessing.takes_any_size and image.shape in _ANY_SIZE
        taken = replace(image, shape=[1, *((-1, -1) if stays_open else size), 3])
        model = _assemble(structure, heads, taken, outputs, form, fixes)
    except NotUnderstood as reason:
        if form != ImageConfig():
            raise TfzooError(
                f"target.image cannot be applied to this detector, because {reason}. With "
                "target=ir_myriad and no target.image settings it is converted as it stands."
            ) from reason
        notes.append(f"The detector's own pre- and post-processing are kept, because {reason}.")
        model = to_openvino(frozen.graph, inputs, outputs, fixes)
        return Built(model, inputs, fixes, notes)
    if not stays_open and -1 in (image.shape or [-1])[1:]:
        notes.append(
            "This detector's layers follow the image's size, so the result takes "
            f"{size[0]} x {size[1]} only. Choose another with model.detector.size."
        )
    fixes += reports.replacements(structure, heads, form if for_device else None)
    return Built(model, [taken], fixes, notes)


def check_form(form: ImageConfig, for_device: bool) -> None:
    if form != ImageConfig() and not for_device:
        raise TfzooError(
            "target.image says how a blob takes its image, and this target makes none. "
            "Use target=ir_myriad, or leave target.image out."
        )
    if not form.normalise and form.dtype == "uint8":
        raise TfzooError(
            "A normalised image does not fit in bytes. "
            "With target.image.normalise=false, set target.image.dtype=float16."
        )


def one_image(inputs: list[Input]) -> tuple[Input, tuple[int, ...]]:
    image, *others = inputs
    shape = image.device_shape or image.shape or []
    if others or len(shape) != 4 or shape[0] > 1 or shape[3] != 3 or min(shape[1:]) < 1:
        raise NotUnderstood("its input is not one colour image of a known size")
    return image, tuple(shape[1:3])


def _heads(structure: Structure, notes: list[str]) -> Heads | None:
    """None where DetectionOutput cannot stand for the post-processing."""
    stage, *later = structure.stages
    try:
        if later:
            raise NotUnderstood("it has two stages")
        if stage.settings.soft_sigma:
            raise NotUnderstood("it uses soft suppression")
        return read_heads(structure.tracer, stage)
    except NotUnderstood as reason:
        notes.append(
            f"The host selects the boxes, because {reason}: no blob ends in the "
            "DetectionOutput that DepthAI's detection node reads."
        )
        return None


def _assemble(
    structure: Structure,
    heads: Heads | None,
    image: Input,
    outputs: list[str],
    form: ImageConfig,
    fixes: list[Fix],
) -> Model:
    """Converts the network with a gap for each stage, and then fills the gaps."""
    stages = structure.stages
    ends = [structure.tracer.graph.tensor(name) for name in outputs]
    gaps = (
        [heads.encodings, heads.scores] if heads else [t for s in stages for t in stage_inputs(s)]
    )
    wanted = list(dict.fromkeys(ends + gaps))
    network = static_network(structure, wanted)
    converted = to_openvino(network.graph, list(network.inputs.values()), network.outputs, fixes)
    parameters = dict(zip(network.inputs, converted.get_parameters(), strict=True))
    results = dict(zip(wanted, converted.get_results(), strict=True))
    start = parameters.pop(structure.preprocessing.result)
    if heads is None:
        keep_boxes_on_host(converted, list(parameters.values()))
    else:
        _keep_on_host(list(parameters.values()))

    def value(tensor: Tensor) -> Value:
        return results[tensor].input_value(0)

    for stage in stages:
        for role, made in _selected(stage, heads, value).items():
            if stage.results.get(role) in parameters:
                _feed(parameters[stage.results[role]], made)

    entry = ops.parameter(image.shape, ov.Type.u8 if image.dtype == "uint8" else ov.Type.f32)
    entry.set_friendly_name(image.tensor.removesuffix(":0"))
    entry.output(0).set_names({image.tensor})
    form = form if image.dtype == "uint8" else replace(form, dtype="float16")
    _feed_planar(start, preprocessed(entry, structure.preprocessing, form))
    for name, tensor in zip(outputs, ends, strict=True):
        value(tensor).add_names({name})
    return ov.Model([ops.result(value(tensor)) for tensor in ends], [entry], "detector")


def _selected(
    stage: Stage, heads: Heads | None, value: Callable[[Tensor], Value]
) -> dict[str, Value]:
    settings = stage.settings
    if heads is None:
        taken = [value(tensor) for tensor in stage_inputs(stage)]
        rows = selection.exact(taken[0], taken[1], taken[2] if stage.valid else None, settings)
    else:
        layer = selection.detection_output(
            value(heads.encodings), value(heads.scores), heads, settings
        )
        taken, rows = layer.outputs(), selection.parsed(layer, settings)
    made = selection.results(rows, settings)
    _keep_on_host([value.get_node() for value in taken])
    return made


def _users(node: Node) -> list[Node]:
    return [user for value in node.outputs() for user in consumers(value)]


def _keep_on_host(sources: list[Node]) -> None:
    """All that follows the sources."""
    pending = [user for source in sources for user in _users(source)]
    while pending:
        node = pending.pop()
        if not wants_host(node):
            pending += _users(keep_on_host(node))


def _feed(parameter: Node, source: Value) -> None:
    for target in parameter.output(0).get_target_inputs():
        target.replace_source_output(source)


def _feed_planar(parameter: Node, planar: Node) -> None:
    """The network's first step is to put channels first, as they already are."""
    for user in consumers(parameter.output(0)):
        if kind(user) == "Transpose" and list(constant_input(user, 1)) == PLANAR:
            _feed(user, planar.output(0))
    _feed(parameter, ops.transpose(planar, integers(INTERLEAVED)).output(0))
