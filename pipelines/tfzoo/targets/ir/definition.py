"""What the pipeline knows of the `ir` target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfzoo.targets.base import Artifact, Extra
from tfzoo.targets.int8.definition import QuantisableTarget
from tfzoo.targets.int8.options import PrecisionOptions
from tfzoo.targets.openvino.options import OpenVinoOptions, as_plain_graph
from tfzoo.targets.portable.options import ShapeOptions
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.passes.frozen import FrozenModel
    from tfzoo.targets.int8.quantiser import FloatResult, Quantiser


@dataclass
class IrOptions(OpenVinoOptions, ShapeOptions, PrecisionOptions):
    """All the keys that `ir` reads."""


class IrTarget(QuantisableTarget):
    engine = "openvino"
    runs_with = "openvino"
    options = IrOptions
    further_extra: Extra = Extra("nncf", ("nncf",))

    def check(self, config: Config) -> None:
        super().check(config)
        options = IrOptions.of(config.target)
        if options.is_int8 and options.uses_model_optimizer:
            raise TfzooError(
                "target.precision=int8 needs tfzoo's own engine. Leave target.engine=mo out."
            )
        if options.is_int8:
            self.further_extra.require("target.precision=int8")

    def adapt(self, frozen: FrozenModel, config: Config) -> FrozenModel:
        if not IrOptions.of(config.target).is_int8:
            return frozen
        from tfzoo.targets.portable.rounding import simplified

        return simplified(frozen)

    def trim(self, frozen: FrozenModel, config: Config) -> FrozenModel:
        from tfzoo.targets.openvino.decoding import after_decoding

        return frozen if frozen.detector else after_decoding(frozen)

    def for_inner_tensors(self, config: Config) -> Config:
        return as_plain_graph(config)

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        options = IrOptions.of(config.target)
        if options.uses_model_optimizer and options.static_shapes:
            raise TfzooError(
                "target.static_shapes needs tfzoo's own engine. Leave target.engine=mo out."
            )
        if options.uses_model_optimizer:
            from tfzoo.targets.model_optimizer import write
        else:
            from tfzoo.targets.ir.writer import write

        from tfzoo.targets.openvino.host_steps import write_around

        return write_around(lambda model: write(model, config, folder), frozen, folder)

    def quantiser(self, result: FloatResult) -> Quantiser:
        from tfzoo.targets.ir.int8 import IrQuantiser

        return IrQuantiser(result)
