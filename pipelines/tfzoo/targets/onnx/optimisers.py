"""Those of tf2onnx's optimisers that keep a model's meaning."""

from typing import Any

from tf2onnx import optimizer


class _Transposes(optimizer.TransposeOptimizer):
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
