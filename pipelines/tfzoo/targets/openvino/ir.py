"""The `ir` target: one float32 IR for current OpenVINO."""

from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.frozen import FrozenModel
from tfzoo.targets.openvino import source
from tfzoo.targets.written import Written

_FILE = "model.xml"


def write(frozen: FrozenModel, config: Config, folder: Path) -> Written:
    converted = source.build(frozen, config, frozen.inputs)
    source.save(converted.model, folder / _FILE)
    inputs, outputs = [port.tensor for port in frozen.inputs], frozen.output_names
    runtime = {
        "engine": "openvino",
        "inputs": {name: name for name in inputs},
        "outputs": {name: name for name in outputs},
        "parts": [{"model": _FILE, "place": "device", "inputs": inputs, "outputs": outputs}],
    }
    return Written(runtime, converted.inputs, fixes=converted.fixes, notes=converted.notes)
