"""Tells rounding from a fault, by how far the source itself moves when it rounds otherwise.

A copy of the source adds noise of rounding's size to what it computes. Where that copy fails the
comparison as the result did, the probe is too ill-conditioned to judge, and proves nothing.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from tfzoo.checking.probes.hints import varying
from tfzoo.checking.probes.probe import Probe
from tfzoo.data.dataset import Sample
from tfzoo.data.synthetic.solver import time_limit
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.passes.frozen import FrozenModel
from tfzoo.sources.checkpoint.tensors import DType
from tfzoo.tf import Session
from tfzoo_runtime.comparison.check import OutputCheck
from tfzoo_runtime.errors import TensorFlowError

Compare = Callable[[Sample, Sample, float], list[OutputCheck]]
_RUNS = 6
_MARGIN = 4  # a result may be this many times as far off as the noisy source
# The noise's deviation as a share of a value: some units in the last place of either precision.
_FLOAT32_NOISE, _FLOAT16_NOISE = 2e-6, 4e-3
_LONG_SUM = 30  # times as noisy: where the terms are alike, their errors add up

_SUMS = (
    op_kinds.LAYERS
    | op_kinds.FUSED_BATCH_NORMS
    | op_kinds.named("Sum Mean Prod Cumsum AvgPool AvgPool3D LRN RFFT RFFT2D ResizeArea")
)
_ARITHMETIC = op_kinds.ADDS | op_kinds.DIVISIONS | op_kinds.named(
    "Sub Mul AddN BiasAdd DivNoNan Square SquaredDifference Sqrt ResizeBilinear CropAndResize"
)  # fmt: skip
_APPROXIMATED = op_kinds.named(
    "Reciprocal Rsqrt Pow Exp Expm1 Log Log1p Sigmoid Tanh Softmax LogSoftmax Softplus Softsign "
    "Elu Selu Erf Erfc Sin Cos Tan Atan Atan2 ResizeBicubic ComplexAbs"
)
_ROUNDED = _ARITHMETIC | _APPROXIMATED | {"Sum", "Mean"}
_ANY_ORDER_OF_TIES = op_kinds.SUPPRESSIONS | {"CTCBeamSearchDecoder"}
# No noise can be added inside a function, so it goes on the values that enter one.
_ENTERS_A_FUNCTION = op_kinds.named(
    "While StatelessWhile If StatelessIf PartitionedCall StatefulPartitionedCall "
    "TensorListFromTensor"
)
_NOISY_OPERANDS = _SUMS | _ANY_ORDER_OF_TIES | _ENTERS_A_FUNCTION
_DECIDES = op_kinds.COMPARISONS | op_kinds.SUPPRESSIONS | op_kinds.named(
    "ArgMax ArgMin TopKV2 Floor Ceil Round Rint Sign FloorDiv FloorMod CTCGreedyDecoder "
    "CTCBeamSearchDecoder"
)  # fmt: skip


class Sensitivity:
    """For a result that is not exact, the noise enters only where a near-tie is decided. FP16's
    smooth error is no accident of one probe, but the very fault to find."""

    def __init__(
        self, frozen: FrozenModel, compare: Compare, tolerance: float, is_exact: bool
    ) -> None:
        self._frozen, self._compare, self._tolerance = frozen, compare, tolerance
        self._is_exact = is_exact
        self._latest: tuple[Probe | None, list[Sample]] = None, []

    def explains(self, probe: Probe, actual: Sample, failure: OutputCheck) -> bool:
        """Returns whether rounding alone can move the source as far as the result is off."""
        expected = {name: probe.expected[name] for name in failure.outputs}
        off_by = _distance(expected, actual)
        for noisy in self._noisy_runs(probe):
            checks = self._compare(expected, noisy, self._tolerance / _MARGIN)
            errors = [_size(check) for check in checks if check.verdict == "failed"]
            is_as_wrong = errors and _size(failure) <= max(_MARGIN * max(errors), self._tolerance)
            if is_as_wrong and off_by <= _MARGIN * _distance(expected, noisy):
                return True
        return False

    def _noisy_runs(self, probe: Probe) -> Iterator[Sample]:
        if self._latest[0] is not probe:
            self._latest = probe, []
        runs = self._latest[1]
        for number in range(_RUNS if self._session else 0):
            if number == len(runs):
                try:
                    runs.append(self._run(probe))
                except TensorFlowError:
                    return
            yield runs[number]

    def _run(self, probe: Probe) -> Sample:
        assert self._session
        return self._session.run(self._frozen.output_names, probe.inputs, time_limit(self._frozen))

    @cached_property
    def _session(self) -> Session | None:
        """Runs the noisy source. It is None where nothing rounds."""
        # It is the graph that gave the expected values, or its own faults would pass for rounding.
        graph = (self._frozen.independent or self._frozen.reference).copy()
        by_value = varying(graph, self._frozen.inputs)
        nodes = [node for node in graph if node in by_value]
        # A tolerance that the user has tightened is not to be met by setting probes aside.
        usual, share = (_FLOAT32_NOISE, 500) if self._is_exact else (_FLOAT16_NOISE, 5)
        noise, size = _Noise(graph, min(usual, self._tolerance / share)), len(graph)
        for node in nodes:
            # A sum errs by the size of its terms, which may cancel.
            if node.op in _NOISY_OPERANDS if self._is_exact else _decides(node):
                for place, operand in enumerate(node.inputs):
                    if operand.node in by_value and _is_float(operand):
                        noisy = noise.added_to(operand, _LONG_SUM if _is_long_sum(node) else 1)
                        if node.op in _ANY_ORDER_OF_TIES:
                            noisy = noise.added_even_to_zeros(noisy)
                        graph.set_input(node, place, noisy)
            if self._is_exact and node.op in _ROUNDED and _is_float(node.out()):
                noise.add_after(node)
        return Session(graph) if len(graph) > size else None


class _Noise:
    """Adds seeded noise to a graph's tensors."""

    def __init__(self, graph: Graph, deviation: float) -> None:
        self._graph, self._deviation = graph, deviation

    def added_to(
        self, tensor: Tensor, times: float = 1, only_where: Tensor | None = None
    ) -> Tensor:
        """Returns the tensor with noise in proportion to each value."""
        graph, name, noise = self._graph, f"{tensor.node.name}/noise", self._like(tensor, times)
        if only_where is not None:
            noise = graph.add("Mul", name, [noise, only_where])
        return graph.add("Mul", name, [tensor, graph.add("Exp", name, [noise])])

    def added_even_to_zeros(self, tensor: Tensor) -> Tensor:
        return self._graph.add("AddV2", f"{tensor.node.name}/noise", [tensor, self._like(tensor)])

    def add_after(self, node: Node) -> None:
        graph, tensor = self._graph, node.out()
        readers = graph.consumers(tensor)
        if node.op == "Sigmoid":  # runtimes approximate it to some places, however small it is
            noisy = self.added_even_to_zeros(tensor)
        else:
            inexact = self._inexact(tensor) if node.op in _ARITHMETIC else None
            noisy = self.added_to(tensor, _LONG_SUM if _is_long_sum(node) else 1, inexact)
        for reader in readers:
            graph.connect(reader, [noisy if each == tensor else each for each in reader.inputs])

    def _like(self, tensor: Tensor, times: float = 1) -> Tensor:
        graph, name, dtype = self._graph, f"{tensor.node.name}/noise", tensor.dtype
        shape = graph.add("Shape", name, [tensor])
        drawn = graph.add("RandomStandardNormal", name, [shape], dtype=dtype, seed=len(graph))
        deviation = graph.constant(name, times * self._deviation, dtype.numpy, beside=tensor)
        return graph.add("Mul", name, [drawn, deviation])

    def _inexact(self, tensor: Tensor) -> Tensor:
        """Returns 0 for values of few digits, which every converter gets exactly, and else 1."""
        graph, name, dtype = self._graph, f"{tensor.node.name}/noise", tensor.dtype
        short = graph.add("Cast", name, [tensor], DstT=DType.of(np.dtype(np.float16)))
        short = graph.add("Cast", name, [short], DstT=dtype)
        return graph.add("Cast", name, [graph.add("NotEqual", name, [tensor, short])], DstT=dtype)


