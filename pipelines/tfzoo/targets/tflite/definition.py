"""What the pipeline knows of the `tflite` target."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfzoo.targets.base import Artifact, Extra
from tfzoo.targets.int8.definition import QuantisableTarget
from tfzoo.targets.tflite.options import TfliteOptions

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.passes.frozen import FrozenModel
    from tfzoo.targets.int8.quantiser import FloatResult, Quantiser


class TfliteTarget(QuantisableTarget):
    engine = "tflite"
    runs_with = "ai-edge-litert"
    options = TfliteOptions
    extra = Extra("tflite", ("ai_edge_litert",))
    rebuilt_by_default = False

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        from tfzoo.targets.tflite.writer import write

        return write(frozen, config, folder)

    def quantiser(self, result: FloatResult) -> Quantiser:
        from tfzoo.targets.tflite.int8 import TfliteQuantiser

        return TfliteQuantiser(result)
