"""The record of a guess."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Doubt:
    """A choice that changes the numbers or the tensors, and that the checkpoint does not settle."""

    kind: str
    text: str  # says what was chosen, and what else could be meant
    cure: str  # names the setting that settles it

    def __str__(self) -> str:
        return f"{self.text} {self.cure}"
