"""Decides where each layer runs, makes it safe in FP16, and compiles the device parts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial

from tfzoo.config.schema import Config
from tfzoo.graph.openvino import Model, Node, kind
from tfzoo.lowering.draft import GraphDraft
from tfzoo.lowering.myriad import (
    calibration,
    fp16,
    large_biases,
    logits,
    memory,
    precision,
    ranges,
    steps,
)
from tfzoo.lowering.myriad.audit import Audit, PartAudit
from tfzoo.lowering.myriad.checkpoints import model_outputs
from tfzoo.lowering.myriad.device_form import Fixes
from tfzoo.lowering.myriad.extract import name_outputs, name_uniquely
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.lowering.myriad.partition import Part, Placement
from tfzoo.lowering.myriad.steps import Feeds, LoopStep
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.targets import toolchain
from tfzoo.targets.myriad.blobs import Blobs, Mend
from tfzoo.targets.myriad.compiler import Compiler, device_options
from tfzoo.targets.myriad.precautions import Precautions, against_overflow
from tfzoo.targets.myriad.stage_names import CompiledLayers
from tfzoo.tasks import registry as tasks


@dataclass(frozen=True)
class OnDevice:
    part: Part
    options: dict[str, str]  # the compiler's
    blob: bytes | None
    finding: PartAudit | None  # None where verification is off
    iterations: int | None  # how often a loop calls it, where it belongs to one's step
    layers: CompiledLayers = field(default_factory=list)  # of the blob's stages


@dataclass
class Plan:
    placement: Placement
    parts: list[Part] = field(default_factory=list)  # in the order in which they run
    device: dict[Node, OnDevice] = field(default_factory=dict)  # by the part's first layer
    steps: dict[Node, tuple[LoopStep, "Plan"]] = field(default_factory=dict)  # by the loop
    peaks: ranges.Peaks = field(default_factory=dict)  # as the device holds them
    macs: float = 0.0  # of one call of the whole model
    unfit: calibration.Unfit = field(default_factory=dict)
    mends: list[Mend] = field(default_factory=list)
    precautions: Precautions = field(default_factory=Precautions)
    fixes: list[Fixes] = field(default_factory=list)  # of each device part, once it is written

    def with_steps(self) -> list["Plan"]:
        return [self, *(plan for _, plan in self.steps.values())]

    def device_parts(self) -> Iterator[OnDevice]:
        """Yields them in the order in which they first run, the steps' parts included."""
        for first in (part.nodes[0] for part in self.parts):
            if first in self.device:
                yield self.device[first]
            elif first in self.steps:
                yield from self.steps[first][1].device_parts()


