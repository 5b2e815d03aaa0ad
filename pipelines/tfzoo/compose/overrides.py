"""`key=value` words as people type them, put into Hydra's override grammar."""

import re
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString

from tfzoo.compose.schema import JobConfig, deletion_as_setting
from tfzoo.config.fields import type_at
from tfzoo.records.setting import TENSOR_LISTS, combined, setting
from tfzoo_runtime.errors import TfzooError

GROUPS = ("model", "target")
_WORD = re.compile(r"(?P<sign>~|\+{0,2})(?P<key>[\w./@-]+)(?:=(?P<value>.*))?", re.DOTALL)
_QUOTED = r"'(?:\\.|[^'\\])*'" + r'|"(?:\\.|[^"\\])*"'
_ITEM = re.compile(rf"{_QUOTED}|[^\s,\[\]](?:[^,\[\]]*[^\s,\[\]])?")
_INNER_CLASSES = re.compile(rf"(\bclasses\s*:\s*)(\[(?:{_QUOTED}|[^\]])*\])")
_SWEEP_FUNCTION = re.compile(r"(glob|choice|sort|shuffle|range)\(.*\)")


def key_of(word: str) -> str:
    return word.partition("=")[0].lstrip("+~")


def value_of(word: str) -> str:
    return word.partition("=")[2].strip("'\"")


def is_for_hydra(word: str) -> bool:
    return key_of(word).startswith(("hydra.", "hydra/"))


def normalise(word: str, sweep: bool = False) -> str:
    """Returns the word in Hydra's grammar: any known key needs no `+`, and text is as typed."""
    match = _WORD.fullmatch(word)
    if not match or (match["value"] is None and match["sign"] != "~"):
        hint = f"checkpoint={word}" if "/" in word else "model=avod"
        raise TfzooError(f"'{word}' is not of the form key=value. Write, for example, {hint}.")
    if is_for_hydra(word):
        return word
    key, value = match["key"], match["value"]
    if key == "model.data" and value and value != "null" and not value.startswith("{"):
        key += ".path"
    kind = str if key in GROUPS else type_at(JobConfig, key)
    if match["sign"] == "~":
        return deletion_as_setting(word)
    if key.endswith(".classes") and value.startswith("["):
        value = _quoted_items(value)
    elif kind is str or (key.endswith(".classes") and "${" not in value):
        value = _as_text(value, sweep)
    else:
        value = _INNER_CLASSES.sub(lambda found: found[1] + _quoted_items(found[2]), value)
    return f"{key}={value}" if key in GROUPS else f"++{key}={value}"


def with_lists_joined(words: list[str]) -> list[str]:
    """Makes one word of the normalised words that set the same list of tensors."""
    for key in TENSOR_LISTS:
        setting_it = [word for word in words if word.startswith(f"++{key}=[")]
        if len(setting_it) < 2:
            continue
        parsed = OverridesParser.create().parse_overrides(setting_it)
        if not any(each.is_sweep_override() for each in parsed):
            joined = f"++{setting(key, combined({key: each.value()} for each in parsed)[key])}"
            last = max(map(words.index, setting_it))
            words = [joined if n == last else word for n, word in enumerate(words)]
            words = [word for word in words if word is joined or word not in setting_it]
    return words


def _as_text(value: str, sweep: bool) -> str:
    """Quotes text, as Hydra trips over `~`, `=`, brackets and accents, and takes 1_2 for 12."""
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    if value == "null" or is_quoted:
        return value
    if sweep and _SWEEP_FUNCTION.fullmatch(value):
        return value
    if sweep and "," in value and not _is_a_path(value):
        return ",".join(_as_text(choice.strip(), False) for choice in value.split(","))
    return quoted(value)


def _quoted_items(lists: str) -> str:
    """Quotes each class's name, as Hydra would retype true, 1.10 and null."""
    return _ITEM.sub(lambda item: item[0] if item[0][0] in "'\"" else quoted(item[0]), lists)


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _is_a_path(value: str) -> bool:
    """Tells whether the commas belong to a name on disk, and so separate no choices."""
    before, _, after = value.rpartition(",")
    named = f"{before},{after.partition('/')[0]}"  # up to the end of the last name with a comma
    try:
        return any(Path(named + end).expanduser().exists() for end in ("", ".index"))
    except (OSError, RuntimeError):  # too long for a path, or no such user
        return False
