import numpy as np
import pytest

import tfzoo
from scripts.samples import ugatit
from scripts.samples.tf1 import legacy_graph, save, v1
from tests.support import samples
from tfzoo.tf import tf

IMAGE = np.random.default_rng(0).uniform(-1, 1, (1, 32, 32, 3)).astype(np.float32)


def twin(domain):
    def build():
        return ugatit.generator(tf.constant(IMAGE), domain, ugatit.Size()), {}

    return samples.run_twin("ugatit", build)


@pytest.mark.parametrize("target", samples.TARGETS)
def test_the_sample_matches_its_generator(target):
    result = samples.converted("ugatit", target)
    actual = tfzoo.load(result)({"IteratorGetNext:0": IMAGE})["generator_B/Tanh:0"]

    assert result.manifest["verify"]["verdict"] == "passed"
    assert samples.error(actual, twin("B")) < (0.02 if target == "ir_myriad" else 1e-4)


def test_one_key_turns_the_direction():
    model = tfzoo.load(samples.convert("ugatit", "frozen_pb", "model.direction=b2a"))
    actual = model({"IteratorGetNext_1:0": IMAGE})["generator_A/Tanh:0"]

    assert samples.error(actual, twin("A")) < 1e-4
    assert samples.error(actual, twin("B")) > 0.1


def test_an_unknown_direction_is_refused():
    with pytest.raises(tfzoo.TfzooError, match="sideways"):
        samples.convert("ugatit", "frozen_pb", "model.direction=sideways")


def test_nothing_of_training_is_left():
    graph_def = samples.frozen_graph(samples.converted("ugatit", "frozen_pb"))
    content = graph_def.SerializeToString()

    assert [node.name for node in graph_def.node if node.op == "Placeholder"] == ["IteratorGetNext"]
    assert not graph_def.library.function
    for trace in (b"discriminator", b"Adam", b"generator_A", b"0001.jpg"):
        assert trace not in content


def test_a_light_test_graph(tmp_path):
    with legacy_graph(), v1.Session() as session:
        x = v1.placeholder(tf.float32, IMAGE.shape, "test_domain_A")
        made = ugatit.generator(x, "B", ugatit.Size(light=True))
        session.run(v1.global_variables_initializer())
        expected = session.run(made, {x: IMAGE})
        save(session, tmp_path / "UGATIT_light.model-1")

    model = tfzoo.load(samples.convert("ugatit", "frozen_pb", f"checkpoint={tmp_path}"))
    assert samples.error(model({x.name: IMAGE})[made.name], expected) < 1e-4
