"""The editable graph. An edit only rewires; `prune` tidies up afterwards."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.attributes import shape_attr
from tfzoo.graph.node import RECORDED_SHAPES, Node, Origin, Tensor
from tfzoo.graph.signatures import signature_of
from tfzoo.graph.walk import reachable
from tfzoo.sources.checkpoint.tensors import UNKNOWN_DTYPE, DType
from tfzoo_runtime.errors import TfzooError, did_you_mean
from tfzoo_runtime.ports import split_name

Root = Node | Tensor


def _node(root: Root) -> Node:
    return root.node if isinstance(root, Tensor) else root


def _with_types(op: str, inputs: Sequence[Tensor], given: dict[str, Any]) -> dict[str, Any]:
    """Returns the attributes, with those added that the inputs' dtypes and number decide."""
    attrs, signature = dict(given), signature_of(op) if inputs else None
    for (*_, one_type, number, types), places in (
        signature.bindings(len(inputs)) if signature else ()
    ):
        if number:
            attrs.setdefault(number, len(places))
        if types and types not in attrs:
            attrs[types] = [inputs[place].dtype for place in places]
        is_missing = one_type and one_type not in attrs and places
        if is_missing and (dtype := inputs[places[0]].dtype) != UNKNOWN_DTYPE:
            attrs[one_type] = dtype
    return attrs


class CycleError(Exception):
    """The graph has a cycle, and so cannot run. The message is a clause that says where."""


class Edits(NamedTuple):
    """What was done to a graph, from which `provenance` works out its nodes' origins."""

    added: list[Node]
    changed: dict[Node, None]  # a dict keeps their order
    replaced: dict[Tensor, list[Tensor]]  # those whose readers each tensor took over


