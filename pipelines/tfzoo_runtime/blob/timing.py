"""Estimates a blob's time on a Myriad X from its own stages."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tfzoo_runtime.blob import costs
from tfzoo_runtime.blob.emulator import Emulator
from tfzoo_runtime.blob.file import Header
from tfzoo_runtime.blob.program import Instruction
from tfzoo_runtime.device_time import DeviceTime

# A stage may take this many times as long as estimated, or as short.
_MEASURED_SPREAD, _UNMEASURED_SPREAD = 1.2, 2.5
# Two threads have an engine each, and share the memory. Only a small enough blob fits twice.
TWO_THREAD_GAIN = 1.8
_MOST_SHAVES_EACH, _MOST_SLICES_EACH = 8, 9


@dataclass(frozen=True)
class StageTime:
    """One instruction's part in a call."""

    instruction: Instruction
    ms: float  # 0 where it runs beside a slower one
    least_ms: float
    most_ms: float
    times: int = 1  # that it runs, which the three figures above include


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
        unmeasured = (each for each in self.stages if not costs.is_measured(each.instruction))
        return sum(each.ms for each in unmeasured) / (self.ms or 1)

    @property
    def device_time(self) -> DeviceTime:
        least = sum(each.least_ms for each in self.stages)
        most = sum(each.most_ms for each in self.stages)
        limits = [round(least, 3), round(most, 3)]
        return DeviceTime(round(self.ms, 3), limits, round(self.unmeasured_share, 3))

    @property
    def macs(self) -> int:
        return sum(each.instruction.step.macs * each.times for each in self.stages)

    @property
    def engine_mac_share(self) -> float:
        """Of the blob's own MACs, which include the zeros in the engine's kernels."""
        return self.engine_share_of(self.macs)

    def engine_share_of(self, macs: int) -> float:
        """Returns the share of so many MACs that is not on the shaves; 1 if there are none."""
        on_shaves = Estimate([s for s in self.stages if s.instruction.engine != "hardware"])
        return max(1 - on_shaves.macs / (macs or 1), 0.0)

    @property
    def bytes_moved(self) -> int:
        return sum(each.instruction.bytes_moved * each.times for each in self.stages)

    def repeated(self, times: int) -> Estimate:
        return Estimate(
            [
                StageTime(
                    s.instruction,
                    s.ms * times,
                    s.least_ms * times,
                    s.most_ms * times,
                    s.times * times,
                )
                for s in self.stages
            ]
        )


def estimate(emulator: Emulator) -> Estimate:
    stages = list(map(_alone, emulator.program))
    for index, each in enumerate(emulator.program):
        if each.beside:
            faster = min(index, index - 1, key=lambda other: stages[other].ms)
            stages[faster] = replace(stages[faster], ms=0, least_ms=0, most_ms=0)
    return Estimate(stages).repeated(emulator.blob.header.batch)


def _alone(instruction: Instruction) -> StageTime:
    parts = {name: costs.NS[name] * n / 1e6 for name, n in costs.counts(instruction).items()}
    ms, dated = sum(parts.values()), sum(parts.get(name, 0) for name in costs.DATED)
    spread = _MEASURED_SPREAD if costs.is_measured(instruction) else _UNMEASURED_SPREAD
    return StageTime(instruction, ms, (ms - dated) / spread, ms * spread)


def total(estimates: Iterable[Estimate]) -> Estimate:
    """Returns the estimate for blobs that run one after the other."""
    return Estimate([stage for each in estimates for stage in each.stages])


def threads_for(header: Header) -> int:
    """Returns how many inferences of this blob the device can run at once."""
    return 2 if header.shaves <= _MOST_SHAVES_EACH and header.cmx_slices <= _MOST_SLICES_EACH else 1


def frames_a_second(ms: float, threads: int) -> float:
    """Returns the rate of a device that never waits for a frame."""
    return 1000 / ms * (TWO_THREAD_GAIN if threads > 1 else 1) if ms else 0.0
