"""A question that the checkpoint leaves open, with the settings that answer it."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tfzoo.records.setting import setting


@dataclass(frozen=True)
class Alternative:
    """One answer to a doubt."""

    meaning: str  # a few words, such as "the moving averages"
    settings: tuple[str, ...]  # `key=value` words, as `tfzoo.convert` takes them

    @classmethod
    def of(cls, meaning: str, values: Mapping[str, object]) -> "Alternative":
        """Returns the answer that gives these dotted keys these values."""
        return cls(meaning, tuple(setting(key, value) for key, value in values.items()))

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

    def __post_init__(self) -> None:
        read = (
            Alternative(each["meaning"], tuple(each["settings"]))
            if isinstance(each, dict)
            else each
            for each in self.alternatives
        )
        object.__setattr__(self, "alternatives", tuple(read))  # JSON gives dicts and lists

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
