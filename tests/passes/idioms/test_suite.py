"""No idiom is silently wrong: each equals its twin, or raises a doubt whose cure works."""

import numpy as np
import pytest

from tests.passes.idioms import choices, masks, normalisations, switches  # noqa: F401
from tests.passes.idioms.suite import DATA, SUITE
from tests.support.corpus import SHARED
from tests.support.twins import frozen, legacy_graph, pasted, result_of, save, v1
from tfzoo.graph import op_kinds


def twins_result(idiom):
    with legacy_graph() as graph, v1.Session() as session:
        result = idiom.build(False)
        session.run(v1.global_variables_initializer())
        names = {f"{op.name}:0" for op in graph.get_operations()}
        return session.run(result, {k: v for k, v in (DATA | idiom.feeds).items() if k in names})


def result_with(model, idiom):
    given = DATA | idiom.feeds
    return result_of(model, {p.tensor: given[p.tensor] for p in model.inputs if p.tensor in given})


def equals(model, idiom, expected):
    result = result_with(model, idiom)
    return result.shape == expected.shape and np.allclose(result, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "style",
    [{}, pytest.param({"resources": True, "functional": True}, marks=pytest.mark.slow)],
    ids=["references", "resources and functions"],
)
@pytest.mark.parametrize("name", SUITE)
def test_it_is_right_or_doubted(tmp_path, name, style):
    idiom = SUITE[name]
    prefix, expected = save(tmp_path, lambda: idiom.build(True), **style), twins_result(idiom)
    assert np.ptp(expected) > 0
    model = frozen(prefix)
    kind = (style and idiom.doubt_with_resources) or idiom.doubt
    assert [doubt.kind for doubt in model.doubts] == ([kind] if kind else [])
    assert equals(model, idiom, expected) == idiom.guessed_right
    if idiom.cure:
        cured = frozen(prefix, **idiom.cure)
        assert not cured.doubts
        assert equals(cured, idiom, expected)
        assert all(f"model.{key}" in model.doubts[0].cure for key in idiom.cure)
    for doubt in model.doubts:
        answered = [frozen(prefix, **pasted(each)) for each in doubt.alternatives]
        assert [each.doubts for each in answered] == [[]] * len(answered)
        assert answered[0].inputs == model.inputs
        if not model.graph.of_op(op_kinds.RANDOM):
            assert equals(answered[0], idiom, result_with(model, idiom))
        assert frozen(prefix, family="any").doubts == model.doubts


@pytest.mark.parametrize(
    "folder", sorted(SHARED.glob("faults/idioms/*")), ids=lambda folder: folder.name
)
def test_an_idiom_saved_by_tensorflow_1_equals_its_twin(folder):
    model, given = frozen(folder / "m"), np.load(folder / "inputs.npz")
    result = result_of(model, {port.tensor: given[port.tensor] for port in model.inputs})
    np.testing.assert_allclose(result, np.load(folder / "expected.npz")["y:0"], atol=1e-5)
    unscaled = folder.name == "stochastic_depth_cond"
    assert [doubt.kind for doubt in model.doubts] == ["drop_scaling"] * unscaled
