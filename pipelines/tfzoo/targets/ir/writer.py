"""Writes the IR, which the engine runs as a chain of one part."""

from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.detector.reports import notes_on_open_sizes
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets.base import Artifact
from tfzoo.targets.openvino import source
from tfzoo.targets.portable.options import ShapeOptions
from tfzoo.targets.portable.shapes import inputs_for

FILE = "model.xml"


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    static = ShapeOptions.of(config.target).static_shapes
    converted = source.build(frozen, config, inputs_for(frozen, config), False, static)
    if static:
        layers = converted.model.get_ordered_ops()
        dynamic = [n for n in layers if any(out.partial_shape.is_dynamic for out in n.outputs())]
        converted.notes += notes_on_open_sizes([n.get_friendly_name() for n in dynamic[:1]])
    source.save(converted.model, folder / FILE)
    inputs, outputs = [port.tensor for port in frozen.inputs], frozen.output_names
    runtime = {
        "inputs": {name: name for name in inputs},
        "outputs": {name: name for name in outputs},
        "parts": [{"model": FILE, "place": "device", "inputs": inputs, "outputs": outputs}],
    }
    return Artifact(runtime, converted.inputs, fixes=converted.fixes, notes=converted.notes)
