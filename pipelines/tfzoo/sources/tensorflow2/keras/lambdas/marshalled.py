"""Parses a marshalled code object. Python's own `marshal` is unsafe on a stranger's bytes."""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, get_args

# The first Python with each order of a code object's fields.
Layout = Literal["3.5", "3.8", "3.11"]
_SINGLETONS = {"N": None, "F": False, "T": True, ".": Ellipsis}
_REFERABLE = 0x80
_DEEPEST = 16
_FREE_VARIABLE = 0x80
_STARRED_PARAMETERS = 0x0C


class Unreadable(Exception):
    """Its text says what a function does that is not rebuilt, as a clause without a subject."""


@dataclass(frozen=True)
class Code:
    """The parts of a code object that decide what it computes."""

    layout: Layout
    instructions: bytes
    constants: tuple[Any, ...]
    names: tuple[str, ...]
    variables: tuple[str, ...]  # the parameters come first
    free_variables: tuple[str, ...]
    positional: int
    keyword_only: int
    has_starred_parameters: bool
    file: str


def parse(data: bytes) -> list[Code]:
    """Returns the code object in each layout that accounts for all of the bytes."""
    found = []
    for layout in get_args(Layout):
        reader = _Reader(data, layout)
        with suppress(ValueError):
            code = reader.value(0)
            if isinstance(code, Code) and reader.place == len(data):
                found.append(code)
                # On Windows, Keras replaces each backslash in the bytes, and not only in the path.
                if reader.has_slash_in_number and re.match(r"[A-Za-z]:/", code.file):
                    raise Unreadable("has a number that Keras on Windows may have saved wrongly")
    return found


class _Reader:
    """Reads values in order. It raises ValueError at anything that `marshal` does not write."""

    def __init__(self, data: bytes, layout: Layout) -> None:
        self._data, self._layout = data, layout
        self._referable: list[list[Any]] = []  # an item is empty while its value is being read
        self.place = 0
        self.has_slash_in_number = False

    def value(self, depth: int) -> Any:
        (tag,) = self._bytes(1)
        if depth > _DEEPEST:
            raise ValueError("nested too deeply")
        slot: list[Any] = []
        if tag & _REFERABLE:
            self._referable.append(slot)
        slot.append(self._of_kind(chr(tag & ~_REFERABLE), depth + 1))
        return slot[0]

    def _of_kind(self, kind: str, depth: int) -> Any:
        match kind:
            case "N" | "F" | "T" | ".":
                return _SINGLETONS[kind]
            case "i":
                return self._number("<i")
            case "g":
                return self._number("<d")
            case "y":
                return complex(self._number("<d"), self._number("<d"))
            case "l":
                count = self._number("<i")
                if abs(count) > 8:
                    raise ValueError("too long a number")
                size = sum(self._number("<H") << 15 * place for place in range(abs(count)))
                return -size if count < 0 else size
            case "s":
                return self._bytes(self._count())
            case "t" | "u" | "a" | "A" | "z" | "Z":
                size = self._bytes(1)[0] if kind in "zZ" else self._count()
                return self._bytes(size).decode(errors="replace")
            case "(" | ">" | ")":
                size = self._bytes(1)[0] if kind == ")" else self._count()
                return tuple([self.value(depth) for _ in range(size)])
            case "r":
                place = self._count()
                if place < len(self._referable) and self._referable[place]:
                    return self._referable[place][0]
            case "c":
                return self._code(depth)
        raise ValueError("no such value")

    def _code(self, depth: int) -> Code:
        def field(kind: type, of: type = object) -> Any:
            value = self.value(depth)
            items = value if isinstance(value, tuple) else ()
            if not isinstance(value, kind) or not all(isinstance(item, of) for item in items):
                raise ValueError("a field of another type")
            return value

        counts = [self._count() for _ in range(6 if self._layout == "3.8" else 5)]
        keyword_only = counts[1 if self._layout == "3.5" else 2]
        instructions, constants, names = field(bytes), field(tuple), field(tuple, str)
        variables = field(tuple, str)
        if self._layout == "3.11":
            kinds = zip(variables, field(bytes), strict=True)
            free = tuple(name for name, kind in kinds if kind & _FREE_VARIABLE)
        else:
            free = field(tuple, str)
            if field(tuple, str):  # these cells serve an inner function, and shift the free ones
                instructions = b""
        file, *_ = [field(str) for _ in range(3 if self._layout == "3.11" else 2)]
        self._count()  # the first line
        for _ in range(2 if self._layout == "3.11" else 1):  # the tables of lines and exceptions
            field(bytes)
        is_starred = bool(counts[-1] & _STARRED_PARAMETERS)
        parts = (instructions, constants, names, variables, free)
        return Code(self._layout, *parts, counts[0], keyword_only, is_starred, file)

    def _number(self, form: str) -> Any:
        data = self._bytes(struct.calcsize(form))
        self.has_slash_in_number |= b"/" in data
        return struct.unpack(form, data)[0]

    def _count(self) -> int:
        return int.from_bytes(self._bytes(4), "little")

    def _bytes(self, count: int) -> bytes:
        start, self.place = self.place, self.place + count
        if self.place > len(self._data):
            raise ValueError("cut short")
        return self._data[start : self.place]
