"""Builds a schema's dataclasses from plain data with pydantic, and words what does not fit.

The schema is plain dataclasses, so a job's worker process reads its config without pydantic.
OmegaConf's structured configs are no alternative: they have no `Literal`, and take 3 for true.
"""

import os
import re
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter
from pydantic_core import ErrorDetails, SchemaValidator, ValidationError, core_schema

from tfzoo.config import fields
from tfzoo.errors import TfzooError, did_you_mean

Schema = TypeVar("Schema")

_CHOICE = "|"  # labels a union's choices, to keep them out of an error's key
_UNKNOWN_KEY = ("unexpected_keyword_argument", "invalid_key")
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
        return _validator(cast(type, schema)).validate_python(data, extra="forbid")
    except ValidationError as failure:
        # A misspelt key also leaves the right one missing, and is the better thing to say.
        first = min(failure.errors(), key=lambda error: error["type"] == "missing")
        raise _explained(first, schema) from None


@cache
def _validator(schema: type) -> SchemaValidator:
    return SchemaValidator(_for_yaml(TypeAdapter(schema).core_schema))


def _for_yaml(node: Any) -> Any:
    """Returns pydantic's schema with strict scalars, and with lists as people write them."""
    if isinstance(node, list):
        return [_for_yaml(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: value if key == "default" else _for_yaml(value) for key, value in node.items()}
    match node.get("type"):
        case "bool" | "int":
            return node | {"strict": True}
        case "float":
            return node | {"strict": True, "allow_inf_nan": "ge" not in node}
        case "str":
            return core_schema.no_info_after_validator_function(_as_meant, node | {"strict": True})
        case "list":
            of_text = node["items_schema"].get("schema", {}).get("type") == "str"
            lone_item = (str, dict) if of_text else (dict,)
            return core_schema.no_info_before_validator_function(
                lambda value: _as_list(value, lone_item), node
            )
        case "dict":  # YAML's keys may be numbers
            return node | {"keys_schema": core_schema.any_schema()}
        case "union":
            return node | {"choices": [(choice, _CHOICE) for choice in node["choices"]]}
    return node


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
    elif kind == "dataclass_type":
        example = next(fields.keys(fields.type_at(schema, key)), "key").partition(".")[0]
        expected = f"a mapping, such as {{{example}: ...}}"
    elif kind == "string_type" and isinstance(value, int | float):
        hint = " Put it in quotes."  # YAML reads 2018_01_28 as a number, and its spelling is lost
    return TfzooError(f"{key} {_misfit(expected, value, hint)}")


def _misfit(expected: str, value: Any, hint: str) -> str:
    shown = "empty" if value is None else repr(value)[:80]
    return f"must be {expected}, but is {shown}.{hint}"
