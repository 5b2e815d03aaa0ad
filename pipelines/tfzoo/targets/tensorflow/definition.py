"""The `frozen_pb` and `saved_model` targets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfzoo.lowering.options import ShapeOptions
from tfzoo.lowering.tensorflow.options import FrozenGraphOptions, SavedModelOptions
from tfzoo.targets.base import Target
from tfzoo.targets.compatibility import COMPATIBILITY
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    from tfzoo.config.schema import Config


@dataclass
class _SavedModelKeys(SavedModelOptions, ShapeOptions):
    """All the keys that `saved_model` reads."""


@dataclass
class _FrozenGraphKeys(FrozenGraphOptions, ShapeOptions):
    """All the keys that `frozen_pb` reads."""


class FrozenGraphTarget(Target):
    engine = "frozen_pb"
    writer = "tfzoo.targets.tensorflow.frozen_pb"
    runs_with = "tensorflow"
    options = _FrozenGraphKeys
    section = COMPATIBILITY


class SavedModelTarget(Target):
    engine = "saved_model"
    writer = "tfzoo.targets.tensorflow.saved_model"
    runs_with = "tensorflow"
    options = _SavedModelKeys

    def check(self, config: Config) -> None:
        options = _SavedModelKeys.of(config.target)
        if options.variables and options.static_shapes:
            raise TfzooError(
                "target.variables keeps the source's graph, and target.static_shapes rebuilds it. "
                "Leave one of them out."
            )
