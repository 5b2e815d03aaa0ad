"""The six stages, each with what its cache key is made of.

A stage's code is in the module of its name. That loads only when the stage has work to do, so the
keys, which a fully cached run needs too, are declared here.
"""

import os
import platform
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from tfzoo.config.data import DataConfig
from tfzoo.config.schema import Config
from tfzoo.data.bundled import bundled_data
from tfzoo.targets.int8 import step as int8

# These options say how samples are fed and named, so the frozen model does not depend on them.
_FEEDING = ("mean", "scale", "channels", "classes")


@dataclass(frozen=True)
class Stage:
    """One step of a job. Its cache key covers the previous stage's key, and what it adds here."""

    name: str
    # Returns the settings that it is the first to read. A file that one names counts by content.
    settings: Callable[[Config], object] = lambda config: None
    # Returns what of this machine shapes its result.
    machine: Callable[[], object] = lambda: None
    # Returns the real samples that it is the first to read. They count by content.
    data: Callable[[Config], DataConfig | None] = lambda config: None
    stored_as: str = ""  # the kind of its cache entry; empty if it only hands a value on


def _model_settings(config: Config) -> object:
    """Leaves out where the checkpoint came from, as its content is in the key already."""
    unread = ("source", "sample", "description", "data", "targets", "image")
    options = {k: v for k, v in config.model.processing_options.items() if k not in _FEEDING}
    settings = asdict(replace(config.model, processing_options=options))
    return {key: value for key, value in settings.items() if key not in unread}


def _target_settings(config: Config) -> object:
    return [asdict(config.target), asdict(config.verify), int8.settings(config)]


# The first key is the checkpoint's content. Downloads have entries of their own, by checksum.
DOWNLOAD = Stage("download")
RESTORE = Stage("restore", _model_settings)
FIX = Stage("fix")
FREEZE = Stage("freeze", stored_as="frozen")
# It scores alternatives on labelled data, for all targets at once. No run lists it as a stage.
PROVE = Stage(
    "prove",
    lambda config: config.model.processing_options,
    data=lambda config: DataConfig.of(config.model.data),
    stored_as="proofs",
)
CONVERT = Stage(
    "convert",
    _target_settings,
    # Whether a target's compiler exists depends on the platform.
    machine=lambda: [platform.system(), platform.machine()],
    stored_as="converted",
)
BENCHMARK = Stage(
    "benchmark",
    # The limit only checks the figures, and does not change them.
    lambda config: asdict(replace(config.benchmark, max_drop=None)),
    machine=lambda: [platform.node(), os.cpu_count()],
    data=bundled_data,
    stored_as="benchmarks",
)
STAGES = (DOWNLOAD, RESTORE, FIX, FREEZE, CONVERT, BENCHMARK)
CHAIN_OF_KEYS = (DOWNLOAD, RESTORE, FIX, FREEZE, PROVE, CONVERT, BENCHMARK)
