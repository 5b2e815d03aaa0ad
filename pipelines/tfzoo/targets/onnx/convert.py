"""Hands a lowered graph to tf2onnx."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnx

from tfzoo.graph import Node
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.uses import follows_values
from tfzoo.lowering.draft import GraphDraft, Lowered
from tfzoo.lowering.refusal import Refusal
from tfzoo.targets.onnx import ordered_sets
from tfzoo.targets.onnx.recurrent import replace_stand_ins
from tfzoo.tf import imported, tf
from tfzoo_runtime.errors import TfzooError

_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
_INTEGERS = (onnx.TensorProto.INT32, onnx.TensorProto.INT64)
_FIRST_WITH_SIZES_OF_ZERO = 14  # opset


class ChannelsFirst(NamedTuple):
    """The ends that the file has as NCHW, where the source has NHWC."""

    inputs: list[str]
    outputs: list[str]


def to_onnx(
    lowered: Lowered, opset: int, transposed: ChannelsFirst, external: list[Node]
) -> onnx.ModelProto:
    """Returns the model, in which the `external` constants are inputs."""
    from tf2onnx import tfonnx, utils

    from tfzoo.targets.onnx.optimisers import optimised

    names = {f"{port.placeholder}:0": port.tensor for port in lowered.inputs}
    utils.INTERNAL_NAME = 1  # it numbers new nodes across conversions, so files would vary

    rankings = (node for node in lowered.graph.of_op("TopKV2") if follows_values(node.inputs[0]))
    ranking_integers = {node.name for node in rankings if node.out().dtype in ("int32", "int64")}

    def converted() -> Any:
        # `from_graph_def` would also run Grappler, and copy the graph before each optimiser.
        with tf.Graph().as_default():
            graph = tfonnx.process_tf_graph(
                imported(lowered.graph, external),
                opset=opset,
                input_names=[*names, *(str(node.out()) for node in external)],
                output_names=list(lowered.outputs),
                inputs_as_nchw=[own for own, name in names.items() if name in transposed.inputs],
                outputs_as_nchw=transposed.outputs,
                custom_rewriter=[_forbid_inexact_forms, partial(replace_stand_ins, lowered.cells)],
            )
        graph.delete_unused_nodes(graph.outputs)  # such as an All, beside what replaces it
        _refuse_unconverted(graph, opset)
        for node in list(_nodes(graph)):
            if node.type == "Resize":
                _round_from_centres(node)
                if len(node.input) == 3:
                    _resize_by_size(node)
            elif node.type == "TopK" and node.name in ranking_integers:
                _rank_as_integers(node)
            elif node.type == "Add":
                _widen_scalar_bias(node)
        return graph

    with _explained(), ordered_sets.in_tf2onnx(), _inner_loops_first(lowered):
        graph = converted()
        try:
            with _without_copying_weights(graph):
                graph = optimised(graph)
        except (AttributeError, LookupError, TypeError, ValueError, AssertionError):
            graph = optimised(converted(), skip_failing=True)  # the first graph is half edited
        if opset >= _FIRST_WITH_SIZES_OF_ZERO:
            _allow_fed_zeros(graph, lowered)
        lowered.frozen.release_weights()
        model = graph.make_model("Made by tfzoo")
    # An input that was cut out of the graph swaps names with whatever is left of its source.
    _rename(model.graph, {name: own for own, name in names.items()} | names)
    return model


def _forbid_inexact_forms(graph: Any, nodes: list[Any]) -> list[Any]:
    """Keeps tf2onnx to ONNX's own Where, Less and Greater.

    It would write a Select as a sum of products, which lets a NaN through from the unused side,
    and compare integers in float32.
    """
    for node in nodes:
        if node.type in ("Select", "SelectV2") and graph.get_dtype(node.output[0]) in _FLOATS:
            node.set_attr("handles_nan", True)
        elif node.type in ("Less", "Greater") and graph.get_dtype(node.input[0]) in _INTEGERS:
            node.skip_conversion = True
    return nodes


@contextmanager
def _inner_loops_first(lowered: GraphDraft) -> Iterator[None]:
    """tf2onnx takes loops in the order of a set, and fails where an outer one comes first."""
    from tf2onnx.rewriter.loop_rewriter_base import LoopRewriterBase

    loops, rewrite = lowered.graph.of_op("LoopCond"), LoopRewriterBase.run_internal
    contexts = Contexts(lowered.graph.ancestors(loops))
    depths = {node.name: len(contexts.running(node)) for node in loops}

    def in_order(self: Any, *arguments: Any, **options: Any) -> Any:
        self.g.reset_nodes(sorted(self.g.get_nodes(), key=lambda node: -depths.get(node.name, 0)))
        return rewrite(self, *arguments, **options)

    if len(set(depths.values())) > 1:
        LoopRewriterBase.run_internal = in_order
    try:
        yield
    finally:
        LoopRewriterBase.run_internal = rewrite


@contextmanager
def _without_copying_weights(graph: Any) -> Iterator[None]:
    """After each of its dozens of passes, tf2onnx would copy every constant into its protobuf."""

    def update_other_nodes() -> None:
        for node in graph.get_nodes():
            if not node.is_const():
                node.update_proto()

    graph.update_proto = update_other_nodes
    try:
        yield
    finally:
        del graph.update_proto


def _round_from_centres(node: Any) -> None:
    """Replaces a mode of nearest resizing that ONNX dropped in opset 13, by one of equal effect."""
    if node.get_attr_value("coordinate_transformation_mode") == b"tf_half_pixel_for_nn":
        node.set_attr("coordinate_transformation_mode", "half_pixel")
        node.set_attr("nearest_mode", "round_prefer_ceil")


def _resize_by_size(node: Any) -> None:
    """Gives a resize its size in place of a fractional scale, whose rounding can lose a pixel."""
    graph, scales = node.graph, np.array(node.inputs[2].get_tensor_value()[2:])
    if (scales == scales.round()).all():
        return

    def constant(name: str, value: Any, dtype: type = np.int64) -> str:
        return graph.make_const(f"{node.name}/{name}", np.array(value, dtype)).output[0]

    shape = graph.make_node("Shape", node.input[:1]).output[0]
    leading = graph.make_node("Slice", [shape, constant("from", [0]), constant("to", [2])])
    batch, channels, *old = graph.get_shape(node.input[0])
    new = (scales * old).round().astype(int).tolist()
    graph.set_shape(node.output[0], [batch, channels, *new])
    size = constant("size", new)
    sizes = graph.make_node("Concat", [leading.output[0], size], {"axis": 0}).output[0]
    graph.replace_inputs(node, [*node.input[:2], constant("no_scales", [], np.float32), sizes])


def _rank_as_integers(node: Any) -> None:
    """Undoes tf2onnx's cast to float32, which rounds integers past 2^24."""
    graph, integers = node.graph, node.inputs[0].input[0]
    graph.replace_input(node, node.input[0], integers, 0)
    graph.set_dtype(node.output[0], graph.get_dtype(integers))


