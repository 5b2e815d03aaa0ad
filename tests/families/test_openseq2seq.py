import numpy as np
import pytest

import tfzoo
from scripts.samples import openseq2seq
from scripts.samples.tf1 import legacy_graph, save, v1
from tests.support import samples
from tfzoo.tf import tf

LOGITS = "ForwardPass/fully_connected_ctc_decoder/logits:0"
LENGTHS = np.int32([45, 91])
FEATURES = np.random.default_rng(0).standard_normal((2, 91, 64), np.float32)
FEATURES[0, 45:] = 0


def twin_logits(key=lambda name: name):
    def build():
        batch = openseq2seq.pad_to_longest(tf.constant(FEATURES), tf.constant(LENGTHS))
        return openseq2seq.jasper(*batch, training=False), {}

    return samples.run_twin("openseq2seq", build, key)


@pytest.fixture(scope="module")
def expected():
    return twin_logits()


def run(result, features=FEATURES, lengths=LENGTHS):
    feeds = {"IteratorGetNext:0": features, "IteratorGetNext:1": lengths[:, None]}
    return tfzoo.load(result)(feeds)[LOGITS]


@pytest.mark.parametrize("target", ["frozen_pb", "saved_model", "ir"])
def test_the_sample_matches_its_inference_graph_at_a_new_batch_size(target, expected):
    result = samples.converted("openseq2seq", target)

    assert result.manifest["verify"]["verdict"] == "passed"
    assert samples.error(run(result), expected) < 1e-4


def test_the_sample_has_the_real_obstacles():
    wanted = {"batch_norm", "dropout", "stray_ops", "device_pins", "float16_to_float32"}
    wanted.add("fold_batch_norm")  # through the reshapes of a 1-D convolution
    assert samples.fix_names(samples.converted("openseq2seq", "frozen_pb")) >= wanted


def test_audio_padded_to_the_myriad_window_gives_the_same_logits(expected):
    result = samples.converted("openseq2seq", "ir_myriad", "model.window=128")
    padded = np.pad(FEATURES[1:], ((0, 0), (0, 128 - 91), (0, 0)))
    logits = run(result, padded, LENGTHS[1:])

    assert logits.shape == (1, 64, 29)
    assert samples.error(logits[:, :48], expected[1:]) < 0.02
    assert result.manifest["myriad"]["device_mac_share"] >= 0.9


def test_master_weights_are_an_option(expected):
    reader = tf.train.load_checkpoint(samples.sample_prefix("openseq2seq"))

    def master(name):
        copy = f"Loss_Optimization/FP32-master-copy/{name}"
        return copy if reader.has_tensor(copy) else name

    logits = run(samples.convert("openseq2seq", "frozen_pb", "model.weights=master"))
    assert samples.error(logits, twin_logits(master)) < 1e-5 < samples.error(logits, expected)


@pytest.mark.parametrize("saved_scope", ["S2T/", ""])
def test_an_interactive_graph_under_a_scope(saved_scope, tmp_path, expected):
    with legacy_graph(), v1.Session() as session:
        with v1.variable_scope("S2T"), tf.name_scope("S2T"):
            x, lengths = v1.placeholder(tf.float32, [1, None, 64]), v1.placeholder(tf.int32, [1])
            logits = openseq2seq.jasper(x, lengths, training=False)
        samples.load_weights(session, "openseq2seq", lambda name: name.removeprefix("S2T/"))
        save(session, tmp_path / "model.ckpt")
        names = {v.op.name.replace("S2T/", saved_scope): v for v in v1.global_variables()}
        v1.train.Saver(names).save(session, str(tmp_path / "model.ckpt"), write_meta_graph=False)

    model = tfzoo.load(samples.convert("openseq2seq", "frozen_pb", f"checkpoint={tmp_path}"))
    actual = model({x.name: FEATURES, lengths.name: LENGTHS})[logits.name]
    assert samples.error(actual, expected) < 1e-4


def test_the_first_tower_of_a_model_that_ignores_its_lengths(tmp_path):
    features = np.random.default_rng(1).standard_normal((3, 7, 160), np.float32)
    with legacy_graph(), v1.Session() as session:
        for _ in range(2):
            batch = (tf.zeros([3, 7, 160]), tf.zeros([3, 1], tf.int32))
            dataset = v1.data.Dataset.from_tensors(batch)
            shapes = (tf.TensorShape([3, None, 160]), tf.TensorShape([3, 1]))
            iterator = v1.data.Iterator.from_structure(v1.data.get_output_types(dataset), shapes)
            x, _ = iterator.get_next()
            with v1.variable_scope("ForwardPass", reuse=v1.AUTO_REUSE):
                openseq2seq.logits(x)
        session.run(v1.global_variables_initializer())
        wanted = session.run(LOGITS, {"IteratorGetNext:0": features})
        save(session, tmp_path / "model.ckpt")

    result = samples.convert("openseq2seq", "frozen_pb", f"checkpoint={tmp_path}")
    assert [(port.tensor, port.shape) for port in tfzoo.load(result).inputs] == [
        ("IteratorGetNext:0", [-1, -1, 160])
    ]
    assert samples.error(run(result, features[:2]), wanted[:2]) < 1e-5


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_batch_of_two_between_flattened_layers_becomes_one(recurrent, tmp_path):
    """As in the real models, nothing near the last reshapes has the batch as an axis."""
    features = np.random.default_rng(1).standard_normal((2, 7, 8), np.float32)
    with legacy_graph(), v1.Session() as session:
        shapes = (tf.TensorShape([2, None, 8]), tf.TensorShape([2, 1]))
        x, lengths = v1.data.Iterator.from_structure((tf.float32, tf.int32), shapes).get_next()
        x += tf.cast(lengths, tf.float32)[..., None] / 200
        if recurrent:
            x = tf.transpose(tf.scan(tf.add, tf.transpose(x, [1, 0, 2])), [1, 0, 2])
        with v1.variable_scope("ForwardPass"):
            openseq2seq.logits(tf.reshape(tf.tanh(tf.reshape(x, [-1, 8])), [2, -1, 8]))
        session.run(v1.global_variables_initializer())
        feeds = {"IteratorGetNext:0": features, "IteratorGetNext:1": np.int32([[7], [7]])}
        wanted = session.run(LOGITS, feeds)
        save(session, tmp_path / "model.ckpt")

    result = samples.convert("openseq2seq", "frozen_pb", f"checkpoint={tmp_path}")
    actual = tfzoo.load(result)({name: value[:1] for name, value in feeds.items()})
    assert samples.error(actual[LOGITS], wanted[:1]) < 1e-5
    assert not result.manifest["verify"]["unverified"]
