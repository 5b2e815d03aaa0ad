"""Saves OpenVINO models, and ends the chain in which `tfzoo.load` runs them."""

from pathlib import Path
from typing import Any

from tfzoo.graph.openvino import Model
from tfzoo.lowering.draft import HostStep
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.openvino import reason_of
from tfzoo_runtime.ov import ov

_HOST_FILE = "after_search.xml"


def save(model: Model, xml: Path, version: str = "IR_V11") -> None:
    try:
        ov.serialize(model, str(xml), str(xml.with_suffix(".bin")), version)
    except RuntimeError as error:
        raise TfzooError(
            f"{xml.name} could not be written: {reason_of(error)} "
            "Check that the disk has room, or choose another folder."
        ) from error


def with_host_steps(
    recipe: dict[str, Any], steps: list[HostStep], outputs: list[str], folder: Path
) -> dict[str, Any]:
    """Returns the recipe with these steps after its parts, and with the source's outputs."""
    values, parts = recipe["inputs"] | recipe["outputs"], list(recipe["parts"])
    for step in steps:
        if isinstance(step.op, str):
            part = {"op": step.op, "options": step.options}
        else:
            save(step.op, folder / _HOST_FILE)
            part = {"model": _HOST_FILE}
        read, made = [values[name] for name in step.inputs], list(step.outputs.values())
        parts.append(part | {"place": "host", "inputs": read, "outputs": made})
        values |= step.outputs
    return recipe | {"parts": parts, "outputs": {name: values[name] for name in outputs}}
