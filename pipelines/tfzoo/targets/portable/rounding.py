"""Leaves of a quantisation-aware graph's FakeQuant ops only those that converters read right."""

from dataclasses import replace

import numpy as np

from tfzoo.graph import Graph, Node
from tfzoo.graph.builder import Builder
from tfzoo.graph.fake_quant import FAKE_QUANTS, Levels, levels_of
from tfzoo.graph.interpreter import evaluate
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.fix import Fix


def simplified(frozen: FrozenModel) -> FrozenModel:
    """Returns the model after `simplify`, which leaves its layers with constant weights."""
    graph = frozen.graph.copy()
    fix = simplify(graph)
    return replace(frozen, graph=graph, fixes=[*frozen.fixes, fix]) if fix.nodes else frozen


def simplify(graph: Graph) -> Fix:
    """Rounds the weights ahead, and spells out all but the plain 8-bit rounding of a tensor."""
    done = []
    for node in graph.of_op(FAKE_QUANTS):
        if (levels := levels_of(node)) is None:
            continue
        if (weights := evaluate(node.inputs[0])) is not None:
            graph.become_constant(node, _rounded(weights, levels))
        elif _is_plain(node, levels):
            limits = {"min": float(levels.low), "max": float(levels.high)}
            graph.become(
                node, FAKE_QUANTS[0], node.inputs[:1], num_bits=8, narrow_range=False, **limits
            )
        else:
            _spell_out(graph, node, levels)
        done.append(node.name)
    return Fix.exact("learnt_ranges", done, "Weights are rounded ahead, and ranges are constants.")


def _is_plain(node: Node, levels: Levels) -> bool:
    has_256_levels = node.attr("num_bits", 8) == 8 and not node.attr("narrow_range", False)
    return has_256_levels and levels.step.ndim == 0 and bool(levels.step > 0)


def _steps_per_unit(levels: Levels) -> np.ndarray:
    return 1 / np.where(levels.step == 0, np.float32(1), levels.step)


def _rounded(weights: np.ndarray, levels: Levels) -> np.ndarray:
    low, high, step = levels
    steps = np.floor((weights.clip(low, high) - low) * _steps_per_unit(levels) + np.float32(0.5))
    return np.asarray(steps * step + low, np.float32)


def _spell_out(graph: Graph, node: Node, levels: Levels) -> None:
    low, high, step = levels
    add = Builder(graph, node.name)
    above = add("Sub", add("Minimum", add("Maximum", node.inputs[0], low), high), low)
    steps = add("Floor", add("AddV2", add("Mul", above, _steps_per_unit(levels)), 0.5))
    graph.become_identity(node, add("AddV2", add("Mul", steps, step), low))
