"""The processing options that every task shares, checked and put into the form that is stored."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from tfzoo_runtime.errors import TfzooError

_NUMBERED = re.compile(r"(\d{1,9})(?:\s*[:,]\s*|\s+)(\S.*)")
_BY_CHANNEL = "a number, or one each for red, green and blue"


def _one_or_three(numbers: list[float]) -> list[float]:
    if len(numbers) not in (1, 3):
        raise ValueError
    return numbers


def _two_that_differ(numbers: list[float]) -> list[float]:
    if not len(numbers) == len(set(numbers)) == 2:
        raise ValueError
    return numbers


_Channels = float | Annotated[list[float], AfterValidator(_one_or_three)]
_Range = Annotated[list[float], AfterValidator(_two_that_differ)]


class _SharedOptions(BaseModel):
    """Each description says what a value must be. The defaults are the tasks' own affair."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)

    mean: _Channels = Field(0, title="model.image.mean", description=_BY_CHANNEL)
    scale: _Channels = Field(1, title="model.image.scale", description=_BY_CHANNEL)
    range: _Range = Field([0, 1], description="[black, white], as two different numbers")
    min_score: float = Field(0, description="a number")
    channels: Literal["rgb", "bgr"] = Field("rgb", description="rgb or bgr")
    crop: float = Field(1, gt=0, le=1, description="over 0 and at most 1")
    fit: Literal["stretch", "crop"] = Field("stretch", description="stretch or crop")
    size: list[PositiveInt] = Field([], min_length=2, max_length=2, description="[height, width]")
    label_offset: int = Field(0, ge=0, le=1, description="0 or 1")
    output: str = Field("", description="a tensor's name")
    classes: str | Path | list[str | int] | None = Field(
        None, title="classes", description="a list of names or a file of them"
    )


def settled(options: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the options, with the names in a file of `classes` in place of its path."""
    given = {key: list(each) if isinstance(each, tuple) else each for key, each in options.items()}
    if not given:
        return given
    try:
        shared = _SharedOptions.model_validate(given)
    except ValidationError as failure:
        key = str(failure.errors()[0]["loc"][0])
        field = _SharedOptions.model_fields[key]
        raise TfzooError(
            f"{field.title or f'The option {key}'} must be {field.description}, "
            f"but is {options[key]!r}."
        ) from None
    if 0 in (shared.scale if isinstance(shared.scale, list) else [shared.scale]):
        raise TfzooError("model.image.scale divides the pixels, so it cannot be 0.")
    if isinstance(shared.classes, str | Path):
        given["classes"] = read_names(Path(shared.classes).expanduser().absolute())
    elif shared.classes:
        given["classes"] = list(map(str, shared.classes))
    return given


def read_names(file: Path) -> list[str]:
    """Returns the names in a file, without the numbers of lines such as `0 cat` or `0:cat`."""
    try:
        lines = [line.strip() for line in file.read_text("utf-8-sig").rstrip().splitlines()]
    except (OSError, UnicodeDecodeError) as error:
        raise TfzooError(
            f"The class names in {file} cannot be read: {error}. "
            "Give UTF-8 text with one name a line, or a list in [brackets]."
        ) from error
    if not lines:
        raise TfzooError(f"{file} names no classes. Write one name a line.")
    numbered = {int(found[1]): found[2] for found in map(_NUMBERED.fullmatch, lines) if found}
    first = min(numbered, default=0)
    if first <= 1 and numbered.keys() == set(range(first, first + len(lines))):
        return [numbered[number] for number in sorted(numbered)]
    return lines
