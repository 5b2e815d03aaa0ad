"""The weights that are converted are those that the user means, or a doubt says otherwise."""

import shutil

import numpy as np
import pytest

import tfzoo
from tests.support.questions import answers_in
from tests.support.twins import X, conv, convert, image, legacy_graph, run, save, tf, v1, weight
from tfzoo import TfzooError, load
from tfzoo.sources.checkpoint.locate import locate

QUICK = "verify.enabled=false"


def layers(x, gain):
    x = conv(x, "first") * weight("gain", [3], gain, gain + 0.1)
    return conv(tf.nn.relu(x), "last") + weight("bias", [3], gain, gain + 0.1)


def network(gain):
    """Each gain stands for the weights of another step."""
    return lambda: layers(image(), gain)


def assert_has_weights(result, build):
    np.testing.assert_allclose(load(result)({"x": X})["y:0"], run(build), atol=1e-5)


def doubts_of(result):
    return [doubt["kind"] for doubt in result.manifest["doubts"]]


def write_frozen(file, build, edit=lambda graph_def: None, resources=False):
    with legacy_graph(resources=resources) as graph, v1.Session() as session:
        tf.identity(build(), "y")
        session.run(v1.global_variables_initializer())
        flat = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["y"])
    edit(flat)
    tf.io.write_graph(flat, str(file.parent), file.name, as_text=file.suffix == ".pbtxt")
    return file


def touch(folder, *stems, state=None):
    for stem in stems:
        for ending in (".index", ".meta", ".data-00000-of-00001"):
            (folder / f"{stem}{ending}").write_bytes(b"x")
    if state is not None:
        (folder / "checkpoint").write_bytes(state.encode() if isinstance(state, str) else state)


@pytest.mark.parametrize(
    ("target", "inner"),
    [("saved_model", "."), ("frozen_pb", "."), ("frozen_pb", "runs/1"), ("saved_model", "../run")],
)
def test_a_result_among_the_checkpoints_is_not_taken_for_one(tmp_path, target, inner):
    folder = tmp_path / "out" / inner
    given = tmp_path if inner == "../run" else tmp_path / "out"
    settings = [QUICK, *(["target.variables=true"] if target == "saved_model" else [])]
    for step in (1, 2):
        save(folder.resolve(), network(step), f"model.ckpt-{step}")
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        result = convert(given, tmp_path, target, *settings)
    assert_has_weights(result, network(2))
    assert doubts_of(result) == []


def test_a_result_alone_can_be_converted_again(tmp_path):
    first = convert(save(tmp_path / "run", network(1)), tmp_path, "frozen_pb", QUICK)
    assert_has_weights(convert(first.folder, tmp_path / "again", "frozen_pb", QUICK), network(1))


def test_the_checkpoint_file_wins_over_an_older_runs_higher_step(tmp_path, capsys):
    save(tmp_path / "run", network(1), "model.ckpt-1000")
    save(tmp_path / "run", network(2), "model.ckpt-200")
    result = convert(tmp_path / "run", tmp_path, "frozen_pb", QUICK, strict=False)
    assert_has_weights(result, network(2))
    assert "model.ckpt-200 (step 200)" in capsys.readouterr().out
    source = result.manifest["source"]
    assert (source["weights"], source["step"]) == ("model.ckpt-200", 200)
    assert "model.ckpt-1000 has a higher step" in result.manifest["doubts"][0]["text"]
    assert doubts_of(convert(tmp_path / "run/model.ckpt-200", tmp_path, "frozen_pb", QUICK)) == []


@pytest.mark.parametrize(
    "state",
    [
        'model_checkpoint_path: "/gone/mé-200"\nall_model_checkpoint_paths: "/gone/mé-1000"\n',
        '\ufeffmodel_checkpoint_path: "mé-200"\r\n',
        'model_checkpoint_path: "C:\\\\runs\\\\mé-200"',
        'model_checkpoint_path: "C:\\users\\mé-200"',
        'model_checkpoint_path: "runs/m\\303\\251-200"',
        "# model_checkpoint_path: 'mé-1000'\r  model_checkpoint_path : 'mé-200.index' # \"best\"",
    ],
)
def test_the_checkpoint_file_is_read_however_it_was_written(tmp_path, state):
    touch(tmp_path, "mé-200", "mé-1000", "more-mé-200", state=state)
    assert locate(tmp_path).weights == str(tmp_path / "mé-200")


@pytest.mark.parametrize(
    ("stems", "state", "taken", "doubt"),
    [
        (["m-99", "m-100"], None, "m-100", None),
        (["m-99", "m-100"], 'model_checkpoint_path: "m-100"', "m-100", None),
        (["m-99"], 'model_checkpoint_path: "m-100"', "m-99", None),
        (["best", "m-100"], 'model_checkpoint_path: "best"', "best", None),
        (["m-10", "m-1000"], 'model_checkpoint_path: "m-200"', "m-1000", "names 'm-200'"),
        (["best", "m-10"], 'model_checkpoint_path: "m-200"', "m-10", "names 'm-200'"),
        (["m-2", "m-9"], 'model_checkpoint_path: "m-2"'.encode("utf-16"), "m-9", "names nothing"),
    ],
)
def test_a_choice_that_the_folder_leaves_open_is_a_doubt(tmp_path, stems, state, taken, doubt):
    touch(tmp_path, *stems, state=state)
    source = locate(tmp_path)
    assert source.weights == str(tmp_path / taken)
    assert [doubt in each.text for each in source.doubts] == ([True] if doubt else [])


def test_a_last_step_that_lacks_its_data_is_a_doubt(tmp_path):
    touch(tmp_path, "m-1", "m-2")
    (tmp_path / "m-2.data-00000-of-00001").unlink()
    source = locate(tmp_path)
    assert (source.weights, len(source.doubts)) == (str(tmp_path / "m-1"), 1)


