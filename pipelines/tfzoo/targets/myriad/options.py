"""The `target.*` keys of `ir_myriad`."""

from dataclasses import dataclass, field
from typing import Literal

from tfzoo.targets.openvino.options import OpenVinoOptions


@dataclass
class MyriadOptions(OpenVinoOptions):
    compile: bool = True
    compile_seconds: float = 600.0  # the compiler's time limit for one part
    overlap_stages: int = 1000  # a blob with more is compiled without overlapping its stages
    shaves: int = 6
    cmx_slices: int | None = None  # as many as shaves
    streams: int = 1
    device_memory_mb: int = 400
    host: list[str] = field(default_factory=list)  # patterns of layers to keep on the host
    loops: Literal["auto", "unroll", "step", "host"] = "auto"  # how a recurrent layer runs
    fp16_overflow: Literal["rescale", "host", "refuse"] = "rescale"
