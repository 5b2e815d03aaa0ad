"""Hue, saturation and contrast."""

from tfzoo.graph import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


def _to_hsv(rgb: Term) -> list[Term]:
    red, green, blue = rgb.split(3, axis=-1)
    value = rgb.op("Max", -1, keep_dims=True)
    spread = value - rgb.op("Min", -1, keep_dims=True)
    sector = green.pair("Equal", value).choose(
        (blue - red) / spread + 2, (red - green) / spread + 4
    )
    sector = red.pair("Equal", value).choose((green - blue) / spread, sector)
    hue = spread.pair("Greater", 0).choose(sector / 6, 0)
    return [hue + hue.flag("Less", 0), value.pair("Greater", 0).choose(spread / value, 0), value]


def _to_rgb(hue: Term, spread: Term, value: Term) -> list[Term]:
    """`spread` is the largest channel less the smallest."""
    distance = (hue * 6 - [3, 2, 4]).op("Abs")
    share = (distance * [1, -1, -1] + [-1, 2, 2]).clip(0, 1)
    return [(share - 1) * spread + value]


@rule("RGBToHSV", on=("onnx", "tflite"))
def _rgb_to_hsv(node: Node, rgb: Term) -> list[Term]:
    hue, *others = _to_hsv(rgb)
    return [hue.joined(*others, axis=-1)]


@rule("HSVToRGB")
def _hsv_to_rgb(node: Node, hsv: Term) -> list[Term]:
    """OpenVINO's own form is wrong at a hue of 1."""
    hue, saturation, value = hsv.split(3, axis=-1)
    return _to_rgb(hue, saturation * value, value)


@rule("AdjustHue")
def _turn_hue(node: Node, rgb: Term, delta: Term) -> list[Term]:
    """It uses no saturation, which a pixel without a positive channel lacks."""
    hue, _, value = _to_hsv(rgb)
    spread = value - rgb.op("Min", -1, keep_dims=True)
    sixths = hue * 6 + delta * 6  # as TensorFlow rounds it
    return _to_rgb((sixths - (sixths / 6).op("Floor") * 6) / 6, spread, value)


@rule("AdjustSaturation", on=("onnx", "tflite"))
def _scale_saturation(node: Node, rgb: Term, factor: Term) -> list[Term]:
    """tf2onnx's form is wrong where two channels are equal."""
    hue, saturation, value = _to_hsv(rgb)
    return _to_rgb(hue, (saturation * factor).clip(0, 1) * value, value)


@rule("AdjustContrastv2", on=("tflite",))
def _scale_contrast(node: Node, images: Term, factor: Term) -> list[Term]:
    mean = images.op("Mean", [-3, -2], keep_dims=True)
    return [(images - mean) * factor + mean]
