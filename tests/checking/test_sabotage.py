"""A result that is wrong only at some size, sign or magnitude is caught; rounding is no fault."""

import threading

import numpy as np
import pytest

from tests.support.graphs import Net
from tests.support.twins import conv, convert, image, save, tf, v1, weight
from tfzoo.checking import runs
from tfzoo.checking.probes.probe import Probe
from tfzoo.checking.sensitivity import Sensitivity
from tfzoo_runtime import frozen_pb
from tfzoo_runtime.comparison.values import elements
from tfzoo_runtime.errors import TfzooError, VerificationError


@pytest.fixture
def verify_with(monkeypatch, tmp_path):
    """Converts a graph whose result gives `change(y, *inputs)` in place of y. The graph holds no
    trace of the fault, so it cannot guide the search."""

    def run(build, change, **options):
        honest = frozen_pb.open_engine

        def open_engine(*arguments):
            engine = honest(*arguments)

            def call(feeds):
                ((name, values),) = engine(feeds).items()
                return {name: change(values, *feeds.values())}

            return call

        monkeypatch.setattr(frozen_pb, "open_engine", open_engine)
        settings = {"search_seconds": 0} | options.pop("verify", {})
        result = convert(save(tmp_path, build), tmp_path, verify=settings, **options)
        return result.manifest["verify"]

    return run


def wrong_if(condition):
    return lambda y, *inputs: y * 1.1 + 0.1 if condition(*inputs) else y


def pictures():
    return conv(image([None, None, None, 3]))


ON_PICTURES = {
    "a batch": lambda x: len(x) > 1,
    "an odd batch": lambda x: len(x) % 2 and len(x) > 1,
    "a large batch": lambda x: len(x) > 32,
    "an odd height": lambda x: x.shape[1] % 2,
    "an odd width beside an even height": lambda x: x.shape[2] % 2 > x.shape[1] % 2,
    "a width of 2 in 4": lambda x: x.shape[2] % 4 == 2,
    "one row": lambda x: x.shape[1] == 1 < x.shape[2],
    "one pixel": lambda x: x.shape[1:3] == (1, 1),
    "wider than high": lambda x: x.shape[1] < x.shape[2],
    "higher than wide": lambda x: x.shape[1] > x.shape[2],
    "a great height": lambda x: x.shape[1] > 1024,
    "a great width": lambda x: x.shape[2] > 1280,
    "a negative value": lambda x: x.min() < 0,
    "only negative values": lambda x: x.max() < 0,
    "a zero": lambda x: (x == 0).any(),
    "a half": lambda x: (x == 1.5).any(),
    "above 88": lambda x: x.max() > 88,
    "below -88": lambda x: x.min() < -88,
    "past FP16": lambda x: x.max() > 65504,
    "tiny values": lambda x: 0 < np.abs(x).max() < 1e-3,
}


def numbers(dtype=tf.int32):
    return lambda: tf.cast(v1.placeholder(dtype, [None, 4]) % 7, tf.float32) * weight("w", [4])


def words():
    return tf.gather(weight("table", [30000, 2]), v1.placeholder(tf.int32, [1, 5]))


def sequences():
    frames = v1.placeholder(tf.float32, [None, None, 3], "frames") * weight("w", [3])
    return tf.reverse_sequence(frames, v1.placeholder(tf.int32, [None], "lengths"), seq_axis=1)


def two_sequences():
    first, second = (v1.placeholder(tf.float32, [1, None, 3]) for _ in range(2))
    return tf.matmul(first * weight("w", [3]), second, transpose_b=True)


def guarded(test, instead=2):
    def build():
        x = v1.placeholder(tf.float32, [1, 4]) * weight("w", [4], 1, 1)
        return tf.where(test(x), tf.fill([1, 4], float(instead)), x)

    return build


def by_size():
    x = v1.placeholder(tf.float32, [1, None, 2]) * weight("w", [2])
    return tf.cond(tf.equal(tf.shape(x)[1], 700), lambda: x * 2, lambda: x)


