"""An order of classes is proved only by predictions that leave no other."""

import pytest

from tfzoo.tasks.scoring.class_order import KEY, ClassOrder


@pytest.mark.parametrize(
    ("predictions", "order"),
    [
        ({"a": [0] * 5, "b": [1] * 5, "c": [2] * 4 + [0]}, "abc"),
        ({"a": [1] * 5, "b": [0] * 5, "c": [2] * 5}, "bac"),
        ({"a": [1], "b": [0], "c": [2] * 9, "d": [3] * 9}, None),  # two may be swapped
        ({"a": [0] * 90, "b": [0] * 10}, None),  # always the commonest class
        ({"a": [0] * 2, "b": [1] * 2}, None),
    ],
)
def test_what_the_predictions_prove(predictions, order):
    counted = ClassOrder([tuple(predictions)])
    for name, outputs in predictions.items():
        for output in outputs:
            counted.count(name, output)
    findings = counted.findings()
    assert findings.values == ({KEY: list(order)} if order else {})
    assert len(findings.doubts) == (order is None)
