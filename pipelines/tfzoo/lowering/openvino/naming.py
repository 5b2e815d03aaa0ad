"""Gives layers names from the source graph, for messages and for `target.host`.

The frontend loses most names as it moves its layout changes about. Parameters keep theirs, so
kernels go in as parameters, and a layer is recognised by its kernel.
"""

from tfzoo.graph import Graph
from tfzoo.graph.match import skip
from tfzoo.graph.openvino import Model, Node, consumers, kind, variable_inputs
from tfzoo_runtime.ports import Input

WEIGHTED = ("Conv2D", "Conv2DBackpropInput", "Conv3D", "DepthwiseConv2dNative", "MatMul")


def layers_by_kernel(graph: Graph) -> dict[str, str]:
    kernels = ((skip(node.inputs[1], {"Identity"}).node, node) for node in graph.of_op(WEIGHTED))
    return {
        kernel.name: layer.name
        for kernel, layer in kernels
        if kernel.op == "Const"
        and kernel.attr("dtype").is_float
        and not kernel.controls
        and kernel.value.size
    }


def name_weighted_layers(model: Model, layers: dict[str, str]) -> None:
    for parameter in model.get_parameters():
        if name := layers.get(parameter.get_friendly_name()):
            pending = consumers(parameter.output(0))
            while pending:
                node = pending.pop()
                if kind(node) in ("Reshape", "Transpose", "Unsqueeze"):
                    pending += consumers(node.output(0))
                elif kind(node) == "MatMul" or "Convolution" in kind(node):
                    node.set_friendly_name(name)


def name_other_layers(model: Model, graph: Graph) -> None:
    """Names each layer that has no name from the source after the last one before it that has."""
    origin: dict[Node, str] = {}
    for node in model.get_ordered_ops():
        name = node.get_friendly_name()
        if kind(node) == "Parameter" or name in graph:
            origin[node] = name
        elif (stem := name.rpartition("/")[0]) in graph:
            origin[node] = stem
        elif kind(node) not in ("Constant", "Result"):
            before = (origin.get(value.get_node()) for value in variable_inputs(node))
            origin[node] = next(filter(None, before), "")
            node.set_friendly_name(f"{origin[node]}/{kind(node)}".lstrip("/"))


def name_ports(model: Model, inputs: list[Input], outputs: list[str]) -> None:
    """Gives the inputs and outputs the source's tensor names.

    The optimiser merges tensors and their names, so a name may have strayed to another.
    """
    for node in model.get_ordered_ops():
        for value in node.outputs():
            value.get_tensor().set_names(set())
    for parameter, port in zip(model.get_parameters(), inputs, strict=True):
        parameter.set_friendly_name(port.tensor.removesuffix(":0"))
        parameter.output(0).get_tensor().add_names({port.tensor})
    for result, name in zip(model.get_results(), outputs, strict=True):
        result.output(0).get_tensor().add_names({name})
