import errno
import hashlib
import os
import resource
import signal
import subprocess
import sys

import numpy as np
import pytest

import tfzoo
from tests.support import tiny
from tests.support.tiny import QUICK, command, contents, manifest_in, write_graph
from tfzoo import cli
from tfzoo.pipeline.job import name_of

STAGES = ["download", "restore", "fix", "freeze", "convert", "benchmark"]


@pytest.fixture
def convert(tmp_path):
    graph = write_graph(tmp_path / "source" / "net.pbtxt")

    def run(*words, **settings):
        places = {"checkpoint": graph, "out": tmp_path / "out", "cache": tmp_path / "cache"}
        return tfzoo.convert(*QUICK, "model.outputs=[y]", *words, **places | settings)

    return run


def redone(result):
    return [stage["name"] for stage in result.manifest["stages"][1:] if not stage["cached"]]


def test_a_run_records_itself_and_the_next_loads_nothing_heavy(tmp_path):
    folder = "mes modèles [1], (best)"
    write_graph(tmp_path / folder / "net.pbtxt")
    words = [f"checkpoint={folder}/net.pbtxt", "model.outputs=[y]", "benchmark.seconds=0.1"]
    done = command(tmp_path, *words)
    assert (done.returncode, done.stderr) == (0, "")
    assert [line.split()[1] for line in done.stdout.splitlines()[:6]] == STAGES
    out = tmp_path / "outputs" / "net" / "frozen_pb"
    manifest = manifest_in(out)
    assert (manifest["status"], manifest["error"], manifest["sample"]) == ("ok", None, False)
    assert [stage["name"] for stage in manifest["stages"]] == STAGES
    assert manifest["verify"]["verdict"] == "passed"
    files = {name: hashlib.sha256(data).hexdigest() for name, data in contents(out).items()}
    del files["manifest.json"]
    assert {file["path"]: file["sha256"] for file in manifest["files"]} == files
    assert {path.name for path in tmp_path.iterdir()} == {folder, "cache", "outputs"}

    again = command(tmp_path, *words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in again.stderr.splitlines()}
    assert "hydra" in imported
    assert not imported & {"tensorflow", "openvino", "numpy", "requests"}
    assert all(stage["cached"] for stage in manifest_in(out)["stages"][1:])
    assert manifest_in(out)["benchmark"] == manifest["benchmark"]


@pytest.mark.parametrize(("word", "shown"), [("--help", "checkpoint"), ("list", "ir_myriad")])
def test_help_and_list_load_nothing_heavy(word, shown):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", tiny.COMMAND[1], word], capture_output=True, text=True
    )
    assert done.returncode == 0
    assert shown in done.stdout
    assert not any(f" {name}\n" in done.stderr for name in ("tensorflow", "openvino", "numpy"))


def test_only_what_changed_is_redone(convert, tmp_path):
    everything = ["restore", "fix", "freeze", "convert"]
    assert redone(convert()) == everything
    assert redone(convert(out=tmp_path / "elsewhere")) == []
    assert redone(convert(checkpoint=write_graph(tmp_path / "moved" / "net.pbtxt"))) == []
    assert redone(convert("target=saved_model")) == ["convert"]
    assert redone(convert("model.inputs=[{tensor: x, shape: [2, 4]}]")) == everything
    write_graph(tmp_path / "source" / "net.pbtxt", weight=3.0)
    result = convert()
    assert redone(result) == everything
    assert tfzoo.load(result)({"x:0": np.ones((1, 4), np.float32)})["y:0"].tolist() == [[3] * 4]


def test_new_code_and_the_content_of_a_named_file_are_noticed(convert, tmp_path, monkeypatch):
    inputs = tmp_path / "inputs.npz"
    verify = {"enabled": True, "inputs": inputs}
    np.savez(inputs, **{"x:0": np.float32([[1, 2, 3, 4]])})
    convert(verify=verify)
    assert redone(convert(verify=verify)) == []
    np.savez(inputs, **{"x:0": np.float32([[1, 2, 3, 5]])})
    assert redone(convert(verify=verify)) == ["convert"]
    monkeypatch.setattr("tfzoo.pipeline.keys.code_digest", lambda: "another")
    assert "restore" in redone(convert(verify=verify))


def test_a_sample_says_so_and_a_source_wins_over_it(tmp_path, capsys):
    places = {"out": tmp_path / "out", "cache": tmp_path / "cache"}
    assert tfzoo.convert(*QUICK, model="avod", **places).manifest["sample"]
    assert "checkpoint=PATH_OR_URL" in capsys.readouterr().out
    with pytest.raises(tfzoo.TfzooError, match="nowhere"):
        tfzoo.convert(*QUICK, f"model.source.url={tmp_path}/nowhere", model="avod", **places)


