"""Turns a picture into a model's input, as the runtime does it, and doubts what that guesses."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfzoo.records.doubt import Doubt
from tfzoo_runtime.pictures.feeding import (
    OPTIONS,
    UNIT_RANGE,
    Scaling,
    fed_ports,
    feeds_for,
    in_channel_order,
    known_scaling,
    picture_port,
    scaling_of,
    takes_a_picture,
)

if TYPE_CHECKING:
    from tfzoo_runtime import Model

__all__ = [
    "OPTIONS",
    "UNIT_RANGE",
    "Scaling",
    "fed_ports",
    "feeds_for",
    "in_channel_order",
    "known_scaling",
    "picture_port",
    "scaling_doubts",
    "scaling_of",
    "takes_a_picture",
]


def scaling_doubts(model: "Model", usual: Sequence[float]) -> list[Doubt]:
    """Returns a doubt where pictures get the usual range only for want of knowing better."""
    port = picture_port(model)
    if not port.dtype.startswith("float") or known_scaling(model):
        return []
    text = (
        f"Nothing tells how {port.tensor} takes pixels, so they go from {usual[0]} to {usual[1]}."
    )
    cure = f"Set model.image.mean and model.image.scale; scale={255 / usual[1]:g} keeps this."
    return [Doubt("pixel_scale", text, cure)]
