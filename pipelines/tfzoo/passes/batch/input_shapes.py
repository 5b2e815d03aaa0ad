"""Gives the inputs their configured shapes, and frees the sizes that its constants hold."""

import math
from dataclasses import replace

from tfzoo.graph import Graph, Node, Tensor, op_kinds, shape_attr
from tfzoo.graph.interpreter import Interpreter
from tfzoo.graph.shapes import infer_shapes, set_input_shape
from tfzoo.graph.statistics import batch_statistics
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.batch.per_sample import BakedBatches
from tfzoo.passes.batch.run_time_sizes import Size, dimension, packed
from tfzoo.passes.draft import Draft
from tfzoo_runtime.errors import TensorFlowError, TfzooError

Shapes = dict[str, list[int] | None]


class UnfittingShape(TfzooError):
    """The graph has an input's old sizes built in."""


@Pass.define("baked_shapes", Phase.FREEZING, exact=True)
def resize(draft: Draft, report: Report) -> Draft:
    graph = draft.graph
    changes = {}
    for port in draft.inputs:
        old, new = graph[port.placeholder].attr("shape"), port.shape
        if old is not None and new is not None:
            if len(old) != len(new):
                raise TfzooError(
                    f"model.inputs: {port.tensor} has the shape {old}, so {new} has the wrong "
                    f"number of dimensions. Give {len(old)} sizes."
                )
            if axes := [i for i, size in enumerate(old) if size not in (-1, new[i])]:
                changes[port.tensor] = graph[port.placeholder], old, axes
    if not changes:
        _set_shapes(draft)
        return draft

    only_batch = all(axes == [0] for _, _, axes in changes.values())
    if only_batch and not batch_statistics(graph, graph):
        report.keep_unresized(graph.copy())
    else:
        report.unverified("the change of input shape, as the source cannot run the new one")
    # The tensor that callers feed: a placeholder behind an iterator's port then stays unfed.
    batched = [(graph.tensor(t), old[0]) for t, (_, old, axes) in changes.items() if 0 in axes]
    shapes, path = infer_shapes(graph), graph.ancestors(draft.outputs)
    baked = BakedBatches(graph, path, shapes)
    freed = baked.free(*batched[0]) if batched else []
    resizer = _Resizer(graph, shapes, next(iter(batched), None), not only_batch, baked)
    varying = graph.descendants(node for node, _, _ in changes.values())
    freed += [node for node in path if node in varying and resizer.free(node)]
    if batched:
        freed += [node for node in graph.ancestors(draft.outputs) if _free_elements(node)]
    _set_shapes(draft)
    described = ", ".join(f"{tensor} from {old}" for tensor, (_, old, _) in changes.items())
    try:
        infer_shapes(graph)
    except TensorFlowError as error:
        raise UnfittingShape(
            f"The model does not fit the new shape ({described}), as it has the old sizes built "
            f"in. Keep those. {error}"
        ) from error
    nodes = [*(node for node, _, _ in changes.values()), *freed]
    report.fixed(nodes, f"resized {described}")
    return replace(draft, is_resized=True)


def _set_shapes(draft: Draft) -> None:
    for port in draft.inputs:
        set_input_shape(draft.graph[port.placeholder], port.shape)


def _free_elements(node: Node) -> bool:
    """Opens the batch size in a TensorArray's shape of one step, and returns whether it did."""
    shape = node.attr("element_shape")
    if not shape or shape[0] == -1:
        return False
    node.attrs["element_shape"] = shape_attr([-1, *shape[1:]])
    return True


