"""The processing options that every task shares, checked and put into the form that is stored."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tfzoo_runtime.errors import TfzooError

_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "min_score": ("a number", lambda value: _is_number(value)),
    "channels": ("rgb or bgr", lambda value: value in ("rgb", "bgr")),
    "crop": ("over 0 and at most 1", lambda value: _is_number(value) and 0 < value <= 1),
    "label_offset": ("0 or 1", lambda value: type(value) is int and value in (0, 1)),
    "output": ("a tensor's name", lambda value: isinstance(value, str)),
    "range": ("[black, white], as two different numbers", lambda value: _is_range(value)),
}


def settled(options: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the options, with the names in a file of `classes` in place of its path."""
    for key in ("mean", "scale"):
        if key in options:
            _check_channels(key, options[key])
    for key, (expected, fits) in _RULES.items():
        if key in options and not fits(options[key]):
            raise TfzooError(f"The option {key} must be {expected}, but is {options[key]!r}.")
    classes = options.get("classes")
    if isinstance(classes, str | Path):
        return {**options, "classes": _read_names(Path(classes).expanduser())}
    if not isinstance(classes, list | tuple | None):
        raise TfzooError(f"classes must be a list of names or a file of them, but is {classes!r}.")
    return dict(options)


def _check_channels(key: str, value: object) -> None:
    numbers = value if isinstance(value, list | tuple) else [value]
    if len(numbers) not in (1, 3) or not all(map(_is_number, numbers)):
        raise TfzooError(
            f"model.image.{key} must be a number, or one each for red, green and blue, "
            f"but is {value!r}."
        )
    if key == "scale" and 0 in numbers:
        raise TfzooError("model.image.scale divides the pixels, so it cannot be 0.")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _is_range(value: Any) -> bool:
    is_pair = isinstance(value, list | tuple) and len(value) == 2
    return is_pair and all(map(_is_number, value)) and value[0] != value[1]


def _read_names(file: Path) -> list[str]:
    try:
        return [line.strip() for line in file.read_text("utf-8-sig").rstrip().splitlines()]
    except (OSError, UnicodeDecodeError) as error:
        raise TfzooError(
            f"classes names the file {file}, which cannot be read: {error}. "
            "Give UTF-8 text with one name a line, or a list in [brackets]."
        ) from error
