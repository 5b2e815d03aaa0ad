"""Parses a blob's file into ports and stages, and trusts none of its numbers.

The writers are GT/backend/serialize.cpp, GT/model/stage.cpp and GT/model/data.cpp.
"""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfzoo_runtime.compat import zip_equal
from tfzoo_runtime.errors import TfzooError

SIGNATURE = b"\x7felf"
_HEADER_OFFSET = 52
_MAGIC = 9709
_STAGE_END = 0x7F83FF19
_SLICE_BYTES = 128 * 1024
_MOST_SLICES = 20
_MOST_MEMORY = 1 << 30  # twice the DDR of a stick or a camera
_MOST_AXES = 8
_DTYPES = ("<f2", "u1", "<i4", "<f4", "i1")
_AXIS_LETTERS = "?WHCND678"  # by their digit in an order code
_LAST_YEAR = 2022


class BlobError(TfzooError):
    """The file is no blob that can be run."""


class NotEmulated(BlobError):
    """A sound stage that the emulator cannot compute. Its blob can still be described."""


class Place(IntEnum):
    """The memory that holds a tensor."""

    INPUT = 1
    OUTPUT = 2
    CONSTANTS = 3
    SCRATCH = 4
    CMX = 5


class Header(NamedTuple):
    magic: int
    file_bytes: int
    major: int
    minor: int
    input_count: int
    output_count: int
    stage_count: int
    input_bytes: int
    output_bytes: int
    batch: int
    scratch_bytes: int
    cmx_slices: int
    shaves: int
    has_hardware_stage: int
    has_shave_stage: int
    has_dma_stage: int
    inputs_offset: int
    outputs_offset: int
    stages_offset: int
    constants_offset: int


@dataclass(frozen=True)
class Buffer:
    """A strided tensor in one of the memories. Its axes are listed outermost first."""

    dtype: np.dtype
    axes: str  # a letter for each, as in "NCHW"
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    place: Place
    offset: int

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def span(self) -> int:
        """The bytes from the start of its first element to the end of its last."""
        steps = zip_equal(self.shape, self.strides)
        return sum((length - 1) * stride for length, stride in steps) + self.dtype.itemsize


@dataclass(frozen=True)
class RawStage:
    """A stage as it is stored. Only its kind tells how to read the two runs of bytes."""

    code: int
    shaves: int
    parameters: memoryview
    buffers: memoryview


def require(condition: object, problem: str) -> None:
    if not condition:
        raise damaged(problem)


def damaged(problem: str) -> BlobError:
    return BlobError(f"The blob is damaged: {problem}. Copy or compile it again.")


class Reader:
    """Reads little-endian values in turn, and refuses to pass the end."""

    def __init__(self, data: memoryview) -> None:
        self._data, self._position = data, 0

    @property
    def finished(self) -> bool:
        return self._position == len(self._data)

    def take(self, count: int) -> memoryview:
        require(0 <= count <= len(self._data) - self._position, "a record passes its own end")
        self._position += count
        return self._data[self._position - count : self._position]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        """Returns the values that a `struct` layout describes."""
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def word(self) -> int:
        return int(self.unpack("I")[0])

    def stage(self) -> RawStage:
        length, code, shaves, parameter_length = self.unpack("4I")
        parameters = self.take(parameter_length - 4)
        buffers = self.take(length - parameter_length - 20)
        require(self.unpack("2I") == (code, _STAGE_END), "a stage lacks its end mark")
        return RawStage(code, shaves, parameters, buffers)


