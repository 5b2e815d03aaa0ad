"""Estimates a blob's time on a Myriad X from its own stages."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tfzoo_runtime.blob import costs
from tfzoo_runtime.blob.emulator import Emulator


@dataclass(frozen=True)
class StageTime:
    """One instruction's part in a call."""

    stage: int  # its number in the file
    kind: str
    unit: str  # "hardware", "shaves" or "dma"
    ms: float
    macs: int
    bytes_moved: int
    measured: bool  # whether the networks that the constants were fitted to have such stages


@dataclass(frozen=True)
class Estimate:
    """The time of one call, without USB."""

    stages: list[StageTime]

    @property
    def ms(self) -> float:
        return sum(each.ms for each in self.stages)

    @property
    def unmeasured_share(self) -> float:
        """The share of the time that is in stages which no measurement covers."""
        return sum(each.ms for each in self.stages if not each.measured) / (self.ms or 1)

    @property
    def macs(self) -> int:
        return sum(each.macs for each in self.stages)

    @property
    def engine_mac_share(self) -> float:
        """It is 1 where nothing multiplies, since nothing then fell off the engine."""
        on_shaves = sum(each.macs for each in self.stages if each.unit != "hardware")
        return 1 - on_shaves / (self.macs or 1)

    @property
    def bytes_moved(self) -> int:
        return sum(each.bytes_moved for each in self.stages)

    def repeated(self, times: int) -> Estimate:
        return Estimate(
            [
                replace(s, ms=s.ms * times, macs=s.macs * times, bytes_moved=s.bytes_moved * times)
                for s in self.stages
            ]
        )


def estimate(emulator: Emulator) -> Estimate:
    stages = [
        StageTime(
            each.stage,
            each.name,
            each.engine,
            costs.alone_ms(each),
            each.step.macs,
            each.bytes_moved,
            costs.is_measured(each),
        )
        for each in emulator.program
    ]
    return Estimate(stages).repeated(emulator.blob.header.batch)


def total(estimates: Iterable[Estimate]) -> Estimate:
    """Returns the estimate for blobs that run one after the other."""
    return Estimate([stage for each in estimates for stage in each.stages])
