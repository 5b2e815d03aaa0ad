"""Every kind of stage that the emulator runs, by its number in the compiler's `StageType`."""

from __future__ import annotations

from tfzoo_runtime.blob.stages import (
    arithmetic,
    detection,
    hardware,
    layers,
    moves,
    proposals,
    reductions,
)
from tfzoo_runtime.blob.stages.kind import Kind

_MODULES = (arithmetic, detection, hardware, layers, moves, proposals, reductions)
KINDS: dict[int, Kind] = {kind.code: kind for module in _MODULES for kind in module.KINDS}
