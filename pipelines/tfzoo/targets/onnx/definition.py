"""What the pipeline knows of the `onnx` target."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfzoo.targets.base import Extra
from tfzoo.targets.devices import TargetForDevices
from tfzoo.targets.onnx.options import OnnxOptions

if TYPE_CHECKING:
    from tfzoo.targets.int8.quantiser import FloatResult, Quantiser


class OnnxTarget(TargetForDevices):
    engine = "onnx"
    writer = "tfzoo.targets.onnx.writer"
    compression = "tfzoo.targets.onnx.compression"
    runs_with = "onnxruntime"
    options = OnnxOptions
    extra = Extra("onnx", ("tf2onnx", "onnx", "onnxruntime"))
    rebuilt_by_default = False

    def plain_quantiser(self, result: FloatResult) -> Quantiser:
        from tfzoo.targets.onnx.int8 import OnnxQuantiser

        return OnnxQuantiser(result)
