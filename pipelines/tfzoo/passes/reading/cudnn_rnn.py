"""Rebuilds cuDNN's recurrent stacks, which only a GPU runs, as plain loops.

The op reads one opaque buffer whose layout belongs to the GPU. TensorFlow's saver also writes its
weights gate by gate, under the names of the cuDNN-compatible cells, and those are used here.
"""

from collections.abc import Callable
from itertools import count, takewhile
from typing import Any

import numpy as np

from tfzoo.graph import Graph, Node, Tensor
from tfzoo.graph.match import variable_behind
from tfzoo.graph.serialise import from_graph_def
from tfzoo.graph.shapes import recorded_shape
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.sources.checkpoint import protos
from tfzoo_runtime.errors import TfzooError, did_you_mean

_OPS = ("CudnnRNN", "CudnnRNNV2", "CudnnRNNV3")
_PARTS = {
    "gru": ("gates/", "candidate/input_projection/", "candidate/hidden_projection/"),
    "lstm": ("",),
}
Cell = dict[str, np.ndarray]  # by the last parts of the saved names


@Pass.define("cudnn_rnn", Phase.INFERENCE, exact=False)
def rebuild(draft: Draft, report: Report) -> None:
    stacks = [node for node in draft.path() if node.op in _OPS]
    for node in stacks:
        _rebuild(draft.graph, node, _layers(draft, node))
    report.fixed(stacks, "plain loops on the saved gate weights, without dropout")
    if stacks:
        report.unverified("the rebuilding of cuDNN's recurrent layers, which need a GPU to run")
    if stacks and draft.config.weights not in ("auto", "raw"):
        report.note("cuDNN's layers use their raw weights: only those are saved gate by gate.")


def _refusal(node: Node, why: str) -> TfzooError:
    return TfzooError(
        f"{node} needs a GPU, and cannot be rebuilt: {why} Save the model with "
        "tf.contrib.cudnn_rnn's CudnnGRU or CudnnLSTM layer, or with plain cells."
    )


def _layers(draft: Draft, node: Node) -> list[list[Cell]]:
    """Returns each layer's forward cell, and its backward one if it has one."""
    mode, buffer = node.attr("rnn_mode", "lstm"), variable_behind(node.inputs[3])
    plain_input = node.attr("input_mode", "linear_input") == "linear_input"
    if mode not in _PARTS or not plain_input or node.attr("num_proj"):
        raise _refusal(node, "it is not a plain GRU or LSTM.")
    if buffer is None:
        raise _refusal(node, "its weights are not one saved variable.")
    variables = draft.variables
    scope = "".join(variables.plain(buffer).key.rpartition("/")[:2])

    def prefixes(layer: int) -> list[str]:
        places = [f"rnn/multi_rnn_cell/cell_{layer}"]
        if node.attr("direction") == "bidirectional":
            stack = f"stack_bidirectional_rnn/cell_{layer}/bidirectional_rnn"
            places = [f"{stack}/fw", f"{stack}/bw"]
        names = [f"{scope}{place}/cudnn_compatible_{mode}_cell/" for place in places]
        return [_saved_prefix(draft, name, _PARTS[mode][0]) for name in names]

    def read(key: str) -> np.ndarray:
        value = variables.tensor(key)
        if value is None:
            hint = did_you_mean(key, variables.entries)
            raise _refusal(node, f"the checkpoint lacks {key}.{hint}")
        if not np.isfinite(value).all():
            raise TfzooError(f"{key} holds NaN or infinite values. Use an earlier checkpoint.")
        return value

    def is_saved(layer: int) -> bool:
        return any(key.startswith(prefixes(layer)[0]) for key in variables.entries)

    depth = max(len(list(takewhile(is_saved, count()))), 1)
    names = [part + kind for part in _PARTS[mode] for kind in ("kernel", "bias")]
    layers = [
        [{name: read(prefix + name) for name in names} for prefix in prefixes(layer)]
        for layer in range(depth)
    ]
    cells = (recorded_shape(node.inputs[1]) or [-1])[0]
    if cells not in (-1, sum(map(len, layers))):
        raise _refusal(node, f"it has {cells} cells, but the checkpoint has {depth} layers.")
    return layers


