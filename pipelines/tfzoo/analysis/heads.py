"""Gathers the endpoints into heads: a prediction each, with what is read off it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from tfzoo.analysis.endpoints import Ends, Reason
from tfzoo.analysis.flow import Flow, union, within
from tfzoo.analysis.loss import DIFFERENCES, Split
from tfzoo.analysis.predictions import ACTIVATIONS, CLIPS, LAYOUT, SLICES, Predictions, is_named
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.statistics import in_training_mode
from tfzoo.graph.trial import moved_operand


class Evidence(IntEnum):
    """How well the graph shows that a head is a result, from the least up."""

    INCIDENTAL = 0
    UNREAD = 1
    PENALISED = 2
    TAUGHT = 3


# The first line that fits any of a head's tensors tells which of them are its prediction.
_PREDICTIONS = (
    ({Reason.TRAINED}, Evidence.TAUGHT),
    ({Reason.GENERATED}, Evidence.TAUGHT),
    ({Reason.PENALISED}, Evidence.PENALISED),
    ({Reason.MEASURED}, Evidence.UNREAD),
    ({Reason.FINAL, Reason.DECIDES, Reason.DECODED}, Evidence.UNREAD),
    ({Reason.SHOWN}, Evidence.INCIDENTAL),
    ({Reason.LEFTOVER}, Evidence.INCIDENTAL),
)
_KEPT = {Reason.FINAL, Reason.DECODED, Reason.NAMED, Reason.COLLECTED}
_FETCHED = {Reason.FINAL, Reason.NAMED}
_MOST_READ_OFF = 4
_GUARD = 0.02  # a clip that stays this near to 0 or 1 only keeps a logarithm finite
_SCALING = op_kinds.ADDS | op_kinds.DIVISIONS | {"Mul"}


@dataclass(eq=False)
class Head:
    """The results of one set of layers."""

    predictions: list[Tensor]
    read_off: list[Tensor]  # such as the softmax or the class
    evidence: Evidence
    layers: int
    kernels: int
    sources: int
    is_fetched: bool  # the author named a result of it that nothing reads
    is_drawn: bool  # noise enters it after its last layer

    @property
    def outputs(self) -> list[Tensor]:
        tensors = [*self.predictions, *self.read_off]
        renamed = {t.inputs[0] for t in tensors if t.op == "Identity" and is_named(t.node)}
        return [tensor for tensor in tensors if tensor not in renamed]


def find_heads(split: Split, predictions: Predictions, ends: Ends) -> list[Head]:
    """Returns the heads that no other head continues or merely restates."""
    flow = split.flow
    by_layers: dict[int, Ends] = defaultdict(dict)
    for tensor, reasons in ends.items():
        trail = predictions.trails.get(tensor.node)
        is_distance = trail and trail.paired and flow.trained and Reason.TRAINED not in reasons
        if flow.layers.get(tensor.node) and not is_distance:
            by_layers[flow.layers[tensor.node]][tensor] = reasons
    gatherer = _Gatherer(split, predictions)
    heads = [head for alike in by_layers.values() if (head := gatherer.head(alike))]
    heads = _with_inference_towers(flow, heads)
    shown_better = union(head.kernels for head in heads if head.evidence > Evidence.INCIDENTAL)
    heads = [h for h in heads if h.evidence > Evidence.INCIDENTAL or h.kernels & ~shown_better]
    heads = [head for head in heads if not _joins_copies(head, heads)]
    meant = [h for h in heads if _is_unread_embedding(predictions, h) or _is_the_mode(h, heads)]
    heads = [head for head in heads if head in meant or not _is_continued(split, head, heads)]
    return [head for head in heads if head in meant or not _is_dead_end(split, head, heads)]


def _with_inference_towers(flow: Flow, heads: list[Head]) -> list[Head]:
    """Puts a tower that is only shown in place of its twin, whose batch norms are training."""
    training = flow.graph.descendants(
        (n for n in flow.order if in_training_mode(n)),
        through=lambda n: n.op not in op_kinds.ASSIGNMENTS,
    )

    def form(head: Head) -> object:
        return head.kernels, head.sources, [tensor.op for tensor in head.predictions]

    shown = [h for h in heads if h.evidence is Evidence.INCIDENTAL]
    calm = [head for head in shown if head.predictions[0].node not in training]
    found = []
    for head in heads:
        twins = (each for each in calm if form(each) == form(head))
        twin = next(twins, None) if head.predictions[0].node in training else None
        found.append(replace(twin, evidence=head.evidence) if twin else head)
    return found


def _is_the_mode(head: Head, heads: list[Head]) -> bool:
    """Returns whether the head is the result without the noise that training adds to it."""
    later = [other for other in heads if other is not head and within(head.layers, other.layers)]
    is_plain = head.evidence is Evidence.UNREAD and not head.is_drawn
    return is_plain and bool(later) and all(other.is_drawn for other in later)


def _is_unread_embedding(predictions: Predictions, head: Head) -> bool:
    """Returns whether features are normalised for a caller, beside the head that trains them."""
    nodes = [skip(tensor, LAYOUT).node for tensor in head.predictions]
    return head.evidence is Evidence.UNREAD and predictions.normalised.issuperset(nodes)


def _is_dead_end(split: Split, head: Head, heads: list[Head]) -> bool:
    """Returns whether the head branches off a better one, and lacks some of its weights."""
    if head.evidence > Evidence.UNREAD:
        return False
    fuller = [h for h in heads if h.kernels != head.kernels and within(head.kernels, h.kernels)]
    if not (split.flow.frozen or head.is_fetched) and any(h.layers & head.layers for h in fuller):
        return True
    trained = [h for h in heads if h.evidence > Evidence.UNREAD and h.layers & head.layers]
    return bool(trained) and not any(within(other.kernels, head.kernels) for other in trained)


def _joins_copies(head: Head, heads: list[Head]) -> bool:
    """Returns whether the head only gathers towers, each of which has inputs of its own."""
    if head.evidence > Evidence.UNREAD:
        return False
    parts = [
        other.layers
        for other in heads
        if other.evidence > head.evidence
        and other.kernels == head.kernels
        and other.sources != head.sources
        and within(other.layers, head.layers)
    ]
    return any(not part & parts[0] for part in parts)


def _hangs_on(split: Split, head: Head, trained: Head) -> bool:
    """Returns whether the head adds layers to a trained one, and nothing trains or reads them."""
    flow = split.flow
    learning = union(flow.kernel(n) for n in flow.layer_nodes if n in flow.training.differentiated)
    added = head.kernels & ~trained.kernels
    return head.evidence <= Evidence.UNREAD and bool(learning and added) and not added & learning


def _is_continued(split: Split, head: Head, heads: list[Head]) -> bool:
    later = [other for other in heads if other is not head and within(head.layers, other.layers)]
    if head.evidence <= Evidence.UNREAD:
        # A graph was frozen for each of its ends.
        is_meant = split.flow.frozen or (head.is_fetched and not split.flow.trained)
        return bool(later) and not (is_meant and head.evidence is Evidence.UNREAD)
    later = [other for other in later if not _hangs_on(split, other, head)]
    if any(other.kernels == head.kernels for other in later):
        return True  # a step of an unrolled loop, whose steps are gathered
    feeds_a_layer = all(tensor.node in split.hidden for tensor in head.predictions)
    if head.evidence is Evidence.TAUGHT:
        # A decoder that only learns to reconstruct is there to regularise.
        return feeds_a_layer and any(other.evidence is not Evidence.PENALISED for other in later)
    if _meets_a_target(split, head):  # as each stage of a refinement does
        return False
    return any(feeds_a_layer or other.evidence >= head.evidence for other in later)


def _meets_a_target(split: Split, head: Head) -> bool:
    """Returns whether the loss takes the head's difference from data that no layer has touched."""
    flow = split.flow
    readers = (reader for tensor in head.predictions for reader in flow.graph.consumers(tensor))
    errors = (r for r in readers if r.op in DIFFERENCES and r not in split.hidden)
    return any(flow.data(t) and not flow.layers[t.node] for node in errors for t in node.inputs)


