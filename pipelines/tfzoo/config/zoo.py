"""The keys that guard and describe a zoo of results."""

from dataclasses import dataclass

from tfzoo.config.fields import at_least


@dataclass
class GateConfig:
    """The `gate` group says which changes keep a new result from replacing the last good one."""

    accept: bool = False
    """Let this run's result through [the gate](zoo.md#the-gate), whatever changed.
    Later results are compared with it."""
    accuracy: bool | None = None
    """Fail the job, and keep the last good result, if the accuracy fell or is no longer measured.
    By default that holds in a zoo. Elsewhere only another checkpoint's measured fall fails."""
    max_drop: float | None = at_least(0, default=None)
    """The fall from the best result so far that `gate.accuracy` allows. By default it is 0.02, or
    one sample's share if that is more."""
    verified: bool | None = None
    """Do so if the last result was verified, and this one is constant, inconclusive or unverified.
    By default that holds in a zoo. Elsewhere it holds for another checkpoint that is checked."""
    drift: bool = False
    """Do so if the outputs moved, as they do with any retraining."""
    doubts: bool = False
    """Do so if there is a doubt that the last good result did not have, despite `strict=false`."""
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
