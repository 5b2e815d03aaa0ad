"""Keeps device tensors inside FP16's range by powers of two, which change no result.

A tensor with exponent e holds its true values times 2**e. Exponents pass through the ops that
commute with a scale, fold into weights for free, and are undone where true values are needed.
"""

import itertools
import math
from collections.abc import Iterator

from tfzoo.graph.openvino import (
    Node,
    Value,
    constant_input,
    floats,
    is_constant,
    is_float,
    keep_on_host,
    kind,
)
from tfzoo.lowering.myriad import support
from tfzoo.lowering.myriad.extract import FP16_MAX
from tfzoo.lowering.myriad.partition import Part, Placement
from tfzoo.lowering.myriad.ranges import constant_peak
from tfzoo_runtime.ov import ops

# Other inputs will peak elsewhere, so act well before FP16's limits of 2**-14 and 2**16.
_LOW, _HIGH = 2.0**-9, 2.0**12
_SMALLEST_NORMAL = 2.0**-14
_SQUARES = (1.0, 2.0**10)  # they move twice as far with the data, and the small ones count
_RESTORED = (_LOW, 2.0**15)  # an output in this range gets its true scale back on the device
_AIMS = (4, 6, 2, 8, 0, 10, -2, 12, -4, -6, -8)  # where to put a peak, as exponents, best first
_LARGEST_STEP = 14  # a factor has to fit FP16 too
_PRODUCTS = support.CONVOLUTIONS | {"MatMul", "Multiply"}
_COMMUTING = {
    *support.MOVES | support.POOLS | support.REDUCTIONS,
    *("Interpolate", "Negative", "PRelu", "Relu"),
}
_BOUNDS = {"Clamp", "Maximum", "Minimum"}  # a constant beyond FP16's range may saturate here
_ONE_SCALE = _BOUNDS | support.COMPARISONS | {"Add", "Concat", "Pad", "Select", "Subtract"}
_SATURATING = {"Sigmoid", "Tanh"}
_SATURATED = 64.0

# The exponent that each float input must arrive with, by its index, and the outputs' exponent.
_Plan = tuple[dict[int, int], int]


def overflow(node: Node, peaks: dict[Value, float]) -> str | None:
    """How the node, as it stands, leaves FP16's range."""
    values = [value for value in (*node.outputs(), *node.input_values()) if value in peaks]
    highest = [peaks[value] for value in values]
    if kind(node) not in _BOUNDS:
        constants = (i for i in _float_inputs(node) if is_constant(node.input_value(i)))
        highest += [constant_peak(node, index) for index in constants]
    if not all(peak <= FP16_MAX for peak in highest):
        return f"its values reach {max(highest):.3g}, and FP16 ends at {FP16_MAX:.0f}"
    if 0 < (peak := peaks.get(node.output(0), 0)) < _SMALLEST_NORMAL:
        return f"its values stay below {peak:.3g}, where FP16 loses its digits"
    return None


def spans_too_much(node: Node, usual: dict[Value, float], most: dict[Value, float]) -> bool:
    """Returns whether scaling its result down for the highest peak would drown the usual one."""
    value = node.output(0)
    if most.get(value, 0.0) <= _HIGH:
        return False
    return 0 < math.ldexp(usual[value], _aimed(most[value])[0]) < _SMALLEST_NORMAL


def can_rescale(node: Node) -> bool:
    """Returns whether the layer can work on values that are scaled by a power of two."""
    commutes = _PRODUCTS | _COMMUTING | _ONE_SCALE | {"Divide", "Power", "Sqrt"}
    return kind(node) in commutes | _SATURATING


def _float_inputs(node: Node) -> list[int]:
    return [index for index, value in enumerate(node.input_values()) if is_float(value)]


def _power(node: Node) -> float:
    return 0.5 if kind(node) == "Sqrt" else constant_input(node, 1).item()


def _safe(peak: float, exponent: int, limits: tuple[float, float] = (_LOW, _HIGH)) -> bool:
    return peak == 0 or limits[0] <= math.ldexp(peak, exponent) <= limits[1]


def _aimed(peak: float) -> list[int]:
    """Even exponents, so that a square root has a whole one."""
    return [aim - 2 * math.ceil(math.log2(peak) / 2) for aim in _AIMS] if peak else [0]


