"""Tensors that a caller needs beside a network's results, to decode them or to go on."""

from tfzoo.analysis.flow import LOOKUPS, Flow
from tfzoo.analysis.loss import Split
from tfzoo.analysis.predictions import ACTIVATIONS, LAYOUT, SLICES, Predictions
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts, is_loop_merge
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import recorded_shape

_UNCHANGED = op_kinds.CARRIERS | {"Cast"}
_MOST_FACTORS = 4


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


def factors(flow: Flow, prediction: Tensor) -> list[Tensor]:
    """Returns the last activations, where the prediction multiplies them with other data."""

    def stop(node: Node) -> bool:
        return node.op in ACTIVATIONS or bool(flow.kernel(node)) or not flow.layers.get(node)

    tail = flow.graph.ancestors([prediction], controls=False, stop=stop)
    found = [node.out() for node in tail if node.op in ACTIVATIONS and flow.layers.get(node)]
    products = [node for node in tail if node.op in op_kinds.DIVISIONS | {"Mul"} and not stop(node)]
    mixes = any(all(map(flow.data, node.inputs)) for node in products)
    return found if mixes and len(found) <= _MOST_FACTORS else []


def wholes(flow: Flow, predictions: list[Tensor]) -> list[Tensor]:
    """Returns the maps that the loss slices into several predictions, as a YOLO's does."""
    found = []
    for tensor in predictions:
        while tensor.op not in SLICES and not flow.kernel(tensor.node):
            operands = flow.results_in(tensor.node)
            if len(operands) != 1 or tensor.op in op_kinds.CONTROL_FLOW:
                break
            tensor = operands[0]
        if tensor.op in SLICES:
            found += flow.results_in(tensor.node)[:1]
    return [whole for whole in dict.fromkeys(found) if found.count(whole) > 1]


def embeddings(flow: Flow, predictions: Predictions, outputs: list[Tensor]) -> list[Tensor]:
    """Returns the features of unit length whose angles to the classes' weights are the logits."""
    found = []
    for output in outputs:
        layer = skip(output, LAYOUT | {"Mul"}).node
        if layer.op == "MatMul" and flow.kernel(layer):
            features, kernel = (skip(tensor, LAYOUT) for tensor in layer.inputs)
            if features.node in predictions.normalised and kernel.op == features.op:
                found.append(layer.inputs[0])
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
