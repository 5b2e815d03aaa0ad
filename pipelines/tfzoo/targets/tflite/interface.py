"""What a TFLite file tells the program that opens it: names, sizes and the runtime it needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from tfzoo.targets.compatibility import loads_in
from tfzoo.targets.tflite.root import SIGNATURES, NewRoot

OLDEST_RUNTIME = b"min_runtime_version"  # an entry of a file's metadata
_FIRST_RELEASE = "1.5"


@dataclass(frozen=True)
class Interface:
    """The signature's keys and the inputs' first shapes, all in the file's order."""

    inputs: Sequence[str]
    outputs: Sequence[str]
    shapes: Sequence[Sequence[int] | None]  # None leaves the converter's

    @classmethod
    def of(cls, content: bytes) -> Interface:
        model = schema.Model.GetRootAs(content)
        main, signature = model.Subgraphs(0), model.SignatureDefs(0)
        tensors = [main.Tensors(main.Inputs(place)) for place in range(main.InputsLength())]
        return cls(
            [signature.Inputs(n).Name().decode() for n in range(signature.InputsLength())],
            [signature.Outputs(n).Name().decode() for n in range(signature.OutputsLength())],
            [[each.Shape(axis) for axis in range(each.ShapeLength())] for each in tensors],
        )

    def given_to(self, content: bytes) -> bytes:
        """Returns the file with this signature and these shapes.

        The converter and the quantiser both start each open size at 1, and programs resize their
        pictures to what they read there.
        """
        editable = bytearray(content)
        main = schema.Model.GetRootAs(editable).Subgraphs(0)
        for place, shape in enumerate(self.shapes):
            if shape:
                main.Tensors(main.Inputs(place)).ShapeAsNumpy()[:] = shape
        signature = schema.SignatureDefT()
        signature.signatureKey = "serving_default"
        signature.inputs = [_entry(key, main.Inputs(n)) for n, key in enumerate(self.inputs)]
        signature.outputs = [_entry(key, main.Outputs(n)) for n, key in enumerate(self.outputs)]
        root = NewRoot(editable)
        return root.finish({SIGNATURES: [signature.Pack(root.builder)]})


def compatibility(content: bytes) -> dict[str, Any]:
    """Returns the manifest's section, from the release that the versions of the ops call for."""
    model, declared = schema.Model.GetRootAs(content), ""
    for entry in map(model.Metadata, range(model.MetadataLength())):
        if entry.Name() == OLDEST_RUNTIME:
            declared = model.Buffers(entry.Buffer()).DataAsNumpy().tobytes().rstrip(b"\0").decode()
    return loads_in("TFLite", declared.removesuffix(".0") or _FIRST_RELEASE)


def _entry(key: str, tensor: int) -> Any:
    entry = schema.TensorMapT()
    entry.name, entry.tensorIndex = key, tensor
    return entry
