"""Rebuilds cuDNN's recurrent stacks, which only a GPU runs, as plain loops.

The op reads one opaque buffer whose layout belongs to the GPU. TensorFlow's saver also writes its
weights gate by gate, under the names of the cuDNN-compatible cells, and those are used here.
"""

from itertools import count, takewhile

import numpy as np

from tfzoo.graph import Graph, Node
from tfzoo.graph.builder import Builder
from tfzoo.graph.cells import gru_step, lstm_step
from tfzoo.graph.match import variable_behind
from tfzoo.graph.scan import scan
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.terms import Term
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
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
    if stacks and draft.variables.choice == "ema":
        raise TfzooError(
            "model.weights=ema would mix averaged weights with the raw ones of cuDNN's layers, of "
            "which only those are saved gate by gate. Set model.weights=raw."
        )
    if stacks and draft.variables.choice == "master":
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
    """The node then gives the sequence, the last hidden states and an LSTM's last cells."""
    builder = Builder(graph, f"{node.name}/rebuilt")
    x, hidden, cell, _, *rest = (Term(builder, tensor) for tensor in node.inputs)

    def time_first(term: Term) -> Term:
        return term if node.attr("time_major", True) else term.transpose(1, 0, 2)

    is_lstm = node.attr("rnn_mode", "lstm") == "lstm"
    x, *starts = map(time_first, [x, hidden, cell] if is_lstm else [x, hidden])
    lengths = rest[0] if node.op == "CudnnRNNV3" else None
    ends: list[list[Term]] = []
    for layer in layers:
        directions = []
        for backward, saved in enumerate(layer):
            state = [start[len(ends)] for start in starts]
            sequence, state = _run(saved, x, state, lengths, bool(backward))
            directions.append(sequence)
            ends.append(state)
        x = directions[0].joined(*directions[1:], axis=2) if directions[1:] else directions[0]
    last = (first.op("Pack", *others) for first, *others in zip(*ends, strict=True))
    ports = [time_first(result).tensor for result in (x, *last)]
    graph.become(node, "IdentityN", ports)


def _weights(saved: Cell) -> list[np.ndarray]:
    """Returns the input's kernel and bias, and then the state's kernel and a GRU's second bias."""
    if "kernel" in saved:
        from_input, from_hidden = np.split(saved["kernel"], [-len(saved["bias"]) // 4])
        return [from_input, saved["bias"], from_hidden]
    inner, outer = "candidate/input_projection/", "candidate/hidden_projection/"
    from_input, from_hidden = np.split(saved["gates/kernel"], [len(saved[f"{inner}kernel"])])
    return [
        np.hstack([from_input, saved[f"{inner}kernel"]]),
        np.hstack([saved["gates/bias"], saved[f"{inner}bias"]]),
        np.hstack([from_hidden, saved[f"{outer}kernel"]]),
        saved[f"{outer}bias"],
    ]


def _step(
    entries: list[Term], state: list[Term], weights: list[Term]
) -> tuple[list[Term], list[Term]]:
    """Unlike TensorFlow's cells, cuDNN's LSTM adds nothing to the forget gate's bias, and its GRU
    applies the reset gate after the state's kernel."""
    (projected, *valid), (hidden, *cell), (kernel, *bias) = entries, state, weights
    if cell:
        made = lstm_step((projected + hidden @ kernel).split(4, axis=1), cell[0])
        after = [made.hidden, made.cell]
    else:
        (*x_gates, x_new), (*h_gates, h_new) = projected.split(3, 1), (hidden @ kernel).split(3, 1)
        gates = [x + h for x, h in zip(x_gates, h_gates, strict=True)]
        after = gru_step(gates, hidden, lambda reset: x_new + reset * (h_new + bias[0]))[-1:]
    if valid:
        after = [valid[0].op("Select", new, old) for old, new in zip(state, after, strict=True)]
    return after[:1], after


def _run(
    saved: Cell, x: Term, state: list[Term], lengths: Term | None, backward: bool
) -> tuple[Term, list[Term]]:
    """Returns a time-first sequence's outputs, zero past its length, and its last state.

    The input's share of the gates is computed for all steps at once, outside the loop.
    """

    def in_order(sequence: Term) -> Term:
        return sequence.op("ReverseV2", [0]) if backward else sequence

    kernel, bias, *weights = _weights(saved)
    steps, batch = x.sizes(2)
    flat = (x.reshape(-1, len(kernel)) @ kernel).pair("BiasAdd", bias)
    sequences = [in_order(flat.reshape(steps, batch, len(bias)))]
    if lengths is not None:
        sequences.append(in_order(steps.arange().expand(1).pair("Less", lengths)))
    constants = list(map(x.constant, weights))
    (outputs,), state = scan(_step, sequences, state, constants, [-1, len(weights[0])])
    if lengths is not None:
        outputs *= sequences[1].cast(x.dtype).expand(2)
    return in_order(outputs), state
