"""Writes recurrent layers as loops over blocks of frames.

TFLite's own LSTM is slower than those. It also keeps its state between calls, for a fixed batch.
"""

from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.options import PrecisionOptions, ShapeOptions
from tfzoo.lowering.recurrence import blocks, fusing
from tfzoo.passes.base import Pass, Phase, Report

_FUSE = fusing.fuse("Written as loops over blocks of frames.")


@Pass.define(_FUSE.name, Phase.LOWERING, exact=True)
def fuse(draft: Lowered, report: Report) -> None:
    """Leaves the loops to be unrolled for INT8 and accelerators, as neither reaches into one."""
    target = draft.config.target
    if not (PrecisionOptions.of(target).is_int8 or ShapeOptions.of(target).static_shapes):
        _FUSE.rewrite(draft, report)


write_loops = blocks.write_loops(has_arrays=False)
