"""OpenSeq2Seq's models without CTC, teacher-forced decoders, and a TPU's training graph."""

import numpy as np
import pytest

from tests.support import samples, twins
from tests.support.corpus import SHARED, Case, assert_matches
from tests.support.twins import v1, weight
from tfzoo import load
from tfzoo.tf import tf

WORDS = 20
IDS = np.random.default_rng(0).integers(WORDS, size=(3, 5), dtype=np.int32)


def batch(*shapes):
    dtypes = tuple(tf.int32 if len(shape) < 3 else tf.float32 for shape in shapes)
    return v1.data.Iterator.from_structure(dtypes, tuple(map(tf.TensorShape, shapes))).get_next()


def embed(ids, name):
    return tf.gather(weight(name, (WORDS, 4)), ids)


def head(states, name="logits"):
    return tf.identity(tf.tanh(states) @ weight("head", (4, WORDS)), name)


def score(logits, labels):
    with tf.name_scope("Loss"):
        tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def commands():
    x, labels = batch([4, 6, 1, 4], [4])
    with tf.name_scope("ForwardPass"):
        score(head(tf.reduce_mean(x, [1, 2])), labels)


def language_model():
    x, labels = batch([4, 5], [4, 5])
    with tf.name_scope("ForwardPass"):
        score(head(embed(x, "words")), labels)


def translator():
    x, target = batch([None, None], [None, None])
    with tf.name_scope("ForwardPass"):
        context = tf.reduce_mean(embed(x, "source"), 1, keepdims=True)
        score(head(context + embed(tf.minimum(target[:, :-1], WORDS - 1), "target")), target[:, 1:])


def synthesiser():
    x, frames = batch([4, None], [4, None, WORDS])
    with tf.name_scope("ForwardPass"):
        before = tf.pad(frames, [[0, 0], [1, 0], [0, 0]])[:, :-1] @ weight("in", (WORDS, 4))
        made = head(before + tf.reduce_mean(embed(x, "letters"), 1, keepdims=True))
        with tf.name_scope("Loss"):
            tf.reduce_mean(tf.square(made - frames))


def convert(prefix, *words):
    return samples.convert("openseq2seq", "frozen_pb", f"checkpoint={prefix}", *words)


@pytest.mark.parametrize(
    ("build", "is_forced"),
    [(commands, False), (language_model, False), (translator, True), (synthesiser, True)],
)
def test_the_outputs_are_what_the_loss_reads(build, is_forced, tmp_path):
    manifest = convert(twins.save(tmp_path, build), f"strict={not is_forced}").manifest
    assert [port["tensor"] for port in manifest["outputs"]] == ["ForwardPass/logits:0"]
    assert {port["shape"][0] for port in manifest["inputs"]} == {-1}
    assert manifest["verify"]["verdict"] == "passed"
    doubts = [(doubt["kind"], "model.graph" in doubt["cure"]) for doubt in manifest["doubts"]]
    assert doubts == [("teacher_forcing", True)] * is_forced


def test_an_inference_graph_gives_the_decoded_symbols(tmp_path):
    def decode():
        (x,) = batch([None, None])
        with tf.name_scope("ForwardPass"):
            beams = tf.math.top_k(head(embed(x, "source")), 2).indices
            tf.reduce_max(beams, name="loose_end")
            return tf.transpose(beams, [0, 2, 1])[:, 0]

    prefix = twins.save(tmp_path / "train", translator)
    twins.save(tmp_path / "infer", decode)
    result = convert(prefix, f"model.graph={tmp_path}/infer/model.ckpt.meta")
    (symbols,) = load(result)(IDS).values()
    np.testing.assert_array_equal(symbols, twins.run(decode, {"IteratorGetNext:0": IDS}))
    assert result.manifest["doubts"] == []


@pytest.mark.parametrize(("words", "is_random"), [([], True), (["model.keep_random=[]"], False)])
def test_tacotrons_inference_graph_keeps_its_dropout(words, is_random, tmp_path):
    def speak():
        (x,) = batch([None, None])
        with tf.name_scope("ForwardPass/tacotron_2_decoder/"):
            frames = head(tf.nn.dropout(embed(x, "letters"), 0.5))
            tf.add(frames, tf.tanh(frames), "add")

    result = convert(twins.save(tmp_path, speak), *words, f"strict={not is_random}")
    model = load(result)
    (first,), (second,) = model(IDS).values(), model(IDS).values()
    assert (first != second).any() == is_random
    assert model.processing is None


