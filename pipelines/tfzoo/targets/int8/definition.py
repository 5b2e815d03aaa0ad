"""What the pipeline knows of a target that can be quantised."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tfzoo.config.data import DataConfig
from tfzoo.lowering.options import PrecisionOptions
from tfzoo.targets.base import Artifact, Highlight, Section, Target
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.passes.frozen import FrozenModel
    from tfzoo.targets.int8.quantiser import FloatResult, Quantiser

_NO_DATA = (
    "target.precision=int8 needs real samples, to learn each layer's range and to measure what is "
    "lost. Give model.data=PATH: a folder of pictures or recordings, or an .npz file of inputs. "
    "A few hundred are enough, and labels are optional."
)


def _size_share(figures: Mapping[str, Any]) -> Highlight:
    text = f"{figures['size_share']:.0%} of float32's size"
    return Highlight("INT8", text, brief="INT8")


class QuantisableTarget(Target, ABC):
    """A target that takes `target.precision`. For `int8`, its `write` gives the float32 result."""

    # The module whose `compress` shrinks the weights in a folder, and returns the changed sections.
    compression: str
    section = Section(
        key="quantisation",
        title="INT8",
        indexed=("size_share",),
        highlight=_size_share,
        legend='"INT8" marks a quantised result.',
    )

    @abstractmethod
    def quantiser(self, result: FloatResult) -> Quantiser:
        """Returns the back end's quantiser, calibrated on the result's samples."""

    def written_precision(self, config: Config) -> str:
        options = PrecisionOptions.of(config.target)
        return options.precision if options.compresses_weights else self.precision

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        artifact = super().write(frozen, config, folder)
        if (options := PrecisionOptions.of(config.target)).compresses_weights:
            from tfzoo.targets.compression import Compressor

            compressor = Compressor(options.precision)
            artifact.sections |= import_module(self.compression).compress(folder, compressor)
            artifact.notes += compressor.notes()
        return artifact

    def check(self, config: Config) -> None:
        if PrecisionOptions.of(config.target).is_int8 and DataConfig.of(config.model.data) is None:
            raise TfzooError(_NO_DATA)
