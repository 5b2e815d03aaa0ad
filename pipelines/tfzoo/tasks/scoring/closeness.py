"""How close any outputs are to the source's."""

from typing import TYPE_CHECKING

import numpy as np

from tfzoo.tasks.base import Arrays, Score

if TYPE_CHECKING:
    from tfzoo_runtime import Model


class Closeness(Score[Arrays, Arrays]):
    """A sample scores 1, less the error of its worst output."""

    def __init__(self, model: "Model") -> None:
        super().__init__(model)
        self._samples, self._errors = 0, 0.0
        self._rankings = self._same_first = 0

    def as_truth(self, value: Arrays) -> Arrays:
        return value

    def add(self, value: Arrays, truth: Arrays) -> float:
        error = max(_error(value[name], wanted) for name, wanted in truth.items())
        self._samples += 1
        self._errors += error
        name, wanted = next(iter(truth.items()))
        if wanted.dtype.kind == "f" and wanted.ndim == 2 and len(wanted) and wanted.shape[1] > 1:
            self._rankings += 1
            has_row = value[name].shape == wanted.shape
            self._same_first += bool(has_row and value[name][0].argmax() == wanted[0].argmax())
        return error

    def figures(self) -> dict[str, float]:
        ranked = {"top-1": self._same_first / self._samples} if self._rankings else {}
        return {"closeness": 1 - self._errors / self._samples, **ranked}


SCORE = Closeness


def _error(actual: np.ndarray, expected: np.ndarray) -> float:
    """Returns, from 0 to 1, the largest error as a share of the largest value; or for values that
    are no floats, the share that differ."""
    if actual.shape != expected.shape:
        return 1.0
    if expected.dtype.kind != "f":
        return float(np.mean(actual != expected)) if expected.size else 0.0
    finite = np.isfinite(expected)
    if (np.isfinite(actual) != finite).any():
        return 1.0
    worst = np.abs(actual[finite].astype(float) - expected[finite]).max(initial=0)
    return float(worst / max(np.abs(expected[finite]).max(), worst)) if worst else 0.0
