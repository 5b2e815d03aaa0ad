"""Reads from a SavedModel's restoring function which saved tensor each variable gets."""

from typing import Any

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_DEEPEST_CALL = 8


class Restorer:
    """What TensorFlow's loader would restore. Variables' names are not unique, but this is."""

    def __init__(self, meta: Any) -> None:
        self.keys: dict[str, str] = {}  # by the name of the variable's node
        self.fills_tables = False
        self._functions = {each.signature.name: each for each in meta.graph_def.library.function}
        for node in meta.graph_def.node:
            if node.name == meta.saver_def.restore_op_name and node.op in _CALLS:
                self._follow(node, list(node.input), _DEEPEST_CALL)

    def _follow(self, call: Any, operands: list[str], depth: int) -> None:
        function = self._functions[call.attr["f"].func.name]
        names = (argument.name for argument in function.signature.input_arg)
        outer = dict(zip(names, operands, strict=False))  # control inputs follow the operands
        nodes = {node.name: node for node in function.node_def}
        for node in function.node_def:
            if node.op == "AssignVariableOp" and outer.get(node.input[0]):
                if key := _restored_key(nodes, node.input[1]):
                    self.keys[outer[node.input[0]]] = key
            elif node.op.startswith("LookupTableImport"):
                self.fills_tables = True
            elif node.op in _CALLS and depth:
                self._follow(node, [outer.get(name, "") for name in node.input], depth - 1)


def _restored_key(nodes: dict[str, Any], reference: str) -> str | None:
    for _ in nodes:
        name, *_, port = reference.split(":") if ":" in reference else (reference, "0")
        node = nodes.get(name)
        if node is None or node.op not in ("Identity", "RestoreV2"):
            return None
        if node.op == "RestoreV2":
            listed = nodes[node.input[1].partition(":")[0]].attr["value"].tensor
            return str(listed.string_val[int(port)].decode())
        reference = node.input[0]
    return None
