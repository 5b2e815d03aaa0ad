"""Runs a blob's stages in turn, over memory that holds FP16 as the device's does."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tfzoo_runtime.blob.file import Blob, NotEmulated
from tfzoo_runtime.blob.memory import Memory, narrowed, widened
from tfzoo_runtime.blob.program import assemble, misfits_refused
from tfzoo_runtime.blob.stages.kind import Trace


class Emulator:
    """Takes and gives arrays by the blob's port names. FP16 outputs come back as float32.

    The arrays have their axes as the blob stores them, or with `as_in_ir` as its IR had them.
    """

    def __init__(self, blob: Blob, as_in_ir: bool = False) -> None:
        memory = Memory(blob)
        self.blob = blob
        self.program = assemble(blob, memory)
        self.inputs: dict[str, np.ndarray] = {}
        self.outputs: dict[str, np.ndarray] = {}
        for views, ports in ((self.inputs, blob.inputs), (self.outputs, blob.outputs)):
            for name, buffer in ports.items():
                tensor = memory.tensor(buffer)
                with misfits_refused(f"the port {name}"):
                    views[name] = tensor.as_in_ir() if as_in_ir else tensor.array

    def require_runnable(self) -> None:
        for instruction in self.program:
            if instruction.refusal:
                raise NotEmulated(instruction.refusal)

    def __call__(
        self, inputs: Mapping[str, np.ndarray], trace: Trace | None = None
    ) -> dict[str, np.ndarray]:
        """`trace`, where one is given, is filled in as the stages run."""
        self.require_runnable()
        # A blob with a batch describes one item, and the device runs it for each.
        batch = self.blob.header.batch
        items = {name: np.split(inputs[name], batch) for name in self.inputs}
        results = [
            self._run({name: split[item] for name, split in items.items()}, trace)
            for item in range(batch)
        ]
        return {name: np.concatenate([each[name] for each in results]) for name in self.outputs}

    def _run(self, inputs: Mapping[str, np.ndarray], trace: Trace | None) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):  # overflow is a result like any other
            for name, view in self.inputs.items():
                view[...] = inputs[name].reshape(view.shape)
            for instruction in self.program:
                if trace:
                    trace.stage = str(instruction)
                with misfits_refused(instruction):
                    values = instruction.step.compute(trace)
                    output = instruction.step.output
                    rounds = values.dtype == np.float32 and output.dtype == np.float16
                    output[...] = narrowed(values) if rounds else values
                if trace and values.dtype == np.float32:  # any other was only moved
                    trace.see(values)
        return {name: np.array(widened(view)) for name, view in self.outputs.items()}
