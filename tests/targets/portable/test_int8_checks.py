"""The limit on INT8's loss knows how many samples stand behind a figure."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import beta

from tfzoo.records.labels import ClassLabel
from tfzoo.targets.int8.check import Comparison, Limit
from tfzoo.targets.int8.evaluator import AGREEMENT_LIMIT, LABELLED_LIMIT
from tfzoo.tasks.scoring.classes import TopClasses
from tfzoo.tasks.scoring.closeness import Closeness
from tfzoo.tasks.scoring.significance import bounds_of_mean
from tfzoo_runtime.pictures.classes import Classes, RankedClass

MODEL = SimpleNamespace(processing_options={}, facts={})
RIGHT, WRONG = (Classes([RankedClass(number, "", 1)], 2, 0) for number in (0, 1))


def top_1(samples, lost, gained=0, labelled=False, limit=None):
    usual = Limit(LABELLED_LIMIT if labelled else AGREEMENT_LIMIT, True)
    comparison = Comparison(lambda: TopClasses(MODEL), labelled, limit or usual)
    same = samples - lost - gained
    for pair in [(RIGHT, WRONG)] * lost + [(WRONG, RIGHT)] * gained + [(RIGHT, RIGHT)] * same:
        comparison.add(*pair, ClassLabel(0))
    return comparison.check(held_out=True)


@pytest.mark.parametrize(("hits", "trials"), [(1, 30), (9, 30), (40, 1000)])
def test_the_bounds_of_a_share_are_clopper_and_pearsons(hits, trials):
    exact = beta.ppf(0.1, hits, trials - hits + 1), beta.ppf(0.9, hits + 1, trials - hits)
    found = bounds_of_mean(np.float64(np.arange(trials) < hits), 0, 1)
    assert found == pytest.approx(exact, rel=0.03, abs=5e-4)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    ("samples", "lost", "passes"),
    [(30, 1, True), (30, 4, False), (30, 27, False), (1000, 10, True), (1000, 40, False)],
)
def test_only_a_loss_that_chance_explains_may_pass_the_limit(samples, lost, passes, labelled):
    assert top_1(samples, lost, labelled=labelled).passed == passes


def test_a_handful_of_samples_excuses_no_loss():
    assert not top_1(3, 2, labelled=True).passed


def test_gains_offset_losses_and_widen_the_bounds():
    steady, churning = (top_1(500, 3 + each, each, labelled=True) for each in (0, 12))
    assert steady.loss == pytest.approx(churning.loss)
    assert churning.least_loss < steady.least_loss < steady.most_loss < churning.most_loss


def test_few_samples_are_no_proof():
    few, many = top_1(30, 0), top_1(300, 0)
    assert few.most_loss == pytest.approx(1 - 0.1 ** (1 / 30), rel=0.05)
    assert few.passed
    assert "do not prove" in few.certainty
    assert "do not prove" not in many.certainty


def test_the_users_limit_is_on_what_was_measured():
    assert not top_1(30, 1, limit=Limit(0.03, False)).passed


def test_a_steady_error_is_no_chance():
    comparison = Comparison(lambda: Closeness(MODEL), False, Limit(0.03, True))
    for _ in range(30):
        comparison.add({"y": np.ones(1)}, {"y": np.full(1, 0.96)}, None)
    assert not comparison.check(held_out=True).passed
