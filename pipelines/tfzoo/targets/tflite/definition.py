"""What the pipeline knows of the `tflite` target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tfzoo.lowering.options import DetectionOpOptions, DeviceOptions, PrecisionOptions, ShapeOptions
from tfzoo.targets.base import Artifact, Extra, Fallback
from tfzoo.targets.devices import TargetForDevices

if TYPE_CHECKING:
    from tfzoo.config.schema import Config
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

    def fallback(self, config: Config, artifact: Artifact) -> Fallback | None:
        options = TfliteOptions.of(config.target)
        if options.device or not artifact.runtime["detection_op"]:  # a device's programs need it
            return None
        return Fallback(
            replace(config, target=replace(options, detection_op=False)),
            "TFLite's detection op did not give the source's boxes, so the detector was written "
            "as with target.detection_op=false.",
        )

    def plain_quantiser(self, result: FloatResult) -> Quantiser:
        from tfzoo.targets.tflite.int8 import TfliteQuantiser

        return TfliteQuantiser(result)
