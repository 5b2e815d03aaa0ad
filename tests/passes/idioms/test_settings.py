"""The keys that settle a doubt, and what a result does with state, defaults and signatures."""

import numpy as np
import pytest
from PIL import Image

import tfzoo
from tests.passes.idioms.suite import ROWS, STEPS, data, dense, dropout, hidden, scalar
from tests.support.corpus import SHARED, Case, assert_matches
from tests.support.twins import (
    conv,
    convert,
    frozen,
    legacy_graph,
    result_of,
    run,
    save,
    tf,
    v1,
    weight,
)
from tfzoo.graph import op_kinds

FEEDS = {"rows:0": ROWS}


def with_prenet(keep=lambda: 0.5):
    with tf.name_scope("decoder/prenet"):
        h = dropout(hidden(), keep())
    return dropout(dense(h, "last"))


@pytest.mark.parametrize("pattern", ["decoder/prenet", "*prenet", "decoder/"])
def test_dropout_stays_where_it_is_asked_to(tmp_path, pattern):
    model = frozen(save(tmp_path, with_prenet), keep_random=[pattern])
    (source,) = model.graph.of_op(op_kinds.RANDOM)
    assert source.name.startswith("decoder/prenet/")
    assert not model.doubts


def test_the_rate_of_kept_dropout_stays_an_input(tmp_path):
    prefix = save(tmp_path, lambda: with_prenet(lambda: scalar("keep")))
    model = frozen(prefix, keep_random=["decoder"])
    assert [port.tensor for port in model.inputs] == [
        "decoder/prenet/keep:0",
        "decoder/prenet/rows:0",
    ]


def test_a_misspelt_scope_is_refused(tmp_path):
    with pytest.raises(tfzoo.TfzooError, match="'prenet' names no random op"):
        frozen(save(tmp_path, with_prenet), keep_random=["prenet"])


def test_strict_fails_on_a_doubt_until_it_is_settled(tmp_path):
    prefix = save(tmp_path, lambda: hidden() * tf.floor(0.5 + tf.random.uniform([6])))
    with pytest.raises(tfzoo.TfzooError, match=r"model\.drop_scaling"):
        convert(prefix, tmp_path, strict=True)
    result = convert(prefix, tmp_path, strict=True, model={"drop_scaling": "mean"})
    assert result.manifest["doubts"] == []


def stateful(how, **options):
    """A recurrent layer that starts each call where the last one ended."""
    x = v1.placeholder(tf.float32, STEPS.shape, "steps")
    state = weight("state", (4, 6), trainable=False, **options)
    kernel = weight("cell", (12, 6))

    def step(time, h):
        return time + 1, tf.tanh(tf.concat([x[:, time], h], 1) @ kernel)

    final = tf.while_loop(lambda time, _: time < 3, step, (0, state.value()))[1]
    update = v1.assign(state, final)
    tf.group(update, name="update")
    v1.assign(state, tf.zeros((4, 6)), name="reset")
    if how == "read":
        return dense(update, "last")
    with tf.control_dependencies([update] if how == "waited for" else []):
        return dense(final, "last")


def three_calls(build):
    with legacy_graph(), v1.Session() as session:
        result = build()
        session.run(v1.global_variables_initializer())
        return [session.run([result, "update"], {"steps:0": STEPS})[0] for _ in range(3)]


@pytest.mark.parametrize(
    ("how", "resources", "target"),
    [
        ("read", False, "frozen_pb"),
        ("waited for", True, "frozen_pb"),
        ("run apart", False, "frozen_pb"),
        ("run apart", True, "ir"),
    ],
)
def test_state_is_carried_from_call_to_call(tmp_path, how, resources, target):
    result = convert(save(tmp_path, lambda: stateful(how), resources=resources), tmp_path, target)
    assert result.manifest["verify"]["verdict"] == "passed"
    assert result.manifest["doubts"] == []
    model, expected = tfzoo.load(result), three_calls(lambda: stateful(how))
    assert np.abs(expected[1] - expected[0]).max() > 1e-3
    np.testing.assert_allclose([model(STEPS)["y:0"] for _ in expected], expected, atol=1e-5)
    model.reset()
    np.testing.assert_allclose(model(STEPS)["y:0"], expected[0], atol=1e-5)


def test_state_can_stay_frozen(tmp_path):
    model = frozen(save(tmp_path, lambda: stateful("waited for")), state="frozen")
    assert [port.tensor for port in (*model.inputs, *model.outputs)] == ["steps:0", "y:0"]


def test_state_follows_a_new_batch_size(tmp_path):
    prefix = save(tmp_path, lambda: stateful("run apart"))
    model = frozen(prefix, inputs=[{"tensor": "steps", "shape": [1, 3, 6]}])
    expected = three_calls(lambda: stateful("run apart"))[0][:1]
    np.testing.assert_allclose(result_of(model, {"steps:0": STEPS[:1]}), expected, atol=1e-5)


