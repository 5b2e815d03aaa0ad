"""Ops that pick or rearrange values, in the forms that a converter lacks or misreads."""

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.interpreter import equals, evaluate
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "shrink_axis_mask")


@rule("OneHot", on=("onnx",))
def _one_hot(node: Node, indices: Term, depth: Term, on: Term, off: Term) -> list[Term]:
    """ONNX counts a negative index from the end, where TensorFlow marks no class."""
    axis, classes = node.attr("axis", -1), depth.arange().cast(indices.dtype)
    if axis != -1:
        classes = classes.reshape(-1, *[1] * ((indices.rank or 0) - axis))
    hit = indices.expand(axis).pair("Equal", classes)
    is_plain = equals(on.tensor, 1) and equals(off.tensor, 0)
    return [hit.cast(on.dtype) if is_plain else hit.choose(on, off)]


@rule("MatrixBandPart", on=("onnx",))
def _band(node: Node, x: Term, below: Term, above: Term) -> list[Term] | None:
    """tf2onnx multiplies by a mask, which turns infinity into NaN, and misreads limits below -1."""
    if x.dtype.kind == "b":
        return None
    rows, columns = x.shape[-2], x.shape[-1]
    offset = columns.arange() - rows.arange().expand(1)
    below, above = (
        width.pair("Less", 0).choose(rows + columns, width.cast(np.int32))
        for width in (below, above)
    )
    return [offset.clip(-below, above).pair("Equal", offset).choose(x, 0)]


@rule("Reshape", on=("onnx",))
def _with_one_open_size(node: Node, x: Term, shape: Term) -> list[Term] | None:
    """Writes -1 for the only computed size, as ONNX takes a size of 0 to mean "unchanged"."""
    if shape.tensor.op != "Pack":
        return None
    known = [value for each in shape.tensor.inputs if (value := evaluate(each)) is not None]
    if len(known) != len(shape.tensor.inputs) - 1 or any(size <= 0 for size in known):
        return None
    sizes = map(evaluate, shape.tensor.inputs)
    return [x.reshape(*(-1 if size is None else int(size) for size in sizes))]


@rule("Slice", on=("onnx",))
def _rest_of_axis(node: Node, x: Term, begin: Term, size: Term) -> list[Term] | None:
    """tf2onnx adds the largest integer to the start for a size of -1, which may overflow."""
    if (listed := size.value) is None or -1 not in listed or begin.value is not None:
        return None
    if begin.tensor.op == "Pack":
        starts = zip(begin.tensor.inputs, listed, strict=True)
        if all(equals(start, 0) for start, length in starts if length == -1):
            return None
    rest = x.shape.cast(size.dtype) - begin
    return [x.op("Slice", begin, size + (rest + 1) * (listed == -1))]


@rule("GatherV2", on=("openvino",))
def _gather_of_one_sample(node: Node, x: Term, indices: Term, axis: Term) -> list[Term] | None:
    """OpenVINO may crash on a gather by batch where that batch is 1, and so changes nothing."""
    count = node.attr("batch_dims", 0)
    if count <= 0 or (indices.static_shape or [])[:count] != [1] * count:
        return None
    return [x.op("GatherV2", indices.op("Squeeze", squeeze_dims=list(range(count))), axis)]


@rule("SplitV", on=("onnx",))
def _split_with_rest(node: Node, x: Term, sizes: Term, axis: Term) -> list[Term] | None:
    """tf2onnx works a size of -1 out only where the axis has a fixed length."""
    listed, along = sizes.value, axis.value
    if along is None or (listed is not None and -1 not in listed):
        return None
    if listed is not None and (shape := x.static_shape) is not None and shape[along.item()] != -1:
        return None
    sizes, count = sizes.cast(np.int32), node.attr("num_split")
    whole = sizes + sizes.flag("Less", 0) * (x.shape[along.item()] - sizes.op("Sum", 0))
    parts = x.op("SplitV", whole, axis, num_split=count)
    return [parts.port(number) for number in range(count)]


@rule("StridedSlice", on=("tflite",))
def _slice_then_add_axes(node: Node, x: Term, *bounds: Term) -> list[Term] | None:
    """The converter adds axes, as in `x[..., None]`, only at low ranks and with one open size."""
    if not (added := node.attr("new_axis_mask", 0)):
        return None
    shape, entries = x.static_shape, bounds[0].static_shape
    if shape is None or not entries or entries == [-1]:
        return None
    masks = {name: node.attr(name, 0) for name in _MASKS}
    kept = [entry for entry in range(entries[0]) if not added >> entry & 1]
    fewer = {
        name: sum((mask >> entry & 1) << place for place, entry in enumerate(kept))
        for name, mask in masks.items()
    }
    if kept and (len(kept), fewer["ellipsis_mask"]) != (1, 1):
        picked = (bound.take(x.vector(*kept)) for bound in bounds)
        x = x.op("StridedSlice", *picked, **fewer)
    axis = 0
    for entry in range(entries[0]):
        if masks["ellipsis_mask"] >> entry & 1:
            axis += len(shape) - len(kept) + 1
        elif added >> entry & 1:
            x, axis = x.expand(axis), axis + 1
        elif not masks["shrink_axis_mask"] >> entry & 1:
            axis += 1
    return [x]


@rule("ReverseV2", on=("openvino", "tflite"))
def _reverse_each_axis(node: Node, x: Term, axes: Term) -> list[Term] | None:
    if (listed := axes.value) is None or listed.size == 1:
        return None
    for axis in listed:
        x = x.op("ReverseV2", [axis])
    return [x]


@rule("Roll", on=("tflite",))
def _roll(node: Node, x: Term, shifts: Term, axes: Term) -> list[Term] | None:
    if (rank := x.rank) is None:
        return None
    listed, shifts = axes.value, shifts.cast(np.int32).reshape(-1)
    axes = axes.cast(np.int32).reshape(-1).pair("FloorMod", rank)
    for axis in range(rank) if listed is None else sorted({int(n) % rank for n in listed.flat}):
        length, shift = x.shape[axis], (shifts * axes.flag("Equal", axis)).op("Sum", 0)
        x = x.take((length.arange() - shift).pair("FloorMod", length), axis)
    return [x]


@rule("Roll", on=("onnx",))
def _roll_computed_axes(node: Node, x: Term, shifts: Term, axes: Term) -> list[Term] | None:
    return _roll(node, x, shifts, axes) if axes.value is None else None


@rule("BroadcastArgs", on=("onnx", "openvino"))
def _broadcast_shape(node: Node, first: Term, second: Term) -> list[Term]:
    """OpenVINO takes the larger size, although 0 wins over 1."""
    rank = first.op("Size").pair("Maximum", second.op("Size"))
    first, second = ((each - 1).padded((rank - each.op("Size"), 0)) + 1 for each in (first, second))
    return [first.pair("Equal", 1).choose(second, first)]


@rule("ExpandDims", on=("openvino",))
def _at_listed_axis(node: Node, x: Term, axis: Term) -> list[Term] | None:
    return [x.expand(listed.item())] if (listed := axis.value) is not None and listed.ndim else None


@rule("ShapeN", on=("onnx", "tflite"))
def _shapes(node: Node, *tensors: Term) -> list[Term]:
    return [each.op("Shape", out_type=node.out().dtype) for each in tensors]


@rule("LinSpace", on=("onnx", "tflite"))
def _evenly_spaced(node: Node, start: Term, stop: Term, count: Term) -> list[Term]:
    count = count.cast(np.int32)
    step = (stop - start) / (count - 1).pair("Maximum", 1).cast(start.dtype)
    return [count.arange().cast(start.dtype) * step + start]
