"""Lets a result with a fixed number of frames take shorter sequences."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input

FRAME_COUNT = "tfzoo_frame_count"  # an input that the caller never sees


@dataclass(frozen=True)
class Window:
    """Time is the second axis, of the input and of every output."""

    tensor: str
    frames: int
    step: int = 1  # a shorter input has a multiple of this many frames
    aligned: bool = False  # it gets zeros in front, up to a multiple of the stride
    stride: int = 1  # input frames for each output frame
    rounding: int = 1  # the source pads its input to a multiple of this

    def ports(self, inputs: list[Input], frames: int) -> list[Input]:
        """The inputs, with that many frames; -1 for any number."""

        def resized(port: Input) -> Input:
            batch, _, *rest = port.shape or []
            return replace(port, shape=[batch, frames, *rest], device_shape=None)

        return [resized(port) if port.tensor == self.tensor else port for port in inputs]

    def run(self, engine: Callable[[Arrays], Arrays], feeds: Arrays) -> Arrays:
        count = feeds[self.tensor].shape[1]
        if not 0 < count <= self.frames or count % self.step:
            multiple = f", in multiples of {self.step}" if self.step > 1 else ""
            raise TfzooError(
                f"{self.tensor} takes up to {self.frames} frames{multiple}, not {count}. "
                "Cut or pad the input, or convert again with a longer window."
            )
        lead = -count % self.stride if self.aligned else 0
        end = lead + count
        padded = np.pad(feeds[self.tensor], ((0, 0), (lead, self.frames - end), (0, 0)))
        outputs = engine({**feeds, self.tensor: padded, FRAME_COUNT: np.array([end], np.int32)})
        kept = -(-count // self.rounding) * self.rounding // self.stride
        return {name: value[:, :kept] for name, value in outputs.items()}
