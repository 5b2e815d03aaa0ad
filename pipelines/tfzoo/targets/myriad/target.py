"""From a frozen model to device parts, blobs and host parts."""

import platform
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.errors import TfzooError, did_you_mean, listing
from tfzoo.frozen import FrozenModel
from tfzoo.ports import Input
from tfzoo.runtime.window import FRAME_COUNT
from tfzoo.targets.base import Artifact
from tfzoo.targets.myriad import chain, fp16, memory, ranges, report, toolchain, window
from tfzoo.targets.myriad.blobs import Blobs
from tfzoo.targets.myriad.compiler import NO_OVERLAP, Compiler, describe, device_options
from tfzoo.targets.myriad.extract import name_uniquely
from tfzoo.targets.myriad.lower import lower, too_new_for_host
from tfzoo.targets.myriad.options import MyriadOptions
from tfzoo.targets.myriad.partition import Part, Placement
from tfzoo.targets.myriad.shapes import build_static
from tfzoo.targets.myriad.simplify import simplify
from tfzoo.targets.openvino.nodes import Model, fold_constants, kind


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    target = MyriadOptions.of(config.target)
    options = device_options(target)
    converted = build_static(frozen, config)
    sequence = window.fit(frozen, config, converted)
    model, inputs = converted.model, converted.inputs
    placement = _prepare(model, frozen.output_names, target.host)

    def partition() -> tuple[list[Part], list[Part]]:
        parts = memory.fit(placement, target.device_memory_mb, target.streams)
        if not (device := [part for part in parts if part.on_device]):
            raise report.nothing_on_device(placement, inputs)
        return parts, device

    _, device = partition()
    made = open_dataset(frozen, config).sample(0, inputs)
    if sequence and len(model.get_parameters()) > len(made):
        made[FRAME_COUNT] = np.array([sequence.frames], np.int32)
    feeds = list(made.values())
    measured = ranges.measure(model, device, feeds)
    peaks, rescaled = fp16.protect(placement, device, measured.peaks, target.fp16_overflow)
    chain.name_outputs(model, frozen.output_names)
    name_uniquely(model)

    parts, device = partition()
    blobs = None
    if target.compile and toolchain.platform_has_toolchain():
        compiling = Blobs(placement, Compiler(config))
        while (blobs := compiling.compile(device)) is None:
            parts, device = partition()

    entries = chain.write_parts(model, parts, options, folder)
    on_device = [entry for entry in entries if entry["place"] == "device"]
    described = []
    for index, (part, entry) in enumerate(zip(device, on_device, strict=True)):
        file, blob = entry["model"], blobs[index] if blobs else None
        if blob:
            (folder / file).with_suffix(".blob").write_bytes(blob)
            if describe(blob)["stages"] > target.overlap_stages:
                entry["myriad_options"] = options | NO_OVERLAP
        described.append(report.device_part(part, file, blob, target.streams))
    host_parts = len(parts) - len(device)
    section = report.section(placement, described, host_parts, measured.macs, target.shaves)
    section["fp16"] = fp16.assess(model, device, peaks, feeds if config.verify.enabled else None)
    notes = _notes(model, frozen.inputs, inputs, target.compile and not blobs) + converted.notes
    recipe = chain.recipe(model, entries, list(made), frozen.output_names)
    if sequence:
        recipe["window"] = asdict(sequence)
    return Artifact(
        recipe,
        inputs,
        fixes=converted.fixes + rescaled,
        sections={"myriad": section},
        notes=notes + report.eviction_notes(placement) + fp16.warnings(section["fp16"]),
    )


def _prepare(model: Model, outputs: list[str], host_patterns: list[str]) -> Placement:
    fold_constants(model)
    lower(model)
    simplify(model)
    chain.name_outputs(model, outputs)
    name_uniquely(model)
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
