"""How an input takes pixels: the one order in which the sources of that knowledge count."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfzoo_runtime.pixels import WHITE
from tfzoo_runtime.ports import Input

Json = Mapping[str, Any]


class Scaling(NamedTuple):
    """The network takes `(pixel - mean) / scale`. Each is a number, or three in RGB order."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def to_range(cls, bounds: Sequence[float]) -> Scaling:
        black, white = bounds
        scale = WHITE / (white - black)
        return cls(np.array(-black * scale), np.array(scale))


def stated_scaling(port: Input, options: Json, facts: Json) -> Scaling | None:
    """Returns what the user says, or else a file beside the checkpoint, or else the graph."""
    return (
        _of_options(options)
        or _of_range(port.range)
        or _of_options(facts.get("source_options", {}))
        or _of_range((0, WHITE) if port.tensor in facts.get("pixel_inputs", ()) else None)
    )


def known_scaling(port: Input, options: Json, facts: Json) -> Scaling | None:
    """Returns what is stated, or built into a blob, or else clear from the training statistics."""
    if stated := stated_scaling(port, options, facts):
        return stated
    if in_blob := facts.get("pixels", {}).get(port.tensor):
        step = -1 if options.get("channels") == "bgr" else 1
        return Scaling(np.array(in_blob["mean"][::step]), np.array(in_blob["scale"][::step]))
    return _of_range(facts.get("trained_on", {}).get(port.tensor, {}).get("range"))


def _of_options(options: Json) -> Scaling | None:
    if "mean" in options or "scale" in options:
        return Scaling(np.array(options.get("mean", 0.0)), np.array(options.get("scale", 1.0)))
    return _of_range(options.get("range"))


def _of_range(bounds: Sequence[float] | None) -> Scaling | None:
    return Scaling.to_range(bounds) if bounds and bounds[0] != bounds[1] else None
