"""`tfzoo inspect`, and the run with no config, on small training graphs."""

import cProfile
import json
import os
import pstats
import re
import shutil
import subprocess
import zipfile

import numpy as np
import pytest

import tfzoo
from tests.support import layers, networks
from tests.support.twins import X, conv, edited, frozen, image, run, save, tf, v1, weight
from tfzoo import cli


def logits(x, keep=None):
    with v1.variable_scope("net", reuse=v1.AUTO_REUSE):
        x = tf.reshape(tf.nn.relu(conv(x)), [-1, 108])
        return (x if keep is None else layers.dropout_1_5(x, keep)) @ weight("dense", (108, 2))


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
    def report(path, *flags):
        capsys.readouterr()
        assert cli.main(["inspect", str(path), "--json", *flags]) == 0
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
    (tmp_path / "model/mine.yaml").write_text((report := inspect(prefix))["model_file"])
    (doubt,) = report["doubts"]
    assert "model.weights=raw" in doubt["cure"]
    result = tfzoo.convert(
        "model.weights=raw",
        model="mine",
        config_dir=tmp_path,
        out=tmp_path / "out",
        cache=tmp_path / "cache",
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
    def discriminator(x):
        with v1.variable_scope("discriminator", reuse=v1.AUTO_REUSE):
            return tf.reduce_mean(conv(tf.nn.relu(conv(conv(x, "a"), "b")), "c"))

    made = tf.tanh(conv(image()), "wanted")
    loss = discriminator(made) - discriminator(v1.placeholder(tf.float32, X.shape))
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


def test_separate_networks_are_a_doubt_with_an_answer_each(tmp_path):
    def build():
        for name in ("actor", "critic"):
            tf.nn.softmax(conv(image(), name), name=f"{name}_out")

    (doubt,) = frozen(save(tmp_path, build), outputs=[]).doubts
    assert [each.meaning for each in doubt.alternatives] == [
        "gives actor_out:0",
        "gives critic_out:0",
    ]


@pytest.mark.parametrize(
    "family", ["avod", "openseq2seq", "ugatit", "ssd", "mask_rcnn", "centernet"]
)
def test_a_family_is_recognised(inspect, family):
    assert inspect(tfzoo.storage.paths.ZOO / family / "sample")["family"] == family


def test_each_network_is_named_and_can_be_described(tmp_path, inspect, capsys):
    prefix = save(tmp_path, lambda: networks.critic_that_takes_the_action() and None)
    report = inspect(prefix)
    assert [(each["name"], each["chosen"]) for each in report["networks"]] == [
        ("actor", True),
        ("critic", False),
        ("old_actor", False),
    ]
    assert "copies" in report["networks"][2]["reason"]
    assert report["doubts"] == []
    assert report["outputs_are_clear"]

    critic = inspect(prefix, "--network", "critic")
    assert {port["tensor"] for port in critic["inputs"] if port["needed"]} == {
        "state:0",
        "action:0",
    }
    assert critic["doubts"] == []
    assert cli.main(["inspect", str(prefix)]) == 0
    assert "* actor" in capsys.readouterr().out


def test_tensors_are_listed_by_pattern(tmp_path, inspect, capsys):
    prefix = save(tmp_path, classifier)
    assert inspect(prefix, "--tensors", "NET/*relu")["tensors"][0] == {
        "tensor": "net/Relu:0",
        "shape": [-1, 6, 6, 3],
        "dtype": "float32",
        "op": "Relu",
        "role": "model",
    }
    by_op = inspect(prefix, "--tensors", "SoftmaxCrossEntropyWithLogits")["tensors"]
    assert [(each["tensor"][-2:], each["role"]) for each in by_op] == [
        (":0", "loss"),
        (":1", "loss"),
    ]
    assert cli.main(["inspect", str(prefix), "--tensors", "relu"]) == 0
    assert "gradients" not in capsys.readouterr().out
    assert cli.main(["inspect", str(prefix), "--tensors", "nowhere"]) != 0


def test_a_frozen_graphs_tensors_have_shapes_too(tmp_path, inspect):
    with tf.Graph().as_default() as graph:
        tf.nn.relu(tf.nn.conv2d(image(), np.ones((3, 3, 3, 5), np.float32), 2, "SAME"))
    (tmp_path / "frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())
    (listed,) = inspect(tmp_path / "frozen.pb", "--tensors", "relu")["tensors"]
    assert listed["shape"] == [-1, 3, 3, 5]


def test_the_page_tells_the_model_from_its_loss_and_its_training(tmp_path, monkeypatch):
    prefix = save(tmp_path / "run", classifier)
    monkeypatch.chdir(tmp_path)
    assert cli.main(["inspect", str(prefix), "--html"]) == 0
    (page,) = (file.read_text() for file in tmp_path.glob("*.html"))
    nodes = json.loads(re.search(r'application/json">(.*)</script>', page)[1])
    role_of = {node["name"]: node["role"] for node in nodes}
    assert (role_of["x"], role_of["net/Relu"], role_of["scores"]) == ("input", "model", "output")
    assert role_of["Mean"] == "loss"
    assert {role for name, role in role_of.items() if name.startswith("gradients/")} == {"training"}
    assert "://" not in page


def test_the_page_replaces_no_file_of_another_kind(tmp_path):
    prefix = save(tmp_path, classifier)
    before = (tmp_path / "checkpoint").read_bytes()
    assert cli.main(["inspect", str(prefix), "--html", str(tmp_path / "checkpoint")]) != 0
    assert (tmp_path / "checkpoint").read_bytes() == before


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_draws_the_page(tmp_path):
    page = tmp_path / "graph.html"
    assert cli.main(["inspect", str(save(tmp_path, classifier)), "--html", str(page)]) == 0
    flags = "headless disable-gpu disable-background-networking disable-component-update dump-dom"
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/user",
    ]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    drawn = subprocess.run(
        [*command, page.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert set(re.findall(r'<g data-role="(\w+)"', drawn)) == {
        "input",
        "model",
        "output",
        "loss",
        "training",
    }


def test_the_work_grows_in_step_with_the_rate_placeholders(tmp_path, inspect):
    def calls(rates):
        def build():
            x = networks.fed("x", 8)
            for index in range(rates):
                rate = v1.placeholder(tf.float32, [], f"rate_{index}")
                x = v1.nn.dropout(networks.dense(x, f"layer_{index}", 8), rate=rate)
            return x

        prefix = save(tmp_path / str(rates), build)
        with cProfile.Profile() as profile:
            assert len(inspect(prefix)["flags"]) == rates
        return pstats.Stats(profile).total_calls

    calls(1)  # which does the imports
    assert calls(40) < 5 * calls(10)


def test_an_archive_is_inspected_where_the_home_cannot_be_written(tmp_path, inspect, monkeypatch):
    prefix = save(tmp_path / "run", classifier)
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for file in prefix.parent.iterdir():
            archive.write(file, file.name)
    # Root may write into any folder, but nobody can make a folder inside a file.
    (tmp_path / "home").touch()
    monkeypatch.setattr(tfzoo.storage.paths, "user_cache", lambda: tmp_path / "home" / ".cache")
    assert inspect(tmp_path / "run.zip")["parameters"] == inspect(prefix)["parameters"]