def _saved_prefix(draft: Draft, prefix: str, first_part: str) -> str:
    """Returns the prefix after `scope_map`, whose optional rules need a whole saved name."""
    probe = f"{first_part}kernel"
    if prefix + probe in draft.variables.entries:
        return prefix
    return draft.variables.mapped(prefix + probe).removesuffix(probe)


def _rebuild(graph: Graph, node: Node, layers: list[list[Cell]]) -> None:
    from tfzoo.tf import explained, tf

    v1, dtype = tf.compat.v1, node.attr("T").numpy
    stand_ins: dict[str, Tensor] = {}

    def outer(tensor: Tensor, shape: list[int | None]) -> Any:
        placeholder = v1.placeholder(tensor.dtype.numpy, shape)
        stand_ins[placeholder.op.name] = tensor
        return placeholder

    def weight(value: np.ndarray) -> Any:
        return outer(graph.constant(f"{node.name}/weights", value, dtype), list(value.shape))

    doing = f"rebuild {node.name}"
    was_v2 = v1.control_flow_v2_enabled()
    v1.disable_control_flow_v2()
    try:
        built = tf.Graph()
        with built.as_default(), built.name_scope(f"{node.name}/rebuilt/"), explained(doing):
            results = _stack(node, layers, outer, weight)
    finally:
        if was_v2:
            v1.enable_control_flow_v2()

    piece = from_graph_def(protos.GraphDef.FromString(built.as_graph_def().SerializeToString()))
    piece.prune(piece.tensor(result.name) for result in results)
    copies = {
        inner: graph.add(inner.op, inner.name, **inner.attrs).node
        for inner in piece
        if inner.name not in stand_ins
    }

    def copied(tensor: Tensor) -> Tensor:
        return stand_ins.get(tensor.node.name) or copies[tensor.node].out(tensor.port)

    for inner, copy in copies.items():
        graph.connect(copy, map(copied, inner.inputs), [copies[c] for c in inner.controls])
    ports = [copied(piece.tensor(result.name)) for result in results]
    graph.become(node, "IdentityN", ports, T=[dtype] * len(ports))


def _stack(
    node: Node,
    layers: list[list[Cell]],
    outer: Callable[[Tensor, list[int | None]], Any],
    weight: Callable[[np.ndarray], Any],
) -> list[Any]:
    """Returns the sequence, the last hidden states and, for an LSTM, the last cells."""
    from tfzoo.passes.reading import recurrent_cells
    from tfzoo.tf import tf

    def time_first(tensor: Any) -> Any:
        return tensor if node.attr("time_major", True) else tf.transpose(tensor, [1, 0, 2])

    is_lstm = node.attr("rnn_mode", "lstm") == "lstm"
    kind = recurrent_cells.Lstm if is_lstm else recurrent_cells.Gru
    cells = [[kind(saved, weight) for saved in layer] for layer in layers]
    first = cells[0][0]
    x = time_first(outer(node.inputs[0], [None, None, first.features]))
    given = node.inputs[1:3] if is_lstm else node.inputs[1:2]
    starts = [time_first(outer(tensor, [None, None, first.units])) for tensor in given]
    lengths = outer(node.inputs[4], [None]) if node.op == "CudnnRNNV3" else None

    ends: list[list[Any]] = []
    for layer in cells:
        directions = []
        for backward, cell in enumerate(layer):
            state = [start[len(ends)] for start in starts]
            sequence, state = recurrent_cells.unroll(cell, x, state, lengths, bool(backward))
            directions.append(sequence)
            ends.append(state)
        x = tf.concat(directions, 2)
    return [time_first(result) for result in [x, *map(tf.stack, zip(*ends, strict=True))]]
