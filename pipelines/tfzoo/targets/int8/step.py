"""INT8 as a step of the convert stage, which follows the verification of the float32 result.

A cached run needs the step's settings, so its work is imported only when it runs.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfzoo.lowering.options import PrecisionOptions
from tfzoo.targets.int8 import split
from tfzoo.targets.int8.definition import QuantisableTarget

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.passes.frozen import FrozenModel
    from tfzoo.records.converted import Converted
    from tfzoo.records.doubt import Doubt
    from tfzoo.targets.base import Target


def doubts(frozen: FrozenModel, config: Config) -> list[Doubt]:
    """Returns what is open about the data, if quantising is asked for."""
    if not PrecisionOptions.of(config.target).is_int8:
        return []
    from tfzoo.targets.int8.doubts import about_the_data

    return about_the_data(frozen, config)


def run(
    target: Target, frozen: FrozenModel, config: Config, folder: Path, record: Converted
) -> Converted:
    """Quantises and checks the result in the folder, if that is asked for. Returns its record."""
    if not PrecisionOptions.of(config.target).is_int8 or not isinstance(target, QuantisableTarget):
        return record
    from tfzoo.targets.int8.conversion import quantise

    return quantise(target.quantiser, frozen, config, folder, record)


def settings(config: Config) -> object:
    """Returns what shapes an INT8 result apart from `target.*`, for the cache key."""
    return config.benchmark.max_drop if PrecisionOptions.of(config.target).is_int8 else None


def calibration_samples(config: Config, count: int) -> list[int]:
    """Returns which of `count` real samples calibrate. Accuracy must not be measured on them."""
    options = PrecisionOptions.of(config.target)
    return split.calibrating(count, options.calibration_samples) if options.is_int8 else []


def accepted_loss(record: Converted) -> float:
    """Returns the loss against labels that the INT8 step has measured and let pass, if any."""
    checks = record.sections.get("quantisation", {}).get("checks", ())
    return float(max((check["loss"] for check in checks if check["labelled"]), default=0))
