"""The places where randomness enters the model's data, for the passes that remove it."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.randomness import Injection, Randomness
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.signal import history
from tfzoo.graph.trial import LINEAR, Trial
from tfzoo.passes import answers
from tfzoo.passes.base import Report
from tfzoo.passes.draft import Draft
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo_runtime.errors import listing
from tfzoo_runtime.ports import split_name

Dropped = Literal["values", "blocks"]
TOLERANCE = 2e-3  # a float16 graph rounds 1 / keep this coarsely
_PRENET = re.compile("pre_?net", re.IGNORECASE)
_LONGEST_IDIOM = 4  # in ops after the injection


def names_source(pattern: str, source: Node) -> bool:
    """Returns whether an entry of `model.keep_random` is the op's name, or a scope around it."""
    name = split_name(pattern)[0].rstrip("/")
    return fnmatchcase(source.name, name) or fnmatchcase(source.name, f"{name}/*")


def is_kept(draft: Draft, sources: Collection[Node]) -> bool:
    patterns = [*(draft.config.keep_random or ()), *draft.inherent_random]
    return any(names_source(pattern, source) for pattern in patterns for source in sources)


class RandomPlace:
    """A node that mixes a random tensor into the data, and the few nodes that follow it.

    An idiom such as dropout may end at any of these `ends`. The `trial` evaluates them all, for
    each outcome of the draw.
    """

    def __init__(self, randomness: Randomness, injection: Injection) -> None:
        self.randomness, self.injection = randomness, injection
        self.node, self.sources = injection.node, sorted(injection.sources, key=lambda n: n.name)
        self.cases = randomness.cases(injection.sources)

    @cached_property
    def drawn_values(self) -> np.ndarray:
        return self.randomness.values(self.injection.drawn, self.cases)

    @cached_property
    def ends(self) -> list[Node]:
        is_arithmetic = self.node.op in LINEAR | op_kinds.SELECTS
        return self.ends_through(LINEAR) if is_arithmetic else []

    @cached_property
    def trial(self) -> Trial:
        return self.randomness.trial(self.cases, self.ends)

    def ends_through(self, ops: Collection[str]) -> list[Node]:
        """Returns the node and those that follow it by these ops, the nearest first."""
        found, latest = [self.node], [self.node]
        for _ in range(_LONGEST_IDIOM):
            readers = (r for node in latest for _, r in self.randomness.read_tensors(node))
            latest = [r for r in dict.fromkeys(readers) if r.op in ops and r not in found]
            found += latest
        return found

    def outcomes(self, end: Node) -> np.ndarray:
        """Returns what the node gives, with one row for each case."""
        return self.cases.rows(self.trial(end.out()))

    def tensor_like(self, end: Node, value: np.ndarray) -> Tensor | None:
        """Returns a tensor that has this value in the trial, and can stand in for the node."""
        tensor = self.trial.tensor_equal_to(value, end.out(), TOLERANCE)
        return tensor if tensor and not _is_broadcast(tensor, end.out()) else None

    def expected_tensor(self, end: Node) -> Tensor | None:
        """Returns the tensor that the node equals on average, if there is one."""
        return self.tensor_like(end, self.cases.mean(self.outcomes(end)))


class RandomPlaces:
    """Yields each place that the outputs still need, and rewrites it."""

    def __init__(self, draft: Draft) -> None:
        self._draft, path = draft, draft.path()
        self._path = path if any(node.op in op_kinds.RANDOM for node in path) else []
        self._outputs = {output.node for output in draft.outputs}
        self.randomness = Randomness.of(self._path, draft.interpreter())

    def __iter__(self) -> Iterator[RandomPlace]:
        for node in self._path:
            injection = self.randomness.injection(node)
            if injection and not is_kept(self._draft, injection.sources):
                yield RandomPlace(self.randomness, injection)

    def replace(self, end: Node, tensor: Tensor) -> None:
        former = [operand.node for operand in end.inputs]
        self._draft.graph.become_identity(end, tensor)
        members = self.randomness.members
        members.update(self._draft.graph.ancestors([tensor], stop=members.__contains__))
        while former:  # what only the idiom read is no longer needed
            node = former.pop()
            if node in members and node not in self._outputs and members.isdisjoint(node.readers):
                members.remove(node)
                former += [operand.node for operand in node.inputs]

    def scale(self, place: RandomPlace, factor: float) -> None:
        """Makes a product with a drawn tensor a product with this number."""
        (data,) = place.injection.others
        self.replace(place.node, scaled(self._draft.graph, place.node, data, factor))


