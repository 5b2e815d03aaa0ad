"""The compiler options that keep chosen layers out of harm's way.

They are stored with the result, so a device's plugin compiles the same network as the blob holds.
"""

from dataclasses import dataclass

import numpy as np

from tfzoo.graph.openvino import (
    Node,
    Value,
    constant_input,
    consumers,
    is_constant,
    kind,
    variable_inputs,
)
from tfzoo.lowering.myriad import support
from tfzoo.lowering.myriad.engine import averages, slopes
from tfzoo.lowering.myriad.macs import multiplies
from tfzoo.lowering.myriad.partition import Part
from tfzoo.lowering.myriad.ranges import constant_peak
from tfzoo.passes.base import Report

_HIGHEST_SCALED_SUM = 2.0**13  # other inputs will peak higher, and FP16 ends at 2**16
_WEIGHTS_SAMPLED = 50_000
_FUSED_BEHIND = support.ACTIVATIONS | {"Add", "Maximum", "Multiply", "Subtract"}


@dataclass(frozen=True)
class Precautions:
    # A part that holds one of these layers is compiled without the compiler's weight factors.
    unscaled: frozenset[Node] = frozenset()
    # These run on the shaves, and not on the hardware engine.
    off_engine: frozenset[Node] = frozenset()
    # These are not rewritten for the engine.
    plain: frozenset[Node] = frozenset()

    def __or__(self, other: "Precautions") -> "Precautions":
        return Precautions(
            self.unscaled | other.unscaled,
            self.off_engine | other.off_engine,
            self.plain | other.plain,
        )

    @property
    def left_as_they_are(self) -> frozenset[Node]:
        """The compiler must find those that stay off the engine under their own names."""
        return self.plain.union(self.off_engine, *map(_biases, self.off_engine))

    def options(self, part: Part) -> dict[str, str]:
        options = {}
        if not self.unscaled.isdisjoint(part.nodes):
            options["MYRIAD_ENABLE_WEIGHTS_ANALYSIS"] = "NO"
        if layers := [node for node in part.nodes if node in self.off_engine]:
            options["MYRIAD_HW_BLACK_LIST"] = ",".join(
                name for layer in layers for name in _names_when_compiled(layer)
            )
        return options

    def record(self, device: list[Part], report: Report) -> None:
        def names(layers: frozenset[Node]) -> list[str]:
            return [n.get_friendly_name() for part in device for n in part.nodes if n in layers]

        detail = "Compiled without the compiler's weight factors, with which FP16 could overflow."
        report.fixed(names(self.unscaled), detail, name="myriad_weight_factor")
        detail = "Kept off the hardware engine, on which the emulated blob was wrong."
        report.fixed(names(self.off_engine), detail, name="myriad_off_engine")


def _names_when_compiled(layer: Node) -> list[str]:
    """A layer takes the name of its bias once the two are fused, and a dense layer may have been
    written as a convolution."""
    names = [node.get_friendly_name() for node in (layer, *_biases(layer))]
    return [*names, f"{names[0]}/Convolution"] if kind(layer) == "MatMul" else names


def _biases(layer: Node) -> list[Node]:
    users = consumers(layer.output(0))
    return [n for n in users if kind(n) in ("Add", "Subtract") and len(variable_inputs(n)) == 1]


def against_overflow(parts: list[Part], peaks: dict[Value, float]) -> Precautions:
    """Returns the precautions for layers whose sums or biases would near FP16's end, once the
    compiler has multiplied them by its factor."""
    at_risk = []
    for layer in (node for part in parts for node in part.nodes):
        if multiplies(layer) and is_constant(layer.input_value(1)):
            held = [peaks.get(node.output(0), 0.0) for node in (layer, *_biases(layer))]
            held += [
                constant_peak(bias, index)
                for bias in _biases(layer)
                for index in (0, 1)
                if is_constant(bias.input_value(index))
            ]
            if max(held) * _weight_factor(layer) > _HIGHEST_SCALED_SUM:
                at_risk.append(layer)
    nodes = (node for part in parts for node in part.nodes)
    unsafe = (
        node
        for node in nodes
        if peaks.get(node.input_value(0), 0.0) * _factor_if_rewritten(node) > _HIGHEST_SCALED_SUM
    )
    return Precautions(unscaled=frozenset(at_risk), plain=frozenset(unsafe))


def _factor_if_rewritten(node: Node) -> float:
    """Returns by how much a rewrite for the engine may multiply the layer's input, or else 0.

    An average gets the compiler's factor for its weights. The engine divides positive sums by a
    leaky ReLU's slope, and the source leaves open whether they then still hold their factor.
    """
    if average := averages.as_layer(node):
        return 2 * average.taps
    if kind(node) != "PRelu" or not (inverse := slopes.whole_inverse(node)):
        return 0
    while not multiplies(node) and len(variable_inputs(node)) == 1:
        node = variable_inputs(node)[0].get_node()
    is_weighted = multiplies(node) and is_constant(node.input_value(1))
    return inverse * _weight_factor(node) if is_weighted else 0


def _weight_factor(layer: Node) -> float:
    """Returns the most that the compiler's pass `analyzeWeightableLayers` can choose: the power of
    two that brings the weights' mean exponent to zero, within a limit."""
    weights = constant_input(layer, 1).reshape(-1)
    sample = np.abs(weights[:: weights.size // _WEIGHTS_SAMPLED | 1])
    exponents = np.floor(np.log2(sample[sample >= np.finfo(np.float16).tiny]))
    limit = 9 if kind(layer) == "MatMul" else 8
    return float(2 ** np.clip(np.ceil(-exponents.mean()) if exponents.size else limit, 0, limit))


def safe_forms(node: Node) -> list[tuple[Precautions, str]]:
    """Returns the precautions that might put a wrong layer right, mildest first, each with the
    words that tell of it. An activation or a bias is computed inside the layer before it."""
    while kind(node) in _FUSED_BEHIND and len(variable_inputs(node)) == 1:
        node = variable_inputs(node)[0].get_node()
    layer = frozenset([node])
    unscaled = Precautions(unscaled=layer), "is compiled without the compiler's weight factors"
    off_engine = Precautions(off_engine=layer), "runs on the shaves, not on the hardware engine"
    if multiplies(node):
        return [unscaled, off_engine]
    return [off_engine] if kind(node) in support.POOLS else []
