"""The manifest's `compatibility`: the oldest release of its runtime that loads a result."""

from collections.abc import Mapping
from typing import Any

from tfzoo.targets.base import Highlight, Section


def _highlight(figures: Mapping[str, Any]) -> Highlight:
    runtime, release = figures.get("runtime") or "TensorFlow", figures["oldest_release"]
    return Highlight("Loads in", f"{runtime} {release} and later", brief=f"from {release}")


COMPATIBILITY = Section(
    key="compatibility",
    title="Loads in",
    indexed=("runtime", "oldest_release"),
    highlight=_highlight,
    legend='"From" names the oldest release of its runtime that loads a result.',
)


def loads_in(runtime: str, release: str, remark: str = "") -> dict[str, Any]:
    """Returns the section, under its key."""
    summary = f"{runtime} {release} and later{remark}"
    return {COMPATIBILITY.key: {"summary": summary, "runtime": runtime, "oldest_release": release}}
