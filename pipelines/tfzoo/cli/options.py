"""The `key=value` words with which `predict` and `evaluate` take processing options."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tfzoo.cli.arguments import Parser
from tfzoo_runtime.errors import TfzooError

HELP = """\
KEY=VALUE sets a processing option for this run, as in mean=127.5 scale=127.5 or
classes=names.txt. task=NAME takes another task than the result's own, and strict=false
guesses what the result does not know."""
# A key may be written as it is when converting.
_WORD = re.compile(r"(?:model\.(?:processing_options\.|image\.)?)?(\w+)=(.*)", re.DOTALL)


def add_shared_flags(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else")
    parser.add_argument(
        "--device", help="emulator, to run a result's compiled blobs; or an OpenVINO device"
    )


def path(text: str) -> Path:
    return Path(text).expanduser()


def split(words: Iterable[str]) -> tuple[list[Path], dict[str, Any]]:
    """Returns the words that are paths, and the options that the others set."""
    paths, options = [], {}
    for word in words:
        match = _WORD.fullmatch(word)
        if match and not path(word).exists():
            options[match[1]] = _value(match[1], match[2])
        else:
            paths.append(path(word))
    return paths, options


def _value(key: str, text: str) -> Any:
    """Returns a number, a truth value or a list, and other text as it is."""
    import yaml

    is_text = key in ("classes", "output")  # names such as no, 010 and 1.10 stay as typed
    for number in () if is_text else (int, float):  # YAML takes 1e-3 for text
        with suppress(ValueError):
            return number(text)
    if not (text.startswith("[") or text in ("true", "false")):
        return text
    try:
        return yaml.load(text, yaml.BaseLoader if is_text else yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise TfzooError(f"Cannot read {key}={text}. Write a list as [a,b].") from error
