"""Compiles models as tfzoo would, many in one process, and stores the blobs compressed."""

import json
import tempfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.graph import Graph
from tfzoo.graph.openvino import Model
from tfzoo.lowering.draft import Lowered, run
from tfzoo.lowering.myriad import old_opsets
from tfzoo.lowering.myriad.device_form import device_form
from tfzoo.lowering.myriad.extract import name_layers, to_fp16
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.lowering.myriad.partition import Placement
from tfzoo.lowering.openvino.convert import _optimise
from tfzoo.passes.base import Pass
from tfzoo.targets.myriad import compile_script, writer
from tfzoo.targets.myriad.compiler import _WITHOUT_DEVICE, COMPILER, device_options
from tfzoo.targets.openvino_files import save
from tfzoo_runtime.blob.file import SIGNATURE, Blob

_AT_ONCE = 6
_COMPILE_ALL = """
import runpy, sys
compile_one = runpy.run_path(sys.argv[1])["main"]
for xml in sys.argv[3:]:
    compile_one(xml, xml + ".cache", sys.argv[2])
"""
Writer = Callable[[Path], None]  # writes an IR to this .xml


def save_as_intel(model: Model, xml: Path) -> None:
    """Writes the model as Intel's own converter would, with none of tfzoo's cures."""
    lowered = _lowered(model, [old_opsets.use, name_layers])
    to_fp16(lowered)
    save(lowered, xml, "IR_V10")


def save_as_tfzoo(model: Model, target: MyriadOptions, xml: Path) -> None:
    """Writes the IR that tfzoo makes of a model that has just left OpenVINO's frontend."""
    lowered = _lowered(model, writer.PASSES[writer.PASSES.index(old_opsets.use) :])
    (part,) = (part for part in Placement(lowered, {}).partition() if part.on_device)
    save(device_form(lowered, part, [], target.slices)[0], xml, "IR_V10")


def _lowered(model: Model, passes: Sequence[Pass]) -> Model:
    _optimise(model)
    outputs = [f"output_{number}" for number in range(len(model.outputs))]
    draft = Lowered(Graph(), [], outputs, None, Config(target=MyriadOptions()), model=model)
    return run(passes, draft).draft.model


def compile_missing(writers: Mapping[str, Writer], target: MyriadOptions, store: Path) -> None:
    """Stores a blob under each name that has none. One that the compiler refuses is empty."""
    store.mkdir(parents=True, exist_ok=True)
    options = device_options(target) | _WITHOUT_DEVICE
    request = json.dumps({"options": options, "u8_inputs": [], "graph": None})
    missing = [name for name in writers if not (store / name).exists()]
    for start in range(0, len(missing), _AT_ONCE):
        names = missing[start : start + _AT_ONCE]
        with tempfile.TemporaryDirectory(dir=store.resolve()) as scratch:
            files = {name: Path(scratch, f"{number}.xml") for number, name in enumerate(names)}
            for name, xml in files.items():
                writers[name](xml)
            script = ["-I", "-c", _COMPILE_ALL, compile_script.__file__, request]
            COMPILER.run([*script, *map(str, files.values())])
            for name, xml in files.items():
                made = b"".join(path.read_bytes() for path in Path(f"{xml}.cache").glob("*.blob"))
                (store / name).write_bytes(made and zlib.compress(made[made.index(SIGNATURE) :], 1))


def stored_blob(path: Path) -> Blob | None:
    content = path.read_bytes()
    return Blob(zlib.decompress(content)) if content else None
