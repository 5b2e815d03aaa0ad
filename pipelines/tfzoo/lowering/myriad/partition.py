"""Splits a model into a chain of few, large device parts, with host parts between them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from tfzoo.graph.openvino import (
    Model,
    Node,
    Value,
    consumers,
    is_float,
    kind,
    shape,
    users,
    variable_inputs,
    wants_host,
)
from tfzoo.lowering.myriad import batching, support
from tfzoo.lowering.myriad.macs import multiplies, static_macs

TOO_LITTLE_WORK = "it is too little work to send to the device"
_SMALLEST_SHARE = 0.01  # of the device's MACs; a smaller part is not worth its round trip
# What stays behind the last heavy layer when the host goes on from there.
_EPILOGUE = {
    *support.ACTIVATIONS | support.POOLS | support.REDUCTIONS,
    *("Add", "Concat", "Maximum", "Minimum", "Multiply", "Reshape", "Subtract", "Transpose"),
    "Select",  # or its condition, which a loop's next iteration needs, would have to leave
}


@dataclass
class Part:
    on_device: bool
    nodes: list[Node]  # producers first, without constants
    calls: int = 1  # each takes an equal slice of the first axis

    @property
    def place(self) -> str:
        return "device" if self.on_device else "host"

    @property
    def inputs(self) -> list[Value]:
        inside = set(self.nodes)
        values = (value for node in self.nodes for value in variable_inputs(node))
        return list(dict.fromkeys(value for value in values if value.get_node() not in inside))

    @property
    def outputs(self) -> list[Value]:
        inside = set(self.nodes)
        values = (value for node in self.nodes for value in node.outputs())
        return [value for value in values if not inside.issuperset(consumers(value))]

    @property
    def macs(self) -> int:
        return sum(map(static_macs, self.nodes))


@dataclass
class Placement:
    """Which nodes run on the host, and why. A node that has left the device never returns."""

    model: Model
    reasons: dict[Node, str] = field(default_factory=dict)
    # Those that the user is told about: the device could have been expected to run them.
    evicted: list[Node] = field(default_factory=list)

    def evict(self, node: Node, reason: str) -> None:
        self.reasons[node] = reason
        self.evicted.append(node)

    def partition(self) -> list[Part]:
        """Returns the parts, in the order in which they run."""
        ends = ("Constant", "Parameter", "Result")
        nodes = [node for node in self.model.get_ordered_ops() if kind(node) not in ends]
        for node in nodes:
            if node not in self.reasons and (reason := support.objection(node)):
                self.reasons[node] = reason
        while True:
            layout = _Layout(nodes, {node for node in nodes if node not in self.reasons})
            for find, reason in (
                (layout.light_groups, TOO_LITTLE_WORK),
                (layout.loose_tails, "it belongs to the host's post-processing"),
                (layout.awkward_borders, "its tensor cannot cross between host and device"),
                (layout.batch_mixers, "it spans a batch that the device takes in slices"),
                (layout.smallest_part, TOO_LITTLE_WORK),
            ):
                if found := find():
                    self.reasons |= dict.fromkeys(found, reason)
                    break
            else:
                return layout.parts()


def _is_heavy(node: Node) -> bool:
    return multiplies(node) or kind(node) in support.SELECTIONS


def _reached(ordered: Iterable[Node], neighbours: dict[Node, list[Node]]) -> set[Node]:
    """Returns the heavy nodes among `ordered`, and those that a path inside it links to one."""
    found: set[Node] = set()
    for node in ordered:
        if _is_heavy(node) or not found.isdisjoint(neighbours[node]):
            found.add(node)
    return found


class _Layout:
    """One choice of device nodes, in rounds: the host runs the even ones, the device the odd."""

    def __init__(self, nodes: list[Node], device: set[Node]) -> None:
        self.nodes, self.device = nodes, device
        self.producers = {node: [v.get_node() for v in variable_inputs(node)] for node in nodes}
        self.users = {node: users(node) for node in nodes}
        self.round: dict[Node, int] = {}
        for node in nodes:
            earliest = max((self.round.get(each, 0) for each in self.producers[node]), default=0)
            self.round[node] = earliest + (earliest % 2 != (node in device))
        self.groups = self._connected_groups()

    def _connected_groups(self) -> list[list[Node]]:
        leader: dict[Node, Node] = {}
        groups = defaultdict(list)
        for node in self.nodes:
            if node not in self.device:
                continue
            pending = [node]
            while pending:
                member = pending.pop()
                if member not in leader and self.round.get(member) == self.round[node]:
                    leader[member] = node
                    pending += self.producers[member] + self.users[member]
            groups[leader[node]].append(node)
        return list(groups.values())

    def light_groups(self) -> list[Node]:
        if len(self.device) == len(self.nodes):
            return []
        light = (group for group in self.groups if not any(map(_is_heavy, group)))
        return [node for group in light for node in group]

    def loose_tails(self) -> list[Node]:
        """Finds cheap post-processing, such as box decoding, which is better done on the host."""
        before_host: set[Node] = set()
        for node in reversed(self.nodes):
            # A reversal only reorders a recurrent layer's rows, which come back best as one tensor.
            is_exempt = wants_host(node) or kind(node) == "ReverseSequence"
            host_work = node not in self.device and not is_exempt
            if host_work or not before_host.isdisjoint(self.users[node]):
                before_host.add(node)
        ordered = [node for node in self.nodes if node in self.device]
        tails = before_host - _reached(reversed(ordered), self.users)
        return [node for node in ordered if node in tails and kind(node) not in _EPILOGUE]

    def awkward_borders(self) -> list[Node]:
        """Finds the nodes whose tensors no blob can take or give.

        A blob's tensors have at least one axis, and hold floats or, as an input, bytes.
        """
        found = []
        for part in (Part(True, group) for group in self.groups):
            for value in part.inputs:
                if not shape(value) or value.get_element_type().get_type_name() == "boolean":
                    found += [user for user in consumers(value) if user in self.device]
            found += [v.get_node() for v in part.outputs if not (shape(v) and is_float(v))]
        return found

    def batch_mixers(self) -> list[Node]:
        """Finds the nodes outside the heavy layers that keep a big batch from being split."""
        found = []
        for group in self.groups:
            if batch := batching.big_batch(group):
                mixers = [node for node in group if not batching.keeps_items_apart(node, batch)]
                core = _reached(group, self.producers) & _reached(reversed(group), self.users)
                if core.isdisjoint(mixers):
                    found += mixers
        return found

    def smallest_part(self) -> list[Node]:
        parts = self._device_parts()
        least = _SMALLEST_SHARE * sum(part.macs for part in parts)
        small = [
            part
            for part in parts
            if part.macs < least and "DetectionOutput" not in map(kind, part.nodes)
        ]
        return min(small, key=lambda part: part.macs).nodes if small else []

    def _device_parts(self) -> list[Part]:
        """Groups of one round do not depend on each other, so they share a blob."""
        merged: dict[tuple[int, int | None], set[Node]] = defaultdict(set)
        for group in self.groups:
            batch = batching.big_batch(group)
            if batch and not all(batching.keeps_items_apart(node, batch) for node in group):
                batch = None
            merged[self.round[group[0]], batch].update(group)
        parts = []
        for (_, batch), members in merged.items():
            nodes = [node for node in self.nodes if node in members]
            parts.append(Part(True, nodes, batching.calls_for(nodes, batch) if batch else 1))
        return parts

    def parts(self) -> list[Part]:
        # Host nodes wait as long as they can, which gathers them in the fewest parts.
        rounds = dict(self.round)
        last = max(rounds.values(), default=0) // 2 * 2
        host = defaultdict(list)
        for node in reversed(self.nodes):
            if node not in self.device:
                rounds[node] = min(rounds.get(user, last) for user in self.users[node]) // 2 * 2
                host[rounds[node]].append(node)
        parts = self._device_parts() + [Part(False, nodes[::-1]) for nodes in host.values()]
        return sorted(parts, key=lambda part: rounds[part.nodes[0]])
