"""What a blob asks of the device, and the work that its stages do."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict, dataclass

from tfzoo_runtime.blob import timing
from tfzoo_runtime.blob.emulator import Emulator
from tfzoo_runtime.blob.file import Buffer, Place
from tfzoo_runtime.blob.program import Instruction


@dataclass(frozen=True)
class PortSummary:
    tensor: str
    dtype: str
    shape: list[int]  # as it is stored, outermost axis first
    axes: str


@dataclass(frozen=True)
class StageSummary:
    """All stages of one kind. The work in a loop counts once for each iteration."""

    engine: str
    kind: str
    count: int
    macs: int
    bytes_moved: int


@dataclass(frozen=True)
class Summary:
    version: str
    inputs: list[PortSummary]
    outputs: list[PortSummary]
    shaves: int
    cmx_slices: int
    memory_bytes: dict[str, int]
    stages: list[StageSummary]  # by engine, and then the most work first
    macs: int
    bytes_moved: int
    engine_mac_share: float
    estimated_ms: float
    estimated_range_ms: list[float]
    unmeasured_share: float
    dated_share: float
    threads: int  # how many inferences fit the device at once
    estimated_fps: float  # with that many


def summarise(emulator: Emulator) -> Summary:
    blob, header = emulator.blob, emulator.blob.header

    def ports(buffers: dict[str, Buffer]) -> list[PortSummary]:
        return [
            PortSummary(name, b.dtype.name, [b.shape[0] * header.batch, *b.shape[1:]], b.axes)
            for name, b in buffers.items()
        ]

    by_kind: dict[tuple[str, str], list[Instruction]] = defaultdict(list)
    for instruction in emulator.program:
        by_kind[instruction.engine, instruction.name].append(instruction)
    stages = [
        StageSummary(
            engine,
            kind,
            count=len({each.stage for each in instructions}),
            macs=header.batch * sum(each.step.macs for each in instructions),
            bytes_moved=header.batch * sum(each.bytes_moved for each in instructions),
        )
        for (engine, kind), instructions in by_kind.items()
    ]
    engines = ["hardware", "shaves", "dma"]
    stages.sort(key=lambda each: (engines.index(each.engine), -each.macs, -each.bytes_moved))
    whole, threads = timing.estimate(emulator), timing.threads_for(header)
    time = whole.device_time
    return Summary(
        version=f"{header.major}.{header.minor}",
        inputs=ports(blob.inputs),
        outputs=ports(blob.outputs),
        shaves=header.shaves,
        cmx_slices=header.cmx_slices,
        memory_bytes={place.name.lower(): blob.sizes[place] for place in Place},
        stages=stages,
        macs=whole.macs,
        bytes_moved=whole.bytes_moved,
        engine_mac_share=whole.engine_mac_share,
        **asdict(time),
        threads=threads,
        estimated_fps=round(timing.frames_a_second(time, threads), 2),
    )
