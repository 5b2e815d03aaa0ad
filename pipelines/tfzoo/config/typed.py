"""Plain data into the schema's dataclasses, with a message for whatever does not fit."""

import dataclasses
import math
import os
import re
from collections.abc import Iterator
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from tfzoo.errors import TfzooError, did_you_mean, nearest

Schema = TypeVar("Schema")

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def at_least(least: float, default: Any) -> Any:
    """A field for a finite number with a lower bound."""
    return dataclasses.field(default=default, metadata={"least": least})


def build(schema: type[Schema], data: Any) -> Schema:
    return _convert(schema, data, "", schema)


def type_at(schema: type, key: str) -> Any:
    """The type of a dotted key, without its `| None`. An unknown key is an error."""
    kind: Any = schema
    parts = key.split(".")
    for depth, part in enumerate(parts):
        if kind is Any:
            break
        if part in _fields(kind):
            kind = _fields(kind)[part]
        elif get_origin(kind) is dict or (get_origin(kind) is list and part.isdecimal()):
            kind = get_args(kind)[-1]
        else:
            raise _unknown_key(".".join(parts[:depth]), parts[depth:], kind, schema)
        options = _options(kind)
        kind = options[0] if len(options) == 1 else Any
    return kind


def keys(schema: Any, prefix: str = "") -> Iterator[str]:
    """Every dotted key that holds a value; `[]` stands for an item of a list."""
    for name, kind in _fields(schema).items():
        kind = _options(kind)[0]
        if dataclasses.is_dataclass(kind):
            yield from keys(kind, f"{prefix}{name}.")
            continue
        yield prefix + name
        if get_origin(kind) is list and dataclasses.is_dataclass(get_args(kind)[0]):
            yield from keys(get_args(kind)[0], f"{prefix}{name}[].")


@cache
def _fields(schema: Any) -> dict[str, Any]:
    if not dataclasses.is_dataclass(schema):
        return {}
    hints = get_type_hints(schema)
    return {field.name: hints[field.name] for field in dataclasses.fields(schema)}


def _options(kind: Any) -> list[Any]:
    if get_origin(kind) in (Union, UnionType):
        return [option for option in get_args(kind) if option is not NoneType]
    return [kind]


def _join(parent: str, name: object) -> str:
    return f"{parent}.{name}" if parent else str(name)


def _unknown_key(parent: str, rest: list[str], kind: Any, root: type) -> TfzooError:
    """Offers the same name elsewhere in the schema, a near one beside it, or a near one at all."""
    key = _join(parent, ".".join(rest))
    known = list(keys(root))
    beside = _fields(kind)
    near = [_join(parent, ".".join([name, *rest[1:]])) for name in nearest(rest[0], beside, 1)]
    near += [name for name in known if name.endswith(f".{rest[-1]}") or name == rest[-1]]
    offered = list(dict.fromkeys(near or nearest(key, known)))[:3]
    hint = f"Nearest: {', '.join(offered)}." if offered else "`tfzoo --cfg job` shows the keys."
    return TfzooError(f"There is no config key '{key}'. {hint}")


def _convert(kind: Any, value: Any, key: str, root: type) -> Any:
    origin = get_origin(kind)
    if kind is Any:
        return value
    if origin in (Union, UnionType):
        return _one_of(kind, value, key, root)
    if origin is Literal:
        choices = get_args(kind)
        if value not in choices:
            names = [str(choice) for choice in choices]
            raise _misfit(key, f"one of {', '.join(names)}", value, did_you_mean(str(value), names))
        return value
    if origin is list:
        return _list(get_args(kind)[0], value, key, root)
    if origin is dict or dataclasses.is_dataclass(kind):
        if not isinstance(value, dict):
            example = f", such as {{{next(iter(_fields(kind)))}: ...}}" if origin is None else ""
            raise _misfit(key, f"a mapping{example}", value)
        if origin is None:
            return _dataclass(kind, value, key, root)
        item = get_args(kind)[1]
        return {name: _convert(item, each, _join(key, name), root) for name, each in value.items()}
    return _scalar(kind, value, key)


def _one_of(kind: Any, value: Any, key: str, root: type) -> Any:
    if value is None and NoneType in get_args(kind):
        return None
    *others, last = _options(kind)
    for option in others:
        try:
            return _convert(option, value, key, root)
        except TfzooError:
            continue
    return _convert(last, value, key, root)


def _list(item: Any, value: Any, key: str, root: type) -> list[Any]:
    if value is None:  # a YAML key whose items are all commented out
        return []
    if (item is str and isinstance(value, str)) or isinstance(value, dict):
        value = [value]
    if not isinstance(value, list):
        raise _misfit(key, "a list in [brackets]", value)
    return [_convert(item, each, _join(key, index), root) for index, each in enumerate(value)]


def _dataclass(kind: Any, value: dict[Any, Any], key: str, root: type) -> Any:
    fields = _fields(kind)
    for name in value:
        if name not in fields:
            raise _unknown_key(key, [str(name)], kind, root)
    given = {name: _convert(fields[name], v, _join(key, name), root) for name, v in value.items()}
    for field in dataclasses.fields(kind):
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and field.name not in given:
            raise TfzooError(f"{key} has no '{field.name}'. Add it.")
        number, least = given.get(field.name), field.metadata.get("least")
        if number is not None and least is not None and not least <= number < math.inf:
            raise _misfit(_join(key, field.name), f"at least {least}", number)
    return kind(**given)


def _scalar(kind: Any, value: Any, key: str) -> Any:
    if kind is float and type(value) is int:
        return float(value)
    if type(value) is not kind:
        # YAML reads 2018_01_28 as a number, and its spelling is lost by now.
        hint = " Put it in quotes." if kind is str and isinstance(value, int | float) else ""
        raise _misfit(key, _KINDS[kind], value, hint)
    if kind is str and "\0" in value:
        raise _misfit(key, "text", value, " Put text with backslashes in single quotes.")
    if kind is str and re.fullmatch("[\u201c\u2018].*[\u201d\u2019]", value):
        raise TfzooError(f"{key} is {value}, in curly quotes. Use straight ones.")
    if kind is str and value.startswith("~"):  # no shell expands it in a file, or in quotes
        return os.path.expanduser(value)  # noqa: PTH111 (keeps the rest of the text as it is)
    return value


def _misfit(key: str, expected: str, value: Any, hint: str = "") -> TfzooError:
    shown = "empty" if value is None else repr(value)[:80]
    return TfzooError(f"{key} must be {expected}, but is {shown}.{hint}")
