"""Finds what got worse in a cell since the previous rebuild. docs/zoo.md states the thresholds."""

from statistics import median

from tfzoo import console
from tfzoo.fleet.rebuild.records import CellRecord, Fingerprint, Flag, Timing

DRIFT = 1e-3  # of an output's largest value
GROWTH = 1.05
SLOWDOWN = 1.3
SLOWDOWN_FLOOR_MS = 1.0
_RECENT_RUNS = 5


def flags(now: CellRecord, before: CellRecord) -> list[Flag]:
    """Returns each way in which the cell is worse than it was."""
    if not now.ok:
        detail = "new failure: it was good in the previous rebuild"
        return [Flag(kind="new_failure", detail=detail)] if before.ok else []
    new, old = now.last_good, before.last_good
    if new is None or old is None:
        return []
    found = []
    if drift := _drift(new.verify.fingerprint, old.verify.fingerprint):
        found.append(Flag(kind="drift", detail=f"outputs drifted: {drift}"))
    if new.bytes > old.bytes * GROWTH:
        detail = f"grew from {console.size(old.bytes)} to {console.size(new.bytes)}"
        found.append(Flag(kind="growth", detail=detail))
    if now.history != before.history and (slowdown := _slowdown(now.history)):
        found.append(Flag(kind="slowdown", detail=f"slower: {slowdown}"))
    return found


def _drift(new: Fingerprint | None, old: Fingerprint | None) -> str | None:
    """Describes the first output that moved, if one did."""
    if not new or not old:  # verification was off
        return None
    if new.keys() != old.keys():
        return f"they were {', '.join(old)} and are {', '.join(new)}"
    for tensor, values in new.items():
        if len(values) != len(old[tensor]):
            return f"{tensor} has another size"
        changed = [(a, b) for a, b in zip(values, old[tensor], strict=True) if a != b]
        if not all(_is_number(a) and _is_number(b) for a, b in changed):
            return f"{tensor} has other values"
        largest = max(map(abs, filter(_is_number, values + old[tensor])), default=0)
        moved = max((abs(a - b) for a, b in changed), default=0)
        if moved > DRIFT * largest:
            return f"{tensor} moved by {moved / largest:.1%} of its largest value"
    return None


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def _slowdown(history: list[Timing]) -> str | None:
    """Describes how the last run was slower, if it passes the recent runs' 95th percentiles too."""
    *earlier, last = history

    def comparable(timing: Timing) -> bool:
        alone = not timing.beside_other_jobs
        return bool(timing.median_ms) and alone and timing.processor == last.processor

    recent = list(filter(comparable, earlier))[-_RECENT_RUNS:]
    if not recent or not comparable(last):
        return None
    usual = median(timing.median_ms for timing in recent)
    noise = median(timing.p95_ms for timing in recent)
    if last.median_ms > max(usual * SLOWDOWN, usual + SLOWDOWN_FLOOR_MS, noise):
        return f"from {usual:.1f} ms to {last.median_ms:.1f} ms"
    return None
