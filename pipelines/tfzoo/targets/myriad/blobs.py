"""Compiles the device parts, checks each blob on the emulator, and mends what goes wrong."""

import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from tfzoo.display import console
from tfzoo.graph.openvino import Model, Node, is_float, kind, shape
from tfzoo.lowering.myriad import engine
from tfzoo.lowering.myriad.audit import Audit, PartAudit
from tfzoo.lowering.myriad.checkpoints import before_selection
from tfzoo.lowering.myriad.device_form import Fixes, device_form
from tfzoo.lowering.myriad.extract import value_name
from tfzoo.lowering.myriad.partition import Part, Placement
from tfzoo.targets.myriad import plain_forms
from tfzoo.targets.myriad.compiler import Compiled, Compiler, OutOfTime, Refusal
from tfzoo.targets.myriad.precautions import Precautions, safe_forms
from tfzoo.targets.openvino_files import save
from tfzoo_runtime.blob import BlobError
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ov import ov

_MOST_TIME_OUTS = 12  # each costs the whole time limit
_MOST_BLAMED = 24  # each costs a search through the part
# Rounding errors gather slowly. A layer that makes the error this many times as large is at fault.
_JUMP = 3.0
_ROUNDING_SPREAD = 1.5  # between the errors of two right forms of one part


def u8_inputs(part: Part) -> list[str]:
    return [value_name(value) for value in part.inputs if value.get_element_type() == ov.Type.u8]


@dataclass(frozen=True)
class Checked:
    compiled: Compiled
    finding: PartAudit | None  # None where verification is off

    @property
    def error(self) -> float:
        return self.finding.error if self.finding else 0.0


@dataclass(frozen=True)
class Mend:
    """A layer that the blob got wrong, and what was done about it."""

    layer: str
    op: str
    error: float
    cure: str


