"""What every pass can rely on and must leave behind: a whole graph, origins and reasons."""

import json
import re
from dataclasses import FrozenInstanceError
from pathlib import Path

import numpy as np
import pytest

from tests.support import layers
from tests.support.twins import X, conv, convert, edited, frozen, image, save, tf, v1, weight
from tfzoo import TfzooError
from tfzoo.graph.provenance import counterpart, source_tensors
from tfzoo.passes import order
from tfzoo.passes.base import Pass, Phase
from tfzoo.passes.conversion import BrokenGraph
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.fix import Declined, Fix
from tfzoo.sources.checkpoint.graph_file import read_meta_graph
from tfzoo.tf import run_graph

ROOT = Path(__file__).parents[2]


@pytest.fixture
def add_pass(monkeypatch):
    def add(rewrite, phase=Phase.INFERENCE, exact=True):
        monkeypatch.setattr(order, "PASSES", (*order.PASSES, Pass("toy", phase, exact, rewrite)))

    return add


def network():
    return tf.nn.relu(conv(image()), "relu")


def normalised(x):
    statistics = [weight(name, [3], 0.5, 1) for name in ("scale", "offset", "mean", "variance")]
    return v1.nn.fused_batch_norm(x, *statistics, is_training=False, name="norm")[0]


@pytest.mark.parametrize("exact", [True, False])
def test_a_fix_has_the_name_and_the_exactness_of_its_pass(tmp_path, add_pass, exact):
    add_pass(lambda draft, report: report.fixed([draft.graph["relu"]], "seen"), exact=exact)
    assert Fix("toy", ["relu"], not exact, "seen") in frozen(save(tmp_path, network)).fixes


def test_an_inexact_pass_cannot_follow_the_reference():
    with pytest.raises(ValueError, match="must be exact"):
        Pass("toy", Phase.TIDYING, False, lambda draft, report: None)


def test_a_pass_cannot_write_to_the_draft(tmp_path, add_pass):
    add_pass(lambda draft, report: setattr(draft, "outputs", []))
    with pytest.raises(FrozenInstanceError):
        frozen(save(tmp_path, network))


def test_the_passes_are_listed_phase_by_phase_under_names_of_their_own():
    phases = [each.phase.value for each in order.PASSES]
    assert phases == sorted(phases)
    assert len({each.name for each in order.PASSES}) == len(order.PASSES)


def test_the_manual_lists_every_pass_and_fix():
    source = "".join(p.read_text() for p in (ROOT / "pipelines/tfzoo/passes").rglob("*.py"))
    calls = re.findall(r"report\.fixed\(.*?\)\n", source, re.DOTALL)
    renamed = {name for call in calls for name in re.findall(r'name="(\w+)"', call)}
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/manifest.md").read_text()))
    assert renamed
    assert renamed | {each.name for each in order.PASSES if isinstance(each, Pass)} <= listed


