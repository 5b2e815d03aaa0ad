"""The `target` group."""

from dataclasses import dataclass, field
from typing import Literal

from tfzoo.config.detector import ImageConfig


@dataclass
class TargetConfig:
    name: Literal["frozen_pb", "saved_model", "ir", "ir_myriad"] = "frozen_pb"
    variables: bool = False  # saved_model: keep the weights as variables
    # ir and ir_myriad, for detectors
    engine: Literal["tfzoo", "mo"] = "tfzoo"
    image: ImageConfig = field(default_factory=ImageConfig)
    # ir_myriad
    compile: bool = True
    compile_seconds: float = 600.0  # the compiler's time limit for one part
    overlap_stages: int = 1000  # a blob with more is compiled without overlapping its stages
    shaves: int = 6
    cmx_slices: int | None = None  # as many as shaves
    streams: int = 1
    device_memory_mb: int = 400
    host: list[str] = field(default_factory=list)  # patterns of layers to keep on the host
    fp16_overflow: Literal["rescale", "host", "refuse"] = "rescale"
