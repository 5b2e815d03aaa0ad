"""Hands a frozen graph to OpenVINO's TensorFlow frontend, which needs no TensorFlow."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from tfzoo.graph import Graph, Tensor, shape_attr
from tfzoo.graph.contexts import is_branch
from tfzoo.graph.openvino import Model, Node, constant, kind, redirect, walk
from tfzoo.graph.serialise import large_constants, to_graph_def
from tfzoo.lowering import dense_arrays, float64, loop_variables, loops, rules
from tfzoo.lowering.draft import GraphDraft, run
from tfzoo.lowering.openvino import (
    branches,
    dilation,
    graph_repairs,
    model_repairs,
    naming,
    recurrent,
    spectra,
)
from tfzoo.lowering.recurrent_cell import Cell
from tfzoo.lowering.refusal import Refusal
from tfzoo.passes.base import Pass, Report
from tfzoo.passes.conversion import Conversion
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.openvino import reason_of
from tfzoo_runtime.ov import ops, ov
from tfzoo_runtime.ports import Input

_SHARED_BYTES = 1 << 18  # a larger constant goes round the protobuf
_HUGE_BYTES = 1 << 27  # a larger one also goes round the optimiser, which would copy it


GRAPH_PASSES = (
    rules.decompose("openvino"),
    float64.narrow,
    dense_arrays.replace_if_irregular,
    loop_variables.keep_read,
    graph_repairs.split_complex_constants,
    branches.fold_around_loops,
    graph_repairs.fence_off_transposes,
    dilation.merge,
    branches.outline,
)
# These follow the frontend. Squeezes come first, as they give the others the ranks that they need.
MODEL_PASSES = (
    model_repairs.name_squeezed_axes,
    model_repairs.add_axes_afterwards,
    model_repairs.keep_same_padding,
    model_repairs.align_factors,
)
# These follow the optimiser.
LAST_PASSES = (
    model_repairs.drop_axes_afterwards,
    model_repairs.stay_behind_pools,
    spectra.keep_in_float32,
)


def to_openvino(
    graph: Graph,
    inputs: list[Input],
    outputs: list[str],
    report: Report | None = None,
    cells: Sequence[Cell] = (),
) -> Model:
    """Returns the graph as a model whose ports have the given order and the source's names."""
    if both_parts := [port.tensor for port in inputs if port.dtype.startswith("complex")]:
        raise Refusal(f"OpenVINO takes no complex input, such as {listing(both_parts)}.")
    failures: tuple[type[Exception], ...] = (Refusal, *_openvino_errors())
    try:
        try:
            done = _convert(graph, inputs, outputs, GRAPH_PASSES, cells)
        except failures:
            # The side of a conditional that these shapes never take may not fit them.
            if not any(map(is_branch, graph)):
                raise
            always = {branches.fold_around_loops: loops.fold_branches}
            passes = [always.get(each, each) for each in GRAPH_PASSES]
            done = _convert(graph, inputs, outputs, passes, cells)
    except _openvino_errors() as error:
        raise Refusal(f"OpenVINO cannot convert this graph: {reason_of(error)}") from error
    if report is not None:
        report.include(done.journal)
    return done.draft.model


def _convert(
    graph: Graph,
    inputs: list[Input],
    outputs: list[str],
    passes: Sequence[Pass],
    cells: Sequence[Cell],
) -> Conversion[GraphDraft]:
    graph = graph.copy([*map(graph.tensor, outputs), *(graph[i.placeholder] for i in inputs)])
    for port in inputs:
        graph[port.placeholder].set(shape=shape_attr(port.shape))
    ends = [
        graph.add("Identity", "tfzoo_output", [tensor]) for tensor in map(graph.tensor, outputs)
    ]
    lowering = run(passes, GraphDraft(graph, inputs, list(map(str, ends))))
    graph, ends = lowering.draft.graph, lowering.draft.ends
    graph.prune(ends)  # the frontend would take an unused input for an output
    layers = naming.layers_by_kernel(graph)
    large = [node.name for node in large_constants(graph, _SHARED_BYTES)]
    weights = {name: graph[name].value for name in [*layers, *large]}
    graph_repairs.untie_constants_of_nested_loops(graph, ends)  # after the weights are chosen
    model = _read(to_graph_def(graph, [graph[name] for name in weights]), cells)
    model = lowering.draft.model = _in_order(model, inputs, ends, weights)
    naming.name_weighted_layers(model, layers)
    _bind(model, {name: w for name, w in weights.items() if w.nbytes < _HUGE_BYTES})
    lowering.run(MODEL_PASSES)
    naming.name_other_layers(model, graph)
    _optimise(model)
    _bind(model, weights)
    lowering.run(LAST_PASSES)
    naming.name_other_layers(model, graph)
    naming.name_ports(model, inputs, outputs)
    return lowering


