"""`key=value` words as people type them, put into Hydra's override grammar."""

import re
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from tfzoo.config.schema import Config
from tfzoo.config.typed import type_at
from tfzoo.errors import TfzooError

GROUPS = ("model", "target")
_WORD = re.compile(r"(?P<sign>~|\+{0,2})(?P<key>[\w./@-]+)(?:=(?P<value>.*))?", re.DOTALL)
_SWEEP_FUNCTION = re.compile(r"(glob|choice|sort|shuffle|range)\(.*\)")


def key_of(word: str) -> str:
    return word.partition("=")[0].lstrip("+~")


def is_for_hydra(word: str) -> bool:
    return key_of(word).startswith(("hydra.", "hydra/"))


def normalise(word: str, sweep: bool = False) -> str:
    """Any key of the schema may be set with or without `+`, and text is taken as it is typed."""
    match = _WORD.fullmatch(word)
    if not match or (match["value"] is None and match["sign"] != "~"):
        hint = f"checkpoint={word}" if "/" in word else "model=avod"
        raise TfzooError(f"'{word}' is not of the form key=value. Write, for example, {hint}.")
    if is_for_hydra(word):
        return word
    key, value = match["key"], match["value"]
    kind = str if key in GROUPS else type_at(Config, key)
    if match["sign"] == "~":
        return word
    if kind is str:
        value = _as_text(value, sweep)
    return f"{key}={value}" if key in GROUPS else f"++{key}={value}"


def _as_text(value: str, sweep: bool) -> str:
    """Hydra would trip over `~`, `=`, brackets and accents, and read 2018_01_28 as a number."""
    if value == "null" or (value[:1] in ("'", '"') and value[-1] == value[0] and len(value) > 1):
        return value
    if sweep and _SWEEP_FUNCTION.fullmatch(value):
        return value
    if sweep and "," in value and not _is_a_path(value):
        return ",".join(_as_text(choice.strip(), False) for choice in value.split(","))
    return quoted(value)


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _is_a_path(value: str) -> bool:
    """Whether the commas belong to a name on disk, and so separate no choices."""
    named = value[: value.rindex(",")] + "," + value.rpartition(",")[2].partition("/")[0]
    try:
        return any(Path(named + end).expanduser().exists() for end in ("", ".index"))
    except (OSError, RuntimeError):  # too long for a path, or no such user
        return False
