"""What `pipeline.config` says about inference, with the Object Detection API's defaults."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tfzoo.config.detector import DetectorConfig
from tfzoo.detector.reading.suppression import Settings
from tfzoo.detector.textproto import Message
from tfzoo_runtime.errors import TfzooError

Size = tuple[int, int]

_MOST = 100_000  # of boxes, or of pixels along a side
_RESIZES = {
    "BILINEAR": "ResizeBilinear",
    "NEAREST_NEIGHBOR": "ResizeNearestNeighbor",
    "BICUBIC": "ResizeBicubic",
    "AREA": "ResizeArea",
}
_SCORE_FUNCTIONS = {"IDENTITY": "Identity", "SIGMOID": "Sigmoid", "SOFTMAX": "Softmax"}
_HEAD_FUNCTIONS = {"IDENTITY": "Identity", "SIGMOID": "Sigmoid"}


@dataclass(frozen=True)
class Resizing:
    op: str
    resized: Size
    padded: Size
    padding: list[float]
    image: Size | None  # the one size for which this holds; None for any
    varies: bool = False  # whether other images would reach the layers at another size


@dataclass(frozen=True)
class Normalisation:
    mean: list[float]
    scale: float


@dataclass(frozen=True)
class ScoreFunction:
    op: str
    logit_scale: float = 1.0
    has_background: bool = True
    head_op: str = "Identity"  # what the class head itself applies first


CENTRED = Normalisation([127.5] * 3, 127.5)
LESS_MEAN = Normalisation([123.68, 116.779, 103.939], 1.0)
_BACKBONES = {
    r"resnet\d+": LESS_MEAN,
    r"mobilenet|mobiledet|inception|nas|spaghettinet": CENTRED,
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


def positive(message: Message, name: str, default: float) -> float:
    value = message.get(name, default)
    if not 0 < value < np.inf:
        raise TfzooError(f"In {message.file}, {name} is {value}. It must be above 0.")
    return value


def overlap(message: Message, name: str, default: float) -> float:
    value = message.get(name, default)
    if not 0 <= value <= 1:
        raise TfzooError(f"In {message.file}, {name} is {value}. It must be 0 to 1.")
    return value


def _op_for(message: Message, name: str, ops: Mapping[str, str]) -> str:
    """Returns the op that an enum field stands for. The first of `ops` is the default."""
    value = message.get(name, next(iter(ops)))
    if value not in ops:
        raise TfzooError(f"In {message.file}, {name} is {value}. It must be {' or '.join(ops)}.")
    return ops[value]


def resizing(model: Message, image: Size | None) -> Resizing:
    kind, resizer = one_of(
        model["image_resizer"], "resizer", "fixed_shape_resizer", "keep_aspect_ratio_resizer"
    )
    op = _op_for(resizer, "resize_method", _RESIZES)
    if kind == "fixed_shape_resizer":
        size = count(resizer, "height", 300), count(resizer, "width", 300)
        return Resizing(op, size, size, [0.0] * 3, None)
    least, most = count(resizer, "min_dimension", 600), count(resizer, "max_dimension", 1024)
    image = image or (least, least)
    factor = min(least / min(image), most / max(image))
    size = round(image[0] * factor), round(image[1] * factor)
    pads = resizer.get("pad_to_max_dimension", False)
    padding = resizer.all("per_channel_pad_value", float) or [0.0] * 3
    if len(padding) != 3:
        raise TfzooError(f"In {model.file}, per_channel_pad_value is {padding}. Give three values.")
    return Resizing(op, size, (most, most) if pads else size, padding, image, varies=not pads)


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


def score_function(post: Message) -> ScoreFunction:
    op = _op_for(post, "score_converter", _SCORE_FUNCTIONS)
    return ScoreFunction(op, positive(post, "logit_scale", 1.0))


def head_op(predictor: Message) -> str:
    """Returns the op with which an SSD's class head ends at inference."""
    if predictor["convolutional_box_predictor"].get("apply_sigmoid_to_scores", False):
        return "Sigmoid"
    shared = predictor["weight_shared_convolutional_box_predictor"]
    return _op_for(shared, "score_converter", _HEAD_FUNCTIONS)


def suppression(post: Message, window: tuple[float, float], clip_first: bool) -> Settings:
    nms = post["batch_non_max_suppression"]
    return Settings(
        iou=overlap(nms, "iou_threshold", 0.6),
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
    return np.array([positive(coder, f"{name}_scale", value) for name, value in defaults.items()])
