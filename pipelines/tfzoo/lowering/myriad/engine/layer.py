"""The shape of a convolution, whether the engine takes it, and roughly what it costs there.

The limits are those of the compiler's `stages/convolution.cpp`, `middleend/hw/tiling.cpp` and
`middleend/hw/conv_tiling/hw_convolution_tiler.cpp`.
"""

import math
from dataclasses import dataclass

from tfzoo.lowering.myriad.axis import Axis
from tfzoo.lowering.myriad.support import LONGEST_KERNEL

LARGEST_STRIDE = 8
_MOST_TILES = 15  # along the width, and along the input channels
_NARROWEST_TILE = 64
_BANKS = 16
_WEIGHTS_PER_BANK = 256
_INPUT_VALUES = 1 << 16  # that the engine holds at once
_LANES = 8  # filters and rows are rounded up to a multiple of this
_MOST_MERGED_FILTERS = 16


@dataclass(frozen=True)
class Layer:
    batch: int
    groups: int
    channels: int  # that one group reads
    filters: int  # of one group
    down: Axis
    across: Axis

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return self.down, self.across

    @property
    def taps(self) -> int:
        return self.down.kernel * self.across.kernel

    @property
    def weights(self) -> int:
        return self.groups * self.filters * self.channels * self.taps

    @property
    def input_size(self) -> int:
        return self.batch * self.groups * self.channels * self.down.length * self.across.length

    @property
    def output_size(self) -> int:
        return self.batch * self.groups * self.filters * self.down.outputs * self.across.outputs

    @property
    def macs(self) -> int:
        return self.output_size * self.channels * self.taps

    @property
    def groups_at_once(self) -> int:
        """The engine has no groups, so it takes a few small ones as one kernel of mostly zeros."""
        counts = range(1, max(_MOST_MERGED_FILTERS // self.filters, 1) + 1)
        return max(count for count in counts if self.groups % count == 0)

    @property
    def engine_macs(self) -> int:
        """With those of the zeros, and of what fills up the lanes."""
        filters, width = self.groups_at_once * self.filters, self.across.outputs
        return self.macs // self.filters // width * _in_lanes(filters) * _in_lanes(width)

    @property
    def suits_the_engine(self) -> bool:
        """The compiler ignores the stride down a single row."""
        down, across = self.axes
        is_one_row = down.kernel == down.before + down.length + down.after
        return (
            (down.stride == across.stride or is_one_row)
            and across.stride <= LARGEST_STRIDE
            and all(axis.dilation == 1 and axis.kernel <= LONGEST_KERNEL for axis in self.axes)
        )

    @property
    def fits_a_tile(self) -> bool:
        """Where even its smallest tiles are too large, the compiler falls back to the shaves."""
        down, across = self.axes
        channels = self.groups_at_once * self.channels
        per_bank = math.ceil(channels / _MOST_TILES / _BANKS)
        width = max(math.ceil(across.length / _MOST_TILES), _NARROWEST_TILE) + 2 * across.kernel
        lines = min(down.kernel + across.stride + 3, down.length)
        values = min(per_bank * _BANKS, channels) * min(width, across.length + _LANES) * lines
        return per_bank * self.taps <= _WEIGHTS_PER_BANK and values <= _INPUT_VALUES


def _in_lanes(count: int) -> int:
    return math.ceil(count / _LANES) * _LANES
