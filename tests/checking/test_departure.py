"""A failed verification names the layer at fault, and keeps the evidence."""

import json

import numpy as np
import pytest

import tfzoo
from tests.support import emulated
from tests.support.graphs import needs_toolchain
from tests.support.twins import conv, convert, frozen, image, save, tf
from tfzoo.checking.departure import Limit, first_departure
from tfzoo.lowering.myriad import faults
from tfzoo.passes import order
from tfzoo.passes.base import Pass, Phase
from tfzoo.targets.myriad import blobs, writer
from tfzoo_runtime.errors import VerificationError


def network():
    trunk = tf.nn.relu(conv(image(), "first"), name="trunk")
    left = tf.tanh(conv(trunk, "left"), name="left_end")
    right = tf.sigmoid(conv(trunk, "right"), name="right_end")
    return conv(tf.add(left, right, name="joined"), "last")


@pytest.fixture
def change_op(monkeypatch):
    """Makes a node another op after the reference is taken, as a faulty rewrite would."""

    def arrange(choose, op):
        @Pass.define("fault", Phase.TIDYING, exact=True)
        def fault(draft, report):
            node = choose(draft.graph)
            draft.graph.become(node, op, node.inputs, T=node.attr("T"))

        monkeypatch.setattr(order, "PASSES", (*order.PASSES, fault))

    return arrange


def verify_section(folder):
    return json.loads((folder / "out/manifest.json").read_text())["verify"]


@pytest.mark.parametrize("target", ["frozen_pb", "saved_model", "ir", "ir_myriad"])
def test_the_first_wrong_tensor_is_named(target, change_op, tmp_path):
    change_op(lambda graph: graph["right_end"], "Tanh")
    with pytest.raises(VerificationError, match=r"departs from the source at right_end:0 \(Sigm"):
        convert(save(tmp_path, network), tmp_path, target, "target.compile=false")
    departure = verify_section(tmp_path)["departure"]
    assert departure["before"] == "Conv2D_2:0"  # the right branch's
    assert departure["error_before"] < 0.002 < 0.1 < departure["error"]


def test_the_evidence_shows_the_fault_again(change_op, tmp_path):
    change_op(lambda graph: graph["trunk"], "Abs")
    with pytest.raises(VerificationError) as failure:
        convert(save(tmp_path, network), tmp_path)
    [evidence] = tmp_path.glob("cache/*/evidence/*/files")
    assert str(evidence) in str(failure.value)
    inputs, source, result = (
        np.load(evidence / f"{n}.npz") for n in ("inputs", "source", "result")
    )
    np.testing.assert_array_equal(tfzoo.load(evidence / "result")(inputs)["y:0"], result["y:0"])
    assert (source["trunk:0"] == 0).any()
    assert (result["trunk:0"] > 0).all()


def test_a_node_of_several_outputs_may_be_no_place_to_cut(tmp_path):
    model = frozen(save(tmp_path, lambda: tf.add_n(tf.unstack(conv(image(), "only"), axis=3))))
    assert first_departure(model, model.output_names, lambda tensor: None, 0.001, Limit(60)) is None


def test_without_time_to_search_the_evidence_is_still_kept(change_op, tmp_path):
    change_op(lambda graph: graph["trunk"], "Abs")
    with pytest.raises(VerificationError, match=r"(?s)y:0 is off by.*ran out of time"):
        convert(save(tmp_path, network), tmp_path, "frozen_pb", "verify.search_seconds=0")
    section = verify_section(tmp_path)
    assert (section["departure"], section["search_ran_out"]) == (None, True)
    assert list(tmp_path.glob("cache/*/evidence/*/files/inputs.npz"))


@needs_toolchain
def test_a_fault_of_the_blob_alone_is_traced_to_its_layer(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "PASSES", [p for p in writer.PASSES if p not in faults.PASSES])
    monkeypatch.setattr(blobs, "_MOST_BLAMED", 0)
    with pytest.raises(VerificationError, match=r"departs from the source at \S+ \(AvgPool\)"):
        emulated.convert(emulated.padded_average, tmp_path)


@pytest.mark.parametrize("target", ["ir", pytest.param("oak", marks=pytest.mark.slow)])
def test_a_detectors_layer_is_named(target, change_op, tmp_path):
    changed = []

    def second_activation(graph):
        changed.append(graph.of_op(("Relu", "Relu6"))[1])
        return changed[0]

    change_op(second_activation, "Neg")
    with pytest.raises(VerificationError):
        tfzoo.convert(model="ssd", target=target, out=tmp_path / "out", cache=tmp_path / "cache")
    assert verify_section(tmp_path)["departure"]["tensor"] == f"{changed[0].name}:0"