def _openvino_errors() -> tuple[type[Exception], ...]:
    names = (
        "GeneralFailure",
        "NotImplementedFailure",
        "OpConversionFailure",
        "OpValidationFailure",
    )
    return RuntimeError, *(getattr(ov.frontend, name) for name in names)


def _read(graph_def: Any, cells: Sequence[Cell]) -> Model:
    frontend = ov.frontend.FrontEndManager().load_by_framework("tf")
    if cells:
        frontend.add_extension(recurrent.extension(cells))
    with tempfile.TemporaryDirectory(prefix="tfzoo-") as folder:
        path = Path(folder, "graph.pb")
        path.write_bytes(graph_def.SerializeToString())
        source = frontend.load(str(path))
        try:
            return frontend.convert(source)
        except ov.frontend.OpConversionFailure as error:
            left = (n for n in walk(frontend.convert_partially(source)) if "Framework" in kind(n))
            if names := [node.get_friendly_name() for node in left] or _lacking(graph_def, error):
                raise Refusal("OpenVINO cannot convert", names) from error
            raise


def _lacking(graph_def: Any, error: Exception) -> list[str]:
    """Returns the nodes of the ops that the frontend's message says it has no rule for."""
    kinds = re.findall(r"\w+", str(error).partition("found for operations:")[2].split("\n")[0])
    return [node.name for node in graph_def.node if node.op in kinds]


def _in_order(
    model: Model, inputs: list[Input], ends: list[Tensor], weights: dict[str, np.ndarray]
) -> Model:
    found = {p.get_friendly_name().removesuffix(":0"): p for p in model.get_parameters()}
    for name, parameter in found.items():
        parameter.set_friendly_name(name)
    parameters = [found.pop(port.placeholder, None) or _unused(port) for port in inputs]
    if stray := [name for name in found if name not in weights]:
        raise TfzooError(f"OpenVINO takes {listing(stray)} for inputs. Add them to model.inputs.")
    made = {result.get_friendly_name(): result.input_value(0) for result in model.get_results()}
    results = [ops.result(made[str(end)] if str(end) in made else _dropped(end)) for end in ends]
    return ov.Model(results, [*parameters, *found.values()], "model")


def _dropped(output: Tensor) -> Node:
    """Returns the constant of an output that the frontend dropped, as it does with constants."""
    while output.op == "Identity":
        output = output.inputs[0]
    if output.op != "Const":
        raise TfzooError(f"OpenVINO drops the output {output}. Leave it out of model.outputs.")
    return constant(np.array(output.node.value))


def _unused(port: Input) -> Node:
    dimensions = ov.PartialShape.dynamic() if port.shape is None else port.shape
    element = ov.Type.string if port.dtype == "string" else np.dtype(port.dtype)
    return ops.parameter(dimensions, element)


def _bind(model: Model, weights: dict[str, np.ndarray]) -> None:
    for parameter in model.get_parameters():
        array = weights.get(parameter.get_friendly_name())
        if array is not None:
            constant = _shared_constant(array)
            constant.set_friendly_name(parameter.get_friendly_name())
            redirect(parameter, constant)
            model.remove_parameter(parameter)
    model.validate_nodes_and_infer_types()


def _shared_constant(array: np.ndarray) -> Node:
    """Returns a constant that shares the array's memory.

    OpenVINO never writes to a constant, but shares only memory that claims to be writable.
    """
    array = np.ascontiguousarray(array)
    interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    alias = np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))
    return ov.op.Constant(alias, shared_memory=True)


def _optimise(model: Model) -> None:
    """Does what OpenVINO's own converter does after the frontend."""
    from openvino import _offline_transformations as transformations

    transformations.apply_moc_transformations(model, cf=True, smart_reshape=False)
    transformations.apply_fused_names_cleanup(model)
