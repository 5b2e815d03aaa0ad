"""Finds what changed in a job since the previous rebuild. docs/zoo.md states the thresholds."""

from statistics import median

from tfzoo.display import console
from tfzoo.records import changes
from tfzoo.zoo.rebuild.records import Figures, Flag, JobRecord, Timing
from tfzoo_runtime.device_time import rounded_ms

GROWTH = 1.05
ESTIMATE_GROWTH = 1.1  # an estimate has no noise
SLOWDOWN = 1.3
SLOWDOWN_FLOOR_MS = 1.0
_RECENT_RUNS = 5


def flags(now: JobRecord, before: JobRecord, max_drop: float | None = None) -> list[Flag]:
    """Returns each change that needs a look. `max_drop` is the fall in accuracy that does not."""
    if not now.ok:
        detail = "new failure: it was good in the previous rebuild"
        return [Flag(kind="new_failure", detail=detail)] if before.ok else []
    new, old = now.last_good, before.last_good
    if new is None or old is None:
        return []
    found = _other_model(new, old)
    if fall := changes.fall(new.accuracy, old.accuracy, max_drop):
        found.append(Flag(kind="accuracy", detail=f"accuracy fell: {fall}"))
    if doubts := changes.new_doubts(new.doubts, old.doubts):
        kinds = ", ".join(dict.fromkeys(doubt.kind for doubt in doubts))
        found.append(Flag(kind="new_doubt", detail=f"a new doubt: {kinds}"))
    if new.bytes > old.bytes * GROWTH:
        detail = f"grew from {console.size(old.bytes)} to {console.size(new.bytes)}"
        found.append(Flag(kind="growth", detail=detail))
    slower = [_on_device(new, old)]
    if now.history != before.history:
        slower.append(_on_host(now.history) if new.device_time else _slowdown(now.history))
    if slowdown := "; ".join(filter(None, slower)):
        found.append(Flag(kind="slowdown", detail=f"slower: {slowdown}"))
    return found


def _other_model(new: Figures, old: Figures) -> list[Flag]:
    """Returns one flag for drift and a changed source, as the second explains the first."""
    drift = changes.drift(dict(new.verify), dict(old.verify))
    source = changes.other_source(new.source, old.source)
    details = [drift and f"outputs drifted: {drift}", source and f"the source changed: {source}"]
    detail = "; ".join(filter(None, details))
    return [Flag(kind="drift" if drift else "source", detail=detail)] if detail else []


def _on_device(new: Figures, old: Figures) -> str | None:
    now, before = new.device_time, old.device_time
    if now and before and now.estimated_ms > before.estimated_ms * ESTIMATE_GROWTH:
        return f"from {rounded_ms(before.estimated_ms)} ms to {now.brief} on the device"
    return None


def _on_host(history: list[Timing]) -> str | None:
    """The CPU's time for the device parts does not count, as a user never waits for it."""

    def of_host_parts(timing: Timing) -> Timing:
        host_ms = timing.host_ms or 0
        p95_ms = host_ms * timing.p95_ms / (timing.median_ms or 1)
        return timing.model_copy(update={"median_ms": host_ms, "p95_ms": p95_ms})

    slowdown = _slowdown(list(map(of_host_parts, history)))
    return slowdown and f"{slowdown} on the host"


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
