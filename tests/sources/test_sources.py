"""A checkpoint, however it is pointed at or was stored."""

import shutil

import numpy as np
import pytest

from tests.support.twins import (
    X,
    conv,
    convert,
    fix_names,
    frozen,
    image,
    legacy_graph,
    result_of,
    run,
    save,
    tf,
    v1,
    weight,
)
from tfzoo import TfzooError, load
from tfzoo.sources.checkpoint.locate import locate
from tfzoo.sources.checkpoint.weights import open_weights


def network(scope=""):
    with v1.variable_scope(scope):
        return conv(tf.nn.relu(conv(image(), "first")), "last") + weight("bias", [3])


def assert_restores(path, **model):
    converted = frozen(path, **model)
    np.testing.assert_allclose(result_of(converted), run(network), atol=1e-6)
    return converted


@pytest.mark.parametrize(
    "given",
    [
        *(f"model.ckpt{end}" for end in ("", ".meta", ".index", ".data-00000-of-00001")),
        *("checkpoint", ".", ".."),
    ],
)
def test_any_file_or_folder_names_the_checkpoint(tmp_path, given):
    save(tmp_path / "run", network)
    assert_restores((tmp_path / "run" / given).resolve())


def test_two_models_and_no_way_to_choose_are_listed(tmp_path):
    save(tmp_path, network, "actor")
    save(tmp_path, network, "critic")
    (tmp_path / "checkpoint").unlink()
    with pytest.raises(TfzooError, match=r"several models: .*actor, .*critic"):
        locate(tmp_path)


def test_an_empty_stem(tmp_path):
    save(tmp_path, network)
    for path in tmp_path.glob("model.ckpt.*"):
        path.rename(tmp_path / path.name.removeprefix("model.ckpt"))
    assert_restores(tmp_path)


@pytest.mark.parametrize("target", ["frozen_pb", "saved_model", "ir"])
def test_spaces_brackets_and_accents(tmp_path, target):
    folder = save(tmp_path / "plain", network).parent.rename(tmp_path / "mön [modèle] (1)")
    result = convert(folder / "model.ckpt", folder / "[é]", target)
    np.testing.assert_allclose(load(result)({"x": X})["y:0"], run(network), atol=1e-5)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive(tmp_path, kind):
    save(tmp_path / "packed" / "inner", network)
    result = convert(shutil.make_archive(tmp_path / "model", kind, tmp_path / "packed"), tmp_path)
    np.testing.assert_allclose(load(result)({"x": X})["y:0"], run(network), atol=1e-6)


def test_sharded_data(tmp_path):
    with legacy_graph():
        with v1.device(lambda op: "/cpu:1" if op.name.startswith("last") else "/cpu:0"):
            tf.identity(network(), "y")
        with v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
            session.run(v1.global_variables_initializer())
            v1.train.Saver(sharded=True).save(session, str(tmp_path / "model"))
    assert (tmp_path / "model.data-00001-of-00002").exists()
    assert_restores(tmp_path)


@pytest.mark.parametrize("sharded", [False, True])
def test_the_single_file_format(tmp_path, sharded):
    save(tmp_path, network, saver=lambda: v1.train.Saver(write_version=1, sharded=sharded))
    assert not list(tmp_path.glob("*.index"))
    assert_restores(tmp_path)


@pytest.mark.parametrize("version", [1, 2])
def test_every_dtype_reads_as_it_was_saved(tmp_path, version):
    kinds = ["float16", "float32", "float64", "int8", "uint8", "int32", "int64", "bool"]
    values = {kind: np.arange(-3, 3).reshape(2, 3).astype(kind) for kind in kinds}
    values |= {"text": np.array([b"a", b"", b"\xff\0c"], object), "scalar": np.array(2.5, "f")}

    def build():
        for name, value in values.items():
            v1.Variable(value, name=name)

    prefix = save(tmp_path, build, saver=lambda: v1.train.Saver(write_version=version))
    weights = open_weights(str(prefix))
    for name, value in values.items():
        np.testing.assert_array_equal(weights.read(name), value, strict=True)


@pytest.mark.parametrize("name", ["graph.pbtxt", "elsewhere/graph.pb"])
def test_a_graph_file_apart_from_the_weights(tmp_path, name):
    prefix = save(tmp_path, network)
    (tmp_path / "model.ckpt.meta").unlink()
    with pytest.raises(TfzooError, match=r"no graph.*model\.graph"):
        frozen(prefix)
    with legacy_graph() as graph:
        tf.identity(network(), "y")
    (tmp_path / "elsewhere").mkdir()
    tf.io.write_graph(graph, str(tmp_path), name, as_text=name.endswith("txt"))
    result = convert(prefix, tmp_path, model={"graph": tmp_path / name} if "/" in name else {})
    np.testing.assert_allclose(load(result)({"x": X})["y:0"], run(network), atol=1e-6)


