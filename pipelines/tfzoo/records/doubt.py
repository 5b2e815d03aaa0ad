"""A question that the checkpoint leaves open, with the settings that answer it."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tfzoo.records.setting import plain, setting
from tfzoo_runtime.errors import TfzooError


@dataclass(frozen=True)
class Alternative:
    """One answer to a doubt."""

    meaning: str  # a few words, such as "the moving averages"
    values: dict[str, Any]  # by dotted key
    is_usual: bool = True  # if not, data proves it only by a clear lead over the usual ones

    @classmethod
    def of(cls, meaning: str, values: Mapping[str, object], is_usual: bool = True) -> "Alternative":
        """Returns the answer that gives these dotted keys these values."""
        return cls(meaning, {key: plain(value) for key, value in values.items()}, is_usual)

    @property
    def settings(self) -> tuple[str, ...]:
        """The `key=value` words, as `tfzoo.convert` takes them."""
        return tuple(setting(key, value) for key, value in self.values.items())

    def __str__(self) -> str:
        return f"{shlex.join(self.settings)}  ({self.meaning})"


@dataclass(frozen=True)
class Doubt:
    """A choice that changes the numbers or the tensors, and that the checkpoint does not settle."""

    kind: str
    text: str  # says what is open
    cure: str  # names the settings that settle it
    # The first is what `strict=false` takes. The cure holds them all, as text.
    alternatives: tuple[Alternative, ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def between(
        cls, kind: str, text: str, alternatives: Iterable[Alternative], otherwise: str = ""
    ) -> "Doubt":
        """Returns the doubt whose cure lists the alternatives, one a line, the likeliest first.

        `otherwise` is a sentence for an answer that only the user can write, such as a path.
        """
        alternatives = tuple(alternatives)
        lead = "Add one of these settings:" if len(alternatives) > 1 else "Add this setting:"
        lines = [lead, *(f"  {each}" for each in alternatives)] if alternatives else []
        return cls(kind, text, "\n".join([*lines, otherwise]).strip(), alternatives)

    def __str__(self) -> str:
        return f"{self.text} {self.cure}"


def refuse(doubts: Sequence[Doubt]) -> None:
    """Raises an error that asks all the questions, if there are any."""
    if not doubts:
        return
    count = "One question is" if len(doubts) == 1 else f"{len(doubts)} questions are"
    questions = [f"[{doubt.kind}] {doubt.text}\n{doubt.cure}" for doubt in doubts]
    closing = "To take the likeliest answers unchecked, add strict=false."
    raise TfzooError("\n\n".join([f"{count} open, and tfzoo does not guess.", *questions, closing]))
