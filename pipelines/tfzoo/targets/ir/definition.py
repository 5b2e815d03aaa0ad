"""What the pipeline knows of the `ir` target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfzoo.errors import TfzooError
from tfzoo.targets.base import Artifact, Target
from tfzoo.targets.openvino.options import OpenVinoOptions, as_plain_graph
from tfzoo.targets.portable.options import ShapeOptions

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.frozen import FrozenModel


@dataclass
class IrOptions(OpenVinoOptions, ShapeOptions):
    """All the keys that `ir` reads."""


class IrTarget(Target):
    engine = "openvino"
    options = IrOptions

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

        return write(frozen, config, folder)