def test_state_that_is_not_saved_starts_from_its_initialiser(tmp_path):
    local = {"collections": [v1.GraphKeys.LOCAL_VARIABLES]}
    model = frozen(save(tmp_path, lambda: stateful("run apart", **local)))
    expected = three_calls(lambda: stateful("run apart"))[0]
    np.testing.assert_allclose(result_of(model, {"steps:0": STEPS}), expected, atol=1e-5)


def test_a_memory_that_is_written_by_rows_is_a_doubt(tmp_path):
    def build():
        h, memory = hidden(), weight("memory", (8, 6), trainable=False)
        with tf.control_dependencies([v1.scatter_update(memory, [0, 1, 2, 3], h)]):
            return tf.matmul(h, memory, transpose_b=True)

    assert [doubt.kind for doubt in frozen(save(tmp_path, build)).doubts] == ["state"]


def test_a_keras_layer_from_tensorflow_1_keeps_its_state(tmp_path):
    case = Case("keras_stateful", SHARED / "faults")
    model = tfzoo.load(convert(case.checkpoint(tmp_path), tmp_path, outputs=case.spec["outputs"]))
    assert_matches(model(case.inputs()), case.expected(), 1e-4)
    assert_matches(model(case.inputs()), dict(np.load(case.folder / "second_call.npz")), 1e-4)


@pytest.mark.parametrize("target", ["frozen_pb", "ir"])
def test_an_input_with_a_default_may_be_left_out(tmp_path, target):
    def build():
        return tf.nn.softmax(hidden() / v1.placeholder_with_default(2.0, [], "heat"))

    model = tfzoo.load(convert(save(tmp_path, build), tmp_path, target))
    assert [port.tensor for port in model.inputs] == ["rows:0", "heat:0"]
    np.testing.assert_allclose(model(ROWS)["y:0"], run(build, FEEDS), atol=1e-5)
    fed = {**FEEDS, "heat:0": 0.5}
    np.testing.assert_allclose(model(fed)["y:0"], run(build, fed), atol=1e-5)


@pytest.mark.parametrize("target", ["frozen_pb", "saved_model", "ir"])
def test_a_signatures_names_stand_for_their_tensors(tmp_path, target):
    with legacy_graph(), v1.Session() as session:
        x = data("rows")
        y = dense(x, "last") / v1.placeholder_with_default(2.0, [], "unserved")
        session.run(v1.global_variables_initializer())
        expected = session.run(y, FEEDS)
        v1.saved_model.simple_save(session, str(tmp_path / "saved"), {"table": x}, {"scores": y})
    result = convert(tmp_path / "saved", tmp_path, target, outputs=())
    model = tfzoo.load(result)
    outputs = model({"table": ROWS})
    assert [port.tensor for port in model.inputs] == ["rows:0"]
    assert list(outputs) == [y.name]
    np.testing.assert_allclose(outputs["scores"], expected, atol=1e-5)
    assert result.manifest["doubts"] == []
    if target == "saved_model":
        served = tf.saved_model.load(str(model.folder)).signatures["serving_default"]
        np.testing.assert_allclose(served(table=ROWS)["scores"], expected, atol=1e-6)


def test_a_pinned_flag_or_rate_may_be_fed_at_its_value_and_no_other(tmp_path):
    def build():
        h = dropout(hidden(), scalar("keep"))
        return tf.cond(scalar("training", tf.bool), lambda: dropout(h, scalar("idle")), lambda: h)

    model = tfzoo.load(convert(save(tmp_path, build), tmp_path))
    feeds = {**FEEDS, "keep": 1, "training:0": np.False_, "cond/idle": 0.3}
    np.testing.assert_allclose(model(feeds)["y:0"], run(hidden, FEEDS), atol=1e-6)
    for wrong in ({"keep": 0.5}, {"training:0": True}):
        with pytest.raises(tfzoo.TfzooError, match="is built into this result as"):
            model(feeds | wrong)


def test_predict_starts_each_file_from_the_saved_state(tmp_path):
    convert(save(tmp_path, lambda: stateful("run apart")), tmp_path)
    files = [tmp_path / "first.npz", tmp_path / "second.npz"]
    for file in files:
        np.savez(file, steps=STEPS)
    first, second = tfzoo.predict(tmp_path / "out", files)
    np.testing.assert_array_equal(first.value["y:0"], second.value["y:0"])


def test_a_picture_is_enough_beside_an_input_with_a_default(tmp_path):
    def build():
        return conv(data("images")) / v1.placeholder_with_default(2.0, [], "heat")

    convert(save(tmp_path, build), tmp_path, model={"image": {"mean": 0, "scale": 255}})
    Image.new("RGB", (6, 6), "white").save(tmp_path / "white.png")
    (prediction,) = tfzoo.predict(tmp_path / "out", tmp_path / "white.png")
    expected = run(build, {"images:0": np.ones((1, 6, 6, 3))})
    np.testing.assert_allclose(prediction.value["y:0"], expected, atol=1e-5)
