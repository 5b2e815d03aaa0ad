"""What may be open about how a model takes pictures, with the answers that trainers use."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.records.metadata import TrainedOn, describe_training
from tfzoo_runtime.pictures.layout import Layout
from tfzoo_runtime.ports import Input
from tfzoo_runtime.scaling import Scaling

_PHOTO_MEAN, _PHOTO_DEVIATION = 115.0, 62.0  # of an everyday photograph's pixels
_CHANNELS = "model.processing_options.channels"


class _Recipe(NamedTuple):
    meaning: str
    mean: float | list[float]
    scale: float | list[float]
    channels: int | None = None  # of the pictures that it is for; None for any
    is_usual: bool = True


_RECIPES = (
    _Recipe("0 to 1", 0, 255),
    _Recipe("-1 to 1", 127.5, 127.5),
    _Recipe("0 to 255", 0, 1),
    _Recipe("standardised for ImageNet", [123.675, 116.28, 103.53], [58.395, 57.12, 57.375], 3),
    _Recipe("less ImageNet's mean", [123.68, 116.779, 103.939], 1, 3),
    _Recipe("-0.5 to 0.5", 127.5, 255, is_usual=False),
    _Recipe("standardised for MNIST", 33.3285, 78.5655, 1, is_usual=False),
    _Recipe("less 128", 128, 1, 1, is_usual=False),
)


def pixel_scale(port: Input, facts: Mapping[str, Any], usual: tuple[int, int] = (0, 1)) -> Doubt:
    """Returns the doubt about an input's scaling.

    The recipe that fits the training statistics comes first, or else the one of the `usual` range.
    """
    trained_on: TrainedOn | None = facts.get("trained_on", {}).get(port.tensor)
    fitting = [each for each in _RECIPES if each.channels in (None, _channels(port))]
    if trained_on and not trained_on["range"]:
        first = min(fitting, key=lambda recipe: _misfit(recipe, trained_on))
    else:
        likeliest = Scaling.to_range((trained_on and trained_on["range"]) or usual)
        first = next(each for each in fitting if (each.mean, each.scale) == likeliest)
    alternatives = [
        Alternative.of(
            each.meaning,
            {"model.image.mean": each.mean, "model.image.scale": each.scale},
            each.is_usual or each is first,
        )
        for each in sorted(fitting, key=lambda recipe: recipe is not first)
    ]
    text = f"Nothing tells how {port.tensor} takes pixels."
    if trained_on:
        seen = describe_training(trained_on)
        text = f"Only statistics tell how {port.tensor} takes pixels. Training saw {seen}."
    otherwise = "Other numbers work too: the network gets (pixel - mean) / scale."
    if _channels(port) == 3:
        otherwise += f" If it was trained on BGR, also add {_CHANNELS}=bgr."
    return Doubt.between("pixel_scale", text, alternatives, otherwise)


def channel_order(port: Input) -> Doubt | None:
    """Returns the question of RGB or BGR, for an input of colour pictures."""
    orders = [
        Alternative.of("RGB", {_CHANNELS: "rgb"}),
        Alternative.of("BGR, as OpenCV and Caffe read pictures", {_CHANNELS: "bgr"}),
    ]
    text = f"Nothing tells the order of the colours in {port.tensor}."
    return Doubt.between("channel_order", text, orders) if _channels(port) == 3 else None


def presumed(doubt: Doubt) -> Doubt:
    """Returns the question with its likeliest answer as the only usual one."""
    first, *others = doubt.alternatives
    return replace(doubt, alternatives=(first, *(replace(a, is_usual=False) for a in others)))


def _channels(port: Input) -> int | None:
    layout = Layout.of(port.device_shape or port.shape)
    return layout.channels if layout else None


def _misfit(recipe: _Recipe, trained_on: TrainedOn) -> float:
    """Returns how unlike a photograph the training data is, if this recipe prepared it."""
    scale = np.mean(recipe.scale)
    mean = np.mean(trained_on["mean"]) * scale + np.mean(recipe.mean)
    deviation = np.mean(trained_on["std"]) * scale
    shift = (mean - _PHOTO_MEAN) / _PHOTO_DEVIATION
    return float(np.hypot(shift, np.log(deviation / _PHOTO_DEVIATION)))
