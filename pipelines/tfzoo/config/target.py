"""The `target` group. Each target adds its own keys to it, in a subclass."""

from dataclasses import dataclass, fields
from typing import Self


@dataclass
class TargetConfig:
    """The one key that all targets share."""

    name: str = ""
    """The format, which the target's file sets. A preset names the one that it builds on."""

    @classmethod
    def of(cls, given: "TargetConfig") -> Self:
        """Returns this class's keys out of a job's, with the default for any that it lacks."""
        names = [field.name for field in fields(cls) if hasattr(given, field.name)]
        return cls(**{name: getattr(given, name) for name in names})
