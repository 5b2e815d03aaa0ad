"""What `pipeline.config` says about inference, with the Object Detection API's defaults."""

import re
from dataclasses import dataclass

import numpy as np

from tfzoo.config.detector import DetectorConfig
from tfzoo.errors import TfzooError
from tfzoo.tasks.detection.suppression import Settings
from tfzoo.tasks.detection.textproto import Message

Size = tuple[int, int]

_MOST = 100_000  # of boxes, or of pixels along a side
_RESIZES = {
    "BILINEAR": "ResizeBilinear",
    "NEAREST_NEIGHBOR": "ResizeNearestNeighbor",
    "BICUBIC": "ResizeBicubic",
    "AREA": "ResizeArea",
}
_SCORE_FUNCTIONS = {"IDENTITY": "Identity", "SIGMOID": "Sigmoid", "SOFTMAX": "Softmax"}


@dataclass(frozen=True)
class Resizing:
    op: str
    resized: Size
    padded: Size
    padding: list[float]
    image: Size | None  # the one size for which this holds; None for any


@dataclass(frozen=True)
class Normalisation:
    mean: list[float]
    scale: float


@dataclass(frozen=True)
class ScoreFunction:
    op: str
    logit_scale: float = 1.0
    has_background: bool = True


CENTRED = Normalisation([127.5] * 3, 127.5)
_BACKBONES = {
    r"resnet\d+": Normalisation([123.68, 116.779, 103.939], 1.0),
    r"mobilenet|mobiledet|inception|nas": CENTRED,
}


def unsupported(what: str) -> TfzooError:
    return TfzooError(
        f"tfzoo cannot make a detector from this training checkpoint: {what}. "
        "Run the Object Detection API's export_inference_graph.py, and convert its result."
    )


def one_of(message: Message, what: str, *known: str) -> tuple[str, Message]:
    for name in known:
        if name in message:
            return name, message[name]
    raise unsupported(f"its {what} in {message.file.name} is not {' or '.join(known)}")


def count(message: Message, name: str, default: int) -> int:
    value = message.get(name, default)
    if not 0 < value <= _MOST:
        raise TfzooError(f"In {message.file}, {name} is {value}. It must be 1 to {_MOST}.")
    return value


def resizing(model: Message, image: Size | None) -> Resizing:
    kind, resizer = one_of(
        model["image_resizer"], "resizer", "fixed_shape_resizer", "keep_aspect_ratio_resizer"
    )
    op = _RESIZES.get(resizer.get("resize_method", "BILINEAR"))
    if op is None or resizer.get("convert_to_grayscale", False):
        raise unsupported("its resizer makes the image grey, or has an unknown method")
    if kind == "fixed_shape_resizer":
        size = count(resizer, "height", 300), count(resizer, "width", 300)
        return Resizing(op, size, size, [0.0] * 3, None)
    least, most = count(resizer, "min_dimension", 600), count(resizer, "max_dimension", 1024)
    image = image or (least, least)
    factor = min(least / min(image), most / max(image))
    size = round(image[0] * factor), round(image[1] * factor)
    padded = (most, most) if resizer.get("pad_to_max_dimension", False) else size
    return Resizing(
        op, size, padded, resizer.all("per_channel_pad_value", float) or [0.0] * 3, image
    )


def normalisation(backbone: str, config: DetectorConfig) -> Normalisation:
    own = next((n for pattern, n in _BACKBONES.items() if re.search(pattern, backbone)), None)
    mean = config.mean or (own and own.mean)
    scale = config.scale or (own and own.scale)
    if not mean or not scale:
        raise TfzooError(
            f"tfzoo does not know how the backbone '{backbone}' normalises its image. Set "
            "model.detector.mean and model.detector.scale, for (pixel - mean) / scale."
        )
    return Normalisation(mean, scale)


def score_function(post: Message, has_background: bool = True) -> ScoreFunction:
    op = _SCORE_FUNCTIONS.get(post.get("score_converter", "IDENTITY"))
    if op is None or "calibration_config" in post:
        raise unsupported("its scores are calibrated, or have an unknown converter")
    return ScoreFunction(op, post.get("logit_scale", 1.0), has_background)


def suppression(post: Message, window: tuple[float, float], clip_first: bool) -> Settings:
    nms = post["batch_non_max_suppression"]
    if nms.get("use_class_agnostic_nms", False) or nms.get("soft_nms_sigma", 0.0):
        raise unsupported("it uses soft or class-agnostic suppression")
    return Settings(
        iou=nms.get("iou_threshold", 0.6),
        score_threshold=nms.get("score_threshold", 0.0),
        per_class=count(nms, "max_detections_per_class", 100),
        total=count(nms, "max_total_detections", 100),
        window=window,
        clip_first=clip_first,
        relative=nms.get("change_coordinate_frame", True),
    )


def box_scales(model: Message) -> np.ndarray:
    _, coder = one_of(model["box_coder"], "box coder", "faster_rcnn_box_coder")
    defaults = {"y": 10.0, "x": 10.0, "height": 5.0, "width": 5.0}
    return np.array([coder.get(f"{name}_scale", value) for name, value in defaults.items()])
