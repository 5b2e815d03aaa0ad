"""Damaged and hostile checkpoints: a short message, and the earlier result left whole."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

from tests.support import tiny
from tests.support.twins import conv, convert, edited, frozen, image, save, tf, v1, weight
from tfzoo import TfzooError, cli
from tfzoo.graph.serialise import from_graph_def
from tfzoo.pipeline import runner
from tfzoo.sources import limits
from tfzoo.sources.checkpoint import protos
from tfzoo.tf import Session

SUFFIXES = [".meta", ".index", ".data-00000-of-00001"]
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def network():
    return tf.nn.relu(conv(image()), "relu")


def other_network():
    return conv(image(), "another", 7)


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    save(folder / "other", other_network)
    convert(save(folder / "source", network), folder)
    return folder


@pytest.fixture
def refused(good, tmp_path, capsys, monkeypatch):
    """Runs the command over an earlier result, and returns what it complained of."""
    monkeypatch.setattr("tfzoo.pipeline.isolation.run", runner.run)  # spares a start of TensorFlow
    out = shutil.copytree(good / "out", tmp_path / "out")
    before = tiny.contents(out)

    def run(source, *words):
        capsys.readouterr()
        arguments = [f"checkpoint={source}", f"out={out}", f"cache={tmp_path / 'cache'}"]
        assert cli.main([*arguments, "model.outputs=[y]", *words]) == 1
        after = tiny.contents(out)
        assert not tiny.manifest_in(out, "failed.json").get("traceback")
        del after["failed.json"]
        assert after == before
        message = capsys.readouterr().err
        assert len(message) < 900
        return message

    return run


@pytest.fixture
def source(good, tmp_path):
    return shutil.copytree(good / "source", tmp_path / "source") / "model.ckpt"


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: b"", "it is empty"),
        (lambda data: LFS, "git lfs pull"),
    ],
    ids=["truncated", "empty", "lfs"],
)
def test_a_file_that_did_not_arrive(source, refused, suffix, damage, words):
    path = Path(f"{source}{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    message = refused(source)
    assert words in message
    assert path.name in message


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_flipped_bit(source, refused, suffix):
    path = Path(f"{source}{suffix}")
    data = bytearray(path.read_bytes())
    # A graph has no checksum, so the flip goes where the file's structure can show it.
    data[data.rindex(b"\x06Conv2D") if suffix == ".meta" else len(data) // 3] ^= 0x10
    path.write_bytes(data)
    assert "damaged" in refused(source)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_of_another_checkpoint(good, source, refused, suffix):
    shutil.copy(good / f"other/model.ckpt{suffix}", source.parent)
    message = refused(source)
    assert "belong" in message


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_missing_file(source, refused, suffix):
    Path(f"{source}{suffix}").unlink()
    assert suffix in refused(source)


def test_tensorflow_2_and_keras(tmp_path, refused):
    module = tf.Module()
    module.weight = tf.Variable([1.0])
    tf.train.Checkpoint(model=module).save(str(tmp_path / "tf2/ckpt"))
    tf.saved_model.save(module, str(tmp_path / "saved"))
    (tmp_path / "model.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    assert "TensorFlow 2 or Keras checkpoint" in refused(tmp_path / "tf2")
    assert "TensorFlow 2 SavedModel" in refused(tmp_path / "saved")
    assert "damaged" in refused(tmp_path / "model.h5")


@pytest.mark.parametrize(
    ("word", "words"),
    [
        ("model.outputs=[rleu]", "Nearest: relu"),
        ("model.outputs=[relu:1]", "no port 1"),
        ("model.inputs=[{tensor: xx}]", "Nearest: x"),
        ("model.constants=[{tensor: conv/kernle, value: 1}]", "Nearest: conv/kernel"),
        ("model.constants=[{tensor: conv/kernel, value: [1, 2]}]", "does not fit"),
        ("model.inputs=[{tensor: x, shape: [6, 6, 3]}]", "Give 4 sizes"),
        ("model.inputs=[{tensor: x, shape: [1, 6, 6, 4]}]", "does not fit the new shape"),
        ("model.inputs=[{tensor: x, shape: [99999, 9999, 9999, 3]}]", "too large"),
        ("model.scope_map=[{graph: '(', checkpoint: ''}]", "no valid substitution"),
    ],
)
def test_a_wrong_tensor_or_shape(source, refused, word, words):
    assert words in refused(source, word)


def test_nan_weights(tmp_path, refused):
    prefix = save(tmp_path, lambda: image() * v1.Variable([1, np.nan, 1], name="gain"))
    assert "gain holds NaN" in refused(prefix)


def test_a_cycle(source, refused):
    edited(source, lambda _, nodes: nodes["Conv2D"].input.__setitem__(0, "relu"))
    assert "cycle" in refused(source)


def test_a_cycle_of_identities(source, refused):
    def edit(graph_def, nodes):
        nodes["conv/kernel/read"].input[0] = "conv/kernel/read"
        nodes["conv/kernel/Assign"].input[0] = "conv/kernel/read"

    assert "cycle" in refused(edited(source, edit))


def test_a_tensor_past_the_limit(source, refused):
    def edit(graph_def, nodes):
        node = nodes["conv/kernel"]
        node.op = "Const"
        node.attr["value"].tensor.dtype = tf.float32.as_datatype_enum
        node.attr["value"].tensor.tensor_shape.dim.add(size=2**40)

    assert "past the limit of 16 GiB" in refused(edited(source, edit))


def test_a_graph_past_the_limits(source, refused, monkeypatch):
    monkeypatch.setattr(limits, "GRAPH_NODES", 5)
    assert "more than 5 nodes" in refused(source)
    monkeypatch.setattr(limits, "GRAPH_FILE_BYTES", 100)
    assert "limit" in refused(source)


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
@pytest.mark.parametrize("large", ["file", "tensor"])
def test_limits_hold_under_a_cap_on_memory(tmp_path, large):
    import resource

    graph = tiny.write_graph(tmp_path / "large.pbtxt")
    if large == "file":
        os.truncate(graph, 2**36)
    else:
        graph.write_text(
            tiny.graph_text().replace("shape { }", f"shape {{ dim {{ size: {2**36} }} }}")
        )
    done = tiny.command(
        tmp_path,
        f"checkpoint={graph}",
        "model.outputs=[y]",
        preexec_fn=lambda: (
            resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)),
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20)),
        ),
    )
    assert done.returncode == 1
    assert "limit of" in done.stderr


def writes(path):
    return tf.io.write_file(str(path), "written")


@pytest.mark.parametrize("in_function", [False, True])
def test_a_write_that_the_forward_pass_drags_in_is_never_run(tmp_path, in_function):
    witness = tmp_path / "witness"

    def layer(x):
        with tf.control_dependencies([writes(witness)]):
            return tf.identity(x)

    prefix = save(tmp_path, lambda: (tf.function(layer) if in_function else layer)(network()))
    result = convert(prefix, tmp_path, benchmark={"runs": 1})
    assert result.manifest["verify"]["verdict"] == "passed"
    assert not witness.exists()


@pytest.mark.parametrize("in_function", [False, True])
@pytest.mark.parametrize("op", ["ReadFile", "PyFunc"])
def test_a_needed_op_that_reaches_outside_is_refused(tmp_path, op, in_function):
    (tmp_path / "secret").write_text("2")

    def layer(x):
        if op == "PyFunc":
            return v1.py_func(np.sin, [x], tf.float32)
        return x * tf.strings.to_number(tf.io.read_file(str(tmp_path / "secret")))

    prefix = save(tmp_path, lambda: (tf.function(layer) if in_function else layer)(network()))
    with pytest.raises(TfzooError, match=op):
        frozen(prefix)


def test_no_session_runs_a_function_that_reaches_outside(tmp_path):
    @tf.function
    def layer(x):
        writes(tmp_path / "witness")
        return x

    with tf.Graph().as_default() as graph:
        tf.switch_case(v1.placeholder(tf.int32, []), [lambda: layer(weight("w", [])), lambda: 1.0])
    graph_def = text_format.Parse(str(graph.as_graph_def()), protos.GraphDef())
    needed = from_graph_def(graph_def)
    needed.prune([needed["switch_case/indexed_case"]])
    needed.become_constant(needed["w"], np.zeros((), "f"))
    with pytest.raises(TfzooError, match=r"\(WriteFile\) can reach outside"):
        Session(needed)
