"""The tensors at which FP16's error is measured, and the measure itself."""

import numpy as np

from tfzoo.graph.openvino import Model, Node, Value, is_float, kind, variable_inputs, walk
from tfzoo.lowering.myriad import support
from tfzoo.lowering.myriad.partition import Part

RANDOM = {"Multinomial", "RandomUniform"}


def behind(kinds: set[str], ordered: list[Node], held: frozenset[Value] = frozenset()) -> set[Node]:
    """Returns the nodes of these kinds, and all that depend on one other than through `held`."""
    found: set[Node] = set()
    for node in ordered:
        producers = (value.get_node() for value in node.input_values() if value not in held)
        if kind(node) in kinds or not found.isdisjoint(producers):
            found.add(node)
    return found


def before_selection(part: Part) -> list[Node]:
    """Returns the layers that come before any selection of boxes. Near-ties swap places in a
    selection, so its results cannot be compared value by value."""
    selected = behind(support.SELECTIONS, part.nodes)
    return [node for node in part.nodes if node not in selected]


def into_selection(part: Part) -> list[Value]:
    """Returns the two tensors that the part's first selection reads, or none."""
    first = next((node for node in part.nodes if kind(node) in support.SELECTIONS), None)
    return [] if first is None else variable_inputs(first)[:2]


def compared_outputs(part: Part) -> list[Value]:
    plain = set(before_selection(part))
    return [value for value in part.outputs if value.get_node() in plain]


def model_outputs(model: Model) -> list[Value]:
    """Returns those of the model's own outputs that can be compared value by value.

    A small error in a part can be a large one there, as behind a softmax or a subtraction.
    """
    if not RANDOM.isdisjoint(map(kind, walk(model))):
        return []
    # Where two classes nearly tie, rounding may pick the other, and no layer is to blame.
    picked = behind({"TopK"}, model.get_ordered_ops())
    outputs = (each.input_value(0) for each in model.get_results() if each not in picked)
    return list(filter(is_float, outputs))


def error_at(value: Value, exact: np.ndarray, actual: np.ndarray) -> float:
    """Returns the largest difference, as a share of the tensor's largest value."""
    if exact.shape != actual.shape:
        return np.inf
    if not (finite := np.isfinite(exact)).all():
        exact, actual = exact[finite], actual[finite]
    if not np.isfinite(actual).all():
        return np.inf
    # Scores count as probabilities, since all of them may be tiny where nothing is detected.
    is_score = any(
        kind(reader.get_node()) == "DetectionOutput" and reader.get_index() == 1
        for reader in value.get_target_inputs()
    )
    scale = np.abs(exact).max(initial=float(is_score)) or 1.0
    return float(np.abs(actual - exact).max(initial=0) / scale)
