"""CTC beam search, which turns a network's scores for each frame into the likeliest texts.

It keeps and drops the same prefixes as TensorFlow's `CTCBeamSearchDecoder`.
"""

from __future__ import annotations

import heapq
import itertools
import math
from typing import NamedTuple

import numpy as np

from tfzoo_runtime.errors import TfzooError

_NEVER = -math.inf


class _Prefix:
    """A sequence of labels. There is one object for each, so that prefixes compare by identity."""

    def __init__(self, parent: _Prefix | None = None, label: int = -1) -> None:
        self.parent, self.label = parent, label
        self._children: dict[int, _Prefix] = {}

    def extended(self, label: int) -> _Prefix:
        if label not in self._children:
            self._children[label] = _Prefix(self, label)
        return self._children[label]

    def labels(self) -> list[int]:
        backwards, prefix = [], self
        while prefix.parent is not None:
            backwards.append(prefix.label)
            prefix = prefix.parent
        return backwards[::-1]


class _Odds(NamedTuple):
    """The log probabilities of a prefix: in all, and by what its last frame holds."""

    total: float
    ends_in_blank: float
    ends_in_label: float


class _Beam:
    """The likeliest prefixes so far, up to a number."""

    def __init__(self, width: int) -> None:
        self.odds: dict[_Prefix, _Odds] = {}
        self._width, self._arrivals = width, itertools.count()
        self._heap: list[tuple[float, int, _Prefix]] = []

    @property
    def bar(self) -> float:
        """The total that a newcomer has to beat."""
        return self._heap[0][0] if len(self._heap) == self._width else _NEVER

    def admit(self, prefix: _Prefix, odds: _Odds) -> None:
        self.odds[prefix] = odds
        heapq.heappush(self._heap, (odds.total, -next(self._arrivals), prefix))
        if len(self._heap) > self._width:
            del self.odds[heapq.heappop(self._heap)[-1]]

    def ranked(self) -> dict[_Prefix, _Odds]:
        return {prefix: self.odds[prefix] for *_, prefix in sorted(self._heap, reverse=True)}


def _either(first: float, second: float) -> float:
    low, high = sorted((first, second))
    return high if low == _NEVER else high + math.log1p(math.exp(low - high))


def _before(label: int, prefix: _Prefix, odds: _Odds) -> float:
    """Returns the odds that the label may follow the prefix. A repeat needs a blank between."""
    return odds.ends_in_blank if label == prefix.label else odds.total


def _advance(known: dict[_Prefix, _Odds], frame: np.ndarray, width: int) -> dict[_Prefix, _Odds]:
    """Returns the beam after one more frame, best first. The frame's last class is the blank."""
    beam, scores = _Beam(width), frame.tolist()
    known_labels: dict[_Prefix, list[int]] = {}  # those that extend a prefix to another known one
    for prefix, odds in known.items():
        reached, parent = odds.ends_in_label, prefix.parent
        if parent is not None and parent in known:
            reached = _either(reached, _before(prefix.label, parent, known[parent]))
            known_labels.setdefault(parent, []).append(prefix.label)
        blank, label = odds.total + scores[-1], reached + scores[prefix.label]
        beam.admit(prefix, _Odds(_either(blank, label), blank, label))
    dropped = set()
    for prefix, odds in known.items():
        if odds.total <= beam.bar or prefix in dropped:
            continue
        promising = np.flatnonzero(frame[:-1] > beam.bar - odds.total).tolist()
        for number in sorted({*promising, *known_labels.get(prefix, ())}):
            total = _before(number, prefix, odds) + scores[number]
            if (longer := prefix.extended(number)) in beam.odds:
                continue
            if total > beam.bar:
                beam.admit(longer, _Odds(total, _NEVER, total))
            else:
                dropped.add(longer)
    return beam.ranked()


def _search(logits: np.ndarray, width: int) -> dict[_Prefix, _Odds]:
    known = {_Prefix(): _Odds(0.0, 0.0, _NEVER)}
    frames = logits.astype(np.float64)
    for frame in frames - np.logaddexp.reduce(frames, axis=1, keepdims=True):
        known = _advance(known, frame, width)
    return known


def decode(
    logits: np.ndarray, lengths: np.ndarray, width: int, paths: int, merge_repeated: bool
) -> list[np.ndarray]:
    """Returns the op's outputs, for logits of the shape [frames, batch, classes].

    They are each path's indices, then each one's values, then their shapes, then the scores.
    """
    if lengths.shape != logits.shape[1:2] or lengths.max(initial=0) > len(logits):
        raise TfzooError(
            f"The beam search has {len(logits)} frames of {logits.shape[1]} sequences, and was "
            f"given the lengths {lengths.tolist()}. Give one length for each, within the frames."
        )
    beams = [_search(logits[: max(n, 0), row], width) for row, n in enumerate(lengths)]
    if any(len(beam) < paths for beam in beams):
        raise TfzooError(f"The beam search found fewer than {paths} texts. Give it more frames.")
    sparse = []
    for rank in range(paths):
        texts = [list(beam)[rank].labels() for beam in beams]
        if merge_repeated:
            texts = [[label for label, _ in itertools.groupby(text)] for text in texts]
        sparse.append(_as_sparse(texts))
    scores = [[odds.total for odds in beam.values()][:paths] for beam in beams]
    return [*itertools.chain(*zip(*sparse)), np.array(scores, np.float32).reshape(-1, paths)]


def _as_sparse(texts: list[list[int]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    places = [(row, column) for row, text in enumerate(texts) for column in range(len(text))]
    return (
        np.array(places, np.int64).reshape(-1, 2),
        np.array([label for text in texts for label in text], np.int64),
        np.array([len(texts), max(map(len, texts), default=0)], np.int64),
    )
