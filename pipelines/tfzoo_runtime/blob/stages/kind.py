"""What a kind of stage is given, and what it makes of that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tfzoo_runtime.blob.file import Reader, require
from tfzoo_runtime.blob.memory import Tensor
from tfzoo_runtime.blob.stages.windows import Window

Engine = Literal["hardware", "shaves", "dma"]


@dataclass
class Trace:
    """What a watched run saw inside the blob."""

    peak: float = 0.0  # the largest magnitude that FP16 had to hold
    peak_stage: str = ""
    stage: str = ""  # the one that is running
    # The first two inputs of each stage that selects boxes: their offsets and their scores.
    before_selection: list[np.ndarray] = field(default_factory=list)

    def see(self, values: np.ndarray) -> None:
        peak = max(float(values.max()), -float(values.min()))
        if peak > self.peak:
            self.peak, self.peak_stage = peak, self.stage


@dataclass(frozen=True)
class Operands:
    """A stage's parameters, and its tensors in the order in which the blob lists them."""

    parameters: Reader
    listed: list[Tensor | None]

    def tensors(self, count: int) -> list[Tensor]:
        """Returns the first so many, all of which the stage needs."""
        present = [tensor for tensor in self.listed[:count] if tensor is not None]
        require(len(present) == count, "a stage lacks one of its tensors")
        return present


@dataclass(frozen=True)
class EngineSetup:
    """How the hardware engine is set up for a stage. It changes no number, only the time."""

    mode: int  # the engine takes 2 ** mode input channels and 256 / 2 ** mode filters at once
    passes: int  # over the input, each for a group of output channels
    kernel: tuple[int, ...]  # width, height and stride
    merged_pool: int  # the side of a max pool's window, or 1


@dataclass(frozen=True)
class Step:
    """A stage that is ready to run. The emulator stores what `compute` returns in `output`."""

    compute: Callable[[Trace | None], np.ndarray]
    output: np.ndarray
    macs: int = 0
    name: str | None = None  # where its kind's name says too little
    setup: EngineSetup | None = None
    window: Window | None = None  # of a convolution or a pool on the shaves


@dataclass(frozen=True)
class Kind:
    code: int
    name: str
    prepare: Callable[[Operands], Step]
    engine: Engine = "shaves"


def require_shape(array: np.ndarray, shape: tuple[int, ...]) -> None:
    require(array.shape == tuple(shape), "a stage's tensors do not fit each other")


def leaky(values: np.ndarray, slope: float | np.ndarray) -> np.ndarray:
    """Returns `max(x, 0) + slope * min(x, 0)`, as ref_ReLU and ref_PReLU do."""
    if not np.any(slope):
        return np.maximum(values, 0)
    return np.maximum(values, 0) + slope * np.minimum(values, 0)