def scaled(graph: Graph, reader: Node, tensor: Tensor, factor: float) -> Tensor:
    if factor == 1:
        return tensor
    add = Builder(graph, f"{reader.name}/mean", beside=tensor)
    return add("Mul", tensor, add.constant(np.asarray(factor, tensor.dtype.numpy)))


def hold(graph: Graph, source: Node, value: float) -> None:
    """Makes a random op give this value throughout."""
    shape, dtype = source.inputs[0], source.out().dtype
    filling = graph.constant(f"{source.name}/held", value, dtype.numpy, beside=shape)
    graph.become(source, "Fill", [shape, filling], T=dtype, index_type=shape.dtype)


def scaling(draft: Draft, what: Dropped) -> str:
    """Returns `auto`, `mean` or `none`: what `model.drop_scaling` says of values or of blocks."""
    if draft.config.drop_scaling == "none_for_blocks":
        return "none" if what == "blocks" else "auto"
    return draft.config.drop_scaling


def share_kept(draft: Draft, chance: float, what: Dropped) -> float:
    """Returns the factor for what training keeps with this chance, and does not rescale."""
    return 1.0 if scaling(draft, what) == "none" else chance


def doubt_scaling(draft: Draft, report: Report, nodes: list[Node], what: Dropped) -> None:
    if nodes and scaling(draft, what) == "auto":
        text = (
            f"Training drops {what} at {listing(node.name for node in nodes)} without rescaling. "
            "Most authors then multiply by the share that was kept, but some leave that out."
        )
        meanings = {"mean": "multiply by that share", "none": "no factor"}
        alternatives = answers.choosing("model.drop_scaling", meanings)
        report.ask(Doubt.between("drop_scaling", text, alternatives))


def doubt_choice(draft: Draft, report: Report, choices: dict[Tensor, list[Tensor]]) -> None:
    """Doubts random conditions, each of which is given with the model's own value and the other."""
    if not choices or draft.config.keep_random is not None:
        return
    needed = (
        (history(condition) | set().union(*map(history, others))) - history(own)
        for condition, (own, *others) in choices.items()
    )
    sources = sorted({n for nodes in needed for n in nodes if n.op in op_kinds.RANDOM}, key=str)
    text = (
        f"{listing(choices)} chooses at random between a tensor that the model computes and "
        "another, as teacher forcing and exploration do."
    )
    otherwise = "Or pin it in model.constants."
    report.ask(Doubt.between("random_choice", text, removing_or_keeping(draft, sources), otherwise))


def doubt_removal(draft: Draft, report: Report, sources: list[Node], what: str) -> None:
    """Doubts the removal of randomness that its authors may run at inference too."""
    why = "runs in the graph's mode for inference too"
    sources = [node for node in dict.fromkeys(sources) if node.name not in draft.training_only]
    if not draft.has_inference_mode:
        # Only its name tells a prenet from other layers. The name raises a doubt and no more.
        sources = [source for source in sources if _PRENET.search(source.name)]
        why = "is in a prenet, where Tacotron 2 keeps it at inference"
    if sources and draft.config.keep_random is None:
        names = listing(node.name for node in sources)
        text = f"The {what} of {names} {why}. It may be meant to stay."
        report.ask(Doubt.between("always_random", text, removing_or_keeping(draft, sources)))


def removing_or_keeping(draft: Draft, sources: list[Node]) -> list[Alternative]:
    return [
        Alternative.of("remove the randomness", {"model.keep_random": []}),
        answers.keeping_random(draft, "keep it", sources),
    ]


def _is_broadcast(tensor: Tensor, result: Tensor) -> bool:
    small, large = recorded_shape(tensor), recorded_shape(result)
    if small is None or large is None:
        return False
    return len(small) != len(large) or any(a == 1 < b for a, b in zip(small, large, strict=True))
