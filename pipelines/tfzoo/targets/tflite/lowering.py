"""Respells ops that TFLite lacks or misreads, in ways that mean the same."""

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.records.fix import Fix

_ONE_CLASS = op_kinds.SUPPRESSIONS - {op_kinds.COMBINED_SUPPRESSION}


def apply(graph: Graph) -> list[Fix]:
    return [_cut_padding_off(graph), _spell_out_greedy_decoding(graph)]


def _cut_padding_off(graph: Graph) -> Fix:
    """TFLite always pads the boxes that suppression keeps, and says nothing of it."""
    nodes = [node for node in graph.of_op(_ONE_CLASS) if not node.attr("pad_to_max_output_size")]
    for node in nodes:
        add = Builder(graph, node.name)
        defaults = [node.attr("iou_threshold", 0.5), -np.inf, 0.0]
        operands = [*node.inputs, *defaults[len(node.inputs) - 3 :]]
        padded = add("NonMaxSuppressionV5", *operands, pad_to_max_output_size=True).node
        count = padded.out(2)
        places, scores = (
            add("Slice", padded.out(port), [0], add.reshape(count, 1), Index=np.int32)
            for port in (0, 1)
        )
        gives_scores = node.op.endswith("V5")
        _become(graph, node, [places, scores, count] if gives_scores else [places, count])
    detail = "Cut to the boxes that it keeps, as TFLite pads them."
    return Fix.exact("tflite_nms", [node.name for node in nodes], detail)


def _spell_out_greedy_decoding(graph: Graph) -> Fix:
    nodes = graph.of_op("CTCGreedyDecoder")
    for node in nodes:
        _become(graph, node, _greedy_decoding(Builder(graph, node.name), node))
    detail = "Spelled out: each step's best class, without blanks and repeats."
    return Fix.exact("tflite_ctc", [node.name for node in nodes], detail)


def _greedy_decoding(add: Builder, node: Node) -> list[Tensor]:
    """Returns the sparse transcripts' indices, values and shape, and their negated scores."""
    logits, lengths = add("Transpose", node.inputs[0], [1, 0, 2]), node.inputs[1]
    batch, steps, classes = map(add("Unpack", add("Shape", logits), num=3).node.out, range(3))
    blank = node.attr("blank_index", -1)
    best = add("ArgMax", logits, 2, output_type=np.int32)
    times = add.reshape(add.untyped("Range", 0, steps, 1, Tidx=np.int32), 1, -1)
    heard = add("Less", times, add.reshape(lengths, -1, 1))
    is_letter = add("NotEqual", best, add("AddV2", classes, blank) if blank < 0 else blank)
    kept = add.untyped("LogicalAnd", heard, is_letter)
    if node.attr("merge_repeated", False):
        delayed = add("PadV2", best, [[0, 0], [1, 0]], -1)
        previous = add("Slice", delayed, [0, 0], add("Shape", best), Index=np.int32)
        kept = add.untyped("LogicalAnd", kept, add("NotEqual", best, previous))

    found, ones = add("Where", kept), add.cast(kept, np.int32)
    places = add("Cumsum", ones, 1, exclusive=True)
    columns, values = (
        add.untyped("GatherNd", table, found, Tparams=np.int32, Tindices=np.int64)
        for table in (places, best)
    )
    rows = add("Slice", found, [0, 0], [-1, 1], Index=np.int32)
    indices = add.concat([rows, add("ExpandDims", add.cast(columns, np.int64), 1)], 1)
    shape = add("Pack", batch, add("Max", add("Sum", ones, 1), 0), N=2)
    scores = add("Sum", add.where(heard, add("Max", logits, 2), 0.0), 1, keep_dims=True)
    return [indices, add.cast(values, np.int64), add.cast(shape, np.int64), add("Neg", scores)]


def _become(graph: Graph, node: Node, results: list[Tensor]) -> None:
    graph.become(node, "IdentityN", results, T=[each.dtype for each in results])
