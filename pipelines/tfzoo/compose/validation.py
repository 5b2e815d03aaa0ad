"""Builds a schema's dataclasses from plain data with pydantic, and words what does not fit."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from tfzoo.config import fields
from tfzoo_runtime.errors import TfzooError, did_you_mean

Schema = TypeVar("Schema")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
# What a value must be, by the type of pydantic's error.
_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "string_type": "text",
    "list_type": "a list in [brackets]",
    "dict_type": "a mapping",
    "dataclass_type": "a mapping",
    "finite_number": "a finite number",
}


def build(schema: type[Schema], data: Any) -> Schema:
    """Returns `data` as an instance of the dataclass `schema`, or raises TfzooError."""
    # Strict mode takes no 3 for true. Only from JSON does it also take a mapping for a dataclass.
    text = json.dumps(_as_meant(data, schema), default=str)
    try:
        return _adapter(schema).validate_json(text, strict=True, extra="forbid")
    except ValidationError as failure:
        # A misspelt key also leaves the right one missing, and is the better thing to say.
        first = min(failure.errors(), key=lambda error: error["type"] == "missing")
        raise _explained(first, schema, json.loads(text)) from None


def _as_meant(value: Any, kind: Any, key: str = "") -> Any:
    """Returns the data with its lists and its text as people mean them."""
    if value is None:  # for a list, it is a YAML key whose items are all commented out
        return [] if get_origin(kind) is list else None
    for option in fields.alternatives(kind):
        if option is str and isinstance(value, str):
            return _text_as_meant(value, key)
        if (types := fields.types_of(option)) and isinstance(value, dict):
            return {
                str(name): _as_meant(item, types.get(name), f"{key}.{name}".lstrip("."))
                for name, item in value.items()
            }
        if get_origin(option) is list:
            (inner,) = get_args(option)
            is_lone = isinstance(value, dict) or (inner is str and isinstance(value, str))
            if isinstance(items := [value] if is_lone else value, list):
                return [_as_meant(item, inner, f"{key}.{n}") for n, item in enumerate(items)]
    return value


def _text_as_meant(text: str, key: str) -> str:
    """Expands `~`, as no shell does in a file or in quotes, and refuses slips of quoting."""
    if re.search("[\0\ud800-\udfff]", text):
        raise _misfit(key, "text", text, " Put text with backslashes in single quotes.")
    if re.fullmatch("[\u201c\u2018].*[\u201d\u2019]", text):
        raise TfzooError(f"{key} is {text}, in curly quotes. Use straight ones.")
    return os.path.expanduser(text)  # noqa: PTH111 (keeps the rest of the text as it is)


def _explained(error: ErrorDetails, schema: type, data: Any) -> TfzooError:
    parts = []
    for part in error["loc"]:  # it also names the choices of unions, which the data does not have
        with suppress(LookupError, TypeError):
            data = data[part]
            parts.append(str(part))
    key, kind, value = ".".join(parts), error["type"], error["input"]
    if kind == "unexpected_keyword_argument":
        return fields.unknown_key(schema, parts[:-1], parts[-1:])
    if kind == "missing":
        return TfzooError(f"{key} has no '{error['loc'][-1]}'. Add it.")
    expected, hint = _EXPECTED.get(kind, f"valid ({error['msg']})"), ""
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        expected, hint = f"one of {', '.join(choices)}", did_you_mean(str(value), choices)
    elif kind == "greater_than_equal":
        expected = f"at least {error['ctx']['ge']:g}"
    elif kind == "dataclass_type":
        expected += f", such as {{{next(iter(fields.types_of(fields.type_at(schema, key))))}: ...}}"
    elif kind == "string_type" and isinstance(value, int | float):
        hint = " Put it in quotes."  # YAML reads 2018_01_28 as a number, and its spelling is lost
    return _misfit(key or "The config", expected, value, hint)


def _misfit(key: str, expected: str, value: Any, hint: str) -> TfzooError:
    shown = "empty" if value is None else repr(value)[:80]
    return TfzooError(f"{key} must be {expected}, but is {shown}.{hint}")
