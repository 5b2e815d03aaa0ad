"""Writes the IR, which the engine runs as a chain of one part."""

from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.frozen import FrozenModel
from tfzoo.targets.base import Artifact
from tfzoo.targets.openvino import source

_FILE = "model.xml"


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    converted = source.build(frozen, config, frozen.inputs, for_device=False)
    source.save(converted.model, folder / _FILE)
    inputs, outputs = [port.tensor for port in frozen.inputs], frozen.output_names
    runtime = {
        "inputs": {name: name for name in inputs},
        "outputs": {name: name for name in outputs},
        "parts": [{"model": _FILE, "place": "device", "inputs": inputs, "outputs": outputs}],
    }
    return Artifact(runtime, converted.inputs, fixes=converted.fixes, notes=converted.notes)
