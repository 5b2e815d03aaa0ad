"""Times a job's stages, and records each in the manifest and on the console."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tfzoo.display import console
from tfzoo.pipeline.stages.definitions import STAGES, Stage
from tfzoo.records.manifest import Manifest, StageRecord

Observer = Callable[[Manifest], None]
_NAMES = [stage.name for stage in STAGES]


@dataclass
class StageOutcome:
    """What a stage adds to its line on the console."""

    detail: str = ""
    cached: bool = False


@dataclass
class Progress:
    """The log of one job's stages."""

    manifest: Manifest
    stage_count: int
    observe: Observer  # is called as each stage begins

    @contextmanager
    def running(self, stage: Stage) -> Iterator[StageOutcome]:
        """Times the block as this stage, which the manifest blames until the block has ended."""
        record, outcome = StageRecord(stage.name), StageOutcome()
        # A stage comes twice if its entry was pruned while a later one was kept.
        others = [each for each in self.manifest.stages if each.name != stage.name]
        self.manifest.stages = sorted([*others, record], key=lambda each: _NAMES.index(each.name))
        self.manifest.failed_stage = stage.name
        self.observe(self.manifest)
        start = time.perf_counter()
        try:
            with console.clock(self._title(stage.name)):
                yield outcome
        finally:
            record.seconds = round(time.perf_counter() - start, 3)
        record.cached, self.manifest.failed_stage = outcome.cached, None
        self._show(record, outcome.detail)

    def reached(self, last: Stage) -> None:
        """Records as cached each stage up to `last` that did not have to run."""
        recorded = {record.name for record in self.manifest.stages}
        for name in _NAMES[: STAGES.index(last) + 1]:
            if name not in recorded:
                self.manifest.stages.append(StageRecord(name, cached=True))
                self._show(self.manifest.stages[-1])

    def _show(self, record: StageRecord, detail: str = "") -> None:
        took = "cached" if record.cached else f"{record.seconds:.1f} s"
        console.say(f"{self._title(record.name)} {took:>7}  {detail}".rstrip())

    def _title(self, name: str) -> str:
        return f"[{_NAMES.index(name) + 1}/{self.stage_count}] {name:<9}"
