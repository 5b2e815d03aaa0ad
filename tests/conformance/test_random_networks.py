import pytest

from tests.conformance.harness import TARGETS
from tests.conformance.random_networks import random_source


@pytest.mark.parametrize("seed", range(6))
def test_a_random_network_is_right_on_every_target(seed):
    source, recipe = random_source(seed)
    assert [source.findings(target) for target in TARGETS] == [{}] * len(TARGETS), recipe


@pytest.mark.parametrize("seed", [278, 709, 852])
def test_transposes_that_tf2onnx_would_misplace(seed):
    """Two add tensors of different ranks after a convolution. In 709 its optimiser fails."""
    source, recipe = random_source(seed)
    assert source.findings("onnx") == {}, recipe