class _Gatherer:
    def __init__(self, split: Split, predictions: Predictions) -> None:
        self.flow, self.predictions = split.flow, predictions
        draws = [n for n in self.flow.order if n.op in op_kinds.RANDOM and n not in split.hidden]
        self.sampled = self.flow.graph.descendants(n for n in draws if not self._is_dropout(n))

    def _is_dropout(self, draw: Node) -> bool:
        """Returns whether the draw becomes a mask, which inference does without."""
        masking = {"Floor", "GreaterEqual"}
        steps = self.flow.graph.descendants([draw], through=lambda n: n.op in _SCALING | masking)
        return draw.op == "RandomUniform" and any(node.op in masking for node in steps)

    def head(self, ends: Ends) -> Head | None:
        if not self.flow.frozen and any(reasons >= _FETCHED for reasons in ends.values()):
            # Beside the results that the author named, others are a library's by-products.
            ends = {t: reasons for t, reasons in ends.items() if reasons != {Reason.FINAL}}
        for wanted, evidence in _PREDICTIONS:
            found = [tensor for tensor, reasons in ends.items() if reasons & wanted]
            if Reason.FINAL in wanted and not self.flow.frozen:
                found = [t for t in found if self._is_presentable(t, ends[t])] or found
            elif found and Reason.FINAL not in wanted:
                found = self._earliest(_unsliced(found))
                if Reason.PENALISED in wanted:
                    found = [self._as_shared(tensor) for tensor in found]
            if found:
                found, flow = _distinct(found), self.flow
                read_off = self._read_off(found, ends)
                clipped = {tensor: self._clipped(tensor) for tensor in found}
                # A prediction that nothing but its clip reads is no result by itself.
                found = [end if self._is_read_once(t) else t for t, end in clipped.items()]
                read_off = [
                    t for t in dict.fromkeys([*read_off, *clipped.values()]) if t not in found
                ]
                return Head(
                    predictions=found,
                    read_off=read_off,
                    evidence=evidence,
                    layers=flow.layers[found[0].node],
                    kernels=flow.kernels[found[0].node],
                    sources=union(map(flow.data, [*found, *read_off])),
                    is_fetched=any(reasons >= _FETCHED for reasons in ends.values()),
                    is_drawn=all(tensor.node in self.sampled for tensor in found),
                )
        return None

    def _clipped(self, tensor: Tensor) -> Tensor:
        """Returns the tensor after a clip to its valid range, or itself if there is none."""
        end = tensor
        bounds: list[object] = []
        while clip := next(filter(_has_fixed_bounds, self.flow.graph.consumers(end)), None):
            if clip in self.flow.machinery:
                break
            end, bounds = clip.out(), bounds + [evaluate(t) for t in clip.inputs[1:]]
        margins = np.abs(np.subtract.outer(np.array(bounds, float), [0, 1]))
        is_guard = ((margins > 0) & (margins < _GUARD)).any()
        return end if np.isfinite(margins).any() and not is_guard else tensor

    def _is_read_once(self, tensor: Tensor) -> bool:
        return len(set(self.flow.graph.consumers(tensor)) - self.flow.machinery) == 1

    def _after(self, tensors: list[Tensor]) -> set[Node]:
        """Returns the nodes that follow from the tensors without any further layer."""
        flow, layers = self.flow, self.flow.layers[tensors[0].node]
        readers = [r for tensor in tensors for r in flow.graph.consumers(tensor)]
        return flow.graph.descendants(
            [reader for reader in readers if flow.layers.get(reader) == layers],
            through=lambda node: flow.layers.get(node) == layers,
        )

    def _earliest(self, tensors: list[Tensor]) -> list[Tensor]:
        """Returns those that follow from none of the others, as a loss's later steps do."""
        later = self._after(tensors)
        return [tensor for tensor in tensors if tensor.node not in later] or tensors[:1]

    def _as_shared(self, tensor: Tensor) -> Tensor:
        """Returns the tensor after the scale and shift that all terms of the loss see it with."""
        flow, scaled = self.flow, tensor
        while True:
            readers = set(flow.graph.consumers(scaled)) - flow.machinery
            if len(readers) != 1:
                return scaled
            (reader,) = readers
            is_alone = sum(bool(flow.data(operand)) for operand in reader.inputs) == 1
            if reader.op not in _SCALING or not is_alone:
                return tensor
            scaled = reader.out()

    def _is_presentable(self, tensor: Tensor, reasons: set[Reason]) -> bool:
        """Returns whether it is neither a random draw, nor a term of a loss, nor a stray text."""
        if tensor.node in self.sampled:
            return False
        if not tensor.dtype.is_float:
            return tensor.dtype != "string" or Reason.NAMED in reasons
        trail = self.predictions.trails.get(tensor.node)
        return not (trail and trail.penalised) or skip(tensor, LAYOUT).op == "LogSoftmax"

    def _read_off(self, predicted: list[Tensor], ends: Ends) -> list[Tensor]:
        # The loss may take a softmax, and the class be picked from its logits.
        roots = [skip(tensor, LAYOUT | ACTIVATIONS) for tensor in predicted]
        roots += [bare for tensor in predicted for bare in self.predictions.unadjusted(tensor)]
        later = self._after(roots)
        found = _distinct(
            [
                tensor
                for tensor, reasons in ends.items()
                if tensor not in predicted and (tensor.node in later or tensor in roots)
                if self._is_read_off(tensor, reasons, predicted)
            ]
        )
        if len(found) > _MOST_READ_OFF:  # such as a softmax for each slice, and then their concat
            before = self.flow.upstream(t for tensor in found for t in tensor.inputs)
            direct = {t for t in found if t.op in ACTIVATIONS and t.inputs[0] in predicted}
            found = [tensor for tensor in found if tensor.node not in before or tensor in direct]
        return found

    def _is_read_off(self, tensor: Tensor, reasons: set[Reason], predicted: list[Tensor]) -> bool:
        if tensor.op in SLICES and skip(tensor, SLICES) in predicted:
            return False
        if Reason.DECIDES in reasons:
            return True
        if not self._is_presentable(tensor, reasons):
            return False
        if Reason.ACTIVATION in reasons and not reasons & _KEPT:
            # It is the whole prediction's, and not one that the prediction scales.
            logits = skip(skip(tensor, LAYOUT).inputs[0], LAYOUT)
            bare = [skip(each, LAYOUT | CLIPS) for each in predicted]
            tempered = logits.inputs[:1] if logits.op in op_kinds.DIVISIONS else ()
            return any(each in bare for each in (tensor, logits, *tempered))
        # A CRF's tags come from the logits and from further weights.
        further = self.flow.weights[tensor.node] & ~self.flow.weights[predicted[0].node]
        are_tags = further and Reason.MEASURED in reasons and not tensor.dtype.is_float
        return bool(reasons & _KEPT or are_tags)


