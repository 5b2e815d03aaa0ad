"""A result's estimated time on its device, as a manifest stores it and as tfzoo words it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

_NOTABLE, _MUCH = 0.1, 0.2  # shares of the time


@dataclass(frozen=True)
class DeviceTime:
    """The device parts' time for one call, without USB."""

    estimated_ms: float
    estimated_range_ms: list[float]
    unmeasured_share: float  # of that time, in kinds of stage that no measurement covers
    dated_share: float  # of that time, in costs that only the measurements' older compiler had

    @classmethod
    def among(cls, sections: Mapping[str, Any]) -> DeviceTime | None:
        """Finds it in a manifest's sections. A result that is older or has no blob lacks it."""
        for section in sections.values():
            if isinstance(section, Mapping) and section.get("estimated_ms") is not None:
                return cls(**{field.name: section[field.name] for field in fields(cls)})
        return None

    @property
    def brief(self) -> str:
        return f"{rounded_ms(self.estimated_ms)} ms estimated"

    @property
    def summary(self) -> str:
        low, high = map(rounded_ms, self.estimated_range_ms)
        text = f"{self.brief} for a call on a Myriad X, without USB (range {low} to {high} ms"
        if self.unmeasured_share >= _MUCH:
            share = f"{self.unmeasured_share:.0%}"
            text += f", widened as {share} of it is in stages that no measurement covers"
        if self.dated_share >= _NOTABLE:
            nearer = rounded_ms(self.estimated_ms * (1 - self.dated_share))
            text += (
                f"; probably nearer {nearer} ms, as its broadcasts or channel shuffles were "
                "measured with an older compiler"
            )
        return f"{text})"


def rounded_ms(ms: float) -> str:
    """Returns about three digits, since more would promise too much."""
    return f"{ms:,.{0 if ms >= 100 else 1 if ms >= 1 else 2}f}"
