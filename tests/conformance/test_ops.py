"""Each op on each target, at edge values and shapes, against TensorFlow."""

import re
from functools import cache

import pytest

from tests.conformance.cases import GROUPS
from tests.conformance.harness import OPEN, SHAPES, TARGETS, Source
from tests.conformance.limits import REFUSED

_CASES_A_GRAPH = 12  # tf2onnx's time grows faster than the graph
_QUICK_GROUPS = ("arithmetic", "integers", "reductions", "moves", "unusual")
# Of the other groups, the quick tests take the cases that once were wrong.
_QUICK_CASES = (
    "dilations Conv2D AvgPool wide_pools pool_of_channels LRN quantised_dense nearest_.*_to_sizes "
    "pool_then_.* video_frame area AdjustSaturation HSVToRGB nothing_passes tied_scores "
    "ragged_to_dense sets repeated_stitch computed_diagonal"
)


def _matches(case, patterns):
    return re.fullmatch(patterns.replace(" ", "|"), case.name) is not None


@cache
def _sources(cases, shapes):
    starts = range(0, len(cases), _CASES_A_GRAPH)
    return [Source(cases[start : start + _CASES_A_GRAPH], shapes) for start in starts]


def _findings(cases, target, shapes):
    found = {}
    for source in _sources(tuple(cases), shapes):
        if taken := [case for case in source.cases if not _matches(case, REFUSED[target])]:
            found |= source.findings(target, taken)
    return found


def _is_quick(group, case):
    return group in _QUICK_GROUPS or _matches(case, _QUICK_CASES)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("group", GROUPS)
def test_common_ops_are_right_at_open_sizes(group, target):
    assert _findings([c for c in GROUPS[group] if _is_quick(group, c)], target, OPEN) == {}


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("group", [group for group in GROUPS if group not in _QUICK_GROUPS])
def test_other_ops_are_right_at_open_sizes(group, target):
    assert _findings([c for c in GROUPS[group] if not _is_quick(group, c)], target, OPEN) == {}


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("shapes", SHAPES[1:])
@pytest.mark.parametrize("group", GROUPS)
def test_ops_are_right_at_fixed_sizes(group, shapes, target):
    assert _findings(GROUPS[group], target, shapes) == {}


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_what_a_target_lacks_is_refused(target):
    cases = [c for group in GROUPS.values() for c in group if _matches(c, REFUSED[target])]
    kinds = {case.name: Source([case], OPEN).findings(target).get(case.name) for case in cases}
    assert {
        name: found for name, found in kinds.items() if not found or found.kind != "refused"
    } == {}
