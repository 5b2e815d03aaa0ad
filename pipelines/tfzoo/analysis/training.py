"""What a graph's gradients and optimisers tell of its training."""

import re
from collections import defaultdict
from functools import cache

from tfzoo.graph import Graph, Node, op_kinds
from tfzoo.graph.match import variable_behind
from tfzoo.passes.draft import reads_data

# TensorFlow itself gives these scopes their names: CALL/FORWARD_NODE_grad/.
_GRADIENTS = re.compile(r"(^|/)gradients(_\d+)?/")
_GRADIENT_SCOPE = re.compile(r"(.+)_grad(_\d+)?/")
OPTIMISER = re.compile(r"(Resource)?(Sparse)?Apply")
_SCATTER = re.compile(r"(Resource)?Scatter(Nd)?(Update|Add|Sub)$")
_BOOKKEEPING = re.compile(r"Summary|Enqueue|^(Save|Restore|Assert$|NoOp$|Stage$|StackPush)")


class Training:
    """The gradients and the updates of a graph.

    Each call of `tf.gradients` has one bit, so that a GAN's two optimisers can be told apart.
    """

    def __init__(self, graph: Graph) -> None:
        self.differentiated: dict[Node, int] = defaultdict(int)  # forward nodes, with their calls
        call_of = self._read_gradient_scopes(graph)
        self.gradients = {*call_of, *(node for node in graph if _GRADIENTS.search(node.name))}
        others = [n for n in graph if OPTIMISER.match(n.op) or _BOOKKEEPING.search(n.op)]
        self.machinery = graph.descendants(
            [*self.gradients, *others], through=lambda node: not reads_data(node)
        )
        self.updated = _updated_variables(graph, call_of)  # with the calls that they follow

    def _read_gradient_scopes(self, graph: Graph) -> dict[Node, int]:
        """Fills `differentiated`, and returns the call that made each node of a gradient."""
        calls: dict[str, int] = {}

        @cache
        def call_that_made(scope: str) -> int:
            parts = scope.split("/")
            for start in range(1, len(parts)):
                if (forward := "/".join(parts[start:])) in graph:
                    call = calls.setdefault("/".join(parts[:start]), 1 << len(calls))
                    self.differentiated[graph[forward]] |= call
                    return call
            return 0

        scopes = {node: _GRADIENT_SCOPE.match(node.name) for node in graph}
        made_by = {node: call_that_made(scope[1]) for node, scope in scopes.items() if scope}
        return {node: call for node, call in made_by.items() if call}


def writes_variable(node: Node) -> bool:
    return node.op in op_kinds.ASSIGNMENTS or bool(_SCATTER.match(node.op))


def _updated_variables(graph: Graph, call_of: dict[Node, int]) -> dict[Node, int]:
    writers = [node for node in graph if OPTIMISER.match(node.op) or writes_variable(node)]
    follows = dict(call_of)
    for node in graph.ancestors(writers, controls=False, stop=call_of.__contains__):
        for tensor in () if node in call_of else node.inputs:
            follows[node] = follows.get(node, 0) | follows.get(tensor.node, 0)
    updated: dict[Node, int] = {}
    for node in writers:
        variable = variable_behind(node.inputs[0])
        if variable and (follows[node] or OPTIMISER.match(node.op)):
            updated[variable] = updated.get(variable, 0) | follows[node]
    return updated
