"""What the pipeline knows of the `onnx` target."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfzoo.targets.base import Artifact, Extra, Target
from tfzoo.targets.onnx.options import OnnxOptions
from tfzoo.targets.portable.options import without_detector

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.frozen import FrozenModel


class OnnxTarget(Target):
    engine = "onnx"
    options = OnnxOptions
    extra = Extra("onnx", ("tf2onnx", "onnx", "onnxruntime"))
    rebuilt_by_default = False

    def for_inner_tensors(self, config: Config) -> Config:
        return without_detector(config)

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        from tfzoo.targets.onnx.writer import write

        return write(frozen, config, folder)
