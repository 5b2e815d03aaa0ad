"""Each answer to a doubt, pasted as it is printed, ends the doubt. The idioms test their own."""

import pytest

from tests.passes.idioms.normalisations import in_place, variables
from tests.passes.idioms.suite import data, dense, dropout, hidden, scalar
from tests.support import networks
from tests.support.twins import convert, frozen, pasted, save, tf, v1, weight
from tfzoo.compose.composer import Composer
from tfzoo.graph import op_kinds


def memory():
    h, rows = hidden(), weight("memory", (8, 6), trainable=False)
    with tf.control_dependencies([v1.scatter_update(rows, [0, 1, 2, 3], h)]):
        return tf.matmul(h, rows, transpose_b=True)


def averaged_weights():
    result = hidden()
    tf.train.ExponentialMovingAverage(0.9).apply(v1.trainable_variables())
    return result


def translator():
    source, target = data("words"), v1.placeholder(tf.int32, (None, 3), "target")
    table = weight("table", (9, 6))
    logits = dense(tf.gather(table, source) + tf.gather(table, target), "last", 9)
    tf.nn.sparse_softmax_cross_entropy_with_logits(target, logits)
    return logits


def two_switches():
    h = hidden()
    for name in ("first", "second"):
        h += tf.cast(v1.get_variable(name, initializer=True), tf.float32) * dense(
            h, f"{name}_block"
        )
    return h


@pytest.mark.parametrize(
    ("build", "kind"),
    [(memory, "state"), (averaged_weights, "weights"), (translator, "teacher_forcing")],
)
def test_each_answer_ends_the_doubt(tmp_path, build, kind):
    prefix = save(tmp_path, build)
    (doubt,) = frozen(prefix, family="any").doubts
    assert doubt.kind == kind
    assert doubt.alternatives
    for alternative in doubt.alternatives:
        assert frozen(prefix, family="any", **pasted(alternative)).doubts == []


def test_an_answer_keeps_the_earlier_ones(tmp_path):
    prefix = save(tmp_path, two_switches)
    first, _ = frozen(prefix).doubts
    (second,) = frozen(prefix, **pasted(first.alternatives[1])).doubts
    assert frozen(prefix, **pasted(second.alternatives[0])).doubts == []


def test_each_answer_about_a_vaes_draws_gives_a_result(tmp_path):
    prefix = save(tmp_path, lambda: networks.variational_autoencoder()["vae"][0])
    (doubt,) = frozen(prefix).doubts
    assert len(doubt.alternatives) == 3
    for alternative in doubt.alternatives:
        result = convert(prefix, tmp_path, "frozen_pb", *alternative.settings)
        assert result.manifest["doubts"] == []


def test_a_flag_left_at_training_for_its_batch_norms_raises_no_doubt_about_its_dropout(tmp_path):
    def build():
        h = hidden()
        moving = variables(h)
        return tf.cond(
            scalar("training", tf.bool),
            lambda: dropout(in_place(h, moving, True)),
            lambda: in_place(h, moving, False),
        )

    model = frozen(save(tmp_path, build), batch_norm="batch")
    assert model.doubts == []
    assert not model.graph.of_op(op_kinds.RANDOM)


def test_a_family_settles_only_its_own_idiom(tmp_path):
    def build():
        h = hidden()
        block = dense(h, "block")
        h = tf.cond(tf.random.uniform([]) < 0.2, lambda: h, lambda: h + block)
        return h * tf.floor(0.5 + tf.random.uniform([6]))

    scaling = Composer().compose(["model=openseq2seq"]).config.model.drop_scaling
    (doubt,) = frozen(save(tmp_path, build), drop_scaling=scaling).doubts
    assert "drops values" in doubt.text
