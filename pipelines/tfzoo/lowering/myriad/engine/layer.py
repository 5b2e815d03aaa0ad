"""The shape of a convolution, and whether the engine takes it.

The limits are those of the compiler's `stages/convolution.cpp`.
"""

import math
from dataclasses import dataclass

from tfzoo.lowering.myriad.axis import Axis
from tfzoo.lowering.myriad.support import LONGEST_KERNEL

LARGEST_STRIDE = 8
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
        return self.macs // self.filters // width * in_lanes(filters) * in_lanes(width)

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


def in_lanes(count: int) -> int:
    return math.ceil(count / _LANES) * _LANES
