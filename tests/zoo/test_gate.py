"""What the gate lets replace a good result."""

from dataclasses import replace

import pytest

from tests.support.releases import STORED_ZOO
from tfzoo import TfzooError
from tfzoo.config.zoo import GateConfig
from tfzoo.pipeline import gate
from tfzoo.records.manifest import FileRecord, Manifest


def result(figure, lower_is_better=False, **verify):
    manifest = Manifest.read(STORED_ZOO / "zoo/colours/ir/manifest.json")
    manifest.files = [FileRecord("model.bin", str(figure), 1)]
    measured = {"result": figure, "samples": 1000, "lower_is_better": lower_is_better}
    manifest.accuracy = replace(manifest.accuracy, **measured)
    manifest.converted.verify |= {"constant": []} | verify
    return manifest


def replacing(last, new, **keys):
    gate.check(GateConfig(**keys), new, last, in_zoo=True)
    return new


@pytest.mark.parametrize("sign", [1, -1])
def test_small_falls_do_not_add_up(sign):
    first, second, third, fourth = (result(0.5 - sign * 0.015 * n, sign < 0) for n in range(4))
    replacing(first, second)
    with pytest.raises(TfzooError, match=r"went from 0\.5 to"):
        replacing(second, third)
    replacing(replacing(second, third, accept=True), fourth)
    assert fourth.accuracy.best == third.accuracy.result


def test_a_result_as_good_as_the_last_passes_whatever_came_before():
    last = replacing(result(0.9), result(0.6), max_drop=0.5)
    assert replacing(last, result(0.61)).accuracy.best == 0.9


@pytest.mark.parametrize(
    "verify", [{"verdict": "skipped"}, {"verdict": "inconclusive"}, {"constant": ["scores:0"]}]
)
def test_a_result_must_be_verified_as_well_as_the_last(verify):
    with pytest.raises(TfzooError, match="last result"):
        replacing(result(0.9), result(0.95, **verify))
    replacing(result(0.9, **verify), result(0.95, **verify))
    replacing(result(0.9), result(0.95, **verify), verified=False)


def test_a_sample_does_not_replace_a_trained_model():
    sample = result(0.9)
    sample.source = replace(sample.source, sample=True)
    with pytest.raises(TfzooError, match="bundled sample"):
        replacing(result(0.9), sample)
