"""Says why a stage runs on the shaves, and not on the hardware engine.

The engine's limits are those of GT/stages/convolution.cpp and pooling.cpp, and of the passes
`replaceDeconvByConv` and `mergeHwStages`.
"""

from __future__ import annotations

from tfzoo_runtime.blob.program import Instruction
from tfzoo_runtime.blob.stages.windows import Window

_LARGEST_KERNEL, _LARGEST_STRIDE = 15, 8
_APART = "the engine does it only right after a convolution that sums all its channels at once"
_LEAKY = f"{_APART}, and only if 1 / slope is whole"
_BY_KIND = {
    **dict.fromkeys(("Bias", "BiasRelu", "Clamp", "Relu", "Scale", "ScaleShift"), _APART),
    **dict.fromkeys(("BiasLeakyRelu", "LeakyRelu"), _LEAKY),
    **dict.fromkeys(("Copy", "LoopEnd", "LoopStart", "Permute", "Tile"), "it only moves values"),
    "DepthDeconv": "the engine takes no grouped transposed convolution",
    "FC": "the engine takes no dense layer of this shape",
    "GEMM": "the compiler gives the engine no general matrix product",
    "Pad": "the engine pads only by half a kernel on every side",
    "ReduceMean": "the engine averages over at most 15 x 15 values",
}


def reason(instruction: Instruction) -> str | None:
    if instruction.engine == "hardware":
        return None
    if instruction.name in _BY_KIND:
        return _BY_KIND[instruction.name]
    if window := instruction.step.window:
        return _of_window(instruction.name, window)
    return "the engine only convolves and pools"


def _of_window(kind: str, window: Window) -> str:
    down, across = window.down, window.across
    if max(down.size, across.size) > _LARGEST_KERNEL:
        return f"its kernel, {down.size} x {across.size}, is over {_LARGEST_KERNEL}"
    if kind == "Deconvolution":
        return "the engine takes a transposed convolution only if it is padded evenly"
    if max(down.dilation, across.dilation) > 1:
        return "it is dilated"
    if down.stride != across.stride:
        return f"its strides, {down.stride} and {across.stride}, are unequal"
    if across.stride > _LARGEST_STRIDE:
        return f"its stride, {across.stride}, is over {_LARGEST_STRIDE}"
    if kind.endswith("Pool"):
        return f"the engine lacks this {down.size} x {across.size} pool at this stride and padding"
    return "no tiling fits the engine's memory, or the compiler's options keep it off"
