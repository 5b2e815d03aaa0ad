"""Writes the parts, and the recipe by which `tfzoo.load` chains them."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from tfzoo.lowering.myriad import engine
from tfzoo.lowering.myriad.device_form import device_form
from tfzoo.lowering.myriad.extract import extract, name_constants, value_name
from tfzoo.lowering.myriad.partition import Part
from tfzoo.lowering.myriad.steps import loop_feeds
from tfzoo.targets.myriad.plan import Plan
from tfzoo.targets.openvino_files import save


def write(plan: Plan, inputs: list[str], outputs: list[str], folder: Path) -> dict[str, Any]:
    """Returns the recipe for `model.json`, in which the model's ports have these names."""
    files = {place: _numbered(folder, place) for place in ("device", "host")}
    return _recipe(plan, inputs, outputs, files)


def _numbered(folder: Path, place: str) -> Iterator[Path]:
    return (folder / f"{place}_{number}.xml" for number in count())


def _recipe(
    plan: Plan, inputs: list[str], outputs: list[str], files: dict[str, Iterator[Path]]
) -> dict[str, Any]:
    model = plan.placement.model
    fed = (value_name(parameter.output(0)) for parameter in model.get_parameters())
    fetched = (value_name(result.input_value(0)) for result in model.get_results())
    return {
        "inputs": dict(zip(inputs, fed, strict=True)),
        "outputs": dict(zip(outputs, fetched, strict=True)),
        "parts": [
            _loop(plan, part, files)
            if part.nodes[0] in plan.steps
            else _write_part(plan, part, next(files[part.place]))
            for part in plan.parts
        ],
    }


def _loop(plan: Plan, part: Part, files: dict[str, Iterator[Path]]) -> dict[str, Any]:
    step, inner = plan.steps[part.nodes[0]]
    inputs = [f"input_{number}" for number in range(len(step.model.get_parameters()))]
    return {
        "place": "loop",
        "inputs": list(map(value_name, loop_feeds(step.loop, step.iterations))),
        "outputs": list(map(value_name, step.loop.outputs())),
        "turns": asdict(step.iterations),
        "step": _recipe(inner, inputs, step.output_names, files),
    }


def _write_part(plan: Plan, part: Part, xml: Path) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "model": xml.name,
        "place": part.place,
        "inputs": list(map(value_name, part.inputs)),
        "outputs": list(map(value_name, part.outputs)),
    }
    if not part.on_device:
        cut = extract(plan.placement.model, part)
        name_constants(cut)
        save(cut, xml)
        return entry
    compiled = plan.device[part.nodes[0]]
    plain = plan.precautions.left_as_they_are
    slices = int(compiled.options["MYRIAD_NUMBER_OF_CMX_SLICES"])
    cut, fixes = device_form(plan.placement.model, part, plain, slices, for_blob=False)
    save(cut, xml, "IR_V10")
    if compiled.blob:
        xml.with_suffix(".blob").write_bytes(compiled.blob)
    else:
        fixes.pop(engine.SLOPE, None)
    plan.fixes.append(fixes)
    return entry | {"calls": part.calls, "myriad_options": compiled.options}
