"""What the pipeline knows of the `tflite` target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfzoo.lowering.options import DetectionOpOptions, DeviceOptions, PrecisionOptions, ShapeOptions
from tfzoo.targets.base import Extra
from tfzoo.targets.devices import TargetForDevices

if TYPE_CHECKING:
    from tfzoo.targets.int8.quantiser import FloatResult, Quantiser


@dataclass
class TfliteOptions(DetectionOpOptions, DeviceOptions, ShapeOptions, PrecisionOptions):
    """All the keys that `tflite` reads."""


class TfliteTarget(TargetForDevices):
    engine = "tflite"
    writer = "tfzoo.targets.tflite.writer"
    compression = "tfzoo.targets.tflite.compression"
    runs_with = "ai-edge-litert"
    options = TfliteOptions
    extra = Extra("tflite", ("ai_edge_litert",))
    rebuilt_by_default = False

    def plain_quantiser(self, result: FloatResult) -> Quantiser:
        from tfzoo.targets.tflite.int8 import TfliteQuantiser

        return TfliteQuantiser(result)
