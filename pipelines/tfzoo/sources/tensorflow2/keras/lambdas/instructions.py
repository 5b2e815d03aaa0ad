"""Decodes the straight-line bytecode of Python 3.5 to 3.13 into one small set of instructions.

A file does not say which Python wrote it, so each is tried, and all that fit have to agree.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from tfzoo.sources.tensorflow2.keras.lambdas.marshalled import Code, Layout, Unreadable, parse

_LONGEST_BYTES = 2**16
_FIRST_WITH_ARGUMENT = 90  # in Python 3.5, whose other instructions have one byte
_OPERATORS = {0: "add", 1: "and_", 2: "floordiv", 4: "matmul", 5: "mul", 6: "mod", 7: "or_"}
_OPERATORS |= {8: "pow", 10: "sub", 11: "truediv"}
_OPERATORS |= {number + 13: f"{name}=" for number, name in _OPERATORS.items()}
_COMPARISONS = {0: "lt", 1: "le", 4: "gt", 5: "ge"}  # `==` on tensors changed with TensorFlow 2


class Instruction(NamedTuple):
    kind: str
    argument: Any = None


@dataclass(frozen=True)
class _Python:
    """The opcodes of some releases, and how many words of inline cache follow each."""

    layout: Layout
    release: tuple[int, int]
    opcodes: dict[int, str]
    caches: dict[str, int]


_SHARED = {1: "pop", 9: "skip", 11: "unary neg", 15: "unary invert", 25: "binary getitem"}
_SHARED |= {83: "return", 92: "unpack", 100: "constant", 102: "tuple", 103: "list"}
_SHARED |= {106: "attribute", 107: "compare", 108: "import", 109: "import from", 116: "global"}
_SHARED |= {124: "load", 125: "store", 133: "slice", 144: "extended"}
_OLD_OPERATORS = {16: "matmul", 19: "pow", 20: "mul", 22: "mod", 23: "add", 24: "sub"}
_OLD_OPERATORS |= {26: "floordiv", 27: "truediv", 28: "floordiv=", 29: "truediv=", 55: "add="}
_OLD_OPERATORS |= {56: "sub=", 57: "mul=", 64: "and_", 66: "or_", 67: "pow="}
_OF_3_5 = _SHARED | {number: f"binary {name}" for number, name in _OLD_OPERATORS.items()}
_OF_3_5 |= {2: "rotate 2", 3: "rotate 3", 4: "duplicate", 131: "call", 136: "free"}
# From 3.6 to 3.10, none of these numbers had another meaning in code without branches.
_OF_3_6 = _OF_3_5 | {141: "call with names", 160: "method", 161: "call", 162: "extend"}
_OF_3_11 = _SHARED | {2: "skip", 99: "swap", 120: "copy", 122: "operator", 137: "load"}
_OF_3_11 |= {149: "skip", 151: "resume", 162: "extend", 171: "call", 172: "names"}
_OF_3_13 = {4: "subscript slice", 5: "binary getitem", 30: "skip", 32: "pop", 34: "skip"}
_OF_3_13 |= {36: "return", 41: "unary invert", 42: "unary neg", 45: "operator", 47: "list"}
_OF_3_13 |= {50: "slice", 52: "tuple", 53: "call", 57: "call with names", 58: "compare"}
_OF_3_13 |= {61: "copy", 62: "skip", 71: "extended", 74: "import from", 75: "import", 81: "extend"}
_OF_3_13 |= {82: "attribute", 83: "constant", 84: "load", 85: "load", 88: "pair load load"}
_OF_3_13 |= {91: "global", 110: "store", 111: "pair store load", 112: "pair store store"}
_OF_3_13 |= {115: "swap", 117: "unpack", 149: "resume"}
_CACHES_3_12 = {"binary getitem": 1, "unpack": 1, "attribute": 9, "compare": 1, "global": 4}
_CACHES_3_12 |= {"operator": 1, "call": 3}
_CACHES_3_11 = {"binary getitem": 4, "unpack": 1, "attribute": 4, "compare": 2, "global": 5}
_CACHES_3_11 |= {"operator": 1, "call": 4, "method": 10, "precall": 1}
_PYTHONS = (
    _Python("3.5", (3, 5), _OF_3_5, {}),
    _Python("3.5", (3, 6), _OF_3_6, {}),
    _Python("3.8", (3, 8), _OF_3_6, {}),
    _Python("3.11", (3, 11), _OF_3_11 | {160: "method", 166: "precall"}, _CACHES_3_11),
    _Python("3.11", (3, 12), _OF_3_11 | {26: "subscript slice"}, _CACHES_3_12),
    _Python("3.11", (3, 13), _OF_3_13, _CACHES_3_12),
)


def decode(data: bytes) -> tuple[Code, list[Instruction]]:
    """Returns a marshalled function, and its only possible instructions."""
    codes = parse(data) if len(data) <= _LONGEST_BYTES else []
    if not codes:
        raise Unreadable("is no function of Python 3.5 to 3.13")
    readings = []
    for code in codes:
        for python in (each for each in _PYTHONS if each.layout == code.layout):
            with suppress(LookupError):
                readings.append((code, _instructions(code, python)))
    if not readings:
        raise Unreadable(
            "has a branch, a loop, an inner function or other code that is no plain formula, or "
            "is of a Python after 3.13"
        )
    if any(reading != readings[0] for reading in readings):
        raise Unreadable("reads differently in several releases of Python")
    return readings[0]


def _instructions(code: Code, python: _Python) -> list[Instruction]:
    """Raises LookupError unless each byte and each index is one that this Python could write."""
    words = list(_words(code.instructions, python))
    kinds = [kind for kind, _ in words if kind != "skip"]
    if kinds[-1] != "return" or kinds.count("return") > 1:
        raise LookupError("it does not end at its only return")
    if python.release >= (3, 11) and kinds[0] != "resume":
        raise LookupError("it does not begin as a function does")
    return [each for word in words for each in _meaning(*word, code, python.release)]


def _words(data: bytes, python: _Python) -> Iterator[tuple[str, int]]:
    place = extension = 0
    while place < len(data):
        kind = python.opcodes[data[place]]
        width = 1 if python.release > (3, 5) else 2 * (data[place] >= _FIRST_WITH_ARGUMENT)
        end = place + 1 + width
        argument = extension << 8 * width | int.from_bytes(data[place + 1 : end], "little")
        place = end + 2 * python.caches.get(kind, 0)
        if place > len(data) or any(data[end:place]) or argument >= _LONGEST_BYTES:
            raise LookupError("no such instruction")
        extension = argument if kind == "extended" else 0
        if kind != "extended":
            yield kind, argument


def _meaning(kind: str, number: int, code: Code, release: tuple[int, int]) -> list[Instruction]:
    """Leaves out the marker that newer releases push beside a callable, as calls need none here."""
    match kind.split():
        case ["skip" | "resume" | "precall"]:
            return []
        case ["unary" | "binary" as arity, name]:
            return [Instruction(arity, name)]
        case ["operator"]:
            return [Instruction("binary", _OPERATORS[number])]
        case ["compare"]:
            shift = {(3, 12): 4, (3, 13): 5}.get(release, 0)
            return [Instruction("binary", _COMPARISONS[number >> shift])]
        case ["subscript", "slice"]:
            return [Instruction("slice", 2), Instruction("binary", "getitem")]
        case ["constant" | "names"]:
            return [Instruction(kind, code.constants[number])]
        case ["load" | "store"]:
            return [Instruction(kind, code.variables[number])]
        case ["free"]:
            return [Instruction("load", code.free_variables[number])]
        case ["pair", first, second]:
            names = code.variables[number >> 4], code.variables[number & 15]
            return [Instruction(first, names[0]), Instruction(second, names[1])]
        case ["global"]:
            return [Instruction(kind, code.names[number >> (release >= (3, 11))])]
        case ["attribute" | "method"]:
            return [Instruction("attribute", code.names[number >> (release >= (3, 12))])]
        case ["import", *_]:
            return [Instruction(kind, code.names[number])]
        case ["rotate", depth]:
            return [Instruction("swap", each) for each in range(int(depth), 1, -1)]
        case ["duplicate"]:
            return [Instruction("copy", 1)]
        case ["call"] if release == (3, 5):
            return [Instruction("call with pairs", divmod(number, 256))]
        case ["pop" | "return"]:
            return [Instruction(kind)]
    return [Instruction(kind, number)]
