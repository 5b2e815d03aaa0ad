"""Tensors that a caller needs beside a network's results, to decode them or to go on."""

from tfzoo.analysis.flow import LOOKUPS, Flow
from tfzoo.analysis.loss import Split
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts, is_loop_merge
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import recorded_shape

_UNCHANGED = op_kinds.CARRIERS | {"Cast"}


def crf_tensors(split: Split, outputs: list[Tensor]) -> list[Tensor]:
    """Returns a CRF's transitions, and the lengths if the graph works them out.

    Its likelihood looks the labels up in a square table, which is as wide as the logits, or has
    room for a start and an end tag.
    """
    flow = split.flow
    widths = {shape[-1] for tensor in outputs if (shape := recorded_shape(tensor))}
    for layer in flow.layer_nodes:
        if layer.op not in LOOKUPS or layer not in split.loss:
            continue
        table = skip(layer.inputs[0], op_kinds.CARRIERS | {"Reshape"}).node
        rows, *rest = recorded_shape(table.out()) or [0]
        if rest == [rows] and (widths & {rows, rows - 1, rows - 2, -1}):
            return [_value_of(flow, table), *_lengths(flow, layer)]
    return []


def final_states(flow: Flow, outputs: list[Tensor]) -> list[Tensor]:
    """Returns a recurrent loop's last states, where the caller feeds its first ones."""
    found = []
    for node in flow.graph.ancestors(outputs, controls=False):
        if not is_loop_merge(node) or not flow.layers.get(node):
            continue
        first = skip(node.inputs[0], _UNCHANGED | {"StridedSlice", "Unpack"})
        if first.op in op_kinds.PLACEHOLDERS and first.dtype.is_float and flow.data(first):
            switches = [r for r in flow.graph.consumers(node) if r.op in op_kinds.SWITCHES]
            leaving = [r for switch in switches for r in flow.graph.consumers(switch.out(0))]
            found += [reader.out() for reader in leaving if reader.op in op_kinds.EXITS]
    return found


def _value_of(flow: Flow, variable: Node) -> Tensor:
    readers = flow.graph.consumers(variable)
    reads = [reader for reader in readers if reader.op in ("Identity", "ReadVariableOp")]
    return (reads[0] if reads else variable).out()


def _lengths(flow: Flow, lookup: Node) -> list[Tensor]:
    """Returns the lengths from which the mask on the looked-up transitions is made."""
    products = [reader for reader in flow.graph.consumers(lookup) if reader.op == "Mul"]
    masks = [tensor for node in products for tensor in node.inputs if tensor.node is not lookup]
    for node in flow.graph.ancestors(masks, controls=False, stop=lambda n: n.op == "ExpandDims"):
        if node.op == "ExpandDims" and not Contexts(flow.graph.ancestors([node])).of(node.out()):
            lengths = skip(node.inputs[0], op_kinds.CARRIERS)
            is_computed = flow.data(lengths) and skip(lengths, _UNCHANGED) not in flow.sources
            needs_tags = flow.data(lengths) & flow.data(lookup.out())
            if is_computed and not needs_tags and not flow.layers[lengths.node]:
                return [lengths]
    return []
