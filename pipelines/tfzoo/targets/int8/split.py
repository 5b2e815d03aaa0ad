"""Divides the real samples into those that calibrate and those that are held out."""

import random


def calibrating(count: int, most: int) -> list[int]:
    """Returns the numbers of the samples that calibrate, which are the same in every run.

    They are drawn at random, since even steps would pick one class out of data that alternates.
    """
    return sorted(random.Random(0).sample(range(count), min(most, count // 2)))


def held_out(count: int, most: int) -> list[int]:
    """Returns the numbers of all other samples."""
    return sorted(set(range(count)).difference(calibrating(count, most)))
