"""Writes the parts, and the recipe by which `tfzoo.load` chains them."""

from itertools import count
from pathlib import Path
from typing import Any

from tfzoo.ov import ops
from tfzoo.targets.myriad.blobs import save_device_part
from tfzoo.targets.myriad.extract import extract, name_constants, value_name
from tfzoo.targets.myriad.partition import Part
from tfzoo.targets.openvino.nodes import Model, integers, is_constant, keep_on_host, kind
from tfzoo.targets.openvino.source import save


def name_outputs(model: Model, outputs: list[str]) -> None:
    """A blob's output has its layer's name, so give that layer the source's name for it.

    A constant output gets a layer, because parts are made of layers.
    """
    for result, tensor in zip(model.get_results(), outputs, strict=True):
        value = result.input_value(0)
        if is_constant(value):
            copy = keep_on_host(ops.reshape(value, integers(list(value.get_shape())), False))
            result.input(0).replace_source_output(copy.output(0))
        producer = result.input_value(0).get_node()
        keeps_name = kind(producer) in ("DetectionOutput", "Parameter")
        if not keeps_name and producer.get_output_size() == 1:
            producer.set_friendly_name(tensor.removesuffix(":0"))


def file_stems(parts: list[Part]) -> list[str]:
    """Returns each part's file name without a suffix, such as `device_0` or `host_1`."""
    numbers = {"device": count(), "host": count()}
    return [f"{part.place}_{next(numbers[part.place])}" for part in parts]


def write_parts(
    model: Model, parts: list[Part], options: list[dict[str, str]], blobs: list[bytes], folder: Path
) -> list[dict[str, Any]]:
    """Returns the parts' entries in `model.json`. There are options for each device part, and a
    blob for each or for none."""
    entries = []
    remaining_options, remaining_blobs = iter(options), iter(blobs)
    for part, stem in zip(parts, file_stems(parts), strict=True):
        xml = folder / f"{stem}.xml"
        entry: dict[str, Any] = {
            "model": xml.name,
            "place": part.place,
            "inputs": list(map(value_name, part.inputs)),
            "outputs": list(map(value_name, part.outputs)),
        }
        if part.on_device:
            save_device_part(model, part, xml)
            entry |= {"calls": part.calls, "myriad_options": next(remaining_options)}
            if blobs:
                xml.with_suffix(".blob").write_bytes(next(remaining_blobs))
        else:
            cut = extract(model, part)
            name_constants(cut)
            save(cut, xml)
        entries.append(entry)
    return entries


def recipe(
    model: Model, entries: list[dict[str, Any]], inputs: list[str], outputs: list[str]
) -> dict[str, Any]:
    fed = (value_name(parameter.output(0)) for parameter in model.get_parameters())
    fetched = (value_name(result.input_value(0)) for result in model.get_results())
    return {
        "engine": "openvino",
        "inputs": dict(zip(inputs, fed, strict=True)),
        "outputs": dict(zip(outputs, fetched, strict=True)),
        "parts": entries,
    }
