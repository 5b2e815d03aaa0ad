"""Each fix that changes numbers, against a twin graph built for inference."""

import numpy as np
import pytest

from tests.support import layers
from tests.support.twins import (
    X,
    assert_twins,
    conv,
    fix_names,
    frozen,
    image,
    result_of,
    run,
    save,
    tf,
    v1,
    weight,
)
from tfzoo import TfzooError
from tfzoo.graph import op_kinds

TRAINING_OPS = op_kinds.RANDOM | op_kinds.VARIABLES | op_kinds.ASSIGNMENTS | {"Assert", "Print"}
STYLES = {"references": {}, "resources": {"resources": True}}
FUNCTIONAL = {"resources": True, "functional": True}


def around(layer):
    return lambda training: conv(layer(conv(image(), "first"), "layer", training), "last")


@pytest.mark.parametrize("style", [*STYLES.values(), FUNCTIONAL], ids=[*STYLES, "functional"])
@pytest.mark.parametrize("idiom", layers.ALL)
def test_idiom_matches_its_twin(tmp_path, idiom, style):
    model = assert_twins(tmp_path, around(layers.ALL[idiom]), **style)
    assert not model.graph.of_op(TRAINING_OPS)
    assert [port.tensor for port in model.inputs] == ["x:0"]


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(n, marks=pytest.mark.slow) for n in range(8, 24))]
)
def test_random_stack_of_idioms_matches_its_twin(tmp_path, seed):
    rng = np.random.default_rng(seed)
    names = rng.choice(list(layers.ALL), rng.integers(2, 7))
    skips = rng.random(len(names)) < 0.3

    def build(training):
        x = image()
        for index, (name, skips_over) in enumerate(zip(names, skips, strict=True)):
            y = tf.nn.leaky_relu(layers.ALL[name](conv(x, f"c{index}"), f"l{index}", training))
            x = x + y if skips_over else y
        if training and "in a loop" not in names:
            v1.train.AdamOptimizer().minimize(tf.reduce_mean(x**2))
        return x

    model = assert_twins(tmp_path, build, resources=bool(seed % 2))
    assert not model.graph.of_op(TRAINING_OPS)


@pytest.mark.parametrize("form", [layers.fused, layers.decomposed])
@pytest.mark.parametrize("flagged", [False, True])
def test_statistics_that_were_never_updated_are_not_used(tmp_path, form, flagged):
    def build(with_flag):
        x = conv(image())
        gamma, beta = weight("gamma", [3]), weight("beta", [3])
        fresh = [
            v1.get_variable(n, initializer=np.full(3, v, "f")) for n, v in (("m", 0), ("v", 1))
        ]

        def norm(training):
            return form(x, (gamma, beta, *fresh), training)

        if with_flag:
            return tf.cond(layers.flag("bn"), lambda: norm(True), lambda: norm(False))
        return norm(True)

    model = frozen(save(tmp_path, lambda: build(flagged)))
    np.testing.assert_allclose(result_of(model), run(lambda: build(False)), atol=1e-5)
    assert "never updated" in " ".join(model.notes)


@pytest.mark.parametrize("idiom", ["fused", "decomposed", "fused, behind a flag"])
def test_batch_statistics_stay_on_request(tmp_path, idiom):
    model = frozen(save(tmp_path, lambda: around(layers.ALL[idiom])(True)), batch_norm="batch")
    expected = run(lambda: around(layers.ALL[idiom.partition(",")[0]])(True))
    np.testing.assert_allclose(result_of(model), expected, atol=1e-4)
    assert "batch_statistics_kept" in fix_names(model)


def test_a_flag_pinned_to_training_keeps_batch_statistics(tmp_path):
    prefix = save(tmp_path, lambda: around(layers.ALL["fused, behind a flag"])(True))
    model = frozen(prefix, constants=[{"tensor": "layer_mode", "value": True}])
    expected = run(lambda: around(layers.ALL["fused"])(True))
    np.testing.assert_allclose(result_of(model), expected, atol=1e-4)


