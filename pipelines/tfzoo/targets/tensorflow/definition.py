"""The `frozen_pb` and `saved_model` targets."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tfzoo.targets.base import Artifact, Highlight, Section, Target
from tfzoo.targets.portable.options import ShapeOptions
from tfzoo.targets.tensorflow.options import FrozenGraphOptions, SavedModelOptions
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.passes.frozen import FrozenModel


@dataclass
class _SavedModelKeys(SavedModelOptions, ShapeOptions):
    """All the keys that `saved_model` reads."""


@dataclass
class _FrozenGraphKeys(FrozenGraphOptions, ShapeOptions):
    """All the keys that `frozen_pb` reads."""


def _oldest_release(figures: Mapping[str, Any]) -> Highlight:
    release = figures["oldest_release"]
    return Highlight("Loads in", f"TensorFlow {release} and later", brief=f"from {release}")


class _TensorFlowTarget(Target):
    def adapt(self, frozen: FrozenModel, config: Config) -> FrozenModel:
        if not ShapeOptions.of(config.target).static_shapes:
            return frozen
        from tfzoo.targets.portable.prepared import as_static_model

        return as_static_model(frozen, config)


class FrozenGraphTarget(_TensorFlowTarget):
    engine = "frozen_pb"
    runs_with = "tensorflow"
    options = _FrozenGraphKeys
    section = Section(
        key="compatibility",
        title="Loads in",
        indexed=("oldest_release",),
        highlight=_oldest_release,
        legend='"From" names the oldest TensorFlow release that loads a frozen graph.',
    )

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        from tfzoo.targets.tensorflow.frozen_pb import write

        return write(frozen, _FrozenGraphKeys.of(config.target).oldest_release, folder)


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
