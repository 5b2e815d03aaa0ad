"""Reads a protobuf text file, such as `pipeline.config` or a label map, without its schema."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf.text_format import ParseError, Tokenizer

from tfzoo.sources.checkpoint.files import head
from tfzoo_runtime.errors import TfzooError

T = TypeVar("T")
_BRACKETS = {"{": "}", "<": ">"}


class MalformedText(TfzooError):
    """The file is not the protobuf text that it should be."""


@dataclass
class Message:
    file: Path
    fields: dict[str, list[Any]] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def __getitem__(self, name: str) -> "Message":
        """Returns a nested message. As in protobuf, an absent one is empty, and several merge."""
        merged = Message(self.file)
        for part in self.all(name, Message):
            for key, values in part.fields.items():
                merged.fields.setdefault(key, []).extend(values)
        return merged

    def get(self, name: str, default: T) -> T:
        """Returns the field, which must be of the default's type."""
        return (self.all(name, type(default)) or [default])[-1]

    def all(self, name: str, kind: type[T]) -> list[T]:
        values = self.fields.get(name, [])
        if kind in (float, bool):
            values = [kind(value) if isinstance(value, int) else value for value in values]  # type: ignore[call-arg]
        if not all(isinstance(value, kind) for value in values):
            raise MalformedText(
                f"In {self.file}, `{name}` has a value of the wrong kind. Correct it."
            )
        return values


def is_utf16(file: Path) -> bool:
    return b"\0" in head(file, 64)


def read_message(file: Path) -> Message:
    try:
        if is_utf16(file):
            raise TfzooError(
                f"{file} is saved as UTF-16, which PowerShell's `>` and Notepad's \"Unicode\" "
                "write. Save it as UTF-8."
            )
        tokens = Tokenizer(file.read_text(encoding="utf-8-sig").split("\n"))
        return _message(file, tokens, end="")
    except UnicodeDecodeError as error:
        raise MalformedText(f"{file} is not saved as UTF-8 ({error}). Save it so.") from error
    except (OSError, ParseError, RecursionError) as error:
        raise MalformedText(
            f"{file} cannot be read as protobuf text: {str(error)[:200]} Correct or remove it."
        ) from error


def _message(file: Path, tokens: Any, end: str) -> Message:
    message = Message(file)
    while not tokens.TryConsume(end):
        values = message.fields.setdefault(tokens.ConsumeIdentifier(), [])
        tokens.TryConsume(":")
        if tokens.TryConsume("["):
            while not tokens.TryConsume("]"):
                values.append(_value(file, tokens))
                tokens.TryConsume(",")
        else:
            values.append(_value(file, tokens))
        tokens.TryConsume(",") or tokens.TryConsume(";")
    return message


def _value(file: Path, tokens: Any) -> Any:
    for opening, closing in _BRACKETS.items():
        if tokens.TryConsume(opening):
            return _message(file, tokens, closing)
    if tokens.token.startswith(("'", '"')):
        return tokens.ConsumeString()
    if tokens.token in ("true", "True", "false", "False"):
        return tokens.ConsumeBool()
    for consume in (tokens.ConsumeInteger, tokens.ConsumeFloat):
        try:
            return consume()
        except ParseError:
            continue
    return tokens.ConsumeIdentifier()
