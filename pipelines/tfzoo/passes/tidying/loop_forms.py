"""Leaves while loops in the form that other tools read them in."""

from tfzoo.graph import Graph, Node, Tensor, op_kinds, shape_attr
from tfzoo.graph.match import skip
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft


@Pass.define("loop_forms", Phase.TIDYING, exact=True)
def restore(draft: Draft, report: Report) -> None:
    graph = draft.graph
    for switch in graph.of_op(op_kinds.SWITCHES):
        for port in (0, 1):
            _share_identity(graph, switch.out(port))
    shaped = [array for node in graph.of_op("TensorArrayGatherV3") if (array := _shape_array(node))]
    graph.prune(draft.outputs)
    report.fixed(shaped, "given the shape of their elements", name="tensor_array_shapes")


def _share_identity(graph: Graph, switched: Tensor) -> None:
    """Ties all that waits for a Switch to one Identity, as tf2onnx finds a loop's counter so."""
    copies = [n for n in graph.consumers(switched) if n.op == "Identity" and not n.controls]
    copies.sort(key=lambda node: not graph.consumers(node))
    for copy in copies[1:]:
        for reader in [] if graph.consumers(copy) else list(copy.readers):
            graph.connect(reader, controls=[copies[0] if c is copy else c for c in reader.controls])


def _shape_array(gather: Node) -> Node | None:
    """Tells an array the shape that stacking it demands, since OpenVINO reads it only there."""
    array, shape = skip(gather.inputs[0], op_kinds.CARRIERS).node, gather.attr("element_shape")
    if array.op != "TensorArrayV3" or array.attr("element_shape") is not None or shape is None:
        return None
    array.attrs["element_shape"] = shape_attr(shape)
    return array