def test_a_pass_says_why_it_declined(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TFZOO_DEBUG", "1")
    model = frozen(save(tmp_path, lambda: normalised(network())))
    reason = "it does not follow a layer with constant weights"
    assert model.declined == [Declined("fold_batch_norm", "norm", reason)]
    assert f"fold_batch_norm left norm alone: {reason}" in capsys.readouterr().err


BREAKAGES = {
    "too few inputs": lambda graph, relu: graph.connect(relu, []),
    "but wrong:0 is int32": lambda graph, relu: graph.connect(
        relu, [graph.constant("wrong", 1, np.int32)]
    ),
    "cycle": lambda graph, relu: graph.connect(relu, [graph.tensor("y")]),
    "not among its readers": lambda graph, relu: setattr(relu, "inputs", (graph.tensor("x"),)),
}


@pytest.mark.parametrize("flaw", BREAKAGES)
def test_debugging_names_the_pass_that_broke_the_graph(tmp_path, monkeypatch, add_pass, flaw):
    monkeypatch.setenv("TFZOO_DEBUG", "1")
    add_pass(lambda draft, report: BREAKAGES[flaw](draft.graph, draft.graph["relu"]))
    with pytest.raises(BrokenGraph, match=f"The pass toy broke the graph: .*{flaw}"):
        frozen(save(tmp_path, network))


def test_a_bug_in_a_pass_is_reported_as_tfzoos_own(tmp_path, add_pass):
    add_pass(lambda draft, report: {}["missing"])
    with pytest.raises(TfzooError, match="did not expect this KeyError") as raised:
        convert(save(tmp_path, network), tmp_path)
    assert "damaged" not in str(raised.value)
    traceback = json.loads((tmp_path / "out/manifest.json").read_text())["traceback"]
    assert "conversion.py" in traceback
    assert "in the pass toy" in traceback


DAMAGES = {
    "lacks the attribute strides": lambda node: node.attr.__delitem__("strides"),
    "strides that is no list": lambda node: setattr(node.attr["strides"], "i", 1),
    "too few inputs": lambda node: node.input.pop(),
    "a port that Placeholder does not have": lambda node: node.input.__setitem__(0, "x:1"),
    "takes int32 as its input": lambda node: setattr(node.attr["T"], "type", 3),
}


@pytest.mark.parametrize("flaw", DAMAGES)
def test_a_malformed_node_is_refused_by_name(tmp_path, flaw):
    prefix = edited(save(tmp_path, network), lambda _, nodes: DAMAGES[flaw](nodes["Conv2D"]))
    with pytest.raises(TfzooError, match=rf"damaged: Conv2D \(Conv2D\) .*{flaw}"):
        frozen(prefix)


def test_a_folded_layer_is_traced_to_its_batch_norm_through_the_cache(tmp_path):
    frozen(save(tmp_path, lambda: normalised(conv(image())))).save(tmp_path / "entry")
    model = FrozenModel.open(tmp_path / "entry")
    layer, weights, norm = map(model.graph.tensor, ("Conv2D", "norm/weights", "norm"))
    assert source_tensors(layer) == source_tensors(weights) == ("norm:0",)
    assert (counterpart(layer), counterpart(weights), counterpart(norm)) == (None, None, "norm:0")
    assert weights.node.origin.passes == ("fold_batch_norm",)
    assert counterpart(model.reference.tensor("Conv2D")) == "Conv2D:0"


def test_a_tensor_has_the_value_of_its_counterpart(tmp_path):
    model = frozen(save(tmp_path, lambda: tf.nn.relu(normalised(conv(image())))))
    pairs = {str(n.out()): name for n in model.graph if (name := counterpart(n.out()))}
    result = run_graph(model.graph, list(pairs), {"x:0": X})
    source = run_graph(model.reference, list(pairs.values()), {"x:0": X})
    assert {"norm:0", "Relu:0"} <= pairs.keys()
    for name, source_name in pairs.items():
        np.testing.assert_allclose(result[name], source[source_name], atol=1e-5)


@pytest.mark.parametrize("functional", [False, True])
def test_every_node_is_traced_to_tensors_of_the_source(tmp_path, monkeypatch, functional):
    def build():
        x = conv(image((4, 6, 6, 3)))
        for index, name in enumerate(["fused, behind a flag", "decomposed", "in a loop"]):
            x = layers.ALL[name](x, f"layer{index}", True)
        return tf.reshape(x, [4, -1])

    monkeypatch.setenv("TFZOO_DEBUG", "1")
    prefix = save(tmp_path, build, resources=functional, functional=functional)
    saved = read_meta_graph(Path(f"{prefix}.meta")).graph_def.node
    own = {node.name for node in saved}
    # A function's nodes are the source's too, under the name of the node that calls it.
    calls = tuple(f"{n.name}/" for n in saved if any(a.HasField("func") for a in n.attr.values()))
    graph = frozen(prefix, inputs=[{"tensor": "x", "shape": [2, 6, 6, 3]}]).graph
    assert any(node.name not in own for node in graph)
    for node in graph:
        sources = {name.rpartition(":")[0] for name in source_tensors(node.out())}
        assert sources, node
        assert all(name in own or name.startswith(calls) for name in sources), node


def test_the_config_stays_as_the_user_gave_it(tmp_path, add_pass):
    def build():
        heat = v1.placeholder_with_default(2.0, [], "heat")
        return tf.exp(network()) * tf.random.normal([3]) / heat

    seen = []
    add_pass(lambda draft, report: seen.append(draft.config), Phase.TIDYING)
    assert len(frozen(save(tmp_path, build), sampling="input").inputs) == 3
    assert seen[0].inputs == []
