import subprocess

import pytest

from tests.support import tiny
from tests.support.tiny import QUICK, command, manifest_in, write_model
from tfzoo.compose.composer import Composer
from tfzoo.zoo.sweep.entries import plan_entries

SWEEP = ["-m", "--config-dir", "conf", "out=out"]


def folders(tmp_path, *words):
    entries = plan_entries(Composer(), [f"out={tmp_path}", *words])
    return [entry.job.out.relative_to(tmp_path).as_posix() for entry in entries]


def test_each_job_gets_a_folder_of_its_own(tmp_path):
    assert folders(tmp_path, "model=avod,avod") == ["avod/frozen_pb"]
    assert folders(tmp_path, "model=avod", "target=ir,ir_myriad", "target.shaves=4,6") == [
        f"avod/{target}-shaves-{count}" for target in ("ir", "ir_myriad") for count in (4, 6)
    ]
    assert folders(tmp_path, "checkpoint=/a/x.pb,/a/y.pb") == ["x/frozen_pb", "y/frozen_pb"]
    for words in (
        ["checkpoint=/a/x.pb,/b/x.pb"],
        ["model=avod", "model.outputs=[a/b],[a_b],[A_b]"],
    ):
        names = [name.lower() for name in folders(tmp_path, *words)]
        assert len(set(names)) == len(names) == words[-1].count(",") + 1
        assert all(name.count("/") == 1 for name in names)


@pytest.mark.parametrize("launcher", [[], ["hydra/launcher=parallel", "hydra.launcher.n_jobs=2"]])
def test_each_job_fails_alone(tmp_path, launcher):
    for name in ("crash", "killed", "good"):
        write_model(tmp_path, name)
    write_model(tmp_path, "unreadable").write_text("outputs: [y")
    wrong = write_model(tmp_path, "wrong")
    wrong.write_text(wrong.read_text().replace("[y]", "[nothing]"))
    models = "model=crash,unreadable,killed,wrong,missing,good"
    done = command(tmp_path, *SWEEP, models, *QUICK, *launcher, env=tiny.sabotage(tmp_path))
    assert done.returncode == 1
    assert "1 ok, 5 failed" in done.stdout
    assert manifest_in(tmp_path / "out" / "good" / "frozen_pb")["status"] == "ok"
    for name, cause in {"crash": "Segmentation", "killed": "memory", "wrong": "nothing"}.items():
        assert cause in manifest_in(tmp_path / "out" / name / "frozen_pb")["error"]
    assert "in hook" in manifest_in(tmp_path / "out" / "crash" / "frozen_pb")["traceback"]
    assert "not valid YAML" in done.stderr
    assert "no model 'missing'" in done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"cache", "conf", "graphs", "out", "site"}


def test_a_job_is_stopped_at_its_time_limit(tmp_path):
    write_model(tmp_path, "hangs")
    done = command(tmp_path, *SWEEP, "model=hangs", "timeout=1", env=tiny.sabotage(tmp_path))
    assert done.returncode == 1
    assert "time limit of 1 s" in manifest_in(tmp_path / "out" / "hangs" / "frozen_pb")["error"]


@pytest.mark.slow
def test_a_lost_worker_of_the_launcher_costs_only_its_job(tmp_path):
    for name in ("deserter", "a", "b"):
        write_model(tmp_path, name)
    words = ["model=deserter,a,b", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", *QUICK]
    done = command(tmp_path, *SWEEP, *words, env=tiny.sabotage(tmp_path))
    assert "2 ok, 1 failed" in done.stdout
    assert "deserter (frozen_pb): The launcher lost this job" in done.stderr


@pytest.mark.slow
def test_a_benchmark_beside_other_jobs_is_marked(tmp_path):
    for name in ("a", "b"):
        write_model(tmp_path, name, weight=ord(name))
    words = ["model=a,b", "hydra/launcher=joblib", "benchmark.seconds=0.1", "verify.enabled=false"]
    done = command(tmp_path, *SWEEP, *words)
    assert done.returncode == 0
    assert manifest_in(tmp_path / "out" / "a" / "frozen_pb")["benchmark"]["beside_other_jobs"]
    assert "measured beside other jobs" in done.stdout


@pytest.mark.slow
def test_four_runs_at_once_share_one_cache(tmp_path):
    write_model(tmp_path, "a")
    words = [*tiny.COMMAND, "--config-dir", "conf", "model=a", "cache=cache", *QUICK]
    outs = ["one", "two", "shared", "shared"]
    runs = [subprocess.Popen([*words, f"out={out}"], cwd=tmp_path) for out in outs]
    assert [run.wait(300) for run in runs] == [0] * 4
    manifests = [manifest_in(tmp_path / out) for out in set(outs)]
    assert all(manifest["files"] == manifests[0]["files"] for manifest in manifests)
    assert len(list(tmp_path.glob("cache/*/frozen/*"))) == 1


@pytest.mark.slow
def test_every_sample_reaches_every_target(tmp_path):
    families = "model=avod,openseq2seq,ugatit,ssd,faster_rcnn,mask_rcnn,centernet"
    targets = "target=frozen_pb,saved_model,ir,ir_myriad"
    done = command(tmp_path, "-m", families, targets, "benchmark.seconds=0.1", timeout=1800)
    assert "28 ok, 0 failed" in done.stdout
    assert done.returncode == 0