def test_moving_statistics_cannot_be_forced_where_there_are_none(tmp_path):
    def build():
        return v1.nn.fused_batch_norm(image(), weight("gamma", [3]), weight("beta", [3]))[0]

    with pytest.raises(TfzooError, match="keeps no moving statistics"):
        frozen(save(tmp_path, build), batch_norm="moving")


def test_a_normalisation_is_never_switched_by_half(tmp_path):
    def build():
        x = conv(image())
        mean, variance = tf.nn.moments(x, [0, 1, 2])
        layers.by_subtraction(weight("tracked", [3]), mean)
        return (x - mean) * tf.math.rsqrt(variance + 1e-3)

    with pytest.raises(TfzooError, match=r"cannot be switched.*batch_norm=batch"):
        frozen(save(tmp_path, build))


def test_instance_norm_is_left_alone(tmp_path):
    def build(training):
        x = conv(image())
        mean, variance = tf.nn.moments(x, [1, 2], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-5)

    assert not {"batch_norm", "batch_statistics_kept"} & {*fix_names(assert_twins(tmp_path, build))}


def test_a_flag_kept_in_a_variable_is_pinned_whatever_was_saved(tmp_path):
    def build(training):
        x = conv(image())
        mode = v1.get_variable("mode", initializer=training, trainable=False)
        return tf.cond(mode.value(), lambda: layers.dropout_1_5(x, 0.5), lambda: x)

    assert "training_flags" in fix_names(assert_twins(tmp_path, build))


def test_a_switch_that_is_no_training_flag_stays_an_input(tmp_path):
    def build():
        x = conv(image())
        return tf.cond(v1.placeholder(tf.bool, [], "mirror"), lambda: -x, lambda: x)

    assert [port.tensor for port in frozen(save(tmp_path, build)).inputs] == ["mirror:0", "x:0"]


def test_sampling_stays_and_is_reported(tmp_path):
    def build():
        mean = conv(image())
        return mean + tf.exp(mean) * tf.random.normal(tf.shape(mean))

    model = frozen(save(tmp_path, build))
    assert "random_ops_left" in fix_names(model)
    assert "RandomStandardNormal" in model.doubts[0].text


def test_dropout_without_rescaling_becomes_its_mean(tmp_path):
    def build(training):
        x = conv(image())
        return x * (tf.floor(0.6 + layers.uniform(x)) if training else 0.6)

    assert "without rescaling" in assert_twins(tmp_path, build).doubts[0].text


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_global_step_is_read_as_a_value(tmp_path, style):
    def build(training):
        step = v1.get_variable("global_step", initializer=np.int64(40), trainable=False)
        return conv(image()) * tf.cast(step, tf.float32)

    assert "counters" in fix_names(assert_twins(tmp_path, build, **style))


def test_an_assignment_that_is_read_gives_the_first_call(tmp_path):
    def build(training):
        x = image(X.shape)
        state, scratch = weight("state", X.shape), weight("scratch", X.shape, use_resource=True)
        with tf.control_dependencies([scratch.assign(x * 2)]):
            return v1.assign_add(state, x) + scratch.read_value()

    assert "state" in " ".join(assert_twins(tmp_path, build).notes)


def test_a_quantisation_range_is_held_at_its_saved_value(tmp_path):
    def build(training):
        x = conv(image())
        low, high = weight("min", [], -2, -1), weight("max", [], 1, 2)
        if training:
            low = layers.by_subtraction(low, tf.minimum(tf.reduce_min(x), 0.0))
            high = layers.by_subtraction(high, tf.maximum(tf.reduce_max(x), 0.0))
        return tf.quantization.fake_quant_with_min_max_vars(x, low, high)

    assert "running_statistics" in fix_names(assert_twins(tmp_path, build))


def test_a_pinned_inner_tensor_takes_its_random_branch_with_it(tmp_path):
    def build(training):
        x = conv(image())
        if not training:
            return x
        chance = tf.random.uniform([])
        return x * tf.identity(tf.cond(chance < 0.9, lambda: 1.0, lambda: 0.0), "mask")

    model = assert_twins(tmp_path, build, model={"constants": [{"tensor": "mask", "value": 1}]})
    assert not model.graph.of_op(op_kinds.RANDOM | op_kinds.SWITCHES)
