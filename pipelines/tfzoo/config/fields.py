"""The keys of a schema of dataclasses: their types, their bounds and their near misses."""

import dataclasses
from collections.abc import Iterator
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from tfzoo_runtime.errors import TfzooError, nearest


def at_least(least: float, default: Any) -> Any:
    """Returns a dataclass field for a finite number with a lower bound."""
    return dataclasses.field(default=default, metadata={"ge": least, "allow_inf_nan": False})


def type_at(schema: type, key: str) -> Any:
    """Returns the type of a dotted key, without its `| None`. An unknown key is an error."""
    kind: Any = schema
    parts = key.split(".")
    for depth, part in enumerate(parts):
        if kind is Any:
            break
        if part in types_of(kind):
            kind = types_of(kind)[part]
        elif get_origin(kind) is dict or (get_origin(kind) is list and part.isdecimal()):
            kind = get_args(kind)[-1]
        else:
            raise unknown_key(schema, parts[:depth], parts[depth:])
        options = alternatives(kind)
        # A mapping may have a short form, as a path is for `model.data`.
        kind = options[0] if len(options) == 1 or types_of(options[0]) else Any
    return kind


def keys(schema: Any, prefix: str = "") -> Iterator[str]:
    """Yields every dotted key that holds a value; `[]` stands for an item of a list."""
    for name, kind in types_of(schema).items():
        kind = alternatives(kind)[0]
        if dataclasses.is_dataclass(kind):
            yield from keys(kind, f"{prefix}{name}.")
            continue
        yield prefix + name
        if get_origin(kind) is list and dataclasses.is_dataclass(get_args(kind)[0]):
            yield from keys(get_args(kind)[0], f"{prefix}{name}[].")


def unknown_key(schema: type, parent: list[str], rest: list[str]) -> TfzooError:
    """Returns the error for a key whose parts are known as far as `parent`.

    It offers a near name beside the unknown one, the same name elsewhere, or else any near key.
    """
    key = ".".join([*parent, *rest])
    known = list(keys(schema))
    siblings = types_of(type_at(schema, ".".join(parent)) if parent else schema)
    respelt = [".".join([*parent, name, *rest[1:]]) for name in nearest(rest[0], siblings, 1)]
    elsewhere = [name for name in known if name.rpartition(".")[2] == rest[-1]]
    offered = list(dict.fromkeys(respelt + elsewhere or nearest(key, known)))[:3]
    hint = f"Nearest: {', '.join(offered)}." if offered else "`tfzoo --cfg job` shows the keys."
    return TfzooError(f"There is no config key '{key}'. {hint}")


@cache
def types_of(schema: Any) -> dict[str, Any]:
    """Returns the type of each field; nothing unless `schema` is a dataclass."""
    if not dataclasses.is_dataclass(schema):
        return {}
    hints = get_type_hints(schema)
    return {field.name: hints[field.name] for field in dataclasses.fields(schema)}


def alternatives(kind: Any) -> list[Any]:
    """Returns the types that a union allows, other than None; any other type is its own."""
    if get_origin(kind) in (Union, UnionType):
        return [option for option in get_args(kind) if option is not NoneType]
    return [kind]
