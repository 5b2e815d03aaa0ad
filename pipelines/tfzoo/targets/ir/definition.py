"""What the pipeline knows of the `ir` target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfzoo.lowering.openvino.options import OpenVinoOptions, as_plain_graph, check_form
from tfzoo.lowering.options import PrecisionOptions, ShapeOptions
from tfzoo.targets.base import Extra
from tfzoo.targets.int8.definition import QuantisableTarget
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    from tfzoo.config.schema import Config
    from tfzoo.targets.int8.quantiser import FloatResult, Quantiser


@dataclass
class IrOptions(OpenVinoOptions, ShapeOptions, PrecisionOptions):
    """All the keys that `ir` reads."""


class IrTarget(QuantisableTarget):
    engine = "openvino"
    writer = "tfzoo.targets.ir.writer"
    compression = "tfzoo.targets.ir.compression"
    runs_with = "openvino"
    options = IrOptions
    further_extra: Extra = Extra("nncf", ("nncf",))

    def check(self, config: Config) -> None:
        super().check(config)
        options = IrOptions.of(config.target)
        check_form(options.image, for_device=False)
        is_narrowed = options.precision != "float32"
        if options.uses_model_optimizer and (is_narrowed or options.static_shapes):
            key = f"precision={options.precision}" if is_narrowed else "static_shapes"
            raise TfzooError(f"target.{key} needs tfzoo's own engine. Leave target.engine=mo out.")
        if options.is_int8:
            self.further_extra.require("target.precision=int8")

    def for_inner_tensors(self, config: Config) -> Config:
        return as_plain_graph(config)

    def quantiser(self, result: FloatResult) -> Quantiser:
        from tfzoo.targets.ir.int8 import IrQuantiser

        return IrQuantiser(result)
