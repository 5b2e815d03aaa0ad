"""Average precision over more detections than memory holds."""

import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterable

import numpy as np

_ROWS_AT_ONCE = 4096


class Ranking:
    """The detections of each class, kept in a temporary database until they are ranked by score.

    Each is scored under several criteria at once, such as the overlaps that count as a match.
    """

    def __init__(self, criteria: int) -> None:
        self._criteria = criteria
        self._objects: Counter[tuple[int, int]] = Counter()  # by class and criterion
        self._table = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._table.close)
        self._table.execute("CREATE TABLE found (class INTEGER, score REAL, hit BLOB, miss BLOB)")
        self._table.execute("CREATE INDEX by_score ON found (class, score DESC)")

    def add(
        self,
        number: int,
        objects: Iterable[int],
        scores: Iterable[float],
        matched: np.ndarray,
        ignored: np.ndarray,
    ) -> None:
        """Takes one class of one sample. `objects` counts those to find under each criterion, and
        the arrays have a row for each criterion and a column for each score."""
        self._objects.update({(number, each): int(count) for each, count in enumerate(objects)})
        hits, misses = (matched & ~ignored).T, (~matched & ~ignored).T
        rows = (
            (number, float(score), hit.tobytes(), miss.tobytes())
            for score, hit, miss in zip(scores, hits, misses, strict=True)
        )
        self._table.executemany("INSERT INTO found VALUES (?, ?, ?, ?)", rows)

    def mean_precisions(self, recalls: np.ndarray) -> np.ndarray:
        """Returns for each criterion the mean over classes; NaN where there is nothing to find."""
        sums, classes = np.zeros((2, self._criteria))
        for number in sorted({number for number, _ in +self._objects}):
            objects = np.array([self._objects[number, each] for each in range(self._criteria)])
            sums += self._precisions(number, objects, recalls).mean(axis=1) * (objects > 0)
            classes += objects > 0
        return sums / np.where(classes, classes, np.nan)

    def _precisions(self, number: int, objects: np.ndarray, recalls: np.ndarray) -> np.ndarray:
        """Returns, by criterion and recall, the best precision at that recall or a higher one."""
        best = np.zeros((self._criteria, len(recalls) + 1))  # by the number of recalls reached
        hits = misses = np.zeros((1, self._criteria))
        query = "SELECT hit, miss FROM found WHERE class = ? ORDER BY score DESC, rowid"
        ranked = self._table.execute(query, [number])
        while rows := ranked.fetchmany(_ROWS_AT_ONCE):
            flags = np.frombuffer(b"".join(hit + miss for hit, miss in rows), bool)
            so_far = flags.reshape(len(rows), 2, self._criteria).cumsum(axis=0)
            hits, misses = hits[-1] + so_far[:, 0], misses[-1] + so_far[:, 1]
            reached = np.searchsorted(recalls, hits / np.maximum(objects, 1), side="right")
            precisions = hits / np.maximum(hits + misses, 1)
            np.maximum.at(best, (np.arange(self._criteria), reached), precisions)
        return np.maximum.accumulate(best[:, ::-1], axis=1)[:, ::-1][:, 1:]


def share_amiss(objects: int, hits: int, misses: int) -> float:
    """Returns 1 less the F-score of one sample."""
    return 1 - 2 * hits / (objects + hits + misses) if objects + misses else 0.0
