"""Explains why no INT8 result is both small and accurate, and what the search did find."""

import math

from tfzoo.targets.int8.evaluator import Evaluator
from tfzoo.targets.int8.search import Candidate, Search
from tfzoo_runtime.model import Model


def failure(best: Candidate, search: Search, evaluator: Evaluator, layers: int) -> str:
    """Returns the message that ends the job. Each trade-off has the settings that select it."""
    lines = [f"{_cause(best, search, layers)} These would pass:"]
    for each in _offered(best, search):
        settings = []
        if not each.passed:
            drop = evaluator.least_max_drop(Model(each.folder))
            settings.append(f"benchmark.max_drop={_rounded_up(drop, 3):g}")
        if not search.is_small(each):
            settings.append(f"target.max_size_share={_rounded_up(each.size_share, 2):g}")
        facts = f"{layers - len(each.in_float)} of {layers} layers, {each.size_share:.0%} the size"
        check = each.failed_check or next(iter(each.checks), "nothing to score")
        lines.append(f"  {' '.join(settings)}: {facts}, {check}")
    return "\n".join([*lines, "Or leave target.precision out."])


def _cause(best: Candidate, search: Search, layers: int) -> str:
    check, options = best.failed_check, search.options
    if check is None:
        why = "To keep the accuracy" if best.in_float else "As tables and loops stay float"
        return (
            f"{why}, the INT8 result's weights take {best.size_share:.0%} of their size in "
            f"float32, and the limit is {options.max_size_share:.0%}."
        )
    where = "even in a single layer"
    if not search.allows_float_layers:
        where = "on this device, which takes no float layers"
    elif len(best.in_float) < layers - 1:
        where = f"in all that was tried within target.search_seconds, {options.search_seconds} s"
    return (
        f"INT8 loses too much {where}: {check}, and the limit is a loss of {check.limit:g}. "
        "Check that model.data is prepared as in training."
    )


def _offered(best: Candidate, search: Search) -> list[Candidate]:
    """Returns the smallest result, the most accurate of the small ones, and one that passed."""
    small = sorted(filter(search.is_small, search.tried), key=lambda each: each.size_share)
    offered = [small[0], min(small, key=_excess)] if small else []
    if best.passed or not offered:
        offered.append(best)
    return list({each.folder: each for each in offered}.values())


def _excess(candidate: Candidate) -> float:
    return max((check.loss - check.limit for check in candidate.checks), default=0)


def _rounded_up(value: float, digits: int) -> float:
    return float(max(math.ceil(value * 10**digits), 0) / 10**digits)
