"""Sums a blob's estimated time by layer.

A blob names no layers, so a result keeps their names in a file beside it.
"""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import List

from tfzoo_runtime.blob import off_engine
from tfzoo_runtime.blob.timing import Estimate, StageTime

# For each stage of the file: its layer's name, and then that of any stage that runs beside it.
StageNames = List[List[str]]


@dataclass(frozen=True)
class LayerTime:
    """The kind, the unit and the reason are those of the layer's main work. Its time includes the
    copies, the padding and the sums of tiles round that."""

    layer: str
    kind: str
    unit: str  # "hardware", "shaves" or "dma"
    estimated_ms: float
    macs: int
    off_engine_because: str | None


def names_file(blob: Path) -> Path:
    return blob.with_suffix(".layers.json")


def write_names(blob: Path, names: StageNames) -> None:
    layers = list(dict.fromkeys(name for stage in names for name in stage))
    number = {name: index for index, name in enumerate(layers)}
    stages = [[number[name] for name in stage] for stage in names]
    names_file(blob).write_text(json.dumps({"layers": layers, "stages": stages}), "utf-8")


def read_names(blob: Path) -> StageNames:
    """Returns none where the file is missing or damaged."""
    try:
        stored = json.loads(names_file(blob).read_bytes())
        return [[str(stored["layers"][index]) for index in stage] for stage in stored["stages"]]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def slowest_first(whole: Estimate, names: StageNames, prefix: str = "") -> list[LayerTime]:
    """Without names that fit the blob, each stage stands for a layer, after the prefix."""
    places = [(each.instruction.stage, each.instruction.beside) for each in whole.stages]
    named = {(n, bool(i)): name for n, stage in enumerate(names) for i, name in enumerate(stage)}
    if named.keys() != set(places):
        named = {place: f"{prefix}stage {place[0]}" for place in places}
    grouped: dict[str, list[StageTime]] = defaultdict(list)
    for index, each in enumerate(whole.stages):
        grouped[named[places[index]]].append(each)
    layers = (_layer(name, stages) for name, stages in grouped.items())
    return sorted(layers, key=lambda layer: -layer.estimated_ms)


def _layer(name: str, stages: list[StageTime]) -> LayerTime:
    def importance(each: StageTime) -> tuple[int, bool, bool, float]:
        step = each.instruction.step
        return step.macs, bool(step.setup or step.window), each.instruction.engine != "dma", each.ms

    main, whole = max(stages, key=importance).instruction, Estimate(stages)
    return LayerTime(
        name, main.name, main.engine, round(whole.ms, 4), whole.macs, off_engine.reason(main)
    )
