"""What one stage costs on a Myriad X."""

from __future__ import annotations

from tfzoo_runtime.blob.program import Instruction


def alone_ms(instruction: Instruction) -> float:
    macs, moved = instruction.step.macs, instruction.bytes_moved
    if instruction.engine == "hardware":
        return 0.04 + macs / 162e6 + moved / 13e6
    return 0.01 + macs / 10e6 + moved / 3.4e6


def is_measured(instruction: Instruction) -> bool:
    return instruction.engine == "hardware" or not instruction.step.macs
