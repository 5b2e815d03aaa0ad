"""Moves the work that needs no earlier iteration out of a loop, and does it for all at once."""

from itertools import compress

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import evaluate
from tfzoo.lowering.recurrence.body import StaticBody, columns_joined, copy_node
from tfzoo.lowering.recurrence.counting import Count

_ELEMENTWISE = (
    op_kinds.ADDS
    | op_kinds.DIVISIONS
    | op_kinds.named(
        "Sub Mul Maximum Minimum Neg Abs Square Sqrt Rsqrt Exp Tanh Sigmoid Relu Relu6 Cast "
        "Identity BiasAdd SelectV2 Less LessEqual Greater GreaterEqual Equal NotEqual LogicalAnd "
        "LogicalOr LogicalNot"
    )
)


def split_products(body: StaticBody, count: Count) -> None:
    """Rewrites `concat([x, h]) @ w + b` as `(x @ w1 + b) + h @ w2`, where only h is a state."""
    states = [v.current for v in body.variables if v.current not in count.counters]
    for product in body.graph.of_op("MatMul"):
        pieces, weights = columns_joined(product.inputs[0]), evaluate(product.inputs[1])
        is_plain = not product.attr("transpose_a") and not product.attr("transpose_b")
        if is_plain and weights is not None and all(piece in body.shapes for piece in pieces):
            recurrent = body.graph.descendants(states)
            is_late = [piece.node in recurrent for piece in pieces]
            if any(is_late) and not all(is_late):
                _split(body, product, pieces, np.array(is_late), weights)
    body.settle()


def _split(
    body: StaticBody, product: Node, pieces: list[Tensor], is_late: np.ndarray, weights: np.ndarray
) -> None:
    add, widths = Builder(body.graph, product.name), [body.shapes[piece][1] for piece in pieces]

    def partial_sum(taken: np.ndarray) -> Tensor:
        columns = add.concat(list(compress(pieces, taken)), 1)
        return add("MatMul", columns, add.constant(weights[taken.repeat(widths)]))

    sums = [_with_bias(add, product, partial_sum(~is_late)), partial_sum(is_late)]
    body.graph.become(product, "Add", sums)


def _with_bias(add: Builder, product: Node, early_sum: Tensor) -> Tensor:
    """Moves the bias that follows the product to the early sum, to save a layer an iteration."""
    bias_add, *others = add.graph.consumers(product)
    if others or bias_add.op != "BiasAdd" or bias_add.inputs[1].op != "Const":
        return early_sum
    biased = add("BiasAdd", early_sum, bias_add.inputs[1])
    add.graph.become_identity(bias_add, product.out())
    return biased


class Hoisted:
    """The outer graph's versions of the body's tensors. Unused ones are pruned later."""

    def __init__(self, outer: Graph, body: StaticBody, count: Count) -> None:
        self._outer, self._body, self._iterations = outer, body, count.iterations or 0
        self.fixed: dict[Tensor, Tensor] = dict(body.fixed)  # the same in every iteration
        self.rows: dict[Tensor, Tensor] = {}  # with a further first axis, for the iterations
        if count.iterations:
            for counter, table in count.counters.items():
                self.rows[counter] = outer.constant(counter.node.name, table)
        for node in body.graph.ancestors(body.ends):
            has_one_output = not any(tensor.port for tensor in _read_ports(node))
            if node.op == "Placeholder" or not has_one_output or node.out() not in body.shapes:
                continue
            if all(tensor in self.fixed for tensor in node.inputs):
                inputs = [self.fixed[tensor] for tensor in node.inputs]
                self.fixed[node.out()] = copy_node(outer, node, inputs)
            elif all(tensor in self.fixed or tensor in self.rows for tensor in node.inputs):
                self.rows |= {node.out(): rows} if (rows := self._for_all_iterations(node)) else {}

    def _for_all_iterations(self, node: Node) -> Tensor | None:
        add, shape = Builder(self._outer, node.name), self._body.shapes[node.out()]
        first, *others = node.inputs
        if node.op in _ELEMENTWISE:
            inputs = [self._aligned(add, tensor, len(shape)) for tensor in node.inputs]
            return copy_node(self._outer, node, inputs)
        if node.op in op_kinds.RESHAPES and first in self.rows:
            return add.reshape(self.rows[first], self._iterations, *shape)
        if node.op == "MatMul" and others[0] in self.fixed and not node.attr("transpose_a"):
            flat = add.reshape(self.rows[first], self._iterations * shape[0], -1)
            product = copy_node(self._outer, node, [flat, self.fixed[others[0]]])
            return add.reshape(product, self._iterations, *shape)
        if node.op in ("Gather", "GatherV2") and _takes_rows(node) and first in self.fixed:
            return self._gathered(node, first, others[0])
        if node.op == "ConcatV2" and all(tensor in self.rows for tensor in node.inputs[:-1]):
            axis = int(node.inputs[-1].node.value) % len(shape)
            return add.concat([self.rows[tensor] for tensor in node.inputs[:-1]], axis + 1)
        # A device could not compute from an index, so that is done here for each iteration apart.
        indexed = any(not tensor.dtype.is_float for tensor in node.inputs if tensor in self.rows)
        return self._for_each_iteration(add, node) if indexed and node.op != "Select" else None

    def _aligned(self, add: Builder, tensor: Tensor, rank: int) -> Tensor:
        """Returns an operand that broadcasts as before, with the iterations in front."""
        if tensor in self.fixed:
            return self.fixed[tensor]
        shape = self._body.shapes[tensor]
        missing = [1] * (rank - len(shape))
        rows = self.rows[tensor]
        return add.reshape(rows, self._iterations, *missing, *shape) if missing else rows

    def _gathered(self, node: Node, table: Tensor, index: Tensor) -> Tensor:
        indices = evaluate(self.rows[index])
        if indices is not None and np.array_equal(indices, range(self._body.shapes[table][0])):
            return self.fixed[table]
        axis = [self.fixed[tensor] for tensor in node.inputs[2:]]
        return copy_node(self._outer, node, [self.fixed[table], self.rows[index], *axis])

    def _for_each_iteration(self, add: Builder, node: Node) -> Tensor:
        def operands(iteration: int) -> list[Tensor]:
            return [self.fixed.get(t) or add.gather(self.rows[t], iteration) for t in node.inputs]

        copies = [
            copy_node(self._outer, node, operands(iteration))
            for iteration in range(self._iterations)
        ]
        return add("Pack", *copies, axis=0)


def _read_ports(node: Node) -> list[Tensor]:
    return [tensor for reader in node.readers for tensor in reader.inputs if tensor.node is node]


def _takes_rows(gather: Node) -> bool:
    on_first_axis = all(evaluate(axis) == 0 for axis in gather.inputs[2:])
    return on_first_axis and not gather.attr("batch_dims")
