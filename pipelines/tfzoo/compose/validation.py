"""Builds a schema's dataclasses from plain data with pydantic, and words what does not fit.

It calls pydantic's core directly: that loads in 0.03 s, where `pydantic.TypeAdapter` would add
0.16 s to a cached run of 0.5 s. OmegaConf's structured configs have no `Literal`, and take 3 for
true.
"""

import dataclasses
import os
import re
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic_core import CoreSchema, ErrorDetails, SchemaValidator, ValidationError, core_schema

from tfzoo.config import fields
from tfzoo_runtime.errors import TfzooError, did_you_mean

Schema = TypeVar("Schema")

_CHOICE = "|"  # labels a union's choices, to keep them out of an error's key
_UNKNOWN_KEY = ("extra_forbidden", "invalid_key")
# What a value must be, by the type of pydantic's error.
_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "string_type": "text",
    "list_type": "a list in [brackets]",
    "dict_type": "a mapping",
    "finite_number": "a finite number",
}


def build(schema: type[Schema], data: Any) -> Schema:
    """Returns `data` as an instance of the dataclass `schema`, or raises TfzooError."""
    try:
        return SchemaValidator(_rules(schema)).validate_python(data)
    except ValidationError as failure:
        # A misspelt key also leaves the right one missing, and is the better thing to say.
        first = min(failure.errors(), key=lambda error: error["type"] == "missing")
        raise _explained(first, schema) from None


def _rules(kind: Any, **bounds: Any) -> CoreSchema:
    """Returns pydantic's rules for a type: strict scalars, and lists as people write them."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        choices = [(_rules(each, **bounds), _CHOICE) for each in arguments if each is not NoneType]
        union = core_schema.union_schema(list(choices))
        return core_schema.nullable_schema(union) if NoneType in arguments else union
    if origin is Literal:
        return core_schema.literal_schema(list(arguments))
    if origin is dict:  # YAML's keys may be numbers
        return core_schema.dict_schema(values_schema=_rules(arguments[1]))
    if origin is list:
        lone_item = (str, dict) if arguments[0] is str else (dict,)
        return core_schema.no_info_before_validator_function(
            lambda value: _as_list(value, lone_item), core_schema.list_schema(_rules(arguments[0]))
        )
    if dataclasses.is_dataclass(kind):
        return _dataclass_rules(kind)
    text = core_schema.str_schema(strict=True)
    scalars: dict[Any, CoreSchema] = {
        Any: core_schema.any_schema(),
        bool: core_schema.bool_schema(strict=True),
        int: core_schema.int_schema(strict=True, **bounds),
        float: core_schema.float_schema(strict=True, allow_inf_nan=not bounds, **bounds),
        str: core_schema.no_info_after_validator_function(_as_meant, text),
    }
    return scalars[kind]


def _dataclass_rules(kind: Any) -> CoreSchema:
    keys = {}
    for field in dataclasses.fields(kind):
        bounds = {"ge": field.metadata["ge"]} if "ge" in field.metadata else {}
        required = field.default is field.default_factory is dataclasses.MISSING
        rules = _rules(fields.types_of(kind)[field.name], **bounds)
        keys[field.name] = core_schema.typed_dict_field(rules, required=required)
    mapping = core_schema.typed_dict_schema(keys, extra_behavior="forbid")
    return core_schema.no_info_after_validator_function(lambda values: kind(**values), mapping)


def _as_list(value: Any, lone_item: tuple[type, ...]) -> Any:
    if value is None:  # a YAML key whose items are all commented out
        return []
    return [value] if isinstance(value, lone_item) else value


def _as_meant(text: str) -> str:
    """Expands `~`, as no shell does in a file or in quotes, and refuses slips of quoting."""
    if "\0" in text:
        raise ValueError(_misfit("text", text, " Put text with backslashes in single quotes."))
    if re.fullmatch("[\u201c\u2018].*[\u201d\u2019]", text):
        raise ValueError(f"is {text}, in curly quotes. Use straight ones.")
    return os.path.expanduser(text)  # noqa: PTH111 (keeps the rest of the text as it is)


def _explained(error: ErrorDetails, schema: type) -> TfzooError:
    parts = [str(part) for part in error["loc"] if part != _CHOICE]
    key, kind, value = ".".join(parts), error["type"], error["input"]
    if kind in _UNKNOWN_KEY:
        return fields.unknown_key(schema, parts[:-1], parts[-1:])
    if kind == "missing":
        return TfzooError(f"{'.'.join(parts[:-1])} has no '{parts[-1]}'. Add it.")
    if kind == "value_error":
        return TfzooError(f"{key} {error['ctx']['error']}")
    expected, hint = _EXPECTED.get(kind, f"valid ({error['msg']})"), ""
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        expected, hint = f"one of {', '.join(choices)}", did_you_mean(str(value), choices)
    elif kind == "greater_than_equal":
        expected = f"at least {error['ctx']['ge']:g}"
    elif kind == "dict_type" and (known := list(fields.types_of(fields.type_at(schema, key)))):
        expected = f"a mapping, such as {{{known[0]}: ...}}"
    elif kind == "string_type" and isinstance(value, int | float):
        hint = " Put it in quotes."  # YAML reads 2018_01_28 as a number, and its spelling is lost
    return TfzooError(f"{key} {_misfit(expected, value, hint)}")


def _misfit(expected: str, value: Any, hint: str) -> str:
    shown = "empty" if value is None else repr(value)[:80]
    return f"must be {expected}, but is {shown}.{hint}"
