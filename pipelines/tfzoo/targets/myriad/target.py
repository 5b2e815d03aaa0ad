"""From a frozen model to device parts, blobs and host parts."""

import platform
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from tfzoo.config.schema import Config
from tfzoo.errors import TfzooError, did_you_mean, listing
from tfzoo.frozen import FrozenModel
from tfzoo.ports import Input
from tfzoo.records.fix import Fix
from tfzoo.runtime.model import EMULATOR
from tfzoo.runtime.window import FRAME_COUNT
from tfzoo.targets import model_optimizer, toolchain
from tfzoo.targets.base import Artifact
from tfzoo.targets.myriad import calibration, chain, faults, fp16, memory, ranges, report, window
from tfzoo.targets.myriad.audit import Audit
from tfzoo.targets.myriad.blobs import Blobs, Checked
from tfzoo.targets.myriad.compiler import Compiler, device_options
from tfzoo.targets.myriad.extract import name_uniquely
from tfzoo.targets.myriad.lower import lower, too_new_for_host
from tfzoo.targets.myriad.options import MyriadOptions
from tfzoo.targets.myriad.partition import Part, Placement
from tfzoo.targets.myriad.precautions import against_overflow
from tfzoo.targets.myriad.shapes import build_static
from tfzoo.targets.myriad.simplify import simplify
from tfzoo.targets.openvino.nodes import Model, fold_constants, kind
from tfzoo.tasks import registry as tasks
from tfzoo.verification.check import tolerance_for


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    target = MyriadOptions.of(config.target)
    options = device_options(target)
    build = model_optimizer.build if target.uses_model_optimizer else build_static
    converted = build(frozen, config)
    sequence = window.fit(frozen, config, converted)
    model, inputs = converted.model, converted.inputs
    fixes = converted.fixes + _adapt_layers(model, frozen.output_names)
    placement = _placement(model, target.host)

    def partition() -> tuple[list[Part], list[Part]]:
        parts = memory.fit(placement, target.device_memory_mb, target.streams)
        if not (device := [part for part in parts if part.on_device]):
            raise report.nothing_on_device(placement, inputs)
        return parts, device

    _, device = partition()
    chosen = calibration.choose(frozen, config, inputs)
    sample = chosen.samples[0]
    if sequence and len(model.get_parameters()) > len(sample):
        sample = sample | {FRAME_COUNT: np.array([sequence.frames], np.int32)}
    feeds = list(sample.values())
    runs = [list((sample | each).values()) for each in (*chosen.samples, *chosen.widened)]
    measured = ranges.measure(model, device, runs)
    peaks, doubts = calibration.peaks_to_guard(chosen, measured, device, target.fp16_overflow)
    peaks, rescaled = fp16.protect(placement, device, peaks, target.fp16_overflow)
    chain.name_outputs(model, frozen.output_names)
    name_uniquely(model)

    parts, device = partition()
    by_element = config.model.compare == tasks.BY_ELEMENT
    audit = Audit(model, feeds, to_the_end=by_element) if config.verify.enabled else None
    tolerance = tolerance_for(frozen, config, "float16")
    compiler = Compiler(config)
    blobs = Blobs(placement, compiler, against_overflow(device, peaks), audit, tolerance)
    checked: list[Checked] | None = None
    if target.compile and toolchain.platform_has_toolchain():
        while (checked := blobs.compile(device)) is None:
            parts, device = partition()
        part_options = [each.compiled.options for each in checked]
        findings = [each.finding for each in checked if each.finding]
    else:
        part_options = [options | blobs.precautions.options(part) for part in device]
        findings = [audit.of_rounding(part) for part in device] if audit else []

    compiled = [each.compiled.blob for each in checked or ()]
    entries = chain.write_parts(model, parts, part_options, compiled, folder)
    assessment = fp16.assess(device, peaks, findings)
    section = report.section(placement, parts, compiled, measured[0].macs, target, assessment)
    recipe = chain.recipe(model, entries, list(sample), frozen.output_names)
    if sequence:
        recipe["window"] = asdict(sequence)
    notes = _notes(model, frozen.inputs, inputs, target.compile and not compiled) + converted.notes
    notes += report.mend_notes(blobs.mends) + report.eviction_notes(placement)
    return Artifact(
        recipe,
        inputs,
        fixes=fixes + rescaled + report.precaution_fixes(blobs.precautions, device),
        sections={"myriad": asdict(section)},
        notes=notes + fp16.warnings(assessment),
        doubts=doubts,
        verify_on=EMULATOR if compiled else None,
        provisional=compiler.left_unfinished,
    )


def _adapt_layers(model: Model, outputs: list[str]) -> list[Fix]:
    """Rewrites the layers for the old compiler, and returns the repairs that this took."""
    fold_constants(model)
    lower(model)
    simplify(model)
    repairs = faults.avoid(model)
    chain.name_outputs(model, outputs)
    name_uniquely(model)
    return repairs


def _placement(model: Model, host_patterns: list[str]) -> Placement:
    placement = Placement(model)
    ends = ("Constant", "Parameter", "Result")
    layers = {n.get_friendly_name(): n for n in model.get_ordered_ops() if kind(n) not in ends}
    for pattern in host_patterns:
        if not (names := [name for name in layers if fnmatchcase(name, pattern)]):
            raise TfzooError(
                f"target.host: no layer matches {pattern!r}. Layers are named as in the result's "
                f".xml files, and * matches any text.{did_you_mean(pattern, layers)}"
            )
        placement.reasons |= {layers[name]: "target.host names it" for name in names}
    return placement


def _notes(model: Model, source: list[Input], inputs: list[Input], wanted_blob: bool) -> list[str]:
    notes = []
    pairs = zip(source, inputs, strict=True)
    if fixed := [f"{new.tensor} {new.shape}" for old, new in pairs if old.shape != new.shape]:
        notes.append(f"The device needs static shapes, so this result takes {listing(fixed)}.")
    if too_new := too_new_for_host(model):
        notes.append(f"OpenVINO 2022.3 cannot read a host part, which holds {listing(too_new)}.")
    if wanted_blob:
        notes.append(
            f"No blob was made: tfzoo has no Myriad compiler for {platform.system()} on "
            f"{platform.machine()}. Run this command on x86-64 Linux, or give each device_*.xml "
            "to OpenVINO 2021.4's `compile_tool -d MYRIAD`."
        )
    return notes
