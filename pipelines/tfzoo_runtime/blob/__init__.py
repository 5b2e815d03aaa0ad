"""Reads a compiled Myriad X blob and runs it on the CPU, with NumPy alone.

The device's firmware is closed. What each stage computes is taken from the source of OpenVINO
2021.4, and a comment beside the stage names the place:

- `GT/` is `inference-engine/src/vpu/graph_transformer/src/`, the compiler.
- `ref_*` and `ref*` are the functions that `inference-engine/tests_deprecated/functional/vpu/`
  compares the device with.
- `ngraph/` is `ngraph/core/reference/include/ngraph/runtime/reference/`, which the plugin's other
  tests compare it with.

A stage is never adjusted to make a blob agree with its IR, as that would hide the compiler's
faults.
"""

from tfzoo_runtime.blob.emulator import Emulator
from tfzoo_runtime.blob.file import Blob, BlobError, read
from tfzoo_runtime.blob.stages.kind import Trace

__all__ = ["Blob", "BlobError", "Emulator", "Trace", "read"]