class Planner:
    def __init__(
        self,
        config: Config,
        chosen: calibration.Calibration,
        tolerance: float,
        may_mend: frozenset[str] | None,
    ) -> None:
        self._may_mend = may_mend
        self.mended: set[str] = set()  # the layers that were changed or moved for a wrong blob
        self._config, self._chosen, self._tolerance = config, chosen, tolerance
        self._target = MyriadOptions.of(config.target)
        self._free_mb = float(self._target.device_memory_mb)
        self._by_element = config.model.compare == tasks.BY_ELEMENT
        self._added_macs = 0  # by storing layers in two parts
        self.compiler = Compiler(config)

    def as_pass(self, plan: Plan, runs: list[Feeds]) -> Pass:
        """Returns the pass that fills the plan.

        `runs` has the inputs for each of the calibration's samples, the widened ones last.
        """
        return Pass("myriad_plan", Phase.LOWERING, True, partial(self._plan, plan, runs))

    def _plan(self, plan: Plan, runs: list[Feeds], draft: GraphDraft, report: Report) -> None:
        loops = steps.stepped_loops(draft.model)
        loops = {
            n: iterations for n, iterations in loops.items() if not is_named(n, self._target.host)
        }
        # The steps come first, since they do the most work for the memory that they take.
        for step in steps.study(draft.model, loops, runs):
            name_outputs(step.model, step.output_names)
            name_uniquely(step.model)
            inner, trial = Plan(placement_of(step.model, self._target.host)), report.fork()
            if self._partition(inner):
                self._fill(inner, step.output_names, step.runs, step.calls, trial)
            if inner.device:
                plan.steps[step.loop] = step, inner
                report.include(trial)
        self._fill(plan, draft.outputs, [[feeds] for feeds in runs], None, report)

    def _partition(self, plan: Plan) -> list[Part]:
        """Partitions the plan's model anew, and returns its device parts."""
        parts = memory.fit(plan.placement, self._free_mb, self._target.inference_threads)
        plan.parts = steps.split_at(parts, set(plan.steps))
        return [part for part in parts if part.on_device]

    def _fill(
        self,
        plan: Plan,
        outputs: list[str],
        runs: list[list[Feeds]],
        iterations: int | None,
        report: Report,
    ) -> None:
        model, policy = plan.placement.model, self._target.fp16_overflow
        device = self._partition(plan)
        measured = ranges.measure(model, device, runs)
        typical_runs = [feeds for group in runs[: len(self._chosen.samples)] for feeds in group]
        if logits.centre(model, measured[0].peaks, typical_runs, report):
            name_uniquely(model)
            measured = ranges.measure(model, device, runs)
        typical = ranges.highest([each.peaks for each in measured[: len(self._chosen.samples)]])
        if large_biases.move_to_host(plan.placement, device, typical):
            device = self._partition(plan)
        peaks, plan.unfit = calibration.peaks_to_guard(self._chosen, measured, device, policy)
        plan.peaks = fp16.protect(plan.placement, device, peaks, policy, report)
        self._refine(plan, typical_runs, iterations or 1, report)
        plan.macs = measured[0].macs + self._added_macs
        name_outputs(model, outputs)
        name_uniquely(model)
        typical_feeds = runs[0][len(runs[0]) // 2]
        plan.device = {
            each.part.nodes[0]: each
            for each in self._compile(plan, typical_feeds, iterations, report)
        }
        used = (
            memory.estimate(each.part, self._target.inference_threads)
            for each in plan.device.values()
        )
        self._free_mb -= sum(used) / memory.MB

    def _refine(self, plan: Plan, runs: list[Feeds], calls: int, report: Report) -> None:
        """It follows rescaling, which settles the numbers that are rounded."""
        model, device = plan.placement.model, self._partition(plan)
        macs = sum(part.macs for part in device)
        ends = model_outputs(model) if self._by_element else []
        precision.refine(model, device, runs, ends, self._tolerance, report)
        self._added_macs += (sum(part.macs for part in device) - macs) * calls

    def _compile(
        self, plan: Plan, feeds: Feeds, iterations: int | None, report: Report
    ) -> list[OnDevice]:
        device, audit = self._partition(plan), None
        if self._config.verify.enabled and self._may_mend != frozenset():
            audit = Audit(plan.placement.model, feeds, to_the_end=self._by_element)
        precautions = against_overflow(device, plan.peaks)
        if not self._target.engine_rewrites:
            precautions |= Precautions(plain=frozenset(n for part in device for n in part.nodes))
        blobs = Blobs(
            plan.placement, self.compiler, precautions, audit, self._tolerance, self._may_mend
        )
        will_stop = self._config.strict and self._chosen.doubts([plan.unfit])
        if self._target.compile and not will_stop and toolchain.platform_has_toolchain():
            while (checked := blobs.compile(device)) is None:
                device = self._partition(plan)
            made = [
                OnDevice(part, done.options, done.blob, each.finding, iterations, done.layers)
                for part, each in zip(device, checked, strict=True)
                for done in [each.compiled]
            ]
        else:
            options = device_options(self._target)
            findings = [audit.of_rounding(part) if audit else None for part in device]
            made = [
                OnDevice(part, options | precautions.options(part), None, finding, iterations)
                for part, finding in zip(device, findings, strict=True)
            ]
        blobs.precautions.record(device, report)
        report.fixed(
            [layer.get_friendly_name() for layer in blobs.reverted],
            "Not rewritten for the hardware engine, as the compiler failed on the new form.",
            name="myriad_plain_form",
        )
        self.mended |= blobs.mended
        plan.mends, plan.precautions = blobs.mends, blobs.precautions
        return made


def is_named(node: Node, patterns: list[str]) -> bool:
    is_layer = kind(node) not in ("Constant", "Parameter", "Result")
    return is_layer and any(fnmatchcase(node.get_friendly_name(), each) for each in patterns)


def placement_of(model: Model, host_patterns: list[str]) -> Placement:
    named = (node for node in model.get_ordered_ops() if is_named(node, host_patterns))
    return Placement(model, dict.fromkeys(named, "target.host names it"))