def test_a_failure_is_recorded_beside_the_earlier_result(convert, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(tfzoo.TfzooError, match="nothing"):
        convert("model.outputs=[nothing]")
    assert manifest_in(out)["status"] == "failed"
    convert()
    good = contents(out)
    with pytest.raises(tfzoo.TfzooError, match="earlier result is kept"):
        convert("model.outputs=[nothing]")
    assert "nothing" in manifest_in(out, "failed.json")["error"]
    assert good.items() < contents(out).items()
    convert()
    assert not (out / "failed.json").exists()


def test_a_fault_of_tfzoos_keeps_its_traceback_in_the_manifest(convert, tmp_path, monkeypatch):
    monkeypatch.setattr("tfzoo.pipeline.stages.fix.fix", lambda work: 1 / 0)
    with pytest.raises(tfzoo.TfzooError, match="ZeroDivisionError"):
        convert()
    manifest = manifest_in(tmp_path / "out")
    assert manifest["failed_stage"] == "fix"
    assert "Traceback" in manifest["traceback"]


def test_a_full_disk_is_explained(convert, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    good = contents(convert().folder)
    write_graph(tmp_path / "source" / "net.pbtxt", weight=3.0)
    monkeypatch.setattr("tfzoo.passes.frozen.FrozenModel.save", full)
    with pytest.raises(tfzoo.TfzooError, match=r"No space left on device\. Free some space"):
        convert()
    assert good.items() <= contents(tmp_path / "out").items()


def test_a_disk_that_takes_no_byte_leaves_the_earlier_result(convert, tmp_path):
    good = contents(convert().folder)
    graph = write_graph(tmp_path / "source" / "net.pbtxt", weight=3.0)
    done = command(
        tmp_path,
        *(f"checkpoint={graph}", "model.outputs=[y]", "out=out", *QUICK),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64)),
    )
    assert done.returncode == 1
    assert "File too large" in done.stderr
    assert contents(tmp_path / "out") == good


def test_a_read_only_folder_is_refused_before_any_work(convert, tmp_path, monkeypatch, capsys):
    good = contents(convert().folder)
    capsys.readouterr()
    (tmp_path / "out").chmod(0o555)
    if os.geteuid() == 0:  # whom no mode stops
        monkeypatch.setattr(os, "access", lambda path, mode: bool(path.stat().st_mode & 0o200))
    with pytest.raises(tfzoo.TfzooError, match="not a folder that you can write to"):
        convert()
    assert capsys.readouterr().out == ""
    assert good.items() <= contents(tmp_path / "out").items()


@pytest.mark.parametrize("key", ["out", "cache"])
def test_a_file_in_place_of_a_folder_is_refused(convert, tmp_path, key):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(tfzoo.TfzooError, match="folder"):
        convert(**{key: tmp_path / "file"})
    assert (tmp_path / "file").read_text() == "mine"


@pytest.mark.parametrize(("signal_number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interruption_ends_the_worker_and_keeps_the_result(
    convert, tmp_path, signal_number, code
):
    good = contents(convert().folder)
    graph = write_graph(tmp_path / "other" / "hangs.pbtxt")
    with subprocess.Popen(
        [*tiny.COMMAND, f"checkpoint={graph}", "out=out", "cache=cache"],
        cwd=tmp_path,
        env=tiny.sabotage(tmp_path),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline().startswith("hanging")
        process.send_signal(signal_number)
        _, stderr = process.communicate(timeout=60)  # the worker holds stdout until it ends
    assert process.returncode == code
    assert "Traceback" not in stderr
    assert contents(tmp_path / "out") == good


def test_a_reader_that_leaves_does_not_stop_the_job(tmp_path):
    graph = write_graph(tmp_path / "net.pbtxt")
    words = [f"checkpoint={graph}", "model.outputs=[y]", "out=out", "cache=cache", *QUICK]
    with subprocess.Popen(
        [*tiny.COMMAND, *words],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0
    assert manifest_in(tmp_path / "out")["status"] == "ok"


@pytest.mark.parametrize(
    ("words", "message"),
    [(["target=frozen_pb"], "nothing to convert"), (["lst"], "Nearest: list"), (["--x"], "--help")],
)
def test_a_wrong_command_does_no_work(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    assert cli.main(words) == 1
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/runs/mnist/model.ckpt-1200.index", "mnist"),
        ("/runs/my net [2].pb", "my_net_2"),
        ("https://example.org/a/ssd_2018.tar.gz?x=1", "ssd_2018"),
        ("https://drive.google.com/file/d/1Abc/view?usp=sharing", "1Abc"),
    ],
)
def test_a_checkpoint_lends_its_name(address, name):
    assert name_of(address) == name
