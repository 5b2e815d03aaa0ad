"""Describes how a result differs from an earlier one, for the gate and for a rebuild's flags."""

from collections.abc import Mapping
from typing import Any

from tfzoo.records.accuracy import Accuracy, usual_max_drop
from tfzoo.records.doubt import Doubt
from tfzoo.records.source import SourceRecord

Fingerprint = dict[str, list[Any]]  # a few values of each output: numbers, text or null
DRIFT = 1e-3  # of an output's largest value


def same_probe(now: Mapping[str, Any], before: Mapping[str, Any]) -> bool:
    """Returns whether two verifications took their fingerprints on the same synthetic input."""
    probes = {str(each.get("inputs")).rpartition(" and ")[2] for each in (now, before)}
    return bool(now.get("fingerprint") and before.get("fingerprint")) and len(probes) == 1


def drift(now: Mapping[str, Any], before: Mapping[str, Any]) -> str | None:
    """Describes the first output that moved between two verifications, if one did."""
    if not same_probe(now, before):
        return None
    new, old = now["fingerprint"], before["fingerprint"]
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


def fall(new: Accuracy | None, old: Accuracy | None, max_drop: float | None) -> str | None:
    """Describes a fall in accuracy past the limit, where the two figures can be compared."""
    if not (new and old and new.is_comparable_with(old)):
        return None
    if max_drop is None:
        max_drop = usual_max_drop(min(new.samples, old.samples))
    if round(new.loss_from(old.result) - max_drop, 9) <= 0:
        return None
    return f"{new.metric} went from {old.result:.4g} to {new.result:.4g}"


def new_doubts(new: list[Doubt], old: list[Doubt]) -> list[Doubt]:
    known = {(doubt.kind, doubt.text) for doubt in old}
    return [doubt for doubt in new if (doubt.kind, doubt.text) not in known]


def other_source(new: SourceRecord | None, old: SourceRecord | None) -> str | None:
    """Describes a checkpoint of other content. One that only moved is the same."""
    if not (new and old) or new.digest == old.digest:
        return None
    return f"it was {old.brief} and is {new.brief}"


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)