class _Resizer:
    """Rewrites constant sizes as the run-time sizes that they were equal to."""

    def __init__(
        self,
        graph: Graph,
        shapes: Shapes,
        batch: tuple[Tensor, int] | None,
        spatial: bool,
        baked: BakedBatches,
    ) -> None:
        self._graph, self._shapes, self._batch, self._spatial = graph, shapes, batch, spatial
        self._interpreter, self._baked = Interpreter(), baked

    def free(self, node: Node) -> bool:
        if node.op == "Reshape":
            return self._replace(node, 1, self._reshape(node))
        if node.op in ("Conv2DBackpropInput", "Conv3DBackpropInputV2"):
            return self._replace(node, 0, self._upsampled(node))
        if node.op in op_kinds.RESIZES and self._spatial:
            return self._replace(node, 1, self._resized(node))
        if node.op == "Slice":
            return self._replace(node, 2, self._whole_axes(node))
        return node.op == "Squeeze" and self._name_squeezed_axes(node)

    def _name_squeezed_axes(self, node: Node) -> bool:
        """Keeps a Squeeze of all axes of size 1 from taking a new batch of one too."""
        before = self._shapes.get(str(node.inputs[0]))
        if node.attr("squeeze_dims") or not before or -1 in before or 1 not in before[1:]:
            return False
        if self._batch is None or self._batch[1] == 1:
            return False
        node.set(squeeze_dims=[axis for axis, size in enumerate(before) if size == 1])
        return True

    def _sizes(self, tensor: Tensor) -> list[int] | None:
        value = self._interpreter.constant(tensor)
        return None if value is None else value.ravel().tolist()

    def _replace(self, node: Node, index: int, sizes: list[Size] | None) -> bool:
        old = node.inputs[index]
        if sizes is None or sizes == self._sizes(old) or old.dtype != "int32":
            return False
        self._graph.set_input(node, index, packed(self._graph, node.name, sizes, old))
        return True

    def _reshape(self, node: Node) -> list[Size] | None:
        data, target = node.inputs[0], self._sizes(node.inputs[1])
        if not target:
            return None
        before, after = self._shapes.get(str(data)) or [], self._shapes.get(str(node.out())) or []
        sizes: list[Size] = list(target)
        if self._spatial and before and after and min(before + after) > 0:
            self._follow_image(data, before, after, sizes)
        if self._batch is None or not isinstance(sizes[0], int) or sizes[0] == -1:
            return sizes
        fed, batch = self._batch
        if sizes[0] == batch and before[:1] == [batch] and len(before) > 1 and batch > 1:
            sizes[0] = dimension(self._graph, data, 0)
        elif (
            sizes[0] % batch == 0 and -1 not in sizes and (sizes[0] == batch or batch not in target)
        ):
            sizes[0] = -1
        elif batch in target:
            sizes[target.index(batch)] = self._baked.batch_at(node, 1, fed)
        return sizes

    def _follow_image(
        self, data: Tensor, before: list[int], after: list[int], sizes: list[Size]
    ) -> None:
        """Makes the sizes at either end follow the input's, and one in between take the rest."""
        start = 0
        while start < min(len(before), len(after)) and before[start] == after[start]:
            sizes[start] = dimension(self._graph, data, start)
            start += 1
        end = len(after)
        while end - start > 1 and len(after) - end + 1 < len(before) - start:
            if before[end - len(after) - 1] != after[end - 1]:
                break
            end -= 1
        if end - start == 1:
            sizes[start:] = [-1, *after[end:]]
            return
        # Back from a flattened map: the nearest earlier tensor of such sizes tells them.
        for earlier in reversed(self._graph.ancestors([data], controls=False)[:-1]):
            shape = self._shapes.get(str(earlier.out())) or []
            if earlier.op != "Const" and len(after) > 2 and shape[:-1] == after[:-1]:
                sizes[:] = [
                    *(dimension(self._graph, earlier.out(), i) for i in range(len(after) - 1)),
                    after[-1],
                ]
                return
        if start == 0 and math.prod(after[1:]) % math.prod(before[1:]) == 0 and -1 not in sizes:
            sizes[0] = -1

    def _upsampled(self, node: Node) -> list[Size] | None:
        data, target = node.inputs[2], self._sizes(node.inputs[0])
        before = self._shapes.get(str(data))
        if target is None or before is None:
            return None
        sizes: list[Size] = [dimension(self._graph, data, 0), *target[1:]]
        for axis, stride in enumerate(node.attr("strides")[1:-1], start=1):
            if self._spatial and before[axis] > 0:
                extra = target[axis] - before[axis] * stride
                sizes[axis] = dimension(self._graph, data, axis, times=stride, plus=extra)
        return sizes

    def _resized(self, node: Node) -> list[Size] | None:
        """Returns the sizes of an up- or downsampling by a whole factor. Other resizes stay."""
        data, target = node.inputs[0], self._sizes(node.inputs[1])
        before = (self._shapes.get(str(data)) or [])[1:3]
        if target is None or len(before) != 2 or min(before) <= 0:
            return None
        pairs = list(zip(before, target, strict=True))
        if any(max(pair) % min(pair) for pair in pairs):
            return None
        return [
            dimension(self._graph, data, axis, times=max(new // old, 1), over=max(old // new, 1))
            for axis, (old, new) in enumerate(pairs, start=1)
        ]

    def _whole_axes(self, node: Node) -> list[Size] | None:
        before, target = self._shapes.get(str(node.inputs[0])), self._sizes(node.inputs[2])
        if before is None or target is None:
            return None
        return [-1 if size == whole else size for size, whole in zip(target, before, strict=True)]