class Rescaler:
    def __init__(self, placement: Placement, peaks: dict[Value, float]) -> None:
        self._placement = placement
        self._true = dict(peaks)
        self._exponent: dict[Value, int] = {}
        self._copies: dict[tuple[Value, int, bool], Value] = {}
        self._device: set[Node] = set()
        self.rescaled: list[Node] = []

    @property
    def peaks(self) -> dict[Value, float]:
        """As the device will hold them."""
        return {v: math.ldexp(peak, self._exponent.get(v, 0)) for v, peak in self._true.items()}

    def run(self, device: list[Part]) -> None:
        self._device = {node for part in device for node in part.nodes}
        for node in self._placement.model.get_ordered_ops():
            if node in self._device and not self._place(node):
                problem = overflow(node, self._true) or "its values span more than FP16 holds"
                self._placement.evict(node, f"{problem}, and no exact rescaling helps")
                self._device.remove(node)
            if node not in self._device:
                self._restore_inputs(node)

    def _place(self, node: Node) -> bool:
        peaks = [self._peak(node, index) for index in _float_inputs(node)]
        for value in filter(is_float, node.outputs()):
            self._true[value] = max(self._true[value], self._plausible(node, peaks))
        out = max(self._true.get(value, 0.0) for value in node.outputs())
        variable = (self._true[v] for v in node.input_values() if v in self._true)
        if not all(map(math.isfinite, [out, *(variable if kind(node) in _BOUNDS else peaks)])):
            return False
        if kind(node) in _SATURATING and peaks[0] > _HIGH:
            self._clamp_first(node)
        plan = next((p for p in self._plans(node, out) if self._within_a_step(node, p)), None)
        if plan is None:
            return False
        arriving, exponent = plan
        for index, wanted in arriving.items():
            self._deliver(node, index, wanted)
        if exponent or any(arriving.values()):
            self.rescaled.append(node)
        if kind(node) == "Clamp" and exponent:
            for bound, limit in node.get_attributes().items():
                node.set_attribute(bound, math.ldexp(limit, exponent))
        self._exponent |= dict.fromkeys(filter(is_float, node.outputs()), exponent)
        return True

    def _plausible(self, node: Node, peaks: list[float]) -> float:
        """How large the result could well be on other data.

        What is small only by chance, or by cancellation, would overflow if it were scaled up.
        """
        op = kind(node)
        if op == "ReduceMean":
            return peaks[0]
        if op in _COMMUTING:
            return min(1.0, peaks[0])
        if op == "Multiply" and node.input_value(0) == node.input_value(1):
            return peaks[0] ** 2
        if op in _PRODUCTS:
            return min(1.0, math.prod(peaks))
        if op == "Divide" and peaks[1]:
            return min(1.0, peaks[0] / peaks[1])
        if op in _ONE_SCALE:
            return min(1.0, max(peaks))
        if op in ("Power", "Sqrt") and (power := _power(node)) > 0:
            return min(1.0, peaks[0]) ** power
        return 0.0 if op == "Power" else 1.0

    def _within_a_step(self, node: Node, plan: _Plan) -> bool:
        arriving = ((node.input_value(index), wanted) for index, wanted in plan[0].items())
        return all(
            abs(wanted - self._exponent.get(value, 0)) <= _LARGEST_STEP
            for value, wanted in arriving
            if not is_constant(value) and not self._scales_on_host(value)
        )

    def _scales_on_host(self, value: Value) -> bool:
        is_fed = value.get_node() not in self._device and not is_constant(value)
        return is_fed and not _LOW <= self._true[value] <= FP16_MAX

    def _peak(self, node: Node, index: int) -> float:
        value = node.input_value(index)
        return constant_peak(node, index) if is_constant(value) else self._true[value]

    def _choices(self, node: Node, index: int) -> list[int]:
        """The exponents that an input can arrive with; first the one that costs no extra layer."""
        peak, present = self._peak(node, index), self._exponent.get(node.input_value(index), 0)
        usable = not self._scales_on_host(node.input_value(index))
        return [present] * usable + _aimed(peak)

    def _plans(self, node: Node, out: float) -> Iterator[_Plan]:
        op = kind(node)
        if op in _PRODUCTS or op == "Divide":
            yield from self._product_plans(node, out)
        elif op in _ONE_SCALE:
            yield from self._one_scale_plans(node, out)
        elif op in _COMMUTING and is_float(node.output(0)):
            choices = self._choices(node, 0)
            yield from (({0: e}, e) for e in choices if math.ldexp(out, e) <= _HIGH)
        elif op in ("Power", "Sqrt"):
            power = _power(node)
            for exponent in self._choices(node, 0):
                if (exponent * power).is_integer() and _safe(out, int(exponent * power)):
                    yield {0: exponent}, int(exponent * power)
        inputs = _float_inputs(node)
        if all(peak <= FP16_MAX for peak in (out, *(self._peak(node, i) for i in inputs))):
            yield dict.fromkeys(inputs, 0), 0

    def _product_plans(self, node: Node, out: float) -> Iterator[_Plan]:
        if node.input_value(0) == node.input_value(1):
            for exponent in self._choices(node, 0):
                if _safe(out, 2 * exponent, _SQUARES):
                    yield {0: exponent, 1: exponent}, 2 * exponent
            return
        sign = -1 if kind(node) == "Divide" else 1
        fixed, free = (1, 0) if is_constant(node.input_value(0)) else (0, 1)
        signs = {0: 1, 1: sign}
        for given in self._choices(node, fixed):
            if is_constant(node.input_value(free)):  # any factor folds into weights
                results = [0, signs[fixed] * given, *_aimed(out)]
                options = [(result - signs[fixed] * given) * signs[free] for result in results]
                options = [e for e in options if _safe(self._peak(node, free), e)]
            else:
                options = self._choices(node, free)
            for option in options:
                result = signs[fixed] * given + signs[free] * option
                if _safe(out, result):
                    yield {fixed: given, free: option}, result

    def _one_scale_plans(self, node: Node, out: float) -> Iterator[_Plan]:
        inputs = _float_inputs(node)
        variable = [index for index in inputs if not is_constant(node.input_value(index))]
        peaks = [self._peak(node, i) for i in (variable if kind(node) in _BOUNDS else inputs)]
        highest = max(out, *peaks)
        present = (self._exponent.get(node.input_value(index), 0) for index in variable)
        for exponent in itertools.chain(present, [0], _aimed(highest)):
            # Scaling down for one huge operand, such as a mask of -1e9, must not drown the other.
            drowned = any(
                math.ldexp(peak, exponent) < _LOW <= peak
                for peak in (self._peak(node, index) for index in variable)
            )
            if _safe(highest, exponent) and not drowned:
                yield dict.fromkeys(inputs, exponent), exponent

    def _clamp_first(self, node: Node) -> None:
        """Sigmoid and Tanh are flat far from zero, so their input may be cut off first."""
        clamp = ops.clamp(node.input_value(0), -_SATURATED, _SATURATED)
        clamp.set_friendly_name(f"{node.get_friendly_name()}/saturate")
        node.input(0).replace_source_output(clamp.output(0))
        self._true[clamp.output(0)] = _SATURATED
        self._device.add(clamp)
        if not self._place(clamp):
            self._device.remove(clamp)
            self._restore_inputs(keep_on_host(clamp))

    def _deliver(self, node: Node, index: int, exponent: int) -> None:
        value = node.input_value(index)
        if is_constant(value):
            if exponent:
                value = floats(value.get_node().data * 2.0**exponent).output(0)
        else:
            value = self._scaled(value, exponent, self._scales_on_host(value))
        node.input(index).replace_source_output(value)

    def _restore_inputs(self, node: Node) -> None:
        for target in node.inputs():
            value = target.get_source_output()
            if exponent := self._exponent.get(value):
                on_host = abs(exponent) > _LARGEST_STEP or not _safe(
                    self._true[value], 0, _RESTORED
                )
                target.replace_source_output(self._scaled(value, 0, on_host))

    def _scaled(self, value: Value, exponent: int, on_host: bool) -> Value:
        key = (value, exponent, on_host)
        if key not in self._copies and (step := exponent - self._exponent.get(value, 0)):
            product = ops.multiply(value, floats(2.0**step))
            product.set_friendly_name(f"{value.get_node().get_friendly_name()}/rescale")
            if on_host:
                keep_on_host(product)
            else:
                self._device.add(product)
            self._true[product.output(0)] = self._true[value]
            self._exponent[product.output(0)] = exponent
            value = product.output(0)
        return self._copies.setdefault(key, value)
