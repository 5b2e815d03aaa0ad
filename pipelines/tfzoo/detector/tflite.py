"""Ends an SSD in TFLite's detection op, whose four outputs Coral's and Android's examples read."""

from typing import NamedTuple

import numpy as np

from tfzoo.detector import reports
from tfzoo.detector.description import Detector, Round
from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.heads import Heads
from tfzoo.detector.reading.suppression import Settings
from tfzoo.detector.tensorflow.assembly import with_preprocessing
from tfzoo.detector.tensorflow.selection import decoded
from tfzoo.detector.training.lite import POSTPROCESS
from tfzoo.graph import Graph, Tensor
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import Interpreter, Traced
from tfzoo.passes.base import Report
from tfzoo_runtime.detection_op import DetectionList

_MOST_THREADS = 32
_TINY = 1e-12  # stands for the size of an empty box, whose logarithm is taken


class _Operands(NamedTuple):
    encodings: Tensor
    scores: Tensor
    anchors: np.ndarray  # as corners
    scales: np.ndarray


def with_detection_op(
    detector: Detector, on_one_thread: bool = False
) -> tuple[Graph, list[str], DetectionList]:
    """Returns the graph, its outputs, and how they become the source's; or raises NotUnderstood.

    A file that is to run `on_one_thread` ends in the op itself, and has no empty classes.
    """
    threads = 1 if on_one_thread else _MOST_THREADS
    heads = next((each.reads for each in detector.rounds), None)
    if not isinstance(heads, Heads):
        raise NotUnderstood(detector.why_no_heads)
    (only_round,) = detector.rounds
    settings, detections = only_round.settings, _detection_list(detector, threads)
    graph = with_preprocessing(detector)
    add, count = Builder(graph, "postprocessing"), len(heads.anchors)
    operands = _Operands(
        add.reshape(graph.tensor(heads.encodings), 1, count, 4),
        add.reshape(graph.tensor(heads.scores), 1, count, -1),
        heads.anchors / settings.limits,
        heads.scales,
    )
    if settings.window and settings.clip_first:
        operands = _clipped_first(add, operands, settings)
    return graph, [str(each) for each in _add_op(add, operands, only_round, threads)], detections


def _add_op(add: Builder, operands: _Operands, suppression: Round, threads: int) -> list[Tensor]:
    """On N threads, for N above 1, LiteRT's op skips class N. So empty classes come first."""
    empty = threads + 1 if threads > 1 and suppression.classes > 2 else 0
    scores = operands.scores
    if empty:
        span = [0, 0, -suppression.classes], [0, 0, 0], [1, 1, 1]  # without the background
        scores = add(
            "Pad", add("StridedSlice", scores, *span, end_mask=7), [[0, 0], [0, 0], [empty, 0]]
        )
    settings, (low, high) = suppression.settings, np.split(operands.anchors, 2, axis=1)
    anchors = add.tensor(np.hstack([(low + high) / 2, high - low]))
    scales = zip("yxhw", operands.scales.tolist(), strict=True)
    op = add.graph.add(
        POSTPROCESS,
        POSTPROCESS,
        [operands.encodings, scores, anchors],
        max_detections=settings.total,
        max_classes_per_detection=1,
        detections_per_class=settings.per_class,
        use_regular_nms=True,
        nms_iou_threshold=float(settings.iou),
        # The op keeps a score that equals its threshold, and the source does not.
        nms_score_threshold=float(_next_float(settings.score_threshold)),
        num_classes=empty + suppression.classes,
        **{f"{axis}_scale": scale for axis, scale in scales},
    ).node
    outputs = [op.out(port) for port in range(4)]
    if empty:  # the ReLU keeps the rows of padding at class 0
        outputs[1] = add("Relu", add("Sub", outputs[1], float(empty), T=np.float32))
    return outputs


def _next_float(value: float) -> np.float32:
    return max(np.nextafter(np.float32(value), np.float32(np.inf)), np.finfo(np.float32).tiny)


def _clipped_first(add: Builder, given: _Operands, settings: Settings) -> _Operands:
    """The op does not clip. So the boxes are decoded, clipped, and encoded for a unit anchor."""
    boxes = decoded(add, given.encodings, add.tensor(given.anchors), given.scales)
    low, high = add.halves(add("Maximum", add("Minimum", boxes, 1.0), 0.0), -1)
    sizes = add("Sub", high, low)
    centres = add("Mul", add("AddV2", low, high), 0.5)
    encodings = add.concat([centres, add("Log", add("Maximum", sizes, _TINY))], -1)
    scores = given.scores
    if settings.drop_empty:
        has_area = add("Greater", add("Min", sizes, [-1], keep_dims=True), 0.0)
        scores = add("Mul", scores, add.cast(has_area, np.float32))
    unit_anchors = np.tile([-0.5, -0.5, 0.5, 0.5], (len(given.anchors), 1))
    return _Operands(encodings, scores, unit_anchors, np.ones(4))


def _detection_list(detector: Detector, threads: int) -> DetectionList:
    """Returns the outputs by role, if the source does no more to the list than number classes."""
    roles, (only_round,) = detector.roles, detector.rounds
    settings = only_round.settings
    if roles is None or len(detector.outputs) > 4:
        raise NotUnderstood("its outputs are not just boxes, scores, classes and their number")
    if not settings.relative and (settings.limits != 1).any():
        raise NotUnderstood("its boxes are not fractions of the image")
    if settings.score_threshold < 0:
        raise NotUnderstood("it keeps negative scores")
    graph, rng = detector.network.graph, np.random.default_rng(0)
    trial = {
        "boxes": rng.random((1, settings.total, 4), np.float32),
        "scores": rng.random((1, settings.total), np.float32),
        "classes": np.arange(settings.total, dtype=np.float32)[None],
        "count": np.array([settings.total], np.int32),
    }
    tail = Interpreter({graph.tensor(t): Traced(trial[r]) for r, t in only_round.feeds.items()})
    names = {role: getattr(roles, role) for role in trial}
    shifts = {}
    for role, name in names.items():
        value = tail.constant(graph.tensor(detector.outputs[name]))
        if value is None or value.shape != trial[role].shape:
            raise NotUnderstood(f"it does more to {name} than the op would")
        shifts[role] = float((value - trial[role]).flat[0]) if role == "classes" else 0.0
        if not np.allclose(value, trial[role] + shifts[role]):
            raise NotUnderstood(f"it does more to {name} than the op would")
    return DetectionList(
        **names,
        first_class=shifts["classes"],
        clip=settings.window is not None,
        drop_empty=settings.drop_empty,
        most_threads=threads,
    )


def report_op(only_round: Round, report: Report) -> None:
    settings = only_round.settings
    detail = f"{reports.settings_of(only_round)} The op counts classes from 0."
    wastes_rows = settings.window is not None and settings.drop_empty and not settings.clip_first
    if wastes_rows:
        detail += (
            " It does not clip, so a box wholly outside the image takes up a row, which "
            "tfzoo.load drops. The end of the list may differ."
        )
    report.fixed(only_round.source_nodes, detail, exact=not wastes_rows)
