"""The tensors that a run with no config takes, and the doubts that it has about them."""

import numpy as np
import pytest

import tfzoo
from tests.analysis import more_networks
from tests.support import networks
from tests.support.twins import conv, convert, legacy_graph, pasted, run, save, tf, v1
from tfzoo import TfzooError
from tfzoo.analysis.choice import settle_outputs
from tfzoo.config.model import ModelConfig
from tfzoo.pipeline.stages.restore import restore
from tfzoo.sources.checkpoint.locate import locate

ROWS = np.random.default_rng(3).uniform(0, 1, (1, 8)).astype(np.float32)


def saved(folder, build):
    """Returns the checkpoint, and the names of the tensors that the builder returned."""
    fetched = []
    prefix = save(folder, lambda: fetched.append(build()))
    return prefix, tf.nest.map_structure(lambda tensor: tensor.name, fetched[0])


def settled(prefix, **model):
    conversion = restore(locate(prefix), ModelConfig(**model))
    conversion.run([settle_outputs])
    return [str(output) for output in conversion.draft.outputs], conversion.journal.doubts


@pytest.mark.parametrize("build", [*networks.PLAIN, *more_networks.PLAIN])
def test_the_authors_outputs_are_taken_without_a_doubt(tmp_path, build):
    prefix, wanted = saved(tmp_path, build)
    outputs, doubts = settled(prefix)
    assert sorted(outputs) == sorted(wanted)
    assert not doubts


@pytest.mark.parametrize("build", [*networks.SEVERAL, *more_networks.SEVERAL])
def test_of_several_networks_one_is_taken_with_a_doubt_that_naming_it_ends(tmp_path, build):
    prefix, wanted = saved(tmp_path, build)
    outputs, (doubt,) = settled(prefix)
    assert outputs == next(iter(wanted.values()))
    assert doubt.kind == "outputs"
    assert [settled(prefix, **pasted(each)) for each in doubt.alternatives] == [
        (tensors, []) for tensors in wanted.values()
    ]
    for name, tensors in wanted.items():
        assert name in doubt.text
        assert settled(prefix, network=name) == (tensors, [])


@pytest.mark.parametrize(
    ("build", "given"),
    [
        (networks.actor_and_critic, ["actor", "critic"]),
        (networks.critic_that_takes_the_action, ["actor"]),
        (more_networks.critic_with_a_rectifier, ["actor"]),
        (more_networks.soft_actor_and_critic, ["actor"]),
    ],
)
def test_a_critic_is_no_doubt_and_comes_along_if_it_needs_no_other_input(tmp_path, build, given):
    prefix, wanted = saved(tmp_path, build)
    assert settled(prefix) == ([tensor for name in given for tensor in wanted[name]], [])
    assert settled(prefix, network="critic") == (wanted["critic"], [])


@pytest.mark.parametrize("picked_by", ["its labels", "other labels"])
def test_trained_weights_in_the_loss_are_a_doubt_unless_the_labels_pick_them(tmp_path, picked_by):
    def centre_loss():
        features = networks.mlp(networks.fed("x", 8), "net", 4)
        labels, logits = networks.fed("y", dtype=tf.int32), networks.dense(features, "out", 3)
        rows = labels if picked_by == "its labels" else networks.fed("z", dtype=tf.int32)
        centres = tf.gather(networks.weight("centres", (3, 4)), rows)
        networks.minimise(
            networks.cross_entropy(logits, labels) + networks.distance(features, centres)
        )
        return [logits]

    prefix, wanted = saved(tmp_path, centre_loss)
    outputs, doubts = settled(prefix)
    assert outputs == wanted
    assert len(doubts) == (picked_by != "its labels")
    for doubt in doubts:
        assert settled(prefix, **pasted(doubt.alternatives[0])) == (wanted, [])


def test_a_product_that_no_label_meets_comes_with_its_factors(tmp_path):
    prefix, wanted = saved(tmp_path, more_networks.decomposition)
    assert settled(prefix) == (wanted, [])


def autoencoder(x, training=False):
    code = tf.nn.relu(conv(x, "encoder", 1))
    parameters = [networks.weight(name, [3]) for name in ("gamma", "beta", "mean", "variance")]
    decoded = conv(code, "decoder")
    normalised = v1.nn.fused_batch_norm(
        decoded, *parameters[: 4 - 2 * training], is_training=training
    )
    return [tf.clip_by_value(tf.nn.relu(normalised[0]), 0, 1), code]


