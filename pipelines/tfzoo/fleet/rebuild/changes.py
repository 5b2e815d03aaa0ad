"""What got worse in a cell since the previous rebuild. docs/zoo.md states the thresholds."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from tfzoo import console

DRIFT = 1e-3  # of an output's largest value
GROWTH = 1.05
SLOWDOWN = 1.3
SLOWDOWN_FLOOR_MS = 1.0
_RECENT = 5


def flags(now: dict[str, Any], before: dict[str, Any]) -> list[dict[str, str]]:
    return [{"kind": kind, "detail": detail} for kind, detail in _changes(now, before)]


def _changes(now: dict[str, Any], before: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if now["status"] != "ok":
        if before.get("status") == "ok":
            yield "new_failure", "new failure: it was good in the previous rebuild"
        return
    new, old = now["last_good"], before.get("last_good")
    if not old:
        return
    if detail := _drift(new["verify"]["fingerprint"], old["verify"]["fingerprint"]):
        yield "drift", f"outputs drifted: {detail}"
    if new["bytes"] > old["bytes"] * GROWTH:
        yield "growth", f"grew from {console.size(old['bytes'])} to {console.size(new['bytes'])}"
    if now["history"] != before["history"] and (detail := _slowdown(now["history"])):
        yield "slowdown", f"slower: {detail}"


def _drift(new: dict[str, list] | None, old: dict[str, list] | None) -> str | None:
    if not new or not old:  # verification was off
        return None
    if new.keys() != old.keys():
        return f"they were {', '.join(old)} and are {', '.join(new)}"
    for tensor, values in new.items():
        if len(values) != len(old[tensor]):
            return f"{tensor} has another size"
        pairs = [(a, b) for a, b in zip(values, old[tensor], strict=True) if a != b]
        if not all(isinstance(value, int | float) for pair in pairs for value in pair):
            return f"{tensor} has other values"
        scale = max((abs(v) for v in values + old[tensor] if isinstance(v, int | float)), default=0)
        moved = max((abs(a - b) for a, b in pairs), default=0)
        if moved > DRIFT * scale:
            return f"{tensor} moved by {moved / scale:.1%} of its largest value"
    return None


def _slowdown(history: list[dict[str, Any]]) -> str | None:
    """Noise is what recent runs showed: the new median must pass their 95th percentiles too."""
    *earlier, last = history

    def comparable(point: dict[str, Any]) -> bool:
        alone = not point["beside_other_jobs"]
        return bool(point["median_ms"]) and alone and point["processor"] == last["processor"]

    recent = list(filter(comparable, earlier))[-_RECENT:]
    if not recent or not comparable(last):
        return None
    usual = median(point["median_ms"] for point in recent)
    noise = median(point["p95_ms"] for point in recent)
    if last["median_ms"] > max(usual * SLOWDOWN, usual + SLOWDOWN_FLOOR_MS, noise):
        return f"from {usual:.1f} ms to {last['median_ms']:.1f} ms"
    return None