class Graph:
    """A GraphDef's nodes by name, with the edits that keep their links true."""

    def __init__(self, producer: int = 134, functions: dict[str, Any] | None = None) -> None:
        self.nodes: dict[str, Node] = {}
        self.producer = producer  # the writer's GraphDef version, which decides what old ops mean
        self.functions = functions or {}
        self._suffixes: dict[str, int] = {}
        self._edits = Edits([], {}, {})
        self.walks: dict[Hashable, list[Node]] = {}  # remembered until the next change of a link

    def __iter__(self) -> Iterator[Node]:
        """Iterates over a snapshot of the nodes, so that a loop may edit the graph."""
        return iter(list(self.nodes.values()))

    def __len__(self) -> int:
        return len(self.nodes)

    def __contains__(self, name: str) -> bool:
        return name in self.nodes

    def __getitem__(self, name: str) -> Node:
        if name not in self.nodes:
            raise TfzooError(f"The graph has no node {name!r}.{did_you_mean(name, self.nodes)}")
        return self.nodes[name]

    def tensor(self, name: str) -> Tensor:
        node, port = split_name(name)
        return self[node].out(port)

    def of_op(self, kinds: str | Collection[str]) -> list[Node]:
        wanted = {kinds} if isinstance(kinds, str) else kinds
        return [node for node in self.nodes.values() if node.op in wanted]

    def consumers(self, source: Root) -> list[Node]:
        """Returns the nodes that take this tensor, or any output of this node, as data."""
        if isinstance(source, Tensor):
            return [reader for reader in source.node.readers if source in reader.inputs]
        return [r for r in source.readers if any(t.node is source for t in r.inputs)]

    def add(self, op: str, name: str, inputs: Sequence[Tensor] = (), /, **attrs: Any) -> Tensor:
        """Adds a node, and returns its first output. A name that is taken gets a number.

        Here and in `become`, attributes such as `T` and `N` follow from the inputs.
        """
        unique = name
        while unique in self.nodes:
            self._suffixes[name] = self._suffixes.get(name, 0) + 1
            unique = f"{name}_{self._suffixes[name]}"
        node = self.nodes[unique] = Node(unique, op, {})
        node.set(**_with_types(op, inputs, attrs))
        self.connect(node, inputs)
        self._edits.added.append(node)
        return node.out()

    def constant(
        self, name: str, value: Any, dtype: Any = None, *, beside: Tensor | None = None
    ) -> Tensor:
        """Adds a constant. `beside` puts it in that tensor's loop or branch, if it is in one."""
        tensor = self.add("Const", name)
        self.become_constant(tensor.node, np.asarray(value, dtype))
        if beside is not None:
            self.connect(tensor.node, controls=[self.anchor(beside)])
        return tensor

    def placeholder(self, name: str, dtype: Any, shape: Sequence[int] | None) -> Tensor:
        return self.add("Placeholder", name, dtype=dtype, shape=shape_attr(shape))

    def anchor(self, tensor: Tensor) -> Node:
        """Returns a node that runs exactly when the tensor is there, which a Switch does not."""
        if tensor.op not in op_kinds.SWITCHES:
            return tensor.node
        return self.add("Identity", f"{tensor.node.name}/taken", [tensor]).node

    def connect(
        self,
        node: Node,
        inputs: Iterable[Tensor] | None = None,
        controls: Iterable[Node] | None = None,
    ) -> None:
        """Replaces the node's data inputs, its control inputs, or both."""
        self.walks.clear()
        before = node.parents
        if inputs is not None:
            node.inputs = tuple(inputs)
        if controls is not None:
            node.controls = tuple(dict.fromkeys(controls))
        after = node.parents
        for parent in set(before).difference(after):
            parent.readers.pop(node, None)
        for parent in after:
            parent.readers[node] = None

    def set_input(self, node: Node, index: int, tensor: Tensor) -> None:
        self._edits.changed[node] = None
        self.connect(node, [tensor if i == index else old for i, old in enumerate(node.inputs)])

    def become(self, node: Node, op: str, inputs: Sequence[Tensor] = (), /, **attrs: Any) -> None:
        """Makes the node another op. Its name, readers and control inputs stay."""
        attrs = _with_types(op, inputs, attrs)  # first, as the node may tell an input's dtype
        recorded = {k: v for k, v in node.attrs.items() if k == RECORDED_SHAPES}
        node.op, node.attrs, node.array = op, recorded, None
        self._edits.changed[node] = None
        node.set(**attrs)
        self.connect(node, inputs)

    def become_identity(self, node: Node, source: Tensor) -> None:
        self.become(node, "Identity", [source])

    def become_constant(self, node: Node, value: np.ndarray) -> None:
        self.become(node, "Const", dtype=DType.of(value.dtype))
        node.array = value

    def redirect(self, old: Tensor, new: Tensor) -> None:
        """Makes every consumer of `old` read `new`, except the node that makes `new`."""
        self._edits.replaced.setdefault(new, []).append(old)
        for reader in self.consumers(old):
            if reader is not new.node:
                self.connect(reader, [new if tensor == old else tensor for tensor in reader.inputs])

    def rename(self, node: Node, name: str) -> None:
        if name in self.nodes:
            raise TfzooError(f"The graph already has a node {name!r}.")
        origin = node.origin or Origin()
        if not origin.sources and node not in self._edits.added:
            node.origin = origin._replace(sources=(str(node.out()),))
        del self.nodes[node.name]
        node.name = name
        self.nodes[name] = node

    def take_edits(self) -> Edits:
        """Returns what was done since the last call, and starts afresh."""
        edits, self._edits = self._edits, Edits([], {}, {})
        return edits

    def ancestors(
        self,
        roots: Iterable[Root],
        *,
        controls: bool = True,
        stop: Callable[[Node], bool] | None = None,
    ) -> list[Node]:
        """Returns the roots and all they depend on, producers first, and ends at a `stop` node.

        A loop's back edge comes after the Merge that it feeds. Any other cycle is an error.
        """
        order: list[Node] = []
        finished: dict[Node, bool] = {}
        starts = [_node(root) for root in roots]

        def parents(node: Node) -> Iterator[Node]:
            if stop is None or not stop(node):
                for parent in node.parents if controls else [t.node for t in node.inputs]:
                    if parent.op in op_kinds.BACK_EDGES:
                        starts.append(parent)
                    else:
                        yield parent

        for start in starts:  # grows as back edges turn up
            if start in finished:
                continue
            finished[start] = False
            stack = [(start, parents(start))]
            while stack:
                node, remaining = stack[-1]
                parent = next(remaining, None)
                if parent is None:
                    stack.pop()
                    finished[node] = True
                    order.append(node)
                elif parent not in finished:
                    finished[parent] = False
                    stack.append((parent, parents(parent)))
                elif not finished[parent]:
                    raise CycleError(f"it has a cycle through {parent.name} that is no while loop")
        return order

    def descendants(
        self, roots: Iterable[Root], *, through: Callable[[Node], bool] | None = None
    ) -> set[Node]:
        """Returns the roots and all that takes data from them, by nodes that pass `through`."""
        return set(reachable(map(_node, roots), lambda node: filter(through, self.consumers(node))))

    def prune(self, roots: Iterable[Root]) -> list[Node]:
        """Keeps what the roots need, producers first. Returns the nodes that went."""
        kept = {node.name: node for node in self.ancestors(roots)}
        removed = [node for name, node in self.nodes.items() if name not in kept]
        for node in removed:
            for parent in node.parents:
                parent.readers.pop(node, None)
        self.nodes = kept
        return removed

    def copy(self, roots: Iterable[Root] | None = None) -> "Graph":
        """Returns a copy of the graph, or of what the roots need. Constants share their memory."""
        nodes = list(self) if roots is None else self.ancestors(roots)
        twin = Graph(self.producer, self.functions)
        for node in nodes:
            twin.nodes[node.name] = Node(node.name, node.op, dict(node.attrs), node.device)
            twin.nodes[node.name].array = node.array
            twin.nodes[node.name].origin = node.origin
        for node in nodes:
            twin.connect(
                twin.nodes[node.name],
                [twin.nodes[t.node.name].out(t.port) for t in node.inputs],
                [twin.nodes[control.name] for control in node.controls],
            )
        return twin
