"""A dataset's numbered samples, and its fingerprint."""

import numpy as np
import pytest

from tests.support.graphs import Net
from tfzoo.config.schema import Config, VerifyConfig
from tfzoo.data.choice import open_dataset


@pytest.fixture(scope="module")
def frozen():
    return Net(lambda a, b: a + b, (1, 4), (1, 4)).frozen


def dataset(frozen, **verify):
    return open_dataset(frozen, Config(verify=VerifyConfig(**verify)))


def test_a_number_always_gives_the_same_sample_and_another_number_another(frozen):
    first, other, again = (dataset(frozen).sample(n, frozen.inputs) for n in (7, 8, 7))
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first["x0:0"], other["x0:0"])


def test_the_fingerprint_of_synthetic_samples_follows_the_seed(frozen):
    first, other, again = (dataset(frozen, seed=seed).fingerprint for seed in (0, 1, 0))
    assert first == again != other


def test_a_file_is_one_sample_whose_gaps_are_synthetic(frozen, tmp_path):
    np.savez(tmp_path / "a.npz", x1=np.full((1, 4), 9))
    given = dataset(frozen, inputs=str(tmp_path / "a.npz"))
    sample = given.sample(0, frozen.inputs)
    assert given.size == 1
    assert list(sample) == ["x0:0", "x1:0"]
    assert sample["x1:0"].tolist() == [[9, 9, 9, 9]]
    np.testing.assert_equal(given.sample(1, frozen.inputs), sample)


def test_the_fingerprint_of_a_file_follows_its_arrays_alone(frozen, tmp_path):
    np.savez(tmp_path / "a.npz", x0=np.ones((1, 4)))
    np.savez(tmp_path / "b.npz", x0=np.zeros((1, 4)))
    np.savez_compressed(tmp_path / "c.npz", x0=np.ones((1, 4)))
    a, b, c = (dataset(frozen, inputs=f"{tmp_path}/{name}.npz").fingerprint for name in "abc")
    assert a == c != b
