"""Compiles the device parts, and moves to the host each layer that the compiler refuses."""

import re
import tempfile
from pathlib import Path

from tfzoo import console
from tfzoo.errors import TfzooError
from tfzoo.ov import ov
from tfzoo.targets.myriad import dense
from tfzoo.targets.myriad.compiler import Compiler, OutOfTime, Refusal
from tfzoo.targets.myriad.extract import extract, name_uniquely, to_fp16, value_name
from tfzoo.targets.myriad.partition import Part, Placement
from tfzoo.targets.openvino.nodes import Model, Node, kind, rewrite
from tfzoo.targets.openvino.source import save

_MOST_TIME_OUTS = 12  # each costs the whole time limit


def save_device_part(model: Model, part: Part, xml: Path) -> None:
    cut = extract(model, part)
    if rewrite(cut, {"MatMul": dense.as_convolution}):  # only now is a split batch's size known
        name_uniquely(cut)
    to_fp16(cut)
    save(cut, xml, "IR_V10")


def u8_inputs(part: Part) -> list[str]:
    return [value_name(value) for value in part.inputs if value.get_element_type() == ov.Type.u8]


class Blobs:
    def __init__(self, placement: Placement, compiler: Compiler) -> None:
        self._placement, self._compiler = placement, compiler
        self._time_outs = 0

    def compile(self, parts: list[Part]) -> list[bytes] | None:
        """Each part's blob; or None, after evicting a layer, when it is time to partition anew."""
        blobs = []
        for part in console.progress(parts, "compiling"):
            outcome = self._attempt(part)
            if isinstance(outcome, Refusal):
                self._placement.evict(*self._culprit(part, outcome))
                return None
            blobs.append(outcome)
        return blobs

    def _attempt(self, part: Part) -> bytes | Refusal:
        with tempfile.TemporaryDirectory(prefix="tfzoo-") as folder:
            xml = Path(folder, "part.xml")
            save_device_part(self._placement.model, part, xml)
            try:
                return self._compiler.compile(xml, u8_inputs(part))
            except Refusal as refusal:
                self._time_outs += isinstance(refusal, OutOfTime)
                if self._time_outs > _MOST_TIME_OUTS:
                    raise TfzooError(
                        f"Again and again, {refusal}. Raise it, or choose a smaller input."
                    ) from refusal
                return refusal

    def _culprit(self, part: Part, refusal: Refusal) -> tuple[Node, str]:
        """The layer that the message names, or else the last of the shortest refused start."""
        words = set(re.split(r"[\s\"']+", str(refusal)))
        # A name that is only an op's could be the message's word for the layer's type.
        named = [n for n in part.nodes if n.get_friendly_name() in words - {kind(n)}]
        if len(named) == 1:
            return named[0], str(refusal)
        accepted, refused = 0, len(part.nodes)
        while refused - accepted > 1:
            middle = (accepted + refused) // 2
            outcome = self._attempt(Part(True, part.nodes[:middle], part.calls))
            if isinstance(outcome, Refusal):
                refused, refusal = middle, outcome
            else:
                accepted = middle
        return part.nodes[refused - 1], str(refusal)
