"""Tells a real lead from luck."""

import math

CLEAR = 0.01  # the p-value at which a lead counts as proved


def p_value(hits: int, trials: int, chance: float = 0.5) -> float:
    """Returns the probability of at least so many hits by chance. At 0.5 this is the sign test."""
    if hits <= trials * chance or not 0 < chance < 1:
        return 1.0

    def log_probability(count: int) -> float:
        ways = math.lgamma(trials + 1) - math.lgamma(count + 1) - math.lgamma(trials - count + 1)
        return ways + count * math.log(chance) + (trials - count) * math.log1p(-chance)

    return sum(math.exp(log_probability(count)) for count in range(hits, trials + 1))
