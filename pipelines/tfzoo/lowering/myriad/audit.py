"""Runs a device part as the device would, and measures what that does to the model's results."""

from dataclasses import dataclass

import numpy as np

from tfzoo.graph.openvino import Model, Node, Value, is_float, kind, shape, variable_inputs, walk
from tfzoo.lowering.myriad import support
from tfzoo.lowering.myriad.extract import value_name
from tfzoo.lowering.myriad.partition import Part
from tfzoo.lowering.myriad.probe import Probe
from tfzoo.lowering.myriad.rounding import rounding_runner
from tfzoo_runtime.blob import Blob, Emulator, Trace
from tfzoo_runtime.chain import on_first_slices
from tfzoo_runtime.emulated import blob_runner
from tfzoo_runtime.model import MOST_EMULATED_CALLS

_RANDOM = {"Multinomial", "RandomUniform"}


@dataclass(frozen=True)
class Finding:
    error: float  # the worst, as a share of a tensor's largest value in float32
    trace: Trace | None = None  # of the blob, where one was run


def before_selection(part: Part) -> list[Node]:
    """Returns the layers that come before any selection of boxes. Near-ties swap places in a
    selection, so its results cannot be compared value by value."""
    selected = _behind(support.SELECTIONS, part.nodes)
    return [node for node in part.nodes if node not in selected]


def _behind(kinds: set[str], ordered: list[Node]) -> set[Node]:
    """Returns the nodes of these kinds, and all that depend on one."""
    found: set[Node] = set()
    for node in ordered:
        producers = (value.get_node() for value in node.input_values())
        if kind(node) in kinds or not found.isdisjoint(producers):
            found.add(node)
    return found


def _into_selection(part: Part) -> list[Value]:
    """Returns the two tensors that the part's first selection reads, or none."""
    first = next((node for node in part.nodes if kind(node) in support.SELECTIONS), None)
    return [] if first is None else variable_inputs(first)[:2]


def _compared_outputs(part: Part) -> list[Value]:
    plain = set(before_selection(part))
    return [value for value in part.outputs if value.get_node() in plain]


class Audit:
    """A part gets the inputs that float32 gives it, and all that follows it runs in float32."""

    def __init__(self, model: Model, feeds: list[np.ndarray], to_the_end: bool) -> None:
        """With `to_the_end`, the model's own outputs are compared too. A small error in a part
        can be a large one there, as behind a softmax or a subtraction."""
        self._model, self._feeds = model, feeds
        self._exact: dict[Value, np.ndarray] = {}
        # Where two classes nearly tie, rounding may pick the other, and no layer is to blame.
        picked = _behind({"TopK"}, model.get_ordered_ops())
        outputs = (each.input_value(0) for each in model.get_results() if each not in picked)
        repeatable = _RANDOM.isdisjoint(map(kind, walk(model)))
        self._ends = list(filter(is_float, outputs)) if to_the_end and repeatable else []

    def prepare(self, parts: list[Part]) -> None:
        """Computes in one run all the float32 tensors that these parts will need."""
        self._in_float32([value for p in parts for value in (*p.inputs, *self._checkpoints(p))])

    def of_blob(self, part: Part, blob: bytes, whole: Part | None = None) -> Finding:
        """`part` may be the first layers of `whole`, whose outputs are then those compared."""
        trace, outputs = Trace(), _compared_outputs(part)
        fed, fetched = (list(map(value_name, values)) for values in (part.inputs, outputs))
        runner = blob_runner(Emulator(Blob(blob), as_in_ir=True), fed, fetched, trace)
        run = on_first_slices(
            runner, lambda _: self._in_float32(outputs), part.calls, MOST_EMULATED_CALLS
        )
        made = dict(zip(outputs, run(self._in_float32(part.inputs)), strict=True))
        for value, seen in zip(_into_selection(part), trace.before_selection, strict=False):
            made[value] = seen.reshape(shape(value))
        return Finding(self._error(made, whole or part), trace)

    def of_rounding(self, part: Part) -> Finding:
        """Stands in for `of_blob` where there is no compiler."""
        outputs = _compared_outputs(part) + _into_selection(part)
        results = rounding_runner(self._model, part, outputs)(self._in_float32(part.inputs))
        return Finding(self._error(dict(zip(outputs, results, strict=True)), part))

    def _checkpoints(self, part: Part) -> list[Value]:
        return list(dict.fromkeys(_compared_outputs(part) + _into_selection(part) + self._ends))

    def _error(self, made: dict[Value, np.ndarray], part: Part) -> float:
        checkpoints = self._checkpoints(part)
        if later := [value for value in checkpoints if value not in made]:
            made = made | dict(zip(later, self._run(later, made), strict=True))
        # Scores are judged as probabilities, since on noise all of them may be tiny.
        layers = (node for node in part.nodes if kind(node) == "DetectionOutput")
        scores = {node.input_value(1) for node in layers}
        return max(
            _share_off(exact, made[value], least_scale=float(value in scores))
            for value, exact in zip(checkpoints, self._in_float32(checkpoints), strict=True)
        )

    def _in_float32(self, values: list[Value]) -> list[np.ndarray]:
        if missing := [value for value in dict.fromkeys(values) if value not in self._exact]:
            self._exact.update(zip(missing, self._run(missing, {}), strict=True))
        return [self._exact[value] for value in values]

    def _run(self, values: list[Value], given: dict[Value, np.ndarray]) -> list[np.ndarray]:
        probe = Probe(self._model)
        for value, array in given.items():
            probe.pin(value, array)
        return probe.run(list(map(probe.twin, values)), self._feeds)


def _share_off(exact: np.ndarray, actual: np.ndarray, least_scale: float) -> float:
    finite = np.isfinite(exact)
    if exact.shape != actual.shape or not np.isfinite(actual[finite]).all():
        return np.inf
    scale = np.abs(exact[finite]).max(initial=least_scale) or 1.0
    return float(np.abs(actual[finite] - exact[finite]).max(initial=0) / scale)