class Blobs:
    def __init__(
        self,
        placement: Placement,
        compiler: Compiler,
        precautions: Precautions,
        audit: Audit | None,
        tolerance: float,
        may_mend: frozenset[str] | None,
    ) -> None:
        self._may_mend = may_mend  # the names of layers; None for any
        self.mended: set[str] = set()
        self._placement, self._compiler = placement, compiler
        self._audit, self._tolerance = audit, tolerance
        self._time_outs = self._blamed = 0
        self.precautions = precautions
        self.mends: list[Mend] = []
        self.reverted: list[Node] = []  # the layers whose rewrites the compiler failed on

    def compile(self, parts: list[Part]) -> list[Checked] | None:
        """Returns each part's blob; or None, after a change, when it is time to partition anew."""
        if self._audit:
            self._audit.prepare(parts)
        blobs = []
        for part in console.progress(parts, "compiling"):
            outcome = self._attempt(part, self.precautions)
            if not _is_within(outcome, self._tolerance / 2) and self._revert(part, outcome):
                outcome = self._attempt(part, self.precautions)
            if isinstance(outcome, Refusal):
                self._placement.evict(*self._refused_layer(part, outcome))
                return None
            # Half, since verification runs on other inputs, and all the parts in a row.
            if outcome.error > self._tolerance / 2 and self._mend(part, outcome.error):
                return None
            blobs.append(outcome)
        return blobs

    def _form(self, part: Part, precautions: Precautions) -> tuple[Model, Fixes]:
        plain = precautions.left_as_they_are
        return device_form(self._placement.model, part, plain, self._compiler.cmx_slices)

    def _attempt(
        self, part: Part, precautions: Precautions, whole: Part | None = None
    ) -> Checked | Refusal:
        """With `whole`, the part is only a trial of that one's first layers."""
        with tempfile.TemporaryDirectory(prefix="tfzoo-") as folder:
            xml = Path(folder, "part.xml")
            cut, _ = self._form(part, precautions)
            save(cut, xml, "IR_V10")
            options = precautions.options(whole or part)
            try:
                compiled = self._compiler.compile(xml, u8_inputs(part), options, whole is None)
            except Refusal as refusal:
                self._time_outs += isinstance(refusal, OutOfTime)
                if self._time_outs > _MOST_TIME_OUTS:
                    raise TfzooError(
                        f"Again and again, {refusal}. Raise it, or choose a smaller input."
                    ) from refusal
                return refusal
        try:
            finding = self._audit.of_blob(part, compiled.blob, whole) if self._audit else None
        except BlobError as error:
            reason = str(error).partition(". ")[0]
            return Refusal(f"the emulator cannot check what the compiler makes of it ({reason})")
        return Checked(compiled, finding)

    def _revert(self, part: Part, outcome: Checked | Refusal) -> bool:
        """Returns whether rewrites for the engine were at fault. Their layers are then plain."""

        def attempt(plain: list[Node]) -> Checked | Refusal:
            return self._attempt(part, self.precautions | Precautions(plain=frozenset(plain)), part)

        _, fixes = self._form(part, self.precautions)
        names = {name for fix in engine.DETAILS for name in fixes.get(fix, ())}
        rewritten = [node for node in part.nodes if node.get_friendly_name() in names]
        if isinstance(outcome, Checked) and not any(map(self._is_mendable, rewritten)):
            return False
        if not rewritten or isinstance(plain := attempt(part.nodes), Refusal):
            return False
        limit = max(self._tolerance / 2, plain.error * _ROUNDING_SPREAD)
        if _is_within(outcome, limit):
            return False
        found = None
        if not isinstance(outcome, OutOfTime):  # or each trial could take the whole time limit
            found = plain_forms.at_fault(rewritten, lambda each: _is_within(attempt(each), limit))
        self.reverted += found or rewritten
        self.mended.update(layer.get_friendly_name() for layer in found or rewritten)
        self.precautions |= Precautions(plain=frozenset(found or part.nodes))
        return True

    def _refused_layer(self, part: Part, refusal: Refusal) -> tuple[Node, str]:
        """Returns the layer that the compiler refuses, and the reason.

        If the message names none, bisection finds the shortest prefix of the part that is refused.
        """
        words = set(re.split(r"[\s\"']+", str(refusal)))
        # A name that is only an op's could be the message's word for the layer's type.
        named = [n for n in part.nodes if n.get_friendly_name() in words - {kind(n)}]
        if len(named) == 1:
            return named[0], str(refusal)
        prefixes = _prefixes(part, part.nodes)
        accepted, refused = -1, len(prefixes) - 1
        while refused - accepted > 1:
            middle = (accepted + refused) // 2
            outcome = self._attempt(prefixes[middle], self.precautions, part)
            if isinstance(outcome, Refusal):
                refused, refusal = middle, outcome
            else:
                accepted = middle
        return prefixes[refused].nodes[-1], str(refusal)

    def _mend(self, part: Part, error: float) -> bool:
        """Tries safe forms of the first wrong layer, and then the host. Returns whether anything
        changed."""
        self._blamed += 1
        if self._blamed > _MOST_BLAMED or not (found := self._first_wrong(part, error)):
            return False
        prefix, error_there = found
        layer = prefix.nodes[-1]
        if not self._is_mendable(layer):
            return False
        for precautions, cure in safe_forms(layer):
            tried = self.precautions | precautions
            if tried.options(part) == self.precautions.options(part):
                continue
            outcome = self._attempt(prefix, tried, part)
            if isinstance(outcome, Checked) and outcome.error * _JUMP < error_there:
                self.precautions = tried
                self.mended.add(layer.get_friendly_name())
                self.mends.append(Mend(layer.get_friendly_name(), kind(layer), error_there, cure))
                return True
        if error <= self._tolerance:
            return False
        self.mended.add(layer.get_friendly_name())
        self._placement.evict(layer, f"in the blob it {describe_error(error_there)}")
        return True

    def _is_mendable(self, layer: Node) -> bool:
        return self._may_mend is None or layer.get_friendly_name() in self._may_mend

    def _first_wrong(self, part: Part, error: float) -> tuple[Part, float] | None:
        """Returns the shortest prefix of the part that already has much of its error, and that
        prefix's own error. Returns None where the error only grew layer by layer."""
        prefixes = _prefixes(part, before_selection(part))
        limit = min(error, self._tolerance * 2) / 2
        right, wrong, error_before = -1, len(prefixes) - 1, 0.0
        while wrong - right > 1:
            middle = (right + wrong) // 2
            outcome = self._attempt(prefixes[middle], self.precautions, part)
            if isinstance(outcome, Refusal):
                del prefixes[middle]
                wrong -= 1
            elif outcome.error > limit:
                wrong, error = middle, outcome.error
            else:
                right, error_before = middle, outcome.error
        return (prefixes[wrong], error) if prefixes and error > _JUMP * error_before else None


def _is_within(outcome: Checked | Refusal, limit: float) -> bool:
    return isinstance(outcome, Checked) and outcome.error <= limit


def describe_error(error: float) -> str:
    if error == float("inf"):
        return "gave infinities or NaN"
    return f"put a result off by {error:.1%} of its largest value"


def _prefixes(part: Part, nodes: list[Node]) -> list[Part]:
    """Returns the first layer, the first two and so on, wherever a blob can end there."""
    position = {node: index for index, node in enumerate(nodes)}
    unfit: set[int] = set()  # a blob cannot end while a scalar or a boolean is still needed
    for node in nodes:
        for value in node.input_values():
            if value.get_node() in position and not (shape(value) and is_float(value)):
                unfit.update(range(position[value.get_node()], position[node]))
    ends = (index for index in range(len(nodes)) if index not in unfit)
    return [replace(part, nodes=nodes[: index + 1]) for index in ends]
