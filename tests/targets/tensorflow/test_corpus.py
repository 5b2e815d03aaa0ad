"""The real checkpoints of no family, on the TensorFlow targets and under `inspect`."""

import math
import re

import pytest

import tfzoo
from tests.support.corpus import NO_FAMILY, Case, assert_matches
from tfzoo.api.inspection import inspect
from tfzoo.sources.checkpoint.locate import locate
from tfzoo.tf import tf

SLOW = {"ffn_fib25"}
NAMES = [pytest.param(n, marks=pytest.mark.slow if n in SLOW else ()) for n in NO_FAMILY]
# With no config, these ask a question. The first has three networks of equal rank. Only their
# authors' scripts show that the others keep batch statistics.
STOPS = {
    "mtcnn_all_in_one": "model.network=pnet",
    "pmgi_medical": "model.batch_norm=batch",
    "can24_tf012": "model.batch_norm=batch",
}


@pytest.fixture(scope="module")
def convert(checkpoint_of, tmp_path_factory):
    root = tmp_path_factory.mktemp("tensorflow")

    def run(name, target, model, **options):
        return tfzoo.convert(
            checkpoint=checkpoint_of(name),
            target=target,
            model=model,
            out=root / name / target,
            cache=root / "cache",
            benchmark={"enabled": False},
            **options,
        )

    return run


@pytest.mark.parametrize(
    "target", ["frozen_pb", pytest.param("saved_model", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("name", NAMES)
def test_it_matches(convert, name, target):
    case = Case(name)
    result = convert(name, target, case.model())
    assert result.manifest["verify"]["verdict"] == "passed"
    assert_matches(tfzoo.load(result)(case.inputs()), case.expected(), 0.002)


@pytest.mark.parametrize("name", [n for n in NAMES if n.values[0] not in STOPS])
def test_with_no_config_it_is_right(convert, name):
    case = Case(name)
    outputs = tfzoo.load(convert(name, "frozen_pb", {}, verify={"enabled": False}))(case.inputs())
    expected = {key: value for key, value in case.expected().items() if key in outputs}
    assert expected
    assert_matches(outputs, expected, 0.002)


@pytest.mark.parametrize("name", sorted(STOPS))
def test_with_no_config_it_stops(convert, name):
    with pytest.raises(tfzoo.TfzooError, match=STOPS[name]):
        convert(name, "frozen_pb", {})


@pytest.mark.parametrize("name", NO_FAMILY)
def test_inspect_has_a_right_output_among_its_first_three(checkpoint_of, name):
    ranked = inspect(locate(checkpoint_of(name))).outputs
    assert {output.tensor for output in ranked[:3]} & {*Case(name).spec["outputs"]}


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("od_mask_rcnn_inception_v2_tf114", r"(First|Second)Stage.*|Conv/.*"),
        ("openseq2seq_wavenet", r"ForwardPass/.*"),
        ("openseq2seq_transformer_toy", r"ForwardPass/.*"),
    ],
)
def test_parameters_agree_with_tensorflows_reader(checkpoint_of, name, weights):
    prefix = checkpoint_of(name)
    listed = tf.train.list_variables(str(prefix))
    expected = sum(math.prod(shape) for key, shape in listed if re.fullmatch(weights, key))
    assert inspect(locate(prefix)).parameters == expected


def test_parameters_of_a_frozen_graph_are_its_former_variables(checkpoint_of):
    source = locate(checkpoint_of("od_ssdlite_pedestrian_frozen"))
    nodes = tf.compat.v1.GraphDef.FromString(source.graph.read_bytes()).node
    former = re.compile(r"weights|biases|gamma|beta|moving_mean|moving_variance")
    constants = [node for node in nodes if node.op == "Const" and former.search(node.name)]
    expected = sum(tf.make_ndarray(node.attr["value"].tensor).size for node in constants)
    assert inspect(source).parameters == expected