def _has_fixed_bounds(node: Node) -> bool:
    bounds = map(evaluate, node.inputs[1:])
    return node.op in CLIPS and all(bound is not None and not bound.ndim for bound in bounds)


def _batch_behind(tensor: Tensor) -> Tensor | None:
    """Returns the batch, where the loss takes the tensor from one of its samples at a time."""
    piece = skip(tensor, LAYOUT | ACTIVATIONS)
    if piece.op not in SLICES:
        return None
    whole = moved_operand(piece.node)
    if piece.op == "Unpack":
        return None if piece.node.attr("axis") else whole
    sizes, own = recorded_shape(whole), recorded_shape(piece)
    return whole if sizes and len(sizes) > 1 and own in (sizes[1:], [1, *sizes[1:]]) else None


def _unsliced(tensors: list[Tensor]) -> list[Tensor]:
    """Returns the tensors, with the whole in place of several slices of it."""
    wholes = [_batch_behind(t) or (t if t.op == "Split" else skip(t, SLICES)) for t in tensors]
    merged = [w if wholes.count(w) > 1 else t for t, w in zip(tensors, wholes, strict=True)]
    return list(dict.fromkeys(merged))


def _distinct(tensors: list[Tensor]) -> list[Tensor]:
    """Returns the tensors without repeats, which code that builds an op for each call leaves."""

    def recipe(tensor: Tensor) -> object:
        operands = (t.node.value.tobytes() if t.op == "Const" else t for t in tensor.inputs)
        return tensor if tensor.op == "Identity" else (tensor.op, tensor.port, *operands)

    first: dict[object, Tensor] = {}
    for tensor in tensors:
        first.setdefault(recipe(tensor), tensor)
    return list(first.values())
