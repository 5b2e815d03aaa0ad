"""Edits a device part so that every layer can be traced to its source, and left alone by name."""

from collections import defaultdict
from collections.abc import Callable, Collection

from tfzoo.graph.openvino import Model, Node, Value, floats, kind, producers, redirect
from tfzoo.graph.walk import reachable


def source_name(name: str, sources: Collection[str]) -> str:
    """A node that a rewrite made is named as if it lay inside the layer that it comes from."""
    while name not in sources and "/" in name:
        name = name.rpartition("/")[0]
    return name


class Editor:
    def __init__(self, model: Model, plain: Collection[str], cmx_slices: int) -> None:
        """The layers that `plain` names stay as they are."""
        self._sources = {node.get_friendly_name() for node in model.get_ordered_ops()}
        self._plain, self.cmx_slices = plain, cmx_slices
        self.fix = ""  # the one under which edits are recorded
        self.edited: dict[str, list[str]] = defaultdict(list)  # the layers' names, by the fix
        self.in_float32: set[Value] = set()  # constants that must not be rounded

    def source_of(self, node: Node) -> str:
        return source_name(node.get_friendly_name(), self._sources)

    def may_edit(self, node: Node) -> bool:
        return self.source_of(node) not in self._plain

    def record(self, node: Node) -> None:
        self.edited[self.fix].append(self.source_of(node))

    def visit(self, model: Model, ops: Collection[str], edit: Callable[[Node], None]) -> None:
        pending = [node for node in model.get_ordered_ops()[::-1] if kind(node) in ops]
        while pending:  # popped, so that a replaced node is freed and stops counting as a reader
            if self.may_edit(node := pending.pop()):
                edit(node)

    def make(self, layer: Node, build: Callable[[], Value], name: str = "") -> Value:
        """Returns what `build` does, with the new nodes named after the layer, or the last one
        as `name` says."""
        newest = floats(0).get_instance_id()
        value = build()

        def is_new(node: Node) -> bool:
            return node.get_instance_id() > newest

        last = value.get_node()
        for node in filter(is_new, reachable([last], lambda n: producers(n) if is_new(n) else ())):
            own = name if node is last else ""
            node.set_friendly_name(own or f"{self.source_of(layer)}/{kind(node)}")
        return value

    def replace(self, layer: Node, end: Node, build: Callable[[], Value]) -> None:
        """Replaces the layer, and all that follows it up to `end`."""
        redirect(end, self.make(layer, build, end.get_friendly_name()))
        self.record(layer)
