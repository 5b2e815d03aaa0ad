"""Cuts a part out of the whole model, as a model of its own."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from tfzoo.graph.openvino import (
    Model,
    Node,
    Value,
    bodies,
    constant,
    given_name,
    integers,
    is_constant,
    is_float,
    keep_on_host,
    kind,
    redirect,
    shape,
)
from tfzoo.lowering.draft import GraphDraft
from tfzoo.lowering.myriad import batching
from tfzoo.lowering.myriad.partition import Part
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo_runtime.ov import ops, ov

FP16_MAX = float(np.finfo(np.float16).max)
_FP16_SMALLEST = float(np.finfo(np.float16).smallest_subnormal)


@Pass.define("layer_names", Phase.LOWERING, exact=True)
def name_layers(draft: GraphDraft, report: Report) -> None:
    name_outputs(draft.model, draft.outputs)
    name_uniquely(draft.model)


def name_uniquely(model: Model) -> None:
    """Gives each node a name of its own, which finds it in a copy and in the compiler's messages.

    Names enter the cache's key, so they leave out OpenVINO's running numbers, which vary.
    """
    counts: Counter[str] = Counter()
    ports = [*model.get_parameters(), *(r.input_value(0).get_node() for r in model.get_results())]
    for node in dict.fromkeys([*ports, *model.get_ordered_ops()]):  # ports get the plain names
        unique = name = kind(node) if kind(node) in ("Constant", "Result") else given_name(node)
        while counts[unique]:
            unique = f"{name}~{counts[name]}"
            counts[name] += 1
        counts[unique] += 1
        node.set_friendly_name(unique)
        for body in bodies(node):  # 2022.3 reads no IR in which two layers share a name
            name_uniquely(body)


def name_outputs(model: Model, outputs: list[str]) -> None:
    """A blob's output has its layer's name, so give that layer the source's name for it.

    A constant output gets a layer, because parts are made of layers.
    """
    for result, tensor in zip(model.get_results(), outputs, strict=True):
        value = result.input_value(0)
        if is_constant(value):
            copy = keep_on_host(ops.reshape(value, integers(shape(value)), False))
            result.input(0).replace_source_output(copy.output(0))
        producer = result.input_value(0).get_node()
        keeps_name = kind(producer) in ("DetectionOutput", "Parameter")
        if not keeps_name and producer.get_output_size() == 1:
            producer.set_friendly_name(tensor.removesuffix(":0"))


def value_name(value: Value) -> str:
    """Returns a tensor's name in a blob: its layer's, with the port if the layer has several."""
    node = value.get_node()
    port = f".{value.get_index()}" if node.get_output_size() > 1 else ""
    return node.get_friendly_name() + port


def extract(model: Model, part: Part, outputs: list[Value] | None = None) -> Model:
    """Returns the part as a model, with ports in the order of the part's inputs and outputs."""
    copy = model.clone()  # shares the weights
    twins = {node.get_friendly_name(): node for node in copy.get_ordered_ops()}
    nodes = [twins[node.get_friendly_name()] for node in part.nodes]
    parameters = {value_name(value): _parameter(value, part.calls) for value in part.inputs}
    for node in nodes:
        for target in node.inputs():
            parameter = parameters.get(value_name(target.get_source_output()))
            if parameter is not None:
                target.replace_source_output(parameter.output(0))
        for value in node.outputs():
            value.get_tensor().set_names(set())
    if part.calls > 1:
        batching.shrink(nodes, part.calls)
    results = []
    for value in part.outputs if outputs is None else outputs:
        twin = twins[value.get_node().get_friendly_name()].output(value.get_index())
        twin.get_tensor().set_names({value_name(value)})
        results.append(ops.result(twin, name=f"{value_name(value)}/result"))
    cut = ov.Model(results, list(parameters.values()), "part")
    cut.validate_nodes_and_infer_types()
    return cut


def _parameter(value: Value, calls: int) -> Node:
    dimensions = value.get_partial_shape()
    if calls > 1:
        dimensions = [shape(value)[0] // calls, *shape(value)[1:]]
    return ops.parameter(dimensions, value.get_element_type(), name=value_name(value))


def to_fp16(model: Model, exempt: Collection[Value] = ()) -> None:
    """Makes every tensor FP16 but the `exempt` constants. A byte input too: the blob, not the IR,
    says that it takes bytes."""
    halves: dict[Value, Value] = {}
    for node in model.get_ordered_ops():
        if kind(node) == "Parameter":
            node.set_element_type(ov.Type.f16)
        elif kind(node) == "Convert":
            redirect(node, node.input_value(0))
        for target in node.inputs():
            value = target.get_source_output()
            if is_constant(value) and is_float(value) and value not in exempt:
                if value not in halves:
                    halves[value] = constant(rounded(value.get_node().data)).output(0)
                target.replace_source_output(halves[value])
    model.validate_nodes_and_infer_types()
    name_constants(model)


def name_constants(model: Model) -> None:
    constants = (node for node in model.get_ordered_ops() if kind(node) == "Constant")
    for number, node in enumerate(constants):
        node.set_friendly_name(f"constant~{number}")
        node.output(0).get_tensor().set_names(set())


def rounded(array: np.ndarray) -> np.ndarray:
    """Rounds to FP16. A bound beyond its range saturates, and a tiny epsilon stays above zero."""
    if array.size == 1 and 0 < abs(array.item()) < _FP16_SMALLEST:
        array = np.sign(array) * _FP16_SMALLEST
    return np.asarray(np.clip(array, -FP16_MAX, FP16_MAX), np.float16)
