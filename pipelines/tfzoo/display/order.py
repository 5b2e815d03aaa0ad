"""The order in which people count names."""

import re


def by_number(name: str) -> list[str | int]:
    """Returns a key for sorting, by which `output_2` comes before `output_10`."""
    parts = re.split(r"(\d+)", name)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