CASES = {
    **{name: (pictures, condition) for name, condition in ON_PICTURES.items()},
    "a negative integer": (numbers(), lambda x: x.min() < 0),
    "an integer past 2^24": (numbers(), lambda x: x.max() > 2**24),
    "an integer past 2^31": (numbers(tf.int64), lambda x: x.max() > 2**31),
    "a table's last row": (words, lambda x: x.max() == 29999),
    "a padded sequence": (sequences, lambda x, lengths: lengths.max() < x.shape[1]),
    "unequal lengths": (sequences, lambda x, lengths: np.ptp(lengths) > 0),
    "inputs of unequal sizes": (two_sequences, lambda a, b: a.shape != b.shape),
    "equal inputs": (two_sequences, lambda a, b: np.array_equal(a, b) and a.any()),
    "a missing value": (guarded(tf.math.is_nan, 0), lambda x: np.isnan(x).any()),
    "a far branch": (guarded(lambda x: x > 3e6), lambda x: x.max() > 3e6),
    "a narrow branch": (guarded(lambda x: tf.equal(x, 77)), lambda x: (x == 77).any()),
    "a branch behind a scale": (guarded(lambda x: x / 9e5 > 1), lambda x: x.max() > 9e5),
    "a branch by size": (by_size, lambda x: x.shape[1] == 700),
}


@pytest.mark.parametrize("name", CASES)
def test_a_result_that_is_wrong_only_there_is_caught(name, verify_with):
    build, condition = CASES[name]
    with pytest.raises(VerificationError, match=r"y:0 is off by .* on .*:0 \["):
        verify_with(build, wrong_if(condition))


@pytest.mark.parametrize("build", {build: 0 for build, _ in CASES.values()})
def test_the_honest_results_pass(build, verify_with):
    assert verify_with(build, lambda y, *inputs: y)["verdict"] == "passed"


def test_a_range_narrows_the_claim(verify_with):
    narrow = {"inputs": [{"tensor": "x", "range": [0, 50]}]}
    outside = wrong_if(lambda x: x.min() < 0 or x.max() > 50)
    assert verify_with(pictures, outside, model=narrow)["verdict"] == "passed"


def test_a_result_that_fails_to_run_at_one_size_is_caught(verify_with):
    def refuse_a_batch(y, x):
        if len(x) > 1:
            raise TfzooError("It cannot reshape.")
        return y

    with pytest.raises(VerificationError, match=r"fails where the source runs \(It cannot reshape"):
        verify_with(pictures, refuse_a_batch)


def test_a_result_that_hangs_is_caught(verify_with, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(runs, "time_limit", lambda frozen: 0.1)
    monkeypatch.setattr("tfzoo.checking.calls._SLOWER", 0)
    with pytest.raises(VerificationError, match="did not end within"):
        verify_with(pictures, lambda y, x: release.wait() and y)
    release.set()


def steps():
    return tf.floor(conv(image([1, 64, 64, 3])) * 30)


def test_ties_that_rounding_may_flip_do_not_excuse_a_fault_beside_them(verify_with):
    with pytest.raises(VerificationError, match="y:0 is off by"):
        verify_with(steps, lambda y, x: y + (np.arange(64) % 4 == 0)[:, None])


def test_an_exact_tie_is_no_rounding(verify_with):
    def halves():
        return tf.round(v1.placeholder(tf.float32, [4, 4]) * weight("w", [4], 1, 1))

    with pytest.raises(VerificationError, match="on tied values"):
        verify_with(halves, lambda y, x: np.where(x == 0.5, 1, y))


def chaos():
    return tf.sin(conv(image([1, 6, 6, 3])))


@pytest.mark.parametrize("seed", range(3))
def test_an_ill_conditioned_probe_counts_as_not_checked(seed, verify_with):
    def rounded_otherwise(y, x):
        return y + np.float32(1e-7) * np.abs(x).max()

    section = verify_with(chaos, rounded_otherwise, verify={"seed": seed})
    assert (section["verdict"], section["coverage"]["ill_conditioned"]) == ("passed", 1)
    assert section["coverage"]["inputs"][0]["range"][1] <= 1000
    assert "not verified: 1 input on which rounding decides" in section["summary"]


def test_a_model_that_is_ill_conditioned_on_usual_inputs_does_not_pass(verify_with):
    def build():
        return tf.sin(conv(image([1, 6, 6, 3])) * 1e7)

    narrow = {"inputs": [{"tensor": "x", "range": [1, 2]}]}
    section = verify_with(build, lambda y, x: -y, model=narrow, strict=False)
    assert section["verdict"] == "inconclusive"


def test_the_noise_reaches_a_loop_that_is_a_function():
    def logistic_map(x):
        step = tf.function(
            lambda x: tf.while_loop(
                lambda x: True, lambda x: 3.9 * x * (1 - x), [x], maximum_iterations=60
            )
        )
        return step(x)

    model = Net(logistic_map, (8,), span=(0.1, 0.9))
    probe = Probe("chaos", "edge", model.feeds, model.expected())
    actual = {name: values[::-1] for name, values in probe.expected.items()}
    (failure,) = elements(probe.expected, actual, 0.001)
    assert Sensitivity(model.frozen, elements, 0.001, True).explains(probe, actual, failure)