def _is_long_sum(node: Node) -> bool:
    takes_moments = node.op in op_kinds.FUSED_BATCH_NORMS and node.attr("is_training", True)
    return takes_moments or node.op in ("Sum", "Mean", "TensorListFromTensor")


def _decides(node: Node) -> bool:
    is_cast_to_whole = node.op == "Cast" and not _is_float(node.out())
    return node.op in _DECIDES or is_cast_to_whole or node.op.startswith("FakeQuant")


def _is_float(tensor: Tensor) -> bool:
    return tensor.dtype in ("float32", "float64")


def _size(check: OutputCheck) -> float:
    return np.inf if check.error is None else check.error


def _distance(expected: Sample, actual: Sample) -> float:
    """Returns the root of the summed squares, which tells a few flips from a fault everywhere."""
    total = 0.0
    for name, wanted in expected.items():
        got = actual[name]
        if got.shape != wanted.shape:
            return np.inf
        differs = got != wanted
        if wanted.dtype.kind != "f":
            total += np.count_nonzero(differs)
            continue
        differs &= ~np.isnan(wanted)
        gaps = got[differs].astype(float) - wanted[differs]
        total += float(
            np.square(np.nan_to_num(gaps, nan=np.inf, posinf=np.inf, neginf=np.inf)).sum()
        )
    return float(np.sqrt(total))
