"""Folds a camera frame's preprocessing into the model.

The host gets the inverse of it, so that `load` still takes the source's tensor.
"""

import numpy as np

from tfzoo.config.blob_image import BlobImageConfig
from tfzoo.detector.openvino.image import INTERLEAVED, PLANAR, affine
from tfzoo.graph.openvino import (
    Node,
    constant_input,
    floats,
    integers,
    keep_on_host,
    kind,
    redirect,
    shape,
)
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.myriad.camera.inputs import find_pictures, wants_frames
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.lowering.pictures import Picture
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo_runtime.ov import ops, ov
from tfzoo_runtime.pixels import WHITE

_BLOB_INPUT = "frame"


@Pass.define("camera_input", Phase.LOWERING, exact=False)
def take_frames(draft: Lowered, report: Report) -> None:
    """Makes the device take each picture in the form that `target.image` gives."""
    if not wants_frames(draft.frozen, draft.config):
        return
    pictures = find_pictures(draft.frozen, draft.config)
    form = MyriadOptions.of(draft.config.target).image
    tensors = [port.tensor for port in draft.inputs]
    parameters = dict(zip(tensors, draft.model.get_parameters(), strict=False))
    for number, picture in enumerate(pictures):
        parameter = parameters[picture.port.tensor]
        readers = list(parameter.output(0).get_target_inputs())
        frame = _frame(parameter, picture, form)
        frame.set_friendly_name(f"{_BLOB_INPUT}_{number}" if number else _BLOB_INPUT)
        _feed(readers, parameter, _planar_values(frame, picture, form), picture)
        _report(picture, form, report)
    draft.model.validate_nodes_and_infer_types()


def _swaps_colours(picture: Picture, form: BlobImageConfig) -> bool:
    return picture.layout.channels == 3 and picture.is_bgr != (form.channels == "bgr")


def _frame(parameter: Node, picture: Picture, form: BlobImageConfig) -> Node:
    """Returns the frame that the source's input stands for, as the host computes it."""
    layout, x = picture.layout, parameter
    if parameter.get_element_type() != ov.Type.f32:
        x = keep_on_host(ops.convert(x, ov.Type.f32))
    if not layout.channels_first:
        interleaved = integers([1, layout.height, layout.width, layout.channels])
        x = keep_on_host(ops.reshape(x, interleaved, False))
        x = keep_on_host(ops.transpose(x, integers(PLANAR)))
    x = keep_on_host(ops.multiply(x, floats(np.reshape(picture.pixels.scale, (1, -1, 1, 1)))))
    x = keep_on_host(ops.add(x, floats(np.reshape(picture.pixels.mean, (1, -1, 1, 1)))))
    if _swaps_colours(picture, form):
        x = keep_on_host(ops.gather(x, integers([2, 1, 0]), integers(1)))
    if form.layout == "interleaved":
        x = keep_on_host(ops.transpose(x, integers(INTERLEAVED)))
    if form.dtype == "uint8":
        x = keep_on_host(ops.clamp(keep_on_host(ops.round(x)), 0, WHITE))
        x = keep_on_host(ops.convert(x, ov.Type.u8))
    return x


def _planar_values(frame: Node, picture: Picture, form: BlobImageConfig) -> Node:
    """Returns the network's values with channels first, as the device computes them."""
    x = ops.convert(frame, ov.Type.f32) if form.dtype == "uint8" else frame
    if form.layout == "interleaved":
        x = ops.transpose(x, integers(PLANAR))
    if _swaps_colours(picture, form):
        x = ops.concat(ops.split(x, integers(1), 3).outputs()[::-1], 1)
    mean, scale = np.array(picture.pixels.mean), np.array(picture.pixels.scale)
    return affine(x, 1 / scale, -mean / scale)


def _feed(readers: list[ov.Input], parameter: Node, planar: Node, picture: Picture) -> None:
    """Feeds the parameter's readers, and skips a cast or a transpose that only undoes ours."""
    values = planar
    if picture.layout.channels == 3 and not picture.layout.channels_first:
        values = ops.transpose(planar, integers(INTERLEAVED))
    if shape(values.output(0)) != shape(parameter.output(0)):
        values = ops.reshape(values, integers(shape(parameter.output(0))), False)
    dtype = parameter.get_element_type()
    in_own_type = values if dtype == ov.Type.f32 else ops.convert(values, dtype)
    for reader in readers:
        node = reader.get_node()
        if kind(node) == "Convert" and node.get_element_type() == ov.Type.f32:
            redirect(node, values)
        elif in_own_type is values and _puts_channels_first(node, picture):
            redirect(node, planar)
        else:
            reader.replace_source_output(in_own_type.output(0))


def _puts_channels_first(node: Node, picture: Picture) -> bool:
    order = constant_input(node, 1) if kind(node) == "Transpose" else None
    return order is not None and list(order) == PLANAR and not picture.layout.channels_first


def _report(picture: Picture, form: BlobImageConfig, report: Report) -> None:
    colours = "grey" if picture.layout.channels == 1 else form.channels.upper()
    detail = f"The blob takes it as {form.dtype}, {colours}, {form.layout}"
    if form.normalise:
        mean, scale = (
            ", ".join(f"{number + 0:g}" for number in each)
            for each in (picture.pixels.mean, picture.pixels.scale)
        )
        detail += f", and computes (pixel - [{mean}]) / [{scale}] itself"
    rounds = form.dtype == "uint8" and picture.port.dtype != "uint8"
    detail += ". `load` rounds its input to whole pixels from 0 to 255." if rounds else "."
    report.fixed([picture.port.tensor], detail, exact=not rounds)