def test_an_autoencoder_gives_its_clipped_result_and_its_code_from_the_inference_tower(tmp_path):
    def build():
        x = networks.fed("x", 8, 8, 3)
        networks.minimise(tf.square(autoencoder(x, training=True)[0] - x))
        with v1.variable_scope("", reuse=True):
            evaluated = autoencoder(x)
        v1.summary.scalar("error", tf.reduce_mean(tf.square(evaluated[0] - x)))
        return evaluated

    prefix, wanted = saved(tmp_path, build)
    assert settled(prefix) == (wanted, [])
    assert settled(prefix, network="encoder") == (wanted[1:], [])


def test_a_clip_that_only_guards_a_logarithm_is_left_to_the_loss(tmp_path):
    def build():
        chances = tf.nn.softmax(networks.mlp(networks.fed("x", 8), "net", 3))
        networks.minimise(-networks.fed("y", 3) * tf.math.log(tf.clip_by_value(chances, 1e-10, 1)))
        return [chances]

    prefix, wanted = saved(tmp_path, build)
    assert settled(prefix) == (wanted, [])


def test_a_tower_on_half_the_batch_is_fed_directly(tmp_path):
    prefix, (logits, _) = saved(tmp_path, more_networks.towers_on_one_batch)
    model = tfzoo.load(convert(prefix, tmp_path, outputs=[]))
    expected = run(lambda: networks.mlp(tf.constant(ROWS), "net", 3), {})
    np.testing.assert_allclose(model({"split:0": ROWS})[logits], expected, atol=1e-6)


def test_a_wrong_network_is_refused_with_the_right_ones(tmp_path):
    prefix, _ = saved(tmp_path, networks.actor_and_critic)
    with pytest.raises(TfzooError, match=r"no network 'player'\. It has actor, critic\."):
        settled(prefix, network="player")
    with pytest.raises(TfzooError, match="Set only one"):
        settled(prefix, network="actor", outputs=["Softmax"])


def test_strict_fails_on_several_networks(tmp_path):
    prefix, _ = saved(tmp_path, networks.both_directions)
    with pytest.raises(TfzooError, match="several networks"):
        convert(prefix, tmp_path, outputs=[], strict=True)
    result = convert(prefix, tmp_path, outputs=[], model={"network": "to_a"}, strict=True)
    assert result.manifest["doubts"] == []


def test_a_decoder_is_fed_its_code(tmp_path):
    prefix, wanted = saved(tmp_path, networks.variational_autoencoder)
    (code,), (picture,) = wanted["encoder"], wanted["decoder"]
    model = tfzoo.load(convert(prefix, tmp_path, outputs=[], model={"network": "decoder"}))
    assert [port.tensor for port in model.inputs] == [code]
    feeds = {code: ROWS[:, :2]}
    expected = run(lambda: networks.variational_autoencoder()["decoder"][0], feeds)
    np.testing.assert_allclose(model(feeds)[picture], expected, atol=1e-6)


def test_data_in_the_graph_gives_way_to_an_input(tmp_path):
    prefix, (logits,) = saved(tmp_path, networks.data_in_the_graph)
    model = tfzoo.load(convert(prefix, tmp_path, outputs=[]))
    expected = run(lambda: networks.mlp(tf.constant(ROWS), "net", 3), {})
    np.testing.assert_allclose(model({"rows:0": ROWS})[logits], expected, atol=1e-6)


def test_a_result_with_no_inputs_is_an_error_that_names_the_cure(tmp_path):
    prefix, outputs = saved(tmp_path, networks.data_in_the_graph)
    with pytest.raises(TfzooError, match=r"depend on no input.*model.inputs=\[\{tensor: rows\}\]"):
        convert(prefix, tmp_path, outputs=outputs)


@pytest.mark.parametrize("target", ["frozen_pb", "ir"])
def test_a_crfs_transitions_come_with_its_logits(tmp_path, target):
    prefix, (logits, transitions) = saved(tmp_path, networks.crf)
    feeds = {"x:0": np.tile(ROWS, (1, 5, 1))}
    outputs = tfzoo.load(convert(prefix, tmp_path, target, outputs=[]))(feeds)
    expected = run(networks.crf, feeds)
    np.testing.assert_allclose(outputs[logits], expected[0], atol=1e-5)
    np.testing.assert_allclose(outputs[transitions], expected[1], atol=1e-6)


def test_a_frozen_graph_with_no_known_layer_gives_its_ends(tmp_path):
    with legacy_graph() as graph:
        kernel = tf.cast(tf.constant(np.arange(24, dtype=np.uint8).reshape(8, 3)), tf.float32)
        tf.sigmoid(networks.fed("x", 8) @ (kernel / 24), "end")
    (tmp_path / "quantised.pb").write_bytes(graph.as_graph_def().SerializeToString())
    assert settled(tmp_path / "quantised.pb") == (["end:0"], [])