def test_a_sampled_softmax_gets_its_full_logits(tmp_path):
    def build(training):
        x, labels = batch([None, 5], [None, 5])
        with tf.name_scope("ForwardPass"):
            kernel, bias = weight("kernel", (4, WORDS)), weight("bias", (WORDS,))
            tf.nn.bias_add(tf.zeros([1, 4]) @ kernel, bias)  # the trainer builds its layer so
            states = tf.tanh(embed(x, "words"))
            if not training:
                return states @ kernel + bias
            with tf.name_scope("Loss"):
                flat = tf.reshape(tf.cast(labels, tf.int64), [-1, 1]), tf.reshape(states, [-1, 4])
                tf.nn.sampled_softmax_loss(tf.transpose(kernel), bias, *flat, 4, WORDS)

    (logits,) = load(convert(twins.save(tmp_path, lambda: build(True))))(IDS).values()
    expected = twins.run(lambda: build(False), {"IteratorGetNext:0": IDS})
    np.testing.assert_allclose(logits, expected, 1e-5, 1e-6)


def ids(name):
    return v1.placeholder(tf.int32, [None, 5], name)


@pytest.mark.parametrize(
    ("second_table", "named", "kinds"),
    [
        (WORDS, [], ["teacher_forcing"]),
        (WORDS, [{"tensor": "a"}, {"tensor": "b"}], []),
        (2, [], []),
    ],
    ids=["a decoder's own input", "named by the user", "words and their segments"],
)
def test_teacher_forcing_in_any_checkpoint(second_table, named, kinds, tmp_path):
    def build():
        second = tf.gather(weight("second", (second_table, 4)), ids("b"))
        return head(embed(ids("a"), "first") + second)

    frozen = twins.frozen(twins.save(tmp_path, build), inputs=named)
    assert [doubt.kind for doubt in frozen.doubts] == kinds


def one_hot_decoder(width=WORDS):
    source, target = (v1.placeholder(tf.float32, [None, 5, size]) for size in (30, width))
    context = tf.reduce_mean(source @ weight("source", (30, 4)), 1, keepdims=True)
    return tf.nn.softmax(head(context + target @ weight("target", (width, 4))))


def unrolled_decoder(is_forced=True):
    source, *steps = (v1.placeholder(tf.int32, [None]) for _ in range(5))
    table, kernel = weight("table", (WORDS, 4)), weight("head", (4, WORDS))
    state, scores, symbols = embed(source, "source"), [], steps[0]
    for label in steps[1:]:
        state = tf.tanh(state + tf.gather(table, symbols))
        scores.append(state @ kernel)
        score(scores[-1], label)
        symbols = label if is_forced else tf.argmax(scores[-1], 1)
    return tf.stack(scores)


@pytest.mark.parametrize(
    ("build", "is_forced"),
    [
        (one_hot_decoder, True),
        (lambda: one_hot_decoder(WORDS + 1), False),
        (unrolled_decoder, True),
        (lambda: unrolled_decoder(is_forced=False), False),
    ],
    ids=["one-hot", "two kinds of features", "an input a step", "reads its own symbols"],
)
def test_teacher_forcing_in_other_forms(build, is_forced, tmp_path):
    frozen = twins.frozen(twins.save(tmp_path, build))
    assert [doubt.kind for doubt in frozen.doubts] == ["teacher_forcing"] * is_forced


def test_a_model_is_lifted_out_of_a_tpus_training_loop(tmp_path):
    def build():
        kernel = weight("kernel", (4, 3))
        marker = tf.no_op("marker")

        def step(count, _):
            x = v1.placeholder(tf.float32, [2, 4], "infeed")
            return count + 1, tf.reduce_sum(tf.identity(2 * (x @ kernel), "logits"))

        with tf.control_dependencies([marker]):
            v1.while_loop(lambda count, _: count < 9, step, [0, 0.0], name="loop")

    def for_a_tpu(_, nodes):  # a session cannot save a graph with these ops
        nodes["marker"].op, nodes["loop/infeed"].op = "TPUReplicateMetadata", "InfeedDequeue"
        nodes["marker"].attr["num_replicas"].i = 2

    prefix = twins.edited(twins.save(tmp_path, build, resources=True), for_a_tpu)
    frozen = twins.frozen(prefix, outputs=["loop/logits"])
    x = twins.X[0, :2, :4, 0]
    actual = twins.run_graph(frozen.graph, ["loop/logits:0"], {frozen.inputs[0].tensor: x})
    expected = twins.run(lambda: 2 * (x @ weight("kernel", (4, 3))), {})
    np.testing.assert_allclose(actual["loop/logits:0"], expected, 1e-5)


def test_bert_from_a_tpu_equals_its_inference_graph(tmp_path):
    case = Case("bert_tpu", SHARED / "faults")
    result = twins.convert(case.checkpoint(tmp_path), tmp_path, model=case.model())
    assert_matches(load(result)(case.inputs()), case.expected(), 1e-4)
