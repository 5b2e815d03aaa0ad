"""A small model of the Myriad X: a stage's time is a sum of counts, each times a constant."""

from __future__ import annotations

from tfzoo_runtime.blob.file import Place
from tfzoo_runtime.blob.memory import Tensor
from tfzoo_runtime.blob.program import Instruction
from tfzoo_runtime.blob.stages.kind import EngineSetup

# In nanoseconds. scripts/fit_myriad_time.py fits these to the times that nn-Meter's authors
# measured on a stick, and prints this table. The engine's cycle comes out near its 700 MHz.
MEASURED_NS = {
    "engine_stage": 4230.0,
    "engine_cycle": 1.46,
    "engine_pixel": 17.3,
    "engine_input_byte": 0.0543,
    "weight_byte": 0.104,
    "pooled_value": 5.88,
    "ddr_byte": 0.189,
    "shave_stage": 35600.0,
    "padded_row": 46.6,
    "shuffled_value": 12.7,
    "hard_swish_value": 4.26,
    "broadcast_row": 251.0,
}
# Round figures for what those networks do not settle. Published frame rates agree with them, but
# none has much of its time in a convolution on the shaves, which is put at a quarter of their peak.
ROUGH_NS = {
    "shave_value": 0.1,
    "shave_mac": 0.7,
    "curve_value": 5.0,
    "other_value": 2.0,
    "permuted_value": 1.0,
    "detection_score": 45.0,
}
NS = {**MEASURED_NS, **ROUGH_NS}
# Those times are of the compiler 2019 R2. By the frame rates on 2021.4, these costs have gone.
DATED = ("broadcast_row", "shuffled_value")

# The cycles that join the partial sums of each mode (CNN_MODES_COST in the compiler's tiling.hpp).
_MODE_CYCLES = (0, 5, 11, 19, 31)
_LARGEST_MEASURED_KERNEL = 7
_MOST_GROUPS = 8  # of a channel shuffle
_MEASURED_ARITHMETIC = ("Min", "Power", "Prod", "Relu", "ScaleShift", "Sum")
_MEASURED_KINDS = (*_MEASURED_ARITHMETIC, "Copy", "HSwish", "Pad", "ReduceMean")
_RECTIFIERS = ("BiasLeakyRelu", "BiasRelu", "Clamp", "LeakyRelu", "PRelu")
_ARITHMETIC = (*_MEASURED_ARITHMETIC, *_RECTIFIERS, "Bias", "Convert", "Max", "Scale")
_CURVED_ACTIVATIONS = ("Elu", "Gelu", "Mish", "Sigmoid", "SoftPlus", "Swish", "Tanh")
_CURVES = (*_CURVED_ACTIVATIONS, "Div", "Erf", "Exp", "Log", "Pow", "SoftMax")


def counts(instruction: Instruction) -> dict[str, float]:
    """Returns how often the instruction pays each of the constants."""
    if instruction.step.setup:
        return _on_engine(instruction, instruction.step.setup)
    if instruction.name == "None":
        return {}
    in_ddr = sum(each.array.nbytes for each in instruction.tensors if each.place != Place.CMX)
    on_shaves = _on_shaves(instruction) if instruction.engine == "shaves" else {}
    return {"ddr_byte": in_ddr, **on_shaves}


def is_measured(instruction: Instruction) -> bool:
    """Returns whether nn-Meter's networks have stages like this one."""
    if not (setup := instruction.step.setup):
        return instruction.name in _MEASURED_KINDS or _shuffles_channels(instruction)
    width, height, _ = setup.kernel
    rows, columns = instruction.step.output.shape[-2:]
    is_one_dimensional = width != height or instruction.tensors[0].array.shape[-2:-1] == (1,)
    return rows == columns == 1 or not (is_one_dimensional or width > _LARGEST_MEASURED_KERNEL)


def _on_engine(instruction: Instruction, setup: EngineSetup) -> dict[str, float]:
    """A convolution reads its input once for each pass. A pool's passes share the channels."""
    (source, *others), output = instruction.tensors, instruction.step.output
    if not instruction.step.macs:
        pooled = source.array.size if output.shape[-2:] == (1, 1) else 0
        return {"engine_stage": 1, "engine_input_byte": source.array.nbytes, "pooled_value": pooled}
    # The compiler's own cost of a pixel (GT/middleend/hw/tiling.cpp). Tiles overlap, so their
    # outputs include the rows that are computed only to be dropped.
    width, height, _ = setup.kernel
    steps = -(-source.arranged("NCHW").shape[1] // 2**setup.mode)
    pixels = setup.passes * output[0].size * setup.merged_pool**2
    return {
        "engine_stage": 1,
        "engine_cycle": pixels * (steps * width * height + _MODE_CYCLES[setup.mode]),
        "engine_pixel": pixels,
        "engine_input_byte": setup.passes * source.array.nbytes,
        "weight_byte": sum(each.array.nbytes for each in others if each.place == Place.CONSTANTS),
    }


def _on_shaves(instruction: Instruction) -> dict[str, float]:
    """Arithmetic is shared among the stage's shaves, and the time for memory is not."""
    kind, tensors, shaves = instruction.name, instruction.tensors, max(instruction.shaves, 1)
    sizes = [each.array.size for each in tensors]
    values = max(sizes, default=0)
    broadcasts = any(each.place != Place.CONSTANTS and each.array.size < values for each in tensors)
    found: dict[str, float] = {"shave_stage": 1, "shave_value": sum(sizes) / shaves}
    if instruction.step.macs:
        found["shave_mac"] = instruction.step.macs / shaves
    elif kind == "Pad":
        found["padded_row"] = _rows(tensors[0])
    elif kind == "Permute":
        found["shuffled_value" if _shuffles_channels(instruction) else "permuted_value"] = values
    elif kind == "HSwish":
        found["hard_swish_value"] = values / shaves
    elif kind == "Prod" and broadcasts:
        found["broadcast_row"] = _rows(tensors[1])
    elif kind == "DetectionOutput":
        found["detection_score"] = sum(sizes[1:2])
    elif kind not in _ARITHMETIC:
        found["curve_value" if kind in _CURVES else "other_value"] = values / shaves
    return found


def _rows(tensor: Tensor) -> int:
    return int(tensor.array.size // tensor.array.shape[-1])


def _shuffles_channels(instruction: Instruction) -> bool:
    if instruction.name != "Permute":
        return False
    before, after = (each.array.shape for each in instruction.tensors[:2])
    if len(before) != 3:
        return False
    groups, channels, pixels = before
    shuffled = ((channels, groups, pixels), (pixels, channels, groups))
    return groups <= _MOST_GROUPS < channels and after in shuffled
