"""The `frozen_pb` and `saved_model` targets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfzoo.errors import TfzooError
from tfzoo.targets.base import Artifact, Target
from tfzoo.targets.portable.options import ShapeOptions
from tfzoo.targets.tensorflow.options import SavedModelOptions

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.frozen import FrozenModel


@dataclass
class _SavedModelKeys(SavedModelOptions, ShapeOptions):
    """All the keys that `saved_model` reads."""


class _TensorFlowTarget(Target):
    def adapt(self, frozen: FrozenModel, config: Config) -> FrozenModel:
        if not ShapeOptions.of(config.target).static_shapes:
            return frozen
        from tfzoo.targets.portable.prepared import as_static_model

        return as_static_model(frozen, config)


class FrozenGraphTarget(_TensorFlowTarget):
    engine = "frozen_pb"
    runs_with = "tensorflow"
    options = ShapeOptions

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        from tfzoo.targets.tensorflow.frozen_pb import write

        return write(frozen, folder)


class SavedModelTarget(_TensorFlowTarget):
    engine = "saved_model"
    runs_with = "tensorflow"
    options = _SavedModelKeys

    def adapt(self, frozen: FrozenModel, config: Config) -> FrozenModel:
        options = _SavedModelKeys.of(config.target)
        if options.variables and options.static_shapes:
            raise TfzooError(
                "target.variables keeps the source's graph, and target.static_shapes rebuilds it. "
                "Leave one of them out."
            )
        return super().adapt(frozen, config)

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        from tfzoo.targets.tensorflow.saved_model import write

        return write(frozen, SavedModelOptions.of(config.target), folder)
