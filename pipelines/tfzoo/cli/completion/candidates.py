"""Finds the words that could complete a command line. With none, the shell offers files."""

import shlex
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from tfzoo.compose.composer import Composer
from tfzoo.compose.overrides import GROUPS
from tfzoo.compose.schema import JobConfig
from tfzoo.config import fields
from tfzoo_runtime.errors import TfzooError

_FILE_GROUPS = (*GROUPS, "hydra/launcher")
_CONFIG_DIR_FLAGS = ("--config-dir", "-cd")
_END = "\0"  # marks the cursor, so that a line that ends in a space ends in an empty word


def candidates(line: str, verbs: Collection[str]) -> list[str]:
    """Returns whole words that begin with the line's last one."""
    *before, word = _arguments(line)
    try:
        offered = set(_offered(before, word, verbs))
    except (TfzooError, OSError):  # a line that is half typed need not make sense
        return []
    return sorted(each for each in offered if each.startswith(word))


def _arguments(line: str) -> list[str]:
    """Returns the words after the command, the last of which is the one being typed."""
    reader = shlex.shlex(line + _END, posix=True)
    reader.whitespace_split, reader.commenters = True, ""
    words: list[str] = []
    try:
        words.extend(reader)
    except ValueError:  # the last word's quote is still open
        words.append(reader.token)
    command_length = 2 if len(words) > 1 and words[1].endswith("run.py") else 1
    return [word.removesuffix(_END) for word in words[command_length:]] or [""]


def _offered(before: list[str], word: str, verbs: Collection[str]) -> Iterator[str]:
    verb = before[0] if before and before[0] in verbs else None
    if verb in ("pull", "restore") and len(before) == 2:
        yield from _results_in(before[1])
    if verb == "cache":
        yield from ("show", "prune", "cache=")
    if verb not in (None, "rebuild") or (before and before[-1] in _CONFIG_DIR_FLAGS):
        return
    composer = Composer([after for flag, after in pairwise(before) if flag in _CONFIG_DIR_FLAGS])
    sign = word[: len(word) - len(word.lstrip("+~"))]
    key, equals, value = word.removeprefix(sign).partition("=")
    if equals:
        earlier_choices = value[: value.rfind(",") + 1]
        yield from (f"{sign}{key}={earlier_choices}{each}" for each in _values(key, composer))
        return
    yield from (sign + each for each in _next_parts(key))
    if verb:
        yield from ("samples", *composer.options("model"))
    elif not before:
        yield from verbs


def _next_parts(start: str) -> Iterator[str]:
    """Yields each key up to the dot or the equals sign that follows what is typed."""
    keys = [key for key in fields.keys(JobConfig) if "[]" not in key]
    for key in (*_FILE_GROUPS, "model.data", *keys):
        rest, dot, _ = key[len(start) :].partition(".")
        yield key[: len(start)] + rest + (dot or "=")


def _values(key: str, composer: Composer) -> Collection[str]:
    if key in _FILE_GROUPS:
        return composer.options(key)
    kind = fields.type_at(JobConfig, key)
    if kind is bool:
        return ("true", "false")
    return [str(choice) for choice in get_args(kind)] if get_origin(kind) is Literal else ()


def _results_in(zoo: str) -> Iterator[str]:
    """Yields the results of a zoo on this machine. A key press starts no download."""
    from tfzoo.zoo.fetching.pull import pull

    if (folder := Path(zoo).expanduser()).is_dir():
        yield from (offer.name if offer.current else offer.pinned_name for offer in pull(folder))
