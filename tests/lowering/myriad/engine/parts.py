"""OpenVINO layers as one device part, in its plain form and in that for the engine."""

from dataclasses import dataclass

import numpy as np

from tfzoo.config.schema import Config
from tfzoo.graph.openvino import kind, producers, shape
from tfzoo.graph.walk import reachable
from tfzoo.lowering.myriad.device_form import device_form
from tfzoo.lowering.myriad.extract import extract, name_uniquely, value_name
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.lowering.myriad.partition import Part
from tfzoo.targets.myriad.compiler import Compiler
from tfzoo.targets.openvino_files import save
from tfzoo_runtime.blob import Blob, Emulator
from tfzoo_runtime.emulated import blob_runner
from tfzoo_runtime.openvino import compile_for_cpu
from tfzoo_runtime.ov import ops, ov

_ENDS = ("Constant", "Parameter", "Result")


@dataclass
class Rewritten:
    """`labelled` has each output under a name that says how it was made."""

    labelled: dict

    def __post_init__(self):
        for label, node in self.labelled.items():
            node.set_friendly_name(label)
        ends = list(self.labelled.values())
        fed = [node for node in reachable(ends, producers) if kind(node) == "Parameter"]
        source = self._source = ov.Model(list(map(ops.result, ends)), fed)
        name_uniquely(source)
        self.part = Part(True, [n for n in source.get_ordered_ops() if kind(n) not in _ENDS])
        self.model, self.fixes = device_form(source, self.part, (), MyriadOptions().slices)
        rng = np.random.default_rng(0)
        self._feeds = [np.float32(rng.uniform(-1, 1, shape(v))) for v in self.part.inputs]
        self._expected = compile_for_cpu(extract(source, self.part))(self._feeds)

    def layers(self, *ops):
        return [node for node in self.model.get_ordered_ops() if kind(node) in ops]

    def wrong_on_the_cpu(self):
        return self._wrong(compile_for_cpu(self.model)(self._feeds))

    def compile(self, folder):
        """Returns the blob's emulator, and the outputs that it gets wrong."""
        save(self.model, folder / "part.xml", "IR_V10")
        config = Config(target=MyriadOptions(name="ir_myriad"), cache=str(folder / "cache"))
        blob = Compiler(config).compile(folder / "part.xml", [], {}, overlap=False).blob
        emulator = Emulator(Blob(blob), as_in_ir=True)
        ports = (list(map(value_name, each)) for each in (self.part.inputs, self.part.outputs))
        return emulator, self._wrong(blob_runner(emulator, *ports)(self._feeds))

    def _wrong(self, results):
        return [
            value_name(value)
            for value, actual, wanted in zip(
                self.part.outputs, results, self._expected, strict=True
            )
            if actual.shape != wanted.shape
            or not np.abs(np.float32(actual) - wanted).max() <= 5e-3 * np.abs(wanted).max()
        ]
