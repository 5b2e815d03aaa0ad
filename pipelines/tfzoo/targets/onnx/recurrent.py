"""Writes recurrent layers as ONNX's LSTM, GRU and RNN."""

from typing import Any

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.rewrite import apply_rules
from tfzoo.graph.terms import Term
from tfzoo.lowering.draft import GraphDraft
from tfzoo.lowering.recurrence import fusing
from tfzoo.lowering.recurrence.polynomials import HARD_SIGMOID
from tfzoo.lowering.recurrent_cell import STAND_IN, Cell
from tfzoo.passes.base import Pass, Phase, Report

_ORDERS = {"LSTM": "iofc", "GRU": "zrh", "RNN": "h"}

fuse = fusing.fuse("Written as ONNX's LSTM, GRU or RNN.")


@Pass.define(fuse.name, Phase.LOWERING, exact=True)
def fill_empty_batches(draft: GraphDraft, report: Report) -> None:
    """ONNX Runtime ends the process if one of these ops gets no sample."""
    apply_rules(draft.graph, {STAND_IN: _with_a_sample})


def _with_a_sample(node: Node, *operands: Term) -> list[Term] | None:
    *batched, unused = operands
    if (batched[0].static_shape or [-1, -1])[1] > 0:
        return None
    batch = batched[0].shape[1]
    missing = (1 - batch).pair("Maximum", 0)
    x, *states = (each.padded([0, 0], [0, missing], [0, 0]) for each in batched)
    run = x.op(STAND_IN, *states, unused, **node.attrs)
    return [run.port(port).window([0, 0, 0], [-1, batch, -1]) for port in range(3)]


def replace_stand_ins(cells: list[Cell], graph: Any, nodes: list[Any]) -> list[Any]:
    """This is a rewriter for tf2onnx."""
    for node in [node for node in nodes if node.type == STAND_IN]:
        _replace(graph, node, cells[node.get_attr_value("seed")])
    return list(graph.get_nodes())


def _replace(graph: Any, node: Any, cell: Cell) -> None:
    def constant(name: str, value: np.ndarray) -> str:
        return str(graph.make_const(f"{node.name}/{name}", value[None]).output[0])

    x, hidden, memory, _ = node.input
    kernel, recurrent, bias = cell.joined(_ORDERS[cell.kind])
    biases = np.hstack([bias, np.zeros_like(bias)])
    attributes: dict[str, Any] = {"hidden_size": cell.units, "activations": list(cell.activations)}
    if count := cell.activations.count(HARD_SIGMOID):
        attributes |= {"activation_alpha": [1.0] * count, "activation_beta": [0.0] * count}
    if cell.recurrent_bias is not None:
        biases[-cell.units :], attributes["linear_before_reset"] = cell.recurrent_bias, 1
    weights = map(constant, "WRB", (kernel.T, recurrent.T, biases))
    inputs = [x, *weights, "", hidden, memory][: 7 if cell.kind == "LSTM" else 6]
    if cell.peepholes:
        inputs.append(constant("P", np.hstack([cell.peepholes[gate] for gate in "iof"])))
    frames, batch, _ = graph.get_shape(node.output[0]) or [-1] * 3
    state = [1, batch, cell.units]
    shapes = [[frames, *state], state, state][: 3 if cell.kind == "LSTM" else 2]
    dtype = graph.get_dtype(x)
    fused = graph.make_node(
        cell.kind,
        inputs,
        attributes,
        output_count=len(shapes),
        name=f"{node.name}/{cell.kind}",
        shapes=shapes,
        dtypes=[dtype] * len(shapes),
    )
    rows = graph.make_node(
        "Squeeze",
        [fused.output[0], constant("direction", np.array(1, np.int64))],
        shapes=[[frames, batch, cell.units]],
        dtypes=[dtype],
    )
    for old, new in zip(node.output, [rows.output[0], *fused.output[1:]], strict=False):
        graph.replace_all_inputs(old, new)
    graph.remove_node(node.name)
