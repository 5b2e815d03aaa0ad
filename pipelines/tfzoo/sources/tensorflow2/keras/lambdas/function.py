"""Makes a function of tensors from a Lambda layer's settings."""

import base64
import operator
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfzoo.sources.tensorflow2.keras.lambdas import library
from tfzoo.sources.tensorflow2.keras.lambdas.formula import APPLICATION, Term, read_formula
from tfzoo.sources.tensorflow2.keras.lambdas.marshalled import Code, Unreadable
from tfzoo.sources.tensorflow2.keras.stored import Json, plain
from tfzoo_runtime.tf import tf

_ATTRIBUTES = ("shape", "dtype", "ndim", "rank", "ndims", "value")
_METHODS = ("get_shape", "as_list", "reshape", "astype")
_MOST_ITEMS = 100_000
_HIGHEST_POWER = 64


class Function:
    """A Lambda's formula, with its defaults, closure and arguments. It may raise Unreadable."""

    def __init__(self, config: Json, major: int) -> None:
        """`major` is the release of TensorFlow whose functions it means."""
        if config.get("mask") is not None:
            raise Unreadable("computes a mask")
        self._major, arguments = major, plain(config.get("arguments") or {})
        if name := _library_function(config["function"]):
            self._input, self._given = "", arguments
            operands = tuple(Term("variable", each) for each in ("", *arguments))
            self._terms = [Term("call", name, operands, tuple(arguments))]
        else:
            text, defaults, closure = _dumped(config["function"])
            formula = read_formula(_as_bytes(text), str(config.get("module")))
            self._terms = formula.terms
            self._input, self._given = _bound(formula.code, defaults, closure, arguments)
        for term in self._terms:
            if term.kind == "attribute" and term.detail not in _ATTRIBUTES + _METHODS:
                raise Unreadable(f"uses the attribute {term.detail}")
            if term.kind == "method" and term.detail not in _METHODS:
                raise Unreadable(f"calls the method {term.detail}")
        for name in self.names:
            library.look_up(name, major)
        for leaf in self._leaves("variable"):
            if leaf.detail != self._input and leaf.detail not in self._given:
                raise Unreadable(f"uses {leaf.detail}, whose value the file does not hold")

    @property
    def names(self) -> list[str]:
        """The libraries' functions and constants that it uses."""
        calls = [term for term in self._terms if term.kind == "call"]
        return [library.canonical(term.detail) for term in (*calls, *self._leaves("library"))]

    def __call__(self, inputs: Any) -> Any:
        given = {**self._given, self._input: inputs}
        results: dict[Term, Any] = {}

        def value(term: Term) -> Any:
            if term.kind == "library":
                return library.look_up(term.detail, self._major)
            if term.kind in ("constant", "variable"):
                return _small(term.detail if term.kind == "constant" else given[term.detail])
            return results[term]

        for term in self._terms:
            results[term] = _small(self._computed(term, list(map(value, term.operands))))
        return results[self._terms[-1]]

    def _leaves(self, kind: str) -> Iterator[Term]:
        return (each for term in self._terms for each in term.operands if each.kind == kind)

    def _computed(self, term: Term, operands: list[Any]) -> Any:
        count = len(operands) - len(term.keywords)
        args, kwargs = operands[:count], dict(zip(term.keywords, operands[count:], strict=True))
        match term.kind:
            case "call":
                return library.look_up(term.detail, self._major)(*args, **kwargs)
            case "method":
                return getattr(args[0], term.detail)(*args[1:], **kwargs)
            case "attribute" if term.detail == "value":  # of TensorFlow 1's Dimension
                return args[0] if isinstance(args[0], int | None) else args[0].value
            case "attribute":
                return getattr(args[0], term.detail)
            case "operator":
                return _operated(term.detail, args)
            case "tuple":
                return tuple(args)
            case "list":
                return args
            case "slice":
                return slice(*args)
            case "unpacked" if len(args[0]) != term.detail:
                raise Unreadable(f"unpacks {len(args[0])} values into {term.detail}")
        return args[0]


def _library_function(function: Json) -> str | None:
    """Returns the dotted name of a function of Keras's own, which Keras 3 stores by that name."""
    if not isinstance(function, dict) or function.get("class_name") != "function":
        return None
    module = str(function.get("module"))
    if application := APPLICATION.fullmatch(module):
        module = f"keras.applications.{application[1]}"
    return f"{module}.{function['config']}" if module.startswith("keras.") else None


def _dumped(function: Json) -> tuple[str, list[Any], list[Any]]:
    """Returns the text of the code, the defaults and the closure, as any release stores them."""
    if isinstance(function, dict) and function.get("class_name") == "__lambda__":
        parts = function["config"]
        function = parts.get("value") or [parts[key] for key in ("code", "defaults", "closure")]
    function = plain(function)
    if not isinstance(function, list | tuple):
        name = function.get("config") if isinstance(function, dict) else function
        raise Unreadable(f"calls {name}, of which the file holds only the name")
    text, defaults, closure = function
    return text, list(defaults or ()), list(closure or ())


def _as_bytes(text: str) -> bytes:
    is_base_64 = re.fullmatch(r"[A-Za-z0-9+/=\s]*", text)  # as it is since Keras 2.1
    return base64.b64decode(text) if is_base_64 else text.encode("raw_unicode_escape")


def _bound(
    code: Code, defaults: list[Any], closure: list[Any], arguments: Json
) -> tuple[str, dict[str, Any]]:
    """Returns the name of the parameter that takes the input, and the other variables' values."""
    positional = code.variables[: code.positional]
    if not positional or len(closure) != len(code.free_variables):
        raise Unreadable("lacks its input or its closure")
    given = dict(zip(reversed(positional), reversed(defaults), strict=False))
    given |= arguments
    for name in ("mask", "training"):  # Keras passes these itself
        given.pop(name, None)
    return positional[0], given | dict(zip(code.free_variables, closure, strict=True))


def _operated(name: str, operands: list[Any]) -> Any:
    first, last = operands[0], operands[-1]
    if name.endswith("=") and isinstance(first, list | np.ndarray):
        raise Unreadable("changes a list or an array in place")
    name = name.removesuffix("=")
    sequences = [each for each in operands if isinstance(each, list | tuple | str | bytes)]
    counts = [each for each in operands if isinstance(each, int | np.integer)]
    is_long = name == "mul" and sequences and counts and len(sequences[0]) * counts[0] > _MOST_ITEMS
    is_high = name == "pow" and len(counts) == 2 and last > _HIGHEST_POWER
    arrays = [each for each in operands if isinstance(each, np.ndarray)]
    is_wide = name != "getitem" and len(arrays) == 2 and first.size * last.size > _MOST_ITEMS**1.5
    if is_long or is_high or is_wide or (name == "mod" and isinstance(first, str | bytes)):
        raise Unreadable("computes too large a constant")
    return getattr(operator, name)(*operands)


def _small(value: Any) -> Any:
    """Returns the value, unless a few instructions have made it large enough to exhaust memory."""
    pending, count = [value], 0
    while pending:
        item = pending.pop()
        count += len(item) if isinstance(item, list | tuple | str | bytes | tf.TensorShape) else 0
        if count > _MOST_ITEMS or (isinstance(item, int) and item.bit_length() > 128):
            raise Unreadable("computes too large a constant")
        if isinstance(item, list | tuple):
            pending += item
    return value
