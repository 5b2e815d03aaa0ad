"""Turns the caller's image into the network's input, by way of the form that the blob takes."""

import numpy as np

from tfzoo.config.blob_image import BlobImageConfig
from tfzoo.detector.reading.preprocessing import Preprocessing
from tfzoo.graph.openvino import Node, create, floats, integers, keep_on_host
from tfzoo_runtime.ov import ops, ov

PLANAR = [0, 3, 1, 2]
INTERLEAVED = [0, 2, 3, 1]


def preprocessed(image: Node, steps: Preprocessing, form: BlobImageConfig) -> Node:
    """Takes RGB bytes with channels last, and gives floats with channels first.

    What turns the image into `form` is marked for the host, and the device undoes it.
    """
    x = image
    if form.channels == "bgr":
        x = keep_on_host(ops.gather(x, integers([2, 1, 0]), integers(3)))
    if form.dtype != "uint8":
        x = keep_on_host(ops.convert(x, ov.Type.f32))
    gain, offset, padding = steps.gain, steps.offset, steps.padding
    if not form.normalise:
        order = slice(None, None, -1 if form.channels == "bgr" else 1)
        x = keep_on_host(ops.multiply(x, floats(gain[order])))
        x = keep_on_host(ops.add(x, floats(offset[order])))
        padding = padding * gain + offset
    if form.layout == "planar":
        x = keep_on_host(ops.transpose(x, integers(PLANAR)))

    if form.dtype == "uint8":
        x = ops.convert(x, ov.Type.f32)
    if form.layout == "interleaved":
        x = ops.transpose(x, integers(PLANAR))
    if form.channels == "bgr":
        x = ops.concat(ops.split(x, integers(1), 3).outputs()[::-1], 1)
    x = fitted(x, steps, padding)
    return affine(x, gain, offset) if form.normalise else x


def fitted(planar: Node, steps: Preprocessing, padding: np.ndarray) -> Node:
    """Returns the image resized and padded as the model does it, or as it is if it fits."""
    return _padded(_resized(planar, steps), steps, padding)


def affine(x: Node, gain: np.ndarray, offset: np.ndarray) -> Node:
    """Returns `x * gain + offset` for a planar image, with one of each for each channel."""
    if not np.allclose(gain, 1):
        x = ops.multiply(x, floats(gain.reshape(1, -1, 1, 1)))
    return ops.add(x, floats(offset.reshape(1, -1, 1, 1))) if offset.any() else x


def _resized(x: Node, steps: Preprocessing) -> Node:
    has_the_size = x.get_output_partial_shape(0) == ov.PartialShape([1, 3, *steps.resized])
    if steps.resize is None or has_the_size:
        return x
    linear = steps.resize.bilinear
    if steps.resize.align_corners:
        coordinates, rounding = "align_corners", "round_prefer_ceil"
    elif steps.resize.half_pixel_centers:
        coordinates, rounding = "half_pixel" if linear else "tf_half_pixel_for_nn", "floor"
    else:
        coordinates, rounding = "asymmetric", "floor"
    attributes = {
        "mode": "linear_onnx" if linear else "nearest",
        "shape_calculation_mode": "sizes",
        "coordinate_transformation_mode": coordinates,
        "nearest_mode": rounding,
        "antialias": False,
        "pads_begin": [0] * 4,
        "pads_end": [0] * 4,
        "cube_coeff": -0.75,
    }
    # The scales in the middle are not read in this mode.
    sizes = integers(steps.resized), floats([1, 1]), integers([2, 3])
    return create("Interpolate", [x, *sizes], attributes, opset=4)


def _padded(x: Node, steps: Preprocessing, colour: np.ndarray) -> Node:
    if steps.padded == steps.resized:
        return x
    after = integers([0, 0, *np.subtract(steps.padded, steps.resized)])
    colour = colour.round(3)
    # The device pads with zeros only.
    x = affine(x, np.ones(3), -colour)
    x = ops.pad(x, integers([0] * 4), after, "constant", floats(0))
    return affine(x, np.ones(3), colour)
