"""Fixes the inputs' sizes, and computes ahead what follows from known sizes."""

from dataclasses import replace

from tfzoo.data.choice import open_dataset
from tfzoo.graph import op_kinds, static_shapes
from tfzoo.graph.shapes import infer_shapes, set_input_shape
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.options import ShapeOptions
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.ports import Input, Port


def with_one_sample(inputs: list[Input], *, as_last_resort: bool = False) -> list[Input]:
    """Returns the inputs with an open batch as 1.

    Beside an input with a fixed number of rows, an open first axis may be no batch. It then stays
    open, unless the back end could otherwise run nothing.
    """
    if not as_last_resort and any(port.shape[0] not in (-1, 1) for port in inputs if port.shape):
        return inputs
    return [
        replace(p, shape=[1, *p.shape[1:]]) if p.shape and p.shape[0] < 0 else p for p in inputs
    ]


@Pass.define("static_inputs", Phase.LOWERING, exact=True)
def fix_sizes(draft: Lowered, report: Report) -> None:
    """With `target.static_shapes`, inputs take their `device_shape`, and an open batch is 1."""
    if not ShapeOptions.of(draft.config.target).static_shapes:
        return
    draft.inputs = with_one_sample(at_device_shapes(draft.inputs))
    if unsized := [
        f"{p.tensor} {p.shape or 'of unknown rank'}" for p in draft.inputs if is_open(p)
    ]:
        raise TfzooError(
            f"target.static_shapes needs every size, and {listing(unsized)} leaves some open. "
            "Give the shape in model.inputs."
        )


def at_device_shapes(inputs: list[Input]) -> list[Input]:
    return [replace(port, shape=port.device_shape or port.shape) for port in inputs]


def note_open_sizes(names: list[str], report: Report) -> None:
    """Says so where static shapes were asked for, and these tensors have none."""
    if names:
        report.note(
            f"Not every shape is static: the size of {listing(names)} follows from the values."
        )


@Pass.define("input_ranks", Phase.LOWERING, exact=True)
def give_ranks(draft: Lowered, report: Report) -> None:
    """Gives an input of unknown rank that of a sample, as ONNX and TFLite both want one."""
    if any(port.shape is None for port in draft.inputs):
        sample = open_dataset(draft.frozen, draft.config).sample(0, draft.inputs)
        draft.inputs = [
            replace(port, shape=[-1] * sample[port.tensor].ndim) if port.shape is None else port
            for port in draft.inputs
        ]


def is_open(port: Port) -> bool:
    return port.shape is None or -1 in port.shape


@Pass.define("known_sizes", Phase.LOWERING, exact=True)
def fold_sizes(draft: Lowered, report: Report) -> None:
    """Makes constants of the sizes that TensorFlow can infer, and of all that they decide."""
    if draft.detector:  # it was rebuilt from a network that has static shapes
        return
    graph = draft.graph
    for port in draft.inputs:
        set_input_shape(graph[port.placeholder], port.shape)
    conditional = graph.descendants(graph.of_op(op_kinds.CONTROL_FLOW))
    if readers := [node for node in graph.of_op("Shape") if node not in conditional]:
        followers = graph.descendants(readers) - conditional
        nodes = (node for node in graph if node in followers and not node.controls)
        static_shapes.fold(graph, nodes, infer_shapes(graph))
