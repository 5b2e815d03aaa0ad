"""Tells a real lead from luck."""

import math

import numpy as np

CLEAR = 0.01  # the p-value at which a lead counts as proved
CONFIDENCE = 0.9  # of each bound on a mean
_DRAWS = 4000


def p_value(hits: int, trials: int, chance: float = 0.5) -> float:
    """Returns the probability of at least so many hits by chance. At 0.5 this is the sign test."""
    if hits <= trials * chance or not 0 < chance < 1:
        return 1.0

    def log_probability(count: int) -> float:
        ways = math.lgamma(trials + 1) - math.lgamma(count + 1) - math.lgamma(trials - count + 1)
        return ways + count * math.log(chance) + (trials - count) * math.log1p(-chance)

    return sum(math.exp(log_probability(count)) for count in range(hits, trials + 1))


def bounds_of_mean(values: np.ndarray, lowest: float, highest: float) -> tuple[float, float]:
    """Returns a lower and an upper confidence bound on the mean of what the values sample.

    These are Gaffke's bounds, which assume only the extremes that a value can take: a Bayesian
    bootstrap with one further value at an extreme. For 0s and 1s they are Clopper and Pearson's.
    """
    distinct, counts = np.unique(values, return_counts=True)
    weights = np.random.default_rng(0).dirichlet([*counts, 1], _DRAWS)
    seen, unseen = weights[:, :-1] @ distinct, weights[:, -1]
    return (
        float(np.quantile(seen + unseen * lowest, 1 - CONFIDENCE)),
        float(np.quantile(seen + unseen * highest, CONFIDENCE)),
    )
