"""From a frozen model to device parts, blobs and host parts."""

import platform
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from tfzoo.checking.check import tolerance_for
from tfzoo.config.schema import Config
from tfzoo.display import console
from tfzoo.graph.openvino import Model, walk
from tfzoo.lowering import decoding, eight_bit, rules
from tfzoo.lowering.draft import lower
from tfzoo.lowering.myriad import (
    calibration,
    device_form,
    extract,
    faults,
    fp16,
    loops,
    old_opsets,
    quantisation,
    simplify,
    static_model,
    steps,
    window,
)
from tfzoo.lowering.myriad.camera import folding, masks
from tfzoo.lowering.myriad.camera.inputs import take_one_picture
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.lowering.openvino import host_steps
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets import model_optimizer
from tfzoo.targets.base import Artifact
from tfzoo.targets.myriad import chain, report
from tfzoo.targets.myriad.compile_command import compile_commands
from tfzoo.targets.myriad.compiler import device_options
from tfzoo.targets.myriad.plan import Plan, Planner, is_named, placement_of
from tfzoo.targets.myriad.stage_names import source_names
from tfzoo.targets.openvino_files import with_host_steps
from tfzoo_runtime.blob.by_layer import write_names
from tfzoo_runtime.errors import TfzooError, did_you_mean, listing
from tfzoo_runtime.model import EMULATOR
from tfzoo_runtime.ports import Input
from tfzoo_runtime.window import FRAME_COUNT

_HUGE_BATCH = 512
_AMPLE_SHARE = 0.9  # of the work on the device, past which fixing a size is not worth advising
PASSES = (
    decoding.cut(),
    eight_bit.to_floats,
    take_one_picture,
    quantisation.stop_rounding,
    host_steps.cut_strings,
    host_steps.cut_searches,
    rules.decompose("myriad"),
    model_optimizer.convert,
    loops.convert,
    static_model.convert,
    host_steps.squeeze_open_axes,
    folding.take_frames,
    window.fit,
    old_opsets.use,
    simplify.simplify,
    masks.give_planes,
    *faults.PASSES,
    steps.give_constants_a_layer,
    extract.name_layers,
)


def write(
    whole: FrozenModel, config: Config, folder: Path, may_mend: frozenset[str] | None = None
) -> Artifact:
    """With `may_mend`, a blob that is wrong at any other layer is left as it is."""
    target = MyriadOptions.of(config.target)
    device_options(target)  # refuses impossible ones before any work
    lowering = lower(PASSES, whole, config)
    lowered, reasons = lowering.draft, [note.text for note in lowering.journal.notes]
    frozen, model, inputs = lowered.frozen, lowered.model, lowered.inputs
    _warn_of_a_huge_batch(inputs)
    if may_mend is None:  # a cut may lack the layers that are named
        _check_patterns(model, target.host)
    placement = placement_of(model, target.host)
    if not steps.stepped_loops(model) and not any(p.on_device for p in placement.partition()):
        raise report.nothing_on_device(placement, inputs, reasons)

    chosen = calibration.choose(frozen, config, inputs)
    sample = chosen.samples[0]
    if (sequence := lowered.runtime.get("window")) and len(model.get_parameters()) > len(sample):
        sample = sample | {FRAME_COUNT: np.array([sequence["frames"]], np.int32)}
    runs = [list((sample | each).values()) for each in (*chosen.samples, *chosen.widened)]
    tolerance = tolerance_for(frozen, config, "float16")
    planner = Planner(config, chosen, tolerance, may_mend)
    planner.compiler.on_start = lambda: whole.use_idle_core(inputs)
    plan = Plan(placement)
    lowering.run([planner.as_pass(plan, runs)])
    if not (device := list(plan.device_parts())):
        advice = [chosen.advice()] if chosen.guessed and placement.evicted else []
        raise report.nothing_on_device(placement, inputs, reasons + advice)

    recipe = chain.write(plan, list(sample), frozen.output_names, folder)
    plans, compiled = plan.with_steps(), device[0].blob is not None
    lowering.run([device_form.listing([fixes for each in plans for fixes in each.fixes])])
    peaks = {value: peak for each in plans for value, peak in each.peaks.items()}
    findings = [each.finding for each in device if each.finding]
    assessment = fp16.assess([each.part for each in device], peaks, findings)
    section = report.section(plan, target, assessment)
    for planned, written in zip(device, section.parts, strict=True):
        if written.blob:
            names = source_names(planned.part, planned.layers, frozen.graph)
            write_names(folder / written.blob, names)
    notes = _notes(model, frozen.inputs, inputs) + [note.text for note in lowering.journal.notes]
    if section.device_mac_share < _AMPLE_SHARE:
        notes += report.open_size_notes(placement, inputs)
    if target.compile and not compiled:
        notes.append(_no_blob(compile_commands(section.parts, recipe)))
    if target.camera and not frozen.detector:
        notes += report.camera_notes(section, target.image.dtype)
    for each in plans:
        notes += report.mend_notes(each.mends) + report.eviction_notes(each.placement)
    doubts = chosen.doubts([each.unfit for each in plans]) + fp16.doubts(assessment, tolerance)
    return Artifact.of(
        lowering,
        with_host_steps(recipe, lowered.host_steps, whole.output_names, folder),
        sections={"myriad": asdict(section)},
        notes=notes,
        doubts=lowering.journal.doubts + doubts,
        verify_on=EMULATOR if compiled else None,
        provisional=planner.compiler.left_unfinished,
        write_alike=partial(write, may_mend=frozenset(planner.mended)),
    )


def _warn_of_a_huge_batch(inputs: list[Input]) -> None:
    """Says it at once, since the compiler may then work for many minutes."""
    batch, *others = {port.shape[0] for port in inputs if port.shape} or {1}
    is_table = any(len(port.shape or ()) > 1 for port in inputs)
    if batch >= _HUGE_BATCH and is_table and not others:
        console.say(
            f"The model takes {batch} samples at once, so the compiler may need very long. "
            "If one at a time will do, stop and add model.batch_size=1."
        )


def _check_patterns(model: Model, host_patterns: list[str]) -> None:
    for pattern in host_patterns:
        if not any(is_named(node, [pattern]) for node in walk(model)):
            names = [node.get_friendly_name() for node in walk(model) if is_named(node, ["*"])]
            raise TfzooError(
                f"target.host: no layer matches {pattern!r}. Layers are named as in the result's "
                f".xml files, and * matches any text.{did_you_mean(pattern, names)}"
            )


def _notes(model: Model, source: list[Input], inputs: list[Input]) -> list[str]:
    notes = []
    pairs = zip(source, inputs, strict=True)
    if fixed := [f"{new.tensor} {new.shape}" for old, new in pairs if old.shape != new.shape]:
        notes.append(f"The device needs static shapes, so this result takes {listing(fixed)}.")
    if too_new := old_opsets.too_new_for_host(model):
        notes.append(f"OpenVINO 2022.3 cannot read a host part, which holds {listing(too_new)}.")
    return notes


def _no_blob(commands: list[str]) -> str:
    others = " README.md has the other parts' commands." if len(commands) > 1 else ""
    return (
        f"No blob was made: tfzoo has no Myriad compiler for {platform.system()} on "
        f"{platform.machine()}. Convert on x86-64 Linux, or run this in the result's folder with "
        f"OpenVINO 2022.3: `{commands[0]}`.{others}"
    )
