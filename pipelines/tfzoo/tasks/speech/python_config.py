"""Reads the plain values that a Python file assigns, without running it."""

import ast
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tfzoo_runtime.errors import TfzooError

UNKNOWN = object()  # stands for each value that only running the file would give
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: lambda a, b: a * b if _are_numbers(a, b) else UNKNOWN,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: lambda a, b: a**b if abs(a) <= 64 and abs(b) <= 64 else UNKNOWN,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "dict": dict,
    "int": int,
    "float": float,
    "os.path.join": lambda *parts: str(Path(*parts)),
    **dict.fromkeys(("np.array", "numpy.array", "np.asarray"), lambda values, **_: values),
}


def read_assignments(file: Path) -> dict[str, Any]:
    """Returns the value of each top-level name, with UNKNOWN for whatever is not plain."""
    try:
        module = ast.parse(file.read_bytes(), file.name)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise TfzooError(f"{file} is no valid Python 3: {error}. Mend that line.") from error
    reader = _Reader()
    reader.follow(module.body)
    return reader.names


def _are_numbers(*values: Any) -> bool:
    return all(isinstance(value, int | float) for value in values)


class _Reader:
    """Follows assignments and conditions, and forgets what any other statement may change."""

    def __init__(self) -> None:
        self.names: dict[str, Any] = {}

    def follow(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Assign(targets, value):
                    result = self._value(value)
                    for target in targets:
                        self._assign(target, result)
                case ast.AugAssign(target, op, value):
                    self._assign(target, self._value(ast.BinOp(target, op, value)))
                case ast.If(test, body, otherwise) if (holds := self._value(test)) is not UNKNOWN:
                    self.follow(body if holds else otherwise)
                case ast.Expr(ast.Call(ast.Attribute(owner, "update"), arguments, keywords)):
                    added = self._value(ast.Call(ast.Name("dict"), arguments, keywords))
                    if isinstance(whole := self._value(owner), dict) and isinstance(added, dict):
                        whole.update(added)
                    else:
                        self._assign(owner, UNKNOWN)
                case ast.FunctionDef() | ast.ClassDef():
                    pass
                case _:
                    self._forget(statement)

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self.names[name] = value
            case ast.Subscript(owner, index):
                whole, key = self._value(owner), self._value(index)
                if isinstance(whole, dict) and isinstance(key, str):
                    whole[key] = value
                else:
                    self._assign(owner, UNKNOWN)
            case ast.Tuple(parts) | ast.List(parts):
                fits = isinstance(value, list) and len(value) == len(parts)
                for place, part in enumerate(parts):
                    self._assign(part, value[place] if fits else UNKNOWN)

    def _forget(self, statement: ast.stmt) -> None:
        for node in ast.walk(statement):
            match node:
                case (
                    ast.Name(ctx=ast.Store() | ast.Del())
                    | ast.Subscript(ctx=ast.Store() | ast.Del())
                ):
                    self._assign(node, UNKNOWN)
                case ast.Call(ast.Attribute(owner, "update")):
                    self._assign(owner, UNKNOWN)

    def _value(self, node: ast.expr) -> Any:
        try:
            return self._evaluate(node)
        except (TypeError, ValueError, LookupError, ArithmeticError, RecursionError):
            return UNKNOWN

    def _known(self, node: ast.expr) -> Any:
        if (value := self._evaluate(node)) is UNKNOWN:
            raise ValueError
        return value

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.names[name]
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item) for item in items]
            case ast.Dict(keys, values):
                result: dict[Any, Any] = {}
                for key, item in zip(keys, values, strict=True):
                    result |= {self._known(key): self._value(item)} if key else self._known(item)
                return result
            case ast.Subscript(owner, index):
                return self._known(owner)[self._known(index)]
            case ast.UnaryOp(ast.USub(), operand):
                return -self._known(operand)
            case ast.UnaryOp(ast.Not(), operand):
                return not self._known(operand)
            case ast.BinOp(left, op, right):
                return _ARITHMETIC[type(op)](self._known(left), self._known(right))
            case ast.Compare(left, [comparison], [right]):
                return _COMPARISONS[type(comparison)](self._known(left), self._known(right))
            case ast.IfExp(test, body, otherwise):
                return self._value(body if self._known(test) else otherwise)
            case ast.Call(function, arguments, keywords):
                named: dict[str, Any] = {}
                for each in keywords:
                    named |= (
                        {each.arg: self._value(each.value)} if each.arg else self._known(each.value)
                    )
                return _FUNCTIONS[ast.unparse(function)](*map(self._known, arguments), **named)
        return UNKNOWN
