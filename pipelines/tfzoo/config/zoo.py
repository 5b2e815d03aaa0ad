"""The keys that guard and describe a zoo of results."""

from dataclasses import dataclass

from tfzoo.config.fields import at_least


@dataclass
class GateConfig:
    """The `gate` group says which changes keep a new result from replacing the last good one."""

    drift: bool = False
    """Fail the job, and keep the last good result, if the outputs moved; see
    [the gate](zoo.md#keep-a-bad-retrain-out)."""
    accuracy: bool = False
    """Do so if the accuracy fell below the last good result's."""
    max_drop: float | None = at_least(0, default=None)
    """The fall that `gate.accuracy` still allows. By default it is 0.02, or one sample's share if
    that is more."""
    doubts: bool = False
    """Do so if there is a doubt that the last good result did not have."""
    source: bool = False
    """Do so if the checkpoint's files changed at all."""


@dataclass
class ZooConfig:
    """The `zoo` group is read by a rebuild, whose index remembers it for the next."""

    keep: int | None = at_least(0, default=None)
    """How many earlier versions of each result a rebuild keeps. It is 3 at first, and a zoo
    remembers the last value given."""
    url: str | None = None
    """The address at which colleagues reach the zoo, for the report's `tfzoo pull` lines. A zoo
    remembers it too."""
