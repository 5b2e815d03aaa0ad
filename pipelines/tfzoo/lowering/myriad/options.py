"""The `target.*` keys of `ir_myriad`."""

from dataclasses import dataclass, field
from typing import Literal

from tfzoo.lowering.openvino.options import OpenVinoOptions


@dataclass
class MyriadOptions(OpenVinoOptions):
    compile: bool = True
    """Compile each device part to a blob."""
    camera: bool = False
    """Make the blob of any image model take [a camera's frames](devices.md#an-oak-camera), and
    write an NN Archive. `target=oak` sets it."""
    compile_seconds: float = 600.0
    """The compiler's time limit for one part."""
    overlap_stages: int = 1000
    """A blob with more stages than this is compiled [without overlapping them](myriad.md)."""
    engine_rewrites: bool = True
    """Rewrite layers so that [the hardware engine](myriad.md#the-hardware-engine) takes them."""
    shaves: int = 6
    """How many of the device's vector cores, called shaves, a blob uses."""
    cmx_slices: int | None = None
    """How many slices of on-chip memory it uses. By default they are as many as the shaves."""
    streams: int = 1
    """How many inferences the device runs at once."""
    device_memory_mb: int = 400
    """The device memory that the parts may take."""
    host: list[str] = field(default_factory=list)
    """Patterns of layers to keep on the host."""
    loops: Literal["auto", "unroll", "step", "host"] = "auto"
    """How a recurrent layer runs: unrolled, one step a call, or on the host."""
    fp16_overflow: Literal["rescale", "host", "refuse"] = "rescale"
    """What to do about values beyond FP16's range."""

    @property
    def slices(self) -> int:
        return self.shaves if self.cmx_slices is None else self.cmx_slices

    @property
    def inference_threads(self) -> int:
        """Each has its own tensors in the device's memory. DepthAI runs two by default."""
        return max(self.streams, 2) if self.camera else self.streams