class Blob:
    """A blob's header, its ports by name, and its stages in the order in which they run."""

    def __init__(self, data: bytes) -> None:
        header = self.header = read_header(data)
        whole = memoryview(data)[: header.file_bytes]
        starts = [*header[-4:], header.file_bytes]
        require(starts == sorted(starts), "its sections are out of order")
        inputs, outputs, stages, self.constants = (
            whole[starts[index] : starts[index + 1]] for index in range(4)
        )
        self.sizes = {
            Place.INPUT: header.input_bytes,
            Place.OUTPUT: header.output_bytes,
            Place.CONSTANTS: len(self.constants),
            Place.SCRATCH: header.scratch_bytes,
            Place.CMX: header.cmx_slices * _SLICE_BYTES,
        }
        memory = header.input_bytes + header.output_bytes + header.scratch_bytes
        require(
            memory <= _MOST_MEMORY and header.cmx_slices <= _MOST_SLICES,
            "it asks for far more memory than a Myriad X has",
        )
        require(header.batch and header.output_count, "it has no outputs")
        self._port_offsets: dict[tuple[Place, int], int] = {}
        self.inputs = self._ports(Reader(inputs), header.input_count, Place.INPUT)
        self.outputs = self._ports(Reader(outputs), header.output_count, Place.OUTPUT)
        reader = Reader(stages)
        self.stages = [reader.stage() for _ in range(header.stage_count)]

    def buffer(self, reader: Reader) -> Buffer | None:
        """Reads a stage's next operand. An operand that the stage does without is None."""
        description = reader.unpack("7I")
        place = reader.word()
        require(place <= max(Place), "a tensor lies in no known memory")
        if not place:
            reader.word()
            return None
        start = 0
        if place in (Place.INPUT, Place.OUTPUT):
            port, _port_bytes = reader.unpack("2I")
            require((place, port) in self._port_offsets, "a stage uses a port that does not exist")
            start = self._port_offsets[Place(place), port]
        return self._placed(description, Place(place), start + reader.word())

    def _ports(self, reader: Reader, count: int, place: Place) -> dict[str, Buffer]:
        ports = {}
        for _ in range(count):
            index, offset, name_length = reader.unpack("3I")
            name = bytes(reader.take(name_length)).partition(b"\0")[0].decode(errors="replace")
            ports[name] = self._placed(reader.unpack("7I"), place, offset)
            self._port_offsets[place, index] = offset
        port_bytes = sum(port.nbytes for port in ports.values()) * self.header.batch
        require(port_bytes <= self.sizes[place], "its ports do not fit their memory")
        return ports

    def _placed(self, description: tuple[int, ...], place: Place, offset: int) -> Buffer:
        dtype, order, rank, shape_place, shape_offset, strides_place, strides_offset = description
        require(dtype < len(_DTYPES) and 1 <= rank <= _MOST_AXES, "a tensor has an unknown form")
        digits = [int(digit, 16) for digit in f"{order:x}"]
        known_axes = all(0 < digit < len(_AXIS_LETTERS) for digit in digits)
        require(known_axes and len(set(digits)) == len(digits) == rank, "a tensor has unknown axes")
        if (shape_place, strides_place) != (Place.CONSTANTS, Place.CONSTANTS):
            raise BlobError(
                "The blob has a tensor whose shape depends on the data, which the emulator does "
                "not run. Compile the model with static shapes."
            )
        shape, strides = (
            Reader(self.constants[start:]).unpack(f"{rank}I")[::-1]
            for start in (shape_offset, strides_offset)
        )
        axes = "".join(_AXIS_LETTERS[digit] for digit in digits)
        buffer = Buffer(np.dtype(_DTYPES[dtype]), axes, shape, strides, place, offset)
        require(0 < buffer.nbytes <= buffer.span, "a tensor is empty, or overlaps itself")
        require(
            offset + buffer.span <= self.sizes[place],
            f"a tensor at offset {offset} lies outside its {place.name.lower()} memory",
        )
        return buffer


def read_header(data: bytes) -> Header:
    """Returns the header of a whole blob of a known version."""
    header = _known_header(data)
    _require_whole(header, len(data))
    return header


def _known_header(data: bytes) -> Header:
    foreign = BlobError("This is no Myriad X blob. Give a .blob file that OpenVINO compiled.")
    if not data.startswith(SIGNATURE):
        raise foreign
    layout = struct.Struct(f"<{len(Header._fields)}I")
    if len(data) < _HEADER_OFFSET + layout.size:
        raise BlobError("The blob is cut short, inside its header. Copy it again.")
    header = Header(*layout.unpack_from(data, _HEADER_OFFSET))
    if header.magic != _MAGIC:
        raise foreign
    # Luxonis' builds write the release's number, such as 2021.4, in place of 6.0.
    version = (header.major, header.minor)
    if version != (6, 0) and not (2020, 4) <= version < (_LAST_YEAR + 1, 0):
        raise BlobError(
            f"The blob has version {header.major}.{header.minor}, and the emulator reads 6.0. "
            "Compile the model again with OpenVINO 2021.4."
        )
    return header


def _require_whole(header: Header, size: int) -> None:
    if size < header.file_bytes:
        raise BlobError(
            f"The blob is cut short: it has {size:,} of its {header.file_bytes:,} bytes. "
            "Copy it again."
        )


def looks_like_blob(path: Path) -> bool:
    """Returns whether the path has a blob's name, or is a file that begins like one."""
    if path.suffix.lower() == ".blob":
        return not path.is_dir()
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def read(path: Path) -> Blob:
    """Parses the file. One that is no blob is refused by its first bytes, however large it is."""
    try:
        with path.open("rb") as file:
            header = _known_header(file.read(1024))
            _require_whole(header, path.stat().st_size)
            file.seek(0)
            return Blob(file.read(header.file_bytes))
    except OSError as error:
        raise BlobError(f"It cannot be read: {error.strerror}. Check its path.") from error
