"""Finds a round of non-maximum suppression, and measures what it does.

Exporters write it in many ways: they clip before or after it, pad with conditions or with
slices, and repeat it for each class. None of that is matched. The round is run on synthetic
boxes, and its settings are those with which `Settings.apply` gives the same answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from tfzoo.detector import boxes as box_math
from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.loops import is_batch_entry, is_batch_exit
from tfzoo.detector.reading.tracer import Tracer
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.match import skip
from tfzoo_runtime.overlap import area, suppress

_FAR = 1e6  # a coordinate outside any window
_SMALL = 2**-6  # the side of a box inside any window
ABSENT = -1e9  # a score under any threshold


@dataclass(frozen=True)
class Settings:
    """All that decides which boxes a round keeps, and how it gives them."""

    iou: float  # a box that overlaps a better one by more is dropped
    score_threshold: float
    per_class: int  # the most boxes that one class keeps
    total: int  # the most boxes in all, and the rows of the results
    soft_sigma: float = 0.0
    window: tuple[float, float] | None = None  # boxes are clipped to this height and width
    clip_first: bool = False  # before suppression, not after it
    drop_empty: bool = True  # boxes that clipping leaves without area
    relative: bool = False  # results are in fractions of the window

    @property
    def limits(self) -> np.ndarray:
        """The largest value of each of a box's four coordinates."""
        return np.array((self.window or (1, 1)) * 2, np.float32)

    def apply(self, boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Returns rows of box, score and class. The arguments are one image's candidates."""
        clipped = boxes.clip(0, self.limits) if self.window else boxes
        empty = (area(clipped) <= 0) & self.drop_empty
        if self.clip_first:
            boxes, scores = clipped, np.where(empty, ABSENT, scores)
        rows = []
        for label in range(scores.shape[1]):
            own = min(label, boxes.shape[1] - 1)
            kept = suppress(
                boxes[:, own], scores[:, label], self.per_class, self.iou, self.score_threshold
            )
            rows += [[*clipped[i, own], scores[i, label], label] for i in kept if not empty[i, own]]
        table = np.reshape(sorted(rows, key=lambda row: -row[4])[: self.total], (-1, 6))
        table[:, :4] /= self.limits if self.relative else 1
        return table


@dataclass(frozen=True)
class Suppression:
    """One round of suppression in the source graph, with the tensors at its edges."""

    boxes: Tensor  # [1, n, 1 or classes, 4]
    scores: Tensor  # [1, n, classes]
    valid: Tensor | None  # [1]: how many of the n are real, after an earlier round
    results: dict[str, Tensor]  # of boxes, scores, classes and count, those that are used
    settings: Settings
    nodes: list[str]  # the suppression ops
    source_results: dict[str, str] = field(default_factory=dict)  # once `results` are cut out

    @property
    def inputs(self) -> list[Tensor]:
        return [self.boxes, self.scores, *([self.valid] if self.valid else [])]


def first_suppression(tracer: Tracer) -> Suppression | None:
    """Returns the earliest round in the tracer's graph, if it has any."""
    graph = tracer.graph
    group = _earliest(graph)
    if not group:
        return None
    entries, exits = _boundary(graph, group)
    by_rank = {len(tracer.shape(t)): t for t in entries if tracer.varies(t)}
    if not {3, 4} <= by_rank.keys() or len(by_rank) < sum(map(tracer.varies, entries)):
        raise NotUnderstood(f"the suppression at {group[0].name} takes more than boxes and scores")
    suppression = Suppression(
        by_rank[4], by_rank[3], by_rank.get(1), {}, Settings(0, 0, 0, 0), [n.name for n in group]
    )
    return _confirm(tracer, _measure(tracer, suppression, group[0], exits))


def score_thresholds(node: Node) -> Iterator[tuple[Node, int]]:
    """Yields the inputs, as node and position, that hold this suppression op's score threshold."""
    position = 5 if node.op == op_kinds.COMBINED_SUPPRESSION else 4
    if len(node.inputs) > position:
        yield node, position
    # Older exporters drop low scores beforehand: Gather(scores, Where(scores > threshold)).
    scores = skip(node.inputs[1])
    while scores.op in ("Gather", "GatherV2"):
        test = skip(scores.inputs[1], op_kinds.IDENTITIES | op_kinds.RESHAPES | {"Cast", "Where"})
        scores = skip(scores.inputs[0])
        if test.op == "Greater" and skip(test.inputs[0]) == scores:
            yield test.node, 1


def _earliest(graph: Graph) -> list[Node]:
    """Returns the suppression ops that follow no other: often one for each class."""
    found = graph.of_op(op_kinds.SUPPRESSIONS)
    later = graph.descendants(reader for node in found for reader in graph.consumers(node))
    return [node for node in found if node not in later]


def _boundary(graph: Graph, group: list[Node]) -> tuple[list[Tensor], list[Tensor]]:
    """Returns the batched tensors that go into the round, and those that come out."""
    node = group[0]
    if node.op == op_kinds.COMBINED_SUPPRESSION and not _is_per_image(node.inputs[0]):
        used = [node.out(port) for port in range(4) if graph.consumers(node.out(port))]
        return list(node.inputs[:2]), used

    def ends(node: Node) -> bool:
        return is_batch_exit(node) and node.attr("T").numpy.kind == "f"

    # Shapes are packed as the batch is, so the count is told by where it goes: out of the round.
    inside = graph.descendants(group, through=lambda node: not ends(node))
    padded = [n for n in graph if ends(n) and n.inputs[0].node in inside]
    beyond = graph.descendants(padded)
    padded = [n for n in padded if n.inputs[0].node not in beyond]
    body = set(graph.ancestors(padded, stop=is_batch_entry))
    counts = [n for n in graph if is_batch_exit(n) and n in inside and n not in body]
    counts = [n for n in counts if n.inputs[0].node not in graph.descendants(counts) | beyond]
    if not padded:
        raise NotUnderstood(f"the suppression at {node.name} is not inside a map over the batch")
    entries = [
        n.inputs[0] for n in graph.ancestors(group, stop=is_batch_entry) if is_batch_entry(n)
    ]
    return list(dict.fromkeys(entries)), [n.out() for n in padded + counts]


def _is_per_image(boxes: Tensor) -> bool:
    return is_batch_entry(skip(boxes, op_kinds.RESHAPES | {"Maximum", "Minimum"}).node)


def _run(tracer: Tracer, suppression: Suppression, boxes: np.ndarray, scores: np.ndarray) -> Tracer:
    """Returns a tracer in which the round is given these candidates."""
    values = {suppression.boxes: boxes[None], suppression.scores: scores[None]}
    if suppression.valid is not None:
        values[suppression.valid] = np.array([len(boxes)], np.int32)
    return tracer.probe(values)


def _blank(tracer: Tracer, suppression: Suppression) -> tuple[np.ndarray, np.ndarray]:
    """Returns boxes and scores of which none would be kept."""
    boxes = np.zeros(tracer.shape(suppression.boxes)[1:], np.float32)
    return boxes, np.full(tracer.shape(suppression.scores)[1:], ABSENT, np.float32)


def _measure(
    tracer: Tracer, suppression: Suppression, node: Node, exits: list[Tensor]
) -> Suppression:
    """Returns the round with its results and settings, as two probing boxes show them.

    A huge box comes back as the window, and a small one shows the unit of the results.
    """
    boxes, scores = _blank(tracer, suppression)
    if len(boxes) < 2:
        raise NotUnderstood(f"the suppression at {node.name} has a single box")
    boxes[0], boxes[1] = (-_FAR, -_FAR, _FAR, _FAR), (0, 0, _SMALL, _SMALL)
    scores[:2, 0] = 3, 2
    probe = _run(tracer, suppression, boxes, scores)

    results: dict[str, Tensor] = {}
    for tensor in exits:
        value = probe.value(tensor)
        role = _role_of_result(value)
        if role in results or value.shape[2:] not in ((), (4,)):
            raise NotUnderstood(f"the suppression gives {tensor} besides boxes, scores and classes")
        results[role] = tensor
    if "boxes" not in results or probe.shape(results["boxes"])[1] < 2:
        raise NotUnderstood(f"the suppression at {node.name} gives fewer than two boxes")

    found = probe.value(results["boxes"])[0]
    unit = _SMALL / np.maximum(found[1, 2:], 1e-30)
    height, width = (found[0, 2:] * unit).tolist()
    numbers = [probe.value(tensor).item() for tensor in node.inputs[2:]]
    if node.op == op_kinds.COMBINED_SUPPRESSION:
        del numbers[1]
    thresholds = [probe.value(n.inputs[i]).item() for n, i in score_thresholds(node)]
    cap = skip(node.inputs[2])  # Minimum(per class, the boxes that are left)
    caps = [t for t in cap.inputs if not tracer.varies(t)] if cap.op == "Minimum" else [cap]
    settings = Settings(
        iou=numbers[1] if len(numbers) > 1 else node.attr("iou_threshold", 0.5),
        score_threshold=max([*thresholds, -_FAR]),
        per_class=min((int(tracer.value(t)) for t in caps), default=len(boxes)),
        total=len(found),
        soft_sigma=numbers[3] if len(numbers) > 3 else 0.0,
        window=(height, width) if height < _FAR else None,
        relative=not np.allclose(unit, 1),
    )
    return replace(suppression, results=results, settings=settings)


def _role_of_result(value: np.ndarray) -> str:
    """Returns what a result holds. The best probing box has class 0, and a score above 0."""
    if value.ndim == 1:
        return "count"
    if value.ndim == 2:
        return "scores" if value.flat[0] else "classes"
    return "boxes"


def _trial(tracer: Tracer, suppression: Suppression) -> tuple[np.ndarray, np.ndarray]:
    """Returns boxes that cross the window's edge or lie outside it, in a few of the classes."""
    rng = np.random.default_rng(0)
    boxes, scores = _blank(tracer, suppression)
    shape = (*boxes.shape[:2], 2)
    boxes[:] = box_math.from_centres(rng.uniform(-0.2, 1.2, shape), rng.uniform(0.2, 0.9, shape))
    labels = np.unique(np.linspace(0, scores.shape[1] - 1, 3).astype(int))
    some = rng.permutation(len(boxes))[:40]
    scores[np.ix_(some, labels)] = rng.uniform(0, 1, (len(some), len(labels)))
    # The first two are one box once clipped, and the third is then empty.
    telling = np.array([[-9, 0, 0.5, 0.5], [0, -9, 0.5, 0.5], [2, 2, 3, 3]])[: len(boxes)]
    boxes[: len(telling)] = telling[:, None]
    scores[: len(telling), 0] = (3, 2, 4)[: len(telling)]
    return boxes * suppression.settings.limits, scores


def _confirm(tracer: Tracer, suppression: Suppression) -> Suppression:
    """Returns the round with the way of clipping under which its settings give what it gives."""
    boxes, scores = _trial(tracer, suppression)
    probe = _run(tracer, suppression, boxes, scores)
    actual = {role: probe.value(tensor)[0] for role, tensor in suppression.results.items()}
    for clip_first, drop_empty in ((False, True), (True, True), (False, False), (True, False)):
        settings = replace(suppression.settings, clip_first=clip_first, drop_empty=drop_empty)
        rows = settings.apply(boxes, scores)
        expected = {"boxes": rows[:, :4], "scores": rows[:, 4], "classes": rows[:, 5]}
        expected["count"] = np.array(len(rows))
        if all(
            np.allclose(value[: len(rows)] if value.ndim else value, expected[role], 1e-4, 1e-4)
            for role, value in actual.items()
        ):
            return replace(suppression, settings=settings)
    raise NotUnderstood(
        f"the code around {suppression.nodes[0]} does not act as suppression class by class"
    )
