"""The `frozen_pb` and `saved_model` targets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfzoo.targets.base import Artifact, Target
from tfzoo.targets.tensorflow.options import SavedModelOptions

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.frozen import FrozenModel


class FrozenGraphTarget(Target):
    engine = "frozen_pb"

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        from tfzoo.targets.tensorflow.frozen_pb import write

        return write(frozen, folder)


class SavedModelTarget(Target):
    engine = "saved_model"
    options = SavedModelOptions

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        from tfzoo.targets.tensorflow.saved_model import write

        return write(frozen, SavedModelOptions.of(config.target), folder)
