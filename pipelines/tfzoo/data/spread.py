"""Takes a few of many samples."""

from collections.abc import Sequence


def spread(numbers: Sequence[int], most: int | None) -> Sequence[int]:
    """Returns at most so many, from the first on and evenly apart, as data is often sorted."""
    if most is None or most >= len(numbers):
        return numbers
    return [numbers[step * len(numbers) // most] for step in range(most)]