@pytest.mark.parametrize("name", ["frozen.pb", "frozen.pbtxt"])
def test_a_frozen_graph(tmp_path, name):
    with legacy_graph() as graph, v1.Session() as session:
        tf.identity(network(), "y")
        session.run(v1.global_variables_initializer())
        flat = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["y"])
    tf.io.write_graph(flat, str(tmp_path), name, as_text=name.endswith("txt"))
    assert assert_restores(tmp_path).parameters == 165


def test_a_saved_model_and_its_signature(tmp_path):
    with legacy_graph() as graph, v1.Session() as session:
        y = tf.identity(network(), "y")
        tf.nn.softmax(y)
        session.run(v1.global_variables_initializer())
        inputs = {"image": graph.get_tensor_by_name("x:0")}
        v1.saved_model.simple_save(session, str(tmp_path / "export"), inputs, {"map": y})
    assert assert_restores(tmp_path / "export", outputs=[]).output_names == ["y:0"]


def scoped_graph(folder):
    """A graph under S2T/, with the weights of one that had no such scope."""

    def build():
        x = image()
        with v1.variable_scope("S2T"):
            return conv(tf.nn.relu(conv(x, "first")), "last") + weight("bias", [3])

    save(folder / "scoped", build)
    prefix = save(folder, network)
    shutil.copy(folder / "scoped/model.ckpt.meta", folder)
    return prefix


def test_a_scope_map_restores_and_the_error_proposes_it(tmp_path):
    prefix = scoped_graph(tmp_path)
    with pytest.raises(TfzooError, match=r'lacks 3 .*\{graph: "\^S2T/", checkpoint: ""\}'):
        frozen(prefix)
    assert_restores(prefix, scope_map=[{"graph": "^S2T/", "checkpoint": ""}])


def test_each_scope_rule_takes_the_last_ones_result(tmp_path):
    rules = [{"graph": "^S2T/(.*)", "checkpoint": r"mid/\1"}, {"graph": "mid/", "checkpoint": ""}]
    assert_restores(scoped_graph(tmp_path), scope_map=rules)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: conv(image(), "frist"), r"lacks 1 .*frist/kernel.*Nearest: first/kernel"),
        (lambda: conv(image(), "first", 5), r"first/kernel has the shape \[3, 3, 3, 5\].*3\]"),
    ],
)
def test_no_variable_is_left_at_its_initial_value(tmp_path, other, message):
    prefix = save(tmp_path, network)
    shutil.copy(f"{save(tmp_path / 'other', other)}.meta", tmp_path)
    with pytest.raises(TfzooError, match=message):
        frozen(prefix)


def test_the_savers_own_table_finds_renamed_variables(tmp_path):
    def saver():
        return v1.train.Saver({f"w{i}": v for i, v in enumerate(v1.global_variables())})

    assert "renamed_variables" in fix_names(assert_restores(save(tmp_path, network, saver=saver)))


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("axis", [0, 1])
def test_partitioned_variables(tmp_path, version, axis):
    values = np.random.default_rng(0).random((108, 200), np.float32)

    def build():
        parts = v1.fixed_size_partitioner(3, axis)
        whole = v1.get_variable("dense", initializer=tf.constant(values), partitioner=parts)
        return tf.reshape(image(), [-1, 108]) @ whole.as_tensor()

    prefix = save(tmp_path, build, saver=lambda: v1.train.Saver(write_version=version))
    np.testing.assert_allclose(result_of(frozen(prefix)), X.reshape(4, -1) @ values, atol=1e-4)


@pytest.mark.parametrize("resources", [False, True])
def test_moving_averages_are_hinted_at_and_taken_on_request(tmp_path, resources):
    with legacy_graph(resources=resources), v1.Session() as session:
        tf.identity(conv(image()), "y")
        (kernel,) = v1.global_variables()
        average = tf.train.ExponentialMovingAverage(0.9)
        average.apply([kernel])
        session.run(v1.global_variables_initializer())
        session.run(average.average(kernel).assign(kernel * 2))
        v1.train.Saver().save(session, str(tmp_path / "model"))
    expected, raw = run(lambda: conv(image())), frozen(tmp_path)
    np.testing.assert_allclose(result_of(raw), expected, atol=1e-6)
    (doubt,) = frozen(tmp_path, weights="auto").doubts
    assert (doubt.kind, "model.weights=ema" in doubt.cure) == ("weights", True)
    assert frozen(tmp_path, weights="raw").doubts == []
    np.testing.assert_allclose(result_of(frozen(tmp_path, weights="ema")), 2 * expected, atol=1e-5)


def test_moving_averages_cannot_be_taken_where_there_are_none(tmp_path):
    with pytest.raises(TfzooError, match="no such copy"):
        frozen(save(tmp_path, network), weights="ema")
