"""Turns a blob's stages into instructions over its memory, with its loops laid out in full."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from tfzoo_runtime.blob.file import Blob, NotEmulated, RawStage, Reader, damaged, require
from tfzoo_runtime.blob.memory import Memory, Tensor
from tfzoo_runtime.blob.stages import KINDS, hardware
from tfzoo_runtime.blob.stages.kind import Engine, Kind, Operands, Step
from tfzoo_runtime.compat import zip_equal

_LOOP_START, _LOOP_END = 119, 120
_MOST_INSTRUCTIONS = 1 << 20
# Their last buffer is working space, which the emulator does not need.
_WITH_WORKING_SPACE = ("DetectionOutput", "Im2ColConvolution", "Proposal")
# Stages of other people's blobs that multiply nothing, so their tensors alone tell their work.
_NOT_EMULATED = {
    11: "LRN",
    18: "InnerLRN",
    29: "RegionYolo",
    30: "ReorgYolo",
    43: "CTCDecoder",
    61: "GRN",
    66: "PSROIPooling",
    94: "ReverseSequence",
    103: "ScatterUpdate",
    104: "TopK",
    117: "OneHot",
    123: "ROIAlign",
    126: "ScatterElementsUpdate",
    136: "GatherND",
    139: "GatherElements",
    141: "CTCGreedyDecoderSeqLen",
}


@dataclass(frozen=True)
class Instruction:
    stage: int  # its number in the file, from 0
    name: str
    engine: Engine
    step: Step
    tensors: list[Tensor]  # those that it reads and writes: an input, the output, and any others
    shaves: int = 0
    refusal: str | None = None  # why the emulator cannot run it
    beside: bool = False  # whether it runs beside the one before it, which is of the same stage

    @property
    def bytes_moved(self) -> int:
        return sum(tensor.array.nbytes for tensor in self.tensors)

    def __str__(self) -> str:
        return f"stage {self.stage} ({self.name})"


@contextmanager
def misfits_refused(what: object) -> Iterator[None]:
    """NumPy itself checks most of a stage's shapes against each other."""
    try:
        yield
    except (ValueError, IndexError, TypeError, OverflowError) as error:
        raise damaged(f"{what} does not fit its tensors") from error


def assemble(blob: Blob, memory: Memory) -> list[Instruction]:
    """Returns the instructions in the order in which they run, with each loop unrolled."""
    program: list[Instruction] = []
    loop: tuple[int, list[list[Instruction]]] | None = None  # where its body begins, and its feeds
    for number, stage in enumerate(blob.stages):
        with misfits_refused(f"stage {number}"):
            if stage.code == _LOOP_START:
                require(loop is None, "a loop lies inside another")
                loop = len(program), _loop_copies(number, stage, _operands(blob, memory, stage))
            elif stage.code == _LOOP_END:
                require(loop, "a loop ends that never began")
                assert loop
                start, feeds = loop
                collects = _loop_copies(number, stage, _operands(blob, memory, stage))
                body, program, loop = program[start:], program[:start], None
                require(start + len(feeds) * len(body) < _MOST_INSTRUCTIONS, "a loop is endless")
                for feed, collect in zip_equal(feeds, collects):
                    program += [*feed, *body, *collect]
            else:
                program.append(_instruction(number, stage, _operands(blob, memory, stage)))
                if stage.code == hardware.CODE and (other := hardware.injected_stage(stage)):
                    injected = _instruction(number, other, _operands(blob, memory, other))
                    program.append(replace(injected, beside=True))
    require(loop is None, "a loop never ends")
    return program


def _operands(blob: Blob, memory: Memory, stage: RawStage) -> Operands:
    if stage.code not in (*KINDS, *_NOT_EMULATED, _LOOP_START, _LOOP_END):
        raise _unknown(stage)
    reader, tensors = Reader(stage.buffers), []
    if stage.code == hardware.CODE:
        reader.word()  # how many follow
    while not reader.finished:
        buffer = blob.buffer(reader)
        tensors.append(None if buffer is None else memory.tensor(buffer))
    return Operands(Reader(stage.parameters), tensors)


def _unknown(stage: RawStage) -> NotEmulated:
    return NotEmulated(
        f"The blob has a stage of type {stage.code}, which the emulator does not know. "
        "Compile the network without that layer, or run it on a device."
    )


def _instruction(number: int, stage: RawStage, operands: Operands) -> Instruction:
    def refuse(_: Operands) -> Step:
        raise _unknown(stage)

    kind = KINDS.get(stage.code) or Kind(stage.code, _NOT_EMULATED[stage.code], refuse)
    try:
        step, refusal = kind.prepare(operands), None
    except NotEmulated as error:
        step, refusal = _copying(np.empty(0), np.empty(0)), str(error)
    require(step.output.flags.writeable, "a stage writes into the constants")
    tensors = operands.listed[:-1] if kind.name in _WITH_WORKING_SPACE else operands.listed
    present = [tensor for tensor in tensors if tensor is not None]
    name = step.name or kind.name
    return Instruction(number, name, kind.engine, step, present, stage.shaves, refusal)


def _loop_copies(number: int, stage: RawStage, operands: Operands) -> list[list[Instruction]]:
    """Returns each iteration's copies between whole tensors and the slices that the body sees.

    GT/stages/loop_start.cpp and loop_end.cpp list a rule, and then a whole and a slice, for each.
    """
    starts = stage.code == _LOOP_START
    iterations, *_, count = operands.parameters.unpack("3I" if starts else "2I")
    tensors = operands.tensors(2 * count)
    rules = [operands.parameters.unpack("4i") for _ in range(count)]
    require(count and 0 < iterations * count < _MOST_INSTRUCTIONS, "a loop is empty or endless")
    require(operands.parameters.finished, "a loop's length depends on the data")

    def copy(iteration: int, rule: tuple[int, ...], whole: Tensor, seen: Tensor) -> Instruction:
        axis, first, stride, _last = rule
        require(first >= 0 and stride > 0, "a loop runs backwards")
        rows = slice(first + iteration * stride, first + (iteration + 1) * stride)
        window = whole.array[(slice(None),) * whole.axis(axis) + (rows,)]
        source, target = (window, seen.array) if starts else (seen.array, window)
        require(source.shape == target.shape, "a loop's slices do not fit its tensors")
        require(target.flags.writeable, "a stage writes into the constants")
        name = "LoopStart" if starts else "LoopEnd"
        ends = [replace(whole, array=window), seen]
        return Instruction(number, name, "dma", _copying(source, target), ends)

    pairs = list(zip_equal(rules, tensors[::2], tensors[1::2]))
    return [[copy(iteration, *pair) for pair in pairs] for iteration in range(iterations)]


def _copying(source: np.ndarray, target: np.ndarray) -> Step:
    return Step(lambda _: source, target)
