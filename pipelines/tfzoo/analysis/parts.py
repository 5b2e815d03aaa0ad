"""Parts of a network that its authors may have used alone: an encoder, a decoder, one tower."""

import math
from functools import partial

from tfzoo.analysis.endpoints import Ends, Reason
from tfzoo.analysis.flow import Flow, union
from tfzoo.analysis.heads import Evidence
from tfzoo.analysis.networks import Network, Objection
from tfzoo.analysis.predictions import SLICES, Predictions
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.trial import moved_operand
from tfzoo.passes.draft import reads_data


def encoder_and_decoder(flow: Flow, network: Network) -> list[Network]:
    """Returns the two halves of a network that learns to give back its input.

    They are its rivals only if it is variational, as a decoder then makes samples by itself.
    """
    for head in network.heads:
        result = head.predictions[0]
        sizes = [_size(s) for s in flow.sources_of(flow.data(result)) if s.dtype.is_float]
        # A variational one may be fed its input a second time, as the label.
        is_variational = _draws_a_code(flow, result)
        has_no_labels = head.evidence is Evidence.PENALISED or is_variational
        reconstructs = has_no_labels and _size(result) in sizes
        if reconstructs and (code := _narrowest_passage(flow, result)):
            encoding = flow.kernels[code.node]
            half = partial(Network, objections=[Objection.PART], is_rival=is_variational)
            decoding = head.kernels & ~encoding
            return [
                half("encoder", [code], encoding),
                half("decoder", [result], decoding, cuts=[code]),
            ]
    return []


def tower_or_pair(
    flow: Flow, predictions: Predictions, ends: Ends, network: Network
) -> list[Network]:
    """Returns one tower where the network compares two, and the comparison where it is one."""
    for output in network.outputs:
        if (trail := predictions.trails.get(output.node)) and trail.paired:
            tower = trail.origins[0]
            return [Network("tower", [tower], flow.kernels[tower.node], [Objection.PART])]
    kept = {Reason.FINAL, Reason.NAMED, Reason.COLLECTED}
    for tensor, reasons in ends.items():
        trail = predictions.trails.get(tensor.node)
        is_kept_distance = trail and trail.paired and reasons & kept
        if is_kept_distance and flow.kernels[tensor.node] == network.kernels:
            return [Network("pair", [tensor], network.kernels, [Objection.DISTANCE])]
    return []


def _draws_a_code(flow: Flow, result: Tensor) -> bool:
    """Returns whether a layer gives the spread of normal noise on the way to the result."""
    products = [n for n in flow.upstream([result]) if n.op == "Mul" and flow.layers.get(n)]
    factors = [t for node in products for t in node.inputs if not flow.layers[t.node]]
    return any(skip(t, op_kinds.ADDS | {"Mul"}).op == "RandomStandardNormal" for t in factors)


def _size(tensor: Tensor) -> int:
    """Returns the number of values in one sample, leaving open sizes out."""
    shape = recorded_shape(tensor)
    return math.prod(size for size in shape[1:] if size > 0) if shape else 0


def _narrowest_passage(flow: Flow, result: Tensor) -> Tensor | None:
    """Returns the smallest tensor that enters a layer, and that all earlier layers go through."""
    path = flow.graph.ancestors([result], stop=reads_data)
    contexts, layers = Contexts(path), set(flow.layer_nodes)
    entering = [
        skip(tensor, op_kinds.IDENTITIES | op_kinds.RESHAPES)
        for node in path
        if node in layers
        for tensor in flow.results_in(node)
    ]
    sized = [t for t in entering if 0 < _size(t) < _size(result) and not contexts.of(t)]
    by_size = sorted(dict.fromkeys(sized), key=_size)
    return next((code for code in by_size if not _is_bypassed(flow, code, result)), None)


def _is_bypassed(flow: Flow, code: Tensor, result: Tensor) -> bool:
    def stop(node: Node) -> bool:
        return node is code.node or node.op in op_kinds.SHAPE_READERS or reads_data(node)

    rest = flow.graph.ancestors([result], controls=False, stop=stop)
    after = flow.graph.descendants([code])
    return any(flow.layers.get(node) and node not in after for node in rest)


def share_of_the_batch(flow: Flow, network: Network) -> list[Tensor]:
    """Returns the slices of a batch that this tower takes, while copies of it take the rest."""
    path = flow.upstream(network.outputs)
    first = [layer for layer in flow.layer_nodes if not flow.results_in(layer)]
    own = union(flow.kernel(layer) for layer in first if layer in path)
    copies = [layer for layer in first if layer not in path and flow.kernel(layer) & own]
    if not copies:
        return []
    mine, theirs = _batch_slices(flow, path), _batch_slices(flow, flow.upstream(copies))
    shared = {moved_operand(tensor.node) for tensor in theirs if tensor not in mine}
    return [tensor for tensor in mine if moved_operand(tensor.node) in shared]


def _batch_slices(flow: Flow, nodes: set[Node]) -> list[Tensor]:
    """Returns the slices of inputs that these nodes read, where only the first axis is cut."""
    read = (t for node in flow.order if node in nodes for t in node.inputs)
    pieces = [t for t in read if t.op in SLICES and flow.data(t) and not flow.layers[t.node]]
    return [
        piece
        for piece in dict.fromkeys(pieces)
        if (shape := recorded_shape(piece)) and -1 not in shape[1:] and len(shape) > 1
        if shape[1:] == (recorded_shape(moved_operand(piece.node)) or [])[1:]
    ]