def test_a_step_without_weights_does_not_borrow_another_steps(tmp_path):
    touch(tmp_path, "m-100")
    (tmp_path / "m-100.meta").rename(tmp_path / "m-10.meta")
    assert locate(tmp_path / "m-10").weights is None


def test_a_saved_model_beside_checkpoints_is_a_doubt(tmp_path):
    touch(tmp_path, "m-1")
    (tmp_path / "saved_model.pb").write_bytes(b"x")
    assert [doubt.kind for doubt in locate(tmp_path).doubts] == ["checkpoint"]


def test_links_are_no_further_models_and_a_loop_is_named(tmp_path):
    (tmp_path / "run").mkdir()
    touch(tmp_path / "run", "m-1")
    for link, target in (("latest", "run"), ("here", "."), ("loop", "loop")):
        (tmp_path / link).symlink_to(target)
    assert locate(tmp_path).graph.samefile(tmp_path / "run/m-1.meta")
    with pytest.raises(OSError, match="symbolic links"):
        locate(tmp_path / "loop")


@pytest.mark.parametrize(("name", "resources"), [("old.pb", False), ("old.pbtxt", True)])
def test_a_frozen_graph_takes_the_checkpoints_weights(tmp_path, name, resources):
    graph = write_frozen(tmp_path / name, network(1), resources=resources)
    result = convert(save(tmp_path / "run", network(2)), tmp_path, model={"graph": graph})
    assert_has_weights(result, network(2))
    (fix,) = (fix for fix in result.manifest["fixes"] if fix["name"] == "new_weights")
    assert (len(fix["nodes"]), doubts_of(result)) == (4, [])


def test_beside_weights_a_frozen_graph_keeps_its_own_only_if_it_is_named(tmp_path):
    folder = save(tmp_path / "run", network(2)).parent
    (folder / "model.ckpt.meta").unlink()
    graph = write_frozen(folder / "old.pb", network(1))
    assert_has_weights(convert(folder, tmp_path, "frozen_pb", QUICK), network(2))
    assert_has_weights(convert(graph, tmp_path, "frozen_pb", QUICK), network(1))
    (folder / "model.ckpt.data-00000-of-00001").unlink()
    assert_has_weights(convert(folder, tmp_path, "frozen_pb", QUICK), network(1))


def test_the_scope_map_applies_to_a_frozen_graph(tmp_path):
    def scoped():
        x = image()
        with v1.variable_scope("new"):
            return layers(x, 2)

    prefix, graph = save(tmp_path / "run", scoped), write_frozen(tmp_path / "old.pb", network(1))
    with pytest.raises(TfzooError, match=r'lacks 4 .*checkpoint: "new/"'):
        convert(prefix, tmp_path, model={"graph": graph})
    model = {"graph": graph, "scope_map": [{"graph": "^", "checkpoint": "new/"}]}
    assert_has_weights(convert(prefix, tmp_path, "frozen_pb", QUICK, model=model), scoped)


def test_old_and_new_weights_are_never_mixed(tmp_path):
    def optimise(graph_def):
        (kernel,) = (node for node in graph_def.node if node.name == "last/kernel")
        (read,) = (node for node in graph_def.node if node.name == "last/kernel/read")
        kernel.name = read.input[0] = "folded"
        kernel.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(np.ones((3, 3, 3, 3), "f")))

    folder = save(tmp_path / "run", network(2)).parent
    graph = write_frozen(folder / "old.pb", network(1), optimise)
    with pytest.raises(TfzooError, match="folded seems to be made from last/kernel"):
        convert(folder, tmp_path, model={"graph": graph})
    (folder / "model.ckpt.meta").unlink()
    found = convert(folder, tmp_path, "frozen_pb", QUICK, strict=False)
    assert doubts_of(found) == ["checkpoint"]
    own = load(convert(graph, tmp_path / "own", "frozen_pb", QUICK))
    np.testing.assert_array_equal(load(found)({"x": X})["y:0"], own({"x": X})["y:0"])


def test_statistics_that_the_frozen_graph_has_no_place_for_are_a_doubt(tmp_path):
    prefix = save(tmp_path / "run", lambda: network(2)() - weight("norm/moving_mean", [3]))
    graph = write_frozen(tmp_path / "old.pb", network(1))
    result = convert(prefix, tmp_path, "frozen_pb", QUICK, model={"graph": graph}, strict=False)
    assert doubts_of(result) == ["checkpoint"]


def test_a_frozen_graph_is_no_checkpoint_for_another_graph(tmp_path):
    old, new = (write_frozen(tmp_path / f"{gain}.pb", network(gain)) for gain in (1, 2))
    with pytest.raises(TfzooError, match=r"no weights for model\.graph"):
        locate(new, old)


@pytest.mark.parametrize("packed", [False, True])
def test_each_answer_takes_its_own_weights(tmp_path, packed):
    save(tmp_path / "it's a run", network(1), "model.ckpt-1000")
    given = save(tmp_path / "it's a run", network(2), "model.ckpt-200").parent
    if packed:
        given = shutil.make_archive(tmp_path / "run", "zip", tmp_path, given.name)
    places = {"out": tmp_path / "out", "cache": tmp_path / "cache"}
    words = [f"checkpoint={given}", "model.outputs=[y]", "benchmark.enabled=false", QUICK]
    with pytest.raises(TfzooError) as stop:
        tfzoo.convert(words, **places)
    for gain, answer in zip((2, 1), answers_in(str(stop.value))["checkpoint"], strict=True):
        assert_has_weights(tfzoo.convert(words, answer, **places), network(gain))
