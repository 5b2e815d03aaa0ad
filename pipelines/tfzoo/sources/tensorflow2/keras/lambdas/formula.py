"""Evaluates instructions symbolically, which gives a formula of the function's parameters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tfzoo.sources.tensorflow2.keras.lambdas.instructions import Instruction, decode
from tfzoo.sources.tensorflow2.keras.lambdas.marshalled import Code, Unreadable

# A file does not hold a function's globals. These are the names that all authors bind alike.
_USUAL_GLOBALS = {"tf": "tensorflow", "K": "keras.backend", "np": "numpy"}
_USUAL_GLOBALS |= {name: name for name in ("tensorflow", "keras", "numpy", "math")}
_USUAL_GLOBALS |= {name: f"builtins.{name}" for name in ("abs", "float", "int", "len")}
_USUAL_GLOBALS |= {name: f"builtins.{name}" for name in ("list", "tuple")}
# Authors often give a Lambda layer the `preprocess_input` of one of these modules.
APPLICATION = re.compile(r"(?:tf_|tensorflow\.python\.)?keras(?:\.src)?\.applications\.(\w+)")
_OF_APPLICATIONS = {"imagenet_utils": "keras.applications.imagenet_utils"}


@dataclass(frozen=True, eq=False)
class Term:
    """A constant, a variable, a library's dotted name, or an operation on earlier terms."""

    kind: str
    detail: Any = None
    operands: tuple["Term", ...] = ()
    keywords: tuple[str, ...] = ()  # the names of a call's last operands


@dataclass(frozen=True)
class Formula:
    code: Code
    terms: list[Term]  # each comes after its operands, and the last is the result


def read_formula(data: bytes, module: str) -> Formula:
    """`module` is where the function was defined, if the file tells."""
    code, instructions = decode(data)
    if code.has_starred_parameters:
        raise Unreadable("takes *args or **kwargs")
    machine = _Machine(
        code, _USUAL_GLOBALS | (_OF_APPLICATIONS if APPLICATION.fullmatch(module) else {})
    )
    try:
        for instruction in instructions:
            machine.step(instruction)
    except (LookupError, TypeError, ValueError) as error:
        raise Unreadable("has damaged bytecode") from error
    return Formula(code, machine.terms)


class _Machine:
    """Python's stack machine, with terms in place of values."""

    def __init__(self, code: Code, known_globals: dict[str, str]) -> None:
        self._globals = known_globals
        self.terms: list[Term] = []
        self._stack: list[Term] = []
        self._keywords: tuple[str, ...] = ()
        given = code.variables[: code.positional + code.keyword_only] + code.free_variables
        self._variables = {name: Term("variable", name) for name in given}

    def step(self, instruction: Instruction) -> None:
        kind, argument = instruction
        stack = self._stack
        match kind:
            case "constant":
                self._push(kind, argument)
            case "load":
                stack.append(self._variables[argument])
            case "store":
                self._variables[argument] = stack.pop()
            case "global" if argument in self._globals:
                self._push("library", self._globals[argument])
            case "global":
                raise Unreadable(f"uses {argument}, whose value the file does not hold")
            case "import":
                level, members = self._take(2)
                if level.detail != 0:
                    raise Unreadable(f"imports its author's {argument}")
                self._push("library", argument if members.detail else argument.partition(".")[0])
            case "attribute" | "import from":
                owner = stack.pop() if kind == "attribute" else stack[-1]
                if owner.kind == "library":
                    self._push("library", f"{owner.detail}.{argument}")
                else:
                    self._push("attribute", argument, [owner])
            case "unary" | "binary":
                self._push("operator", argument, self._take(1 if kind == "unary" else 2))
            case "tuple" | "list" | "slice":
                self._push(kind, None, self._take(argument))
            case "extend" if argument == 1:
                first, more = self._take(2)
                self._push("list", None, [*first.operands, *self._items(first, more)])
            case "unpack":
                self._push("unpacked", argument, self._take(1))
                whole = stack.pop()
                for place in reversed(range(argument)):
                    self._push("operator", "getitem", [whole, Term("constant", place)])
            case "names":
                self._keywords = argument
            case "call" | "call with names":
                keywords = self._keywords if kind == "call" else stack.pop().detail
                self._call(self._take(argument), keywords)
            case "call with pairs":
                pairs, positional = self._take(2 * argument[0]), self._take(argument[1])
                self._call([*positional, *pairs[1::2]], [name.detail for name in pairs[::2]])
            case "swap":
                stack[-1], stack[-argument] = stack[-argument], stack[-1]
            case "copy":
                stack.append(stack[-argument])
            case "pop":
                stack.pop()
            case "return" if len(stack) == 1:
                self._push("result", None, self._take(1))
            case _:
                raise ValueError(kind)

    def _items(self, first: Term, more: Term) -> list[Term]:
        """Returns what extends a list. Python builds a list of constants that way."""
        if first.kind != "list" or more.kind != "constant" or not isinstance(more.detail, tuple):
            raise Unreadable("unpacks a sequence with *")
        return [Term("constant", item) for item in more.detail]

    def _call(self, arguments: list[Term], keywords: Sequence[str]) -> None:
        if len(keywords) > len(arguments) or not all(isinstance(each, str) for each in keywords):
            raise ValueError("no names of arguments")
        function, self._keywords = self._stack.pop(), ()
        if function.kind == "library":
            self._push("call", function.detail, arguments, keywords)
        elif function.kind == "attribute":
            self._push("method", function.detail, [*function.operands, *arguments], keywords)
        else:
            raise Unreadable("calls a function that it was given")

    def _push(
        self, kind: str, detail: Any, operands: Sequence[Term] = (), keywords: Sequence[str] = ()
    ) -> None:
        term = Term(kind, detail, tuple(operands), tuple(keywords))
        self._stack.append(term)
        if operands or kind in ("call", "tuple", "list", "slice"):
            self.terms.append(term)

    def _take(self, count: int) -> list[Term]:
        return [self._stack.pop() for _ in range(count)][::-1]