def _allow_fed_zeros(graph: Any, lowered: GraphDraft) -> None:
    """To a Reshape, a size of 0 means "unchanged" unless it is told otherwise.

    Where a shape follows from sizes alone, old runtimes fold it into a constant with such zeros.
    """
    fed = {node.name for node in lowered.graph.of_op("Reshape") if follows_values(node.inputs[1])}
    for node in _nodes(graph):
        if node.type == "Reshape" and node.name in fed:
            node.set_attr("allowzero", 1)


def _widen_scalar_bias(node: Any) -> None:
    """Gives an axis to a number that is added to a convolution, on which tf2onnx would fail."""
    data, bias = node.inputs
    if data and bias and data.type == "Transpose" and bias.is_const():
        value = bias.get_tensor_value(as_list=False)
        if value.ndim == 0 and node.graph.get_rank(node.input[0]):
            vector = node.graph.make_const(f"{node.name}/bias", value.reshape(1))
            node.graph.replace_inputs(node, [node.input[0], vector.output[0]])


def _rename(graph: onnx.GraphProto, names: dict[str, str]) -> None:
    for port in (*graph.input, *graph.output, *graph.value_info):
        port.name = names.get(port.name, port.name)
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _rename(attribute.g, names)


def _refuse_unconverted(graph: Any, opset: int) -> None:
    if left := [node.name for node in _nodes(graph) if not _is_onnx(node, opset)]:
        raise Refusal("tf2onnx cannot convert", left)


def _is_onnx(node: Any, opset: int) -> bool:
    return node.is_const() or node.is_graph_input() or onnx.defs.has(node.type, opset, node.domain)


def _nodes(graph: Any) -> Iterator[Any]:
    for node in graph.get_nodes():
        yield node
        for body in (node.get_body_graphs() or {}).values():
            yield from _nodes(body)


@contextmanager
def _explained() -> Iterator[None]:
    """Silences tf2onnx, and turns its errors, which are of any type, into a short message."""
    logger = logging.getLogger("tf2onnx")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    except (TfzooError, MemoryError, OSError):
        raise
    except Exception as error:
        reason = str(error).removeprefix("make_sure failure: ").partition("\n")[0][:400].rstrip(".")
        raise Refusal(f"tf2onnx cannot convert this graph: {reason}.") from error
    finally:
        logger.setLevel(level)
