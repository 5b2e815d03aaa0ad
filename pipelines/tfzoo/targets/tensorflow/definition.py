"""The `frozen_pb` and `saved_model` targets."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tfzoo.lowering.options import ShapeOptions
from tfzoo.lowering.tensorflow.options import FrozenGraphOptions, SavedModelOptions
from tfzoo.targets.base import Highlight, Section, Target
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    from tfzoo.config.schema import Config


@dataclass
class _SavedModelKeys(SavedModelOptions, ShapeOptions):
    """All the keys that `saved_model` reads."""


@dataclass
class _FrozenGraphKeys(FrozenGraphOptions, ShapeOptions):
    """All the keys that `frozen_pb` reads."""


def _oldest_release(figures: Mapping[str, Any]) -> Highlight:
    release = figures["oldest_release"]
    return Highlight("Loads in", f"TensorFlow {release} and later", brief=f"from {release}")


class FrozenGraphTarget(Target):
    engine = "frozen_pb"
    writer = "tfzoo.targets.tensorflow.frozen_pb"
    runs_with = "tensorflow"
    options = _FrozenGraphKeys
    section = Section(
        key="compatibility",
        title="Loads in",
        indexed=("oldest_release",),
        highlight=_oldest_release,
        legend='"From" names the oldest TensorFlow release that loads a frozen graph.',
    )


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
