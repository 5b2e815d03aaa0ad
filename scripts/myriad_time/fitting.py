"""Fits the cost model's constants to measured times, by least squares on the logarithms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scripts.myriad_time.compiling import stored_blob
from tfzoo_runtime.blob import BlobError, Emulator, costs

NAMES = list(costs.NS)
_ROUNDS = 25
_OUTLIER = 0.06  # a larger error weighs less and less, as a few graphs may not match their times
# A weak pull towards round figures settles a constant that the networks at hand leave open.
_PULL = 0.003
_GUESS_NS = {"stage": 1e4, "cycle": 1.0, "pixel": 10.0, "row": 100.0, "value": 1.0, "byte": 0.1}


@dataclass(frozen=True)
class Counts:
    """A blob's counts: a row for each instruction, and a column for each of `NAMES`."""

    table: np.ndarray
    beside: np.ndarray  # the rows that run beside the row before them

    def paid(self, ns: np.ndarray) -> np.ndarray:
        """Returns the totals, in which only the slower of two stages that overlap counts."""
        alone = self.table @ ns
        hidden = self.beside - (alone[self.beside] > alone[self.beside - 1])
        return self.table.sum(0) - self.table[hidden].sum(0)

    def ms(self, ns: np.ndarray) -> float:
        return float(self.paid(ns) @ ns) / 1e6


def counts_in(store: Path, names: Sequence[str]) -> dict[str, Counts]:
    """Returns the counts of those stored blobs that can be read."""
    found = {}
    for name in names:
        try:
            blob = stored_blob(store / name)
            program = Emulator(blob).program if blob else []
        except BlobError:
            continue
        if rows := list(map(costs.counts, program)):
            table = np.array([[row.get(key, 0) for key in NAMES] for row in rows], float)
            found[name] = Counts(table, np.flatnonzero([each.beside for each in program]))
    return found


def fit(
    blobs: Sequence[Counts], ms: np.ndarray, weights: np.ndarray, fixed: Mapping[str, float]
) -> np.ndarray:
    """Returns a value for each of `NAMES`. It starts from round figures, not from today's."""
    guess = np.array([fixed.get(name) or _GUESS_NS[name.rpartition("_")[2]] for name in NAMES])
    ns, free = guess.copy(), np.array([name not in fixed for name in NAMES])
    for _ in range(_ROUNDS):
        parts = np.array([each.paid(ns) for each in blobs]) * ns / 1e6
        errors = np.log(parts.sum(1) / ms)
        scale = np.sqrt(weights / (1 + (errors / _OUTLIER) ** 2))
        slopes = parts[:, free] * (scale / parts.sum(1))[:, None]
        system = np.vstack([slopes, _PULL * np.eye(free.sum())])
        misses = np.concatenate([errors * scale, _PULL * np.log(ns / guess)[free]])
        ns[free] *= np.exp(np.linalg.lstsq(system, -misses)[0].clip(-0.5, 0.5))
    return ns
