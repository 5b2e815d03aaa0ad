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
TWO_THREAD_GAIN = 1.68
_MOST_SHAVES_EACH, _MOST_SLICES_EACH = 8, 9


@dataclass(frozen=True)
class StageTime:
    """One instruction's part in a call."""

    instruction: Instruction
    once_ms: float  # 0 where it runs beside a slower one
    dated_share: float  # of that, in the costs of `costs.DATED`
    times: int = 1

    @property
    def ms(self) -> float:
        return self.once_ms * self.times


@dataclass(frozen=True)
class Estimate:
    """The time of one call, without USB."""

    stages: list[StageTime]

    @property
    def ms(self) -> float:
        return sum(each.ms for each in self.stages)

    @property
    def device_time(self) -> DeviceTime:
        ms = self.ms
        dated = sum(each.ms * each.dated_share for each in self.stages)
        unmeasured = sum(each.ms for each in self.stages if not costs.is_measured(each.instruction))
        least = (ms - dated - unmeasured) / _MEASURED_SPREAD + unmeasured / _UNMEASURED_SPREAD
        most = (ms - unmeasured) * _MEASURED_SPREAD + unmeasured * _UNMEASURED_SPREAD
        return DeviceTime(
            estimated_ms=round(ms, 3),
            estimated_range_ms=[round(least, 3), round(most, 3)],
            unmeasured_share=round(unmeasured / (ms or 1), 3),
            dated_share=round(dated / (ms or 1), 3),
        )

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
        return Estimate([replace(each, times=each.times * times) for each in self.stages])


def estimate(emulator: Emulator) -> Estimate:
    stages = list(map(_alone, emulator.program))
    for index, each in enumerate(emulator.program):
        if each.beside:
            faster = min(index, index - 1, key=lambda other: stages[other].ms)
            stages[faster] = replace(stages[faster], once_ms=0)
    return Estimate(stages).repeated(emulator.blob.header.batch)


def _alone(instruction: Instruction) -> StageTime:
    parts = {name: costs.NS[name] * n / 1e6 for name, n in costs.counts(instruction).items()}
    ms, dated = sum(parts.values()), sum(parts.get(name, 0) for name in costs.DATED)
    return StageTime(instruction, ms, dated / (ms or 1))


def total(estimates: Iterable[Estimate]) -> Estimate:
    """Returns the estimate for blobs that run one after the other."""
    return Estimate([stage for each in estimates for stage in each.stages])


def threads_for(header: Header) -> int:
    """Returns how many inferences of this blob the device can run at once."""
    return 2 if header.shaves <= _MOST_SHAVES_EACH and header.cmx_slices <= _MOST_SLICES_EACH else 1


def frames_a_second(time: DeviceTime, threads: int) -> float:
    """Returns the rate on 2021.4 of a device that never waits for a frame."""
    ms = time.estimated_ms * (1 - time.dated_share)
    return 1000 / ms * (TWO_THREAD_GAIN if threads > 1 else 1) if ms else 0.0
