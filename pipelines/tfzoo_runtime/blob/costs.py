"""A small model of the Myriad X: a stage's time is a sum of counts, each times a constant.

`scripts/fit_myriad_time.py` fits the constants, and prints the two tables below.
"""

from __future__ import annotations

from tfzoo_runtime.blob.file import Place
from tfzoo_runtime.blob.memory import Tensor
from tfzoo_runtime.blob.program import Instruction
from tfzoo_runtime.blob.stages.kind import EngineSetup

# In nanoseconds, fitted to the times that nn-Meter's authors measured on a stick.
MEASURED_NS = {
    "engine_stage": 1e4,
    "engine_cycle": 1.45,
    "engine_pixel": 10,
    "engine_input_byte": 0.03,
    "engine_ddr_byte": 0.06,
    "engine_ddr_row": 10,
    "weight_byte": 0.09,
    "ddr_byte": 0.2,
    "shave_stage": 3e4,
    "shave_value": 0.2,
    "padded_row": 30,
    "reduced_row": 200,
    "permuted_value": 3,
    "hard_swish_value": 4,
    "broadcast_row": 300,
}
# For stages that those networks lack. These rest on a few models' frames a second.
ROUGH_NS = {
    "shave_mac": 0.5,
    "curve_value": 4,
    "other_value": 2,
}
NS = {**MEASURED_NS, **ROUGH_NS}
# Those times are of the compiler 2019 R2. By the frame rates on 2021.4, this cost has since gone.
DATED = ("broadcast_row",)

# The cycles that join the partial sums of each mode (CNN_MODES_COST in the compiler's tiling.hpp).
_MODE_CYCLES = (0, 5, 11, 19, 31)
_LINE_BYTES = 16  # the engine reads rows in whole lines
_LARGEST_MEASURED_KERNEL = 7
_MEASURED_KINDS = frozenset(
    [
        "Copy",
        "HSwish",
        "Min",
        "Pad",
        "Permute",
        "Power",
        "Prod",
        "ReduceMean",
        "Relu",
        "ScaleShift",
        "Sum",
    ]
)
# These do about as little to each value as the measured ones.
_SIMPLE_KINDS = _MEASURED_KINDS | frozenset(
    [
        "Bias",
        "BiasLeakyRelu",
        "BiasRelu",
        "Clamp",
        "Convert",
        "LeakyRelu",
        "Max",
        "PRelu",
        "Scale",
        "Squared_diff",
    ]
)
_CURVES = frozenset(
    [
        "Div",
        "Elu",
        "Erf",
        "Exp",
        "Gelu",
        "Log",
        "Mish",
        "Pow",
        "Sigmoid",
        "SoftPlus",
        "Swish",
        "Tanh",
    ]
)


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
        return instruction.name in _MEASURED_KINDS
    width, height, _ = setup.kernel
    rows, columns = instruction.step.output.shape[-2:]
    is_one_dimensional = width != height or instruction.tensors[0].array.shape[-2] == 1 < columns
    is_global = rows == columns == 1
    return is_global or not (is_one_dimensional or width > _LARGEST_MEASURED_KERNEL)


def _rows(tensor: Tensor) -> int:
    return int(tensor.array.size // tensor.array.shape[-1])


def _on_engine(instruction: Instruction, setup: EngineSetup) -> dict[str, float]:
    """A convolution reads its input once for each pass. A pool's passes share the channels."""
    source, *others = instruction.tensors
    convolves = bool(instruction.step.macs)
    rows = _rows(source) * (setup.passes if convolves else 1)
    row_bytes = source.array.shape[-1] * source.array.itemsize
    read = rows * -(-row_bytes // _LINE_BYTES) * _LINE_BYTES
    found: dict[str, float] = {"engine_stage": 1, "engine_input_byte": read}
    if source.place != Place.CMX:
        found.update(engine_ddr_byte=read, engine_ddr_row=rows)
    if convolves:
        # The compiler's own cost of a pixel (GT/middleend/hw/tiling.cpp). Tiles overlap, so their
        # outputs include the rows that are computed only to be dropped.
        width, height, _ = setup.kernel
        steps = -(-source.arranged("NCHW").shape[1] // 2**setup.mode)
        pixels = setup.passes * instruction.step.output[0].size * setup.merged_pool**2
        found.update(
            engine_cycle=pixels * (steps * width * height + _MODE_CYCLES[setup.mode]),
            engine_pixel=pixels,
            weight_byte=sum(each.array.nbytes for each in others if each.place == Place.CONSTANTS),
        )
    return found


def _on_shaves(instruction: Instruction) -> dict[str, float]:
    kind, tensors, shaves = instruction.name, instruction.tensors, max(instruction.shaves, 1)
    sizes = [each.array.size for each in tensors]
    values = max(sizes, default=0)
    found: dict[str, float] = {"shave_stage": 1, "shave_value": sum(sizes) / shaves}
    if instruction.step.macs:
        found["shave_mac"] = instruction.step.macs / shaves
    elif kind == "Pad":
        found["padded_row"] = _rows(tensors[0])
    elif kind.startswith("Reduce"):
        found["reduced_row"] = _rows(tensors[0]) if tensors[0].array.shape[-1] > 1 else 0
    elif kind == "Permute":
        found["permuted_value"] = values
    elif kind == "HSwish":
        found["hard_swish_value"] = values / shaves
    elif kind == "Prod" and any(
        t.place != Place.CONSTANTS and t.array.size < values for t in tensors
    ):
        found["broadcast_row"] = _rows(tensors[1])
    elif kind in _CURVES:
        found["curve_value"] = values / shaves
    elif kind not in _SIMPLE_KINDS:
        found["other_value"] = values / shaves
    return found
