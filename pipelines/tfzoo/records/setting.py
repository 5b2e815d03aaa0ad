"""Writes a `key=value` word that the command line reads back as the same value."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import PurePath
from typing import Any

# Two settings of one of these add up, so that the answers to two doubts do.
TENSOR_LISTS = ("model.inputs", "model.constants", "model.keep_random")
_PLAIN_TEXT = re.compile(r"[A-Za-z_/][\w/:.-]*", re.ASCII)
_KEYWORDS = ("true", "false", "null", "inf", "nan")


def setting(key: str, value: object) -> str:
    """Returns the word in Hydra's grammar."""
    return f"{key}={_written(plain(value))}"


def combined(settings: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Returns each dotted key's last value. A list of tensors keeps each tensor's last entry."""
    values: dict[str, Any] = {}
    for key, value in (item for each in settings for item in each.items()):
        if key in TENSOR_LISTS:
            items = [*values.get(key, ()), *value]
            named = {str(i.get("tensor") if isinstance(i, dict) else i): i for i in items}
            values[key] = list(named.values())
        else:
            values[key] = value
    return values


def plain(value: object) -> object:
    """Returns the value as JSON holds it. A dataclass gives the fields that are not defaults."""
    if hasattr(value, "tolist"):  # an array or a scalar of NumPy's
        value = value.tolist()
    if is_dataclass(value):
        given = ((field, getattr(value, field.name)) for field in fields(value))
        value = {field.name: item for field, item in given if item is not field.default}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, PurePath) else value


def _written(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_written, value)) + "]"
    if isinstance(value, str):
        return _text(value)
    return repr(value) if isinstance(value, float) else json.dumps(value)


def _text(text: str) -> str:
    if _PLAIN_TEXT.fullmatch(text) and text.lower() not in _KEYWORDS:
        return text
    # OmegaConf reads `${` as an interpolation, and Hydra reads `"` as the text's end. Both take
    # backslashes literally, except directly before those.
    text = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    text = re.sub(r'(\\*)("|\Z)', lambda found: found[1] * 2 + (found[2] and '\\"'), text)
    return f'"{text}"'
