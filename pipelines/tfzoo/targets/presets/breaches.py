"""Words the layers that break a device's rules."""

from collections.abc import Iterable
from typing import NamedTuple

from tfzoo.lowering.refusal import Refusal
from tfzoo_runtime.errors import listing


class Breach(NamedTuple):
    node: str  # as the lowered graph names it
    rule: str  # a clause that follows the device's name


def refuse(device: str, breaches: Iterable[Breach]) -> None:
    """Raises an error if there are any. The pipeline adds the source's names and further cures."""
    if found := list(breaches):
        rules = listing(dict.fromkeys(each.rule for each in found))
        raise Refusal(f"{device} {rules}. At fault:", dict.fromkeys(each.node for each in found))
