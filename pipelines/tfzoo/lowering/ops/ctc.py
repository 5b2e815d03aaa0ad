"""Greedy CTC decoding."""

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_DETAIL = "Decomposed: each step's best class, without blanks and repeats."


# tf2onnx gives an empty transcript a length of 1.
@rule("CTCGreedyDecoder", on=("onnx",), fix="onnx_ctc", detail=_DETAIL)
@rule("CTCGreedyDecoder", on=("tflite",), fix="tflite_ctc", detail=_DETAIL)
def _greedy_decoding(node: Node, by_time: Term, lengths: Term) -> list[Term]:
    """Returns the sparse transcripts' indices, values and shape, and their negated scores."""
    logits = by_time.transpose(1, 0, 2)
    batch, steps, classes = logits.sizes(3)
    blank = node.attr("blank_index", -1)
    best = logits.op("ArgMax", 2, output_type=np.int32)
    heard = steps.arange().reshape(1, -1).pair("Less", lengths.reshape(-1, 1))
    is_letter = best.pair("NotEqual", classes + blank if blank < 0 else blank)
    kept = heard.op("LogicalAnd", is_letter)
    if node.attr("merge_repeated", False):
        previous = best.op("PadV2", [[0, 0], [1, 0]], -1).window([0, 0], [batch, steps])
        kept = kept.op("LogicalAnd", best.pair("NotEqual", previous))

    found, ones = kept.op("Where"), kept.cast(np.int32)
    columns, values = (
        table.op("GatherNd", found).cast(np.int64)
        for table in (ones.op("Cumsum", 1, exclusive=True), best)
    )
    indices = found.window([0, 0], [-1, 1]).joined(columns.expand(1), axis=1)
    shape = batch.vector(batch, ones.op("Sum", 1).op("Max", 0)).cast(np.int64)
    peaks = heard.op("SelectV2", logits.op("Max", 2), 0.0)
    return [indices, values, shape, peaks.op("Sum", 1, keep_dims=True).op("Neg")]


@rule("CTCGreedyDecoder", on=("openvino",))
def _with_scores(node: Node, by_time: Term, lengths: Term) -> list[Term] | None:
    """OpenVINO's own op gives the transcripts rightly, but not their scores."""
    is_read = by_time.builder.graph.consumers(node.out(3))
    return _greedy_decoding(node, by_time, lengths) if is_read else None
