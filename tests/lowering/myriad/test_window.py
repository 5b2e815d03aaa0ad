import numpy as np
import pytest

import tfzoo
from scripts.samples.tf1 import kernel, legacy_graph, save, v1
from tests.support.samples import error, fix_names
from tfzoo.lowering.myriad import window
from tfzoo.tf import tf

FEATURES = np.random.default_rng(0).standard_normal((1, 33, 4), np.float32)


def convolved(x, stride=2):
    """Its bias turns the padding's zeros into ones, which the second layer would read."""
    x = tf.nn.relu(tf.nn.conv1d(x, kernel("first", [5, 4, 8]), stride, "SAME") + 1)
    x = tf.nn.conv1d(x, kernel("second", [5, 8, 8]), 1, "SAME", dilations=2)
    return tf.nn.conv1d(tf.pad(x, [[0, 0], [2, 2], [0, 0]]), kernel("third", [5, 8, 3]), 1, "VALID")


def convert(build, lengths, folder):
    with legacy_graph(), v1.Session() as session:
        y = tf.identity(build(v1.placeholder(tf.float32, [1, None, 4], "x")), "y")
        session.run(v1.global_variables_initializer())
        expected = {n: session.run(y, {"x:0": FEATURES[:, :n]}) for n in lengths}
        save(session, folder / "source" / "model")
    result = tfzoo.convert(
        "target=ir_myriad",
        "target.compile=false",
        "benchmark.enabled=false",
        checkpoint=folder / "source",
        model={"outputs": ["y"], "inputs": [{"tensor": "x", "device_shape": [1, 32, 4]}]},
        out=folder / "out",
        cache=folder / "cache",
    )
    return result, expected


@pytest.mark.parametrize(
    ("stride", "lengths"), [(1, [1, 7, 32]), (2, [1, 2, 13, 20, 31, 32]), (4, [4, 12, 32])]
)
def test_shorter_input_gives_the_sources_outputs(stride, lengths, tmp_path):
    result, expected = convert(lambda x: convolved(x, stride), lengths, tmp_path)
    model = tfzoo.load(result)

    assert "window_masks" in fix_names(result)
    for frames, wanted in expected.items():
        actual = model({"x:0": FEATURES[:, :frames]})["y:0"]
        assert actual.shape == wanted.shape
        assert error(actual, wanted) < 0.005
    with pytest.raises(tfzoo.TfzooError, match="up to 32 frames"):
        model({"x:0": FEATURES})


def test_a_model_that_padding_changes_takes_only_a_full_window(tmp_path):
    def centred(x):
        return convolved(x - tf.reduce_mean(x, 1, keepdims=True))

    result, expected = convert(centred, [32], tmp_path)
    model = tfzoo.load(result)

    assert any("Padding x:0 changes" in note for note in result.manifest["notes"])
    assert error(model({"x:0": FEATURES[:, :32]})["y:0"], expected[32]) < 0.005
    with pytest.raises(tfzoo.TfzooError, match="takes the shape"):
        model({"x:0": FEATURES[:, :20]})


def test_a_fault_in_a_trial_is_not_taken_for_a_length_that_does_not_fit(tmp_path, monkeypatch):
    def fail(model):
        raise tfzoo.TfzooError("a real fault")

    monkeypatch.setattr(window, "compile_for_cpu", fail)
    with pytest.raises(tfzoo.TfzooError, match="a real fault"):
        convert(convolved, [], tmp_path)
