"""What the pipeline knows of the `ir` target."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfzoo.targets.base import Artifact, Target
from tfzoo.targets.openvino.options import OpenVinoOptions, as_plain_graph

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.frozen import FrozenModel


class IrTarget(Target):
    engine = "openvino"
    options = OpenVinoOptions

    def for_inner_tensors(self, config: Config) -> Config:
        return as_plain_graph(config)

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        if OpenVinoOptions.of(config.target).uses_model_optimizer:
            from tfzoo.targets.model_optimizer import write
        else:
            from tfzoo.targets.ir.writer import write

        return write(frozen, config, folder)
