"""Those of tf2onnx's optimisers that keep a model's meaning."""

from itertools import takewhile
from typing import Any

from tf2onnx import optimizer
from tf2onnx.optimizer.transpose_optimizer import is_transpose, is_useless_transpose


class _Transposes(optimizer.TransposeOptimizer):
    def _optimize_at_current_graph_level(self, graph: Any) -> Any:
        """tf2onnx would search the graph from its start after each move."""
        self._g = graph
        self.pre_optimize_action()
        while self._sweep():
            pass
        self.merge_duplicated_transposes()
        self.post_optimize_action()
        return graph

    def _sweep(self) -> bool:
        """Moves each transpose as far as it goes, and those that this makes. Says if any moved."""
        pending = self.nodes[::-1]
        seen, has_moved = set(pending), False
        while pending:
            node = pending.pop()
            if self._is_present(node) and is_transpose(node) and self._move(node):
                pending.append(node)
                has_moved = True
            added = list(takewhile(lambda each: each not in seen, reversed(self.nodes)))
            seen.update(added)
            pending += added
        return has_moved

    def _move(self, transpose: Any) -> bool:
        if self._handle_nhwc_tranpose(transpose):
            self.graph_been_opt = True
            return True
        if self._is_present(transpose) and is_useless_transpose(transpose):
            self._remove_useless_tranpose(transpose)
            return True
        return False

    def _is_present(self, node: Any) -> bool:
        return self._g.get_node_by_name(node.name) is node

    def _handle_node_having_branches(self, trans: Any, node: Any) -> bool:
        """tf2onnx would move a transpose through an op that broadcasts it to a higher rank."""
        rank = len(trans.get_attr_value("perm"))
        if any(len(node.graph.get_shape(name) or ()) > rank for name in node.input):
            return False
        return super()._handle_node_having_branches(trans, node)


class _GlobalPools(optimizer.GlobalPoolOptimizer):
    def _optimize_reduce(self, node: Any, graph: Any) -> bool:
        """Keeps a mean of the last axis as a mean of axis -1, by which a runtime that does not
        know the rank can still find a layer norm."""
        rank = graph.get_rank(node.input[0])
        if node.type == "ReduceMean" and rank and node.get_attr_value("axes") in ([rank - 1], [-1]):
            node.set_attr("axes", [-1])
            return False
        return super()._optimize_reduce(node, graph)


def optimised(graph: Any, skip_failing: bool = False) -> Any:
    """With `skip_failing`, each optimiser works on a copy, which is dropped if it fails."""
    safe = dict(optimizer._get_optimizers(), optimize_transpose=_Transposes)
    safe["global_pool_optimizer"] = _GlobalPools
    # This one writes 0 for a size to be copied, and another may then change the Reshape's input.
    del safe["reshape_optimizer"]
    return optimizer.optimize_graph(graph, catch_errors=skip_failing, optimizers=safe)
