"""`tfzoo inspect`, and the run with no config, on small training graphs."""

import json

import numpy as np
import pytest

import tfzoo
from tests.core import idioms
from tests.core.twins import X, conv, edited, frozen, image, run, save, tf, v1, weight
from tfzoo import TfzooError, cli


def logits(x, keep=None):
    with v1.variable_scope("net", reuse=v1.AUTO_REUSE):
        x = tf.reshape(tf.nn.relu(conv(x)), [-1, 108])
        return (x if keep is None else idioms.dropout_1_5(x, keep)) @ weight("dense", (108, 2))


def train(scores):
    labels = v1.placeholder(tf.float32, [None, 2])
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels, scores))
    v1.summary.scalar("loss", loss)
    tf.reduce_mean(tf.cast(tf.equal(tf.argmax(scores, 1), tf.argmax(labels, 1)), tf.float32))
    v1.train.AdamOptimizer().minimize(loss, v1.train.get_or_create_global_step())


def classifier():
    train(tf.identity(logits(image(), v1.placeholder(tf.float32)), "scores"))
    tf.train.ExponentialMovingAverage(0.9).apply(v1.trainable_variables())


@pytest.fixture
def inspect(capsys):
    def report(path):
        capsys.readouterr()
        assert cli.main(["inspect", str(path), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return report


def test_a_classifier_is_described(tmp_path, inspect):
    def add_stray(graph_def, nodes):
        graph_def.node.add(name="memory", op="MaxBytesInUse")

    report = inspect(edited(save(tmp_path, classifier), add_stray))
    assert report["tensorflow_version"] == tf.__version__
    assert report["parameters"] == 297
    assert report["values"] == {
        "weights": 297,
        "optimiser_slots": 594,
        "shadows": 297,
        "counters": 3,
    }
    assert (report["inputs"][0]["tensor"], report["inputs"][0]["shape"]) == ("x:0", [-1, 6, 6, 3])
    assert report["outputs"][0]["tensor"] == "scores:0"
    assert "feeds the loss" in report["outputs"][0]["reason"]
    assert report["flags"] == [{"tensor": "Placeholder:0", "role": "keep probability", "value": 1}]
    assert report["unknown_ops"] == [{"op": "MaxBytesInUse", "count": 1, "needed": False}]
    assert "dropout" in [fix["name"] for fix in report["fixes"]]


def test_weights_alone_are_counted(tmp_path, inspect):
    prefix = save(tmp_path, classifier)
    (tmp_path / "model.ckpt.meta").unlink()
    assert inspect(prefix)["parameters"] == 297


def test_the_proposed_model_file_converts(tmp_path, inspect, capsys):
    prefix = save(tmp_path, classifier)
    (tmp_path / "model").mkdir()
    (tmp_path / "model/mine.yaml").write_text(inspect(prefix)["model_file"])
    result = tfzoo.convert(
        model="mine", config_dir=tmp_path, out=tmp_path / "out", cache=tmp_path / "cache"
    )
    expected = run(lambda: logits(image()))
    np.testing.assert_allclose(tfzoo.load(result)({"x": X})["scores:0"], expected, atol=1e-5)
    assert cli.main(["inspect", str(prefix)]) == 0
    assert "inference needs 1.0" in capsys.readouterr().out


def plain_copy():
    x = image()
    train(logits(x, 0.5))
    tf.add(logits(x), 0, "wanted")


def generator():
    def judge(x):
        with v1.variable_scope("judge", reuse=v1.AUTO_REUSE):
            return tf.reduce_mean(conv(tf.nn.relu(conv(conv(x, "a"), "b")), "c"))

    made = tf.tanh(conv(image()), "wanted")
    loss = judge(made) - judge(v1.placeholder(tf.float32, X.shape))
    v1.train.AdamOptimizer().minimize(loss)


def residual():
    made = tf.add(conv(image()), v1.placeholder(tf.float32, X.shape, "enlarged"), "wanted")
    tf.reduce_max(made)
    truth = v1.placeholder(tf.float32, X.shape)
    v1.train.AdamOptimizer().minimize(tf.reduce_mean((made - truth) ** 2))


@pytest.mark.parametrize("build", [plain_copy, generator, residual])
def test_with_no_config_the_output_is_found_and_told(tmp_path, build):
    model = frozen(save(tmp_path, build), outputs=[])
    assert model.output_names == ["wanted:0"]
    assert "Chose the outputs wanted:0." in model.notes


def test_separate_networks_stop_the_run_with_the_candidates(tmp_path):
    def build():
        for name in ("actor", "critic"):
            tf.nn.softmax(conv(image(), name), name=f"{name}_out")

    with pytest.raises(TfzooError, match=r"(?s)not clear.*actor_out:0.*critic_out:0"):
        frozen(save(tmp_path, build), outputs=[])


@pytest.mark.parametrize("family", ["avod", "openseq2seq", "ugatit", "ssd", "mask_rcnn"])
def test_a_family_is_recognised(inspect, family):
    assert inspect(tfzoo.paths.ZOO / family / "sample")["family"] == family
