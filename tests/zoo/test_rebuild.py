import json
import os
import random
import signal
import subprocess
import time
from dataclasses import asdict, replace
from xml.etree import ElementTree

import pytest

from tests.support import tiny
from tests.support.releases import STORED
from tests.support.tiny import QUICK, command, contents, manifest_in, write_model
from tfzoo import TfzooError
from tfzoo.compose.composer import Composer
from tfzoo.config.schema import Config
from tfzoo.pipeline.job import Job
from tfzoo.records.accuracy import Accuracy, Figure
from tfzoo.records.doubt import Doubt
from tfzoo.records.fix import Fix
from tfzoo.records.manifest import Failure, FileRecord, Manifest
from tfzoo.storage.cache import Cache
from tfzoo.zoo.rebuild import index, selection
from tfzoo.zoo.sweep import table
from tfzoo.zoo.sweep.entries import SweepEntry
from tfzoo_runtime.device_time import DeviceTime

REBUILD = ["rebuild", "my_*", "--config-dir", "conf", "target=frozen_pb", "out=out", "offline=true"]


def selected(*words, folder=None):
    composer = Composer([folder] if folder else [])
    jobs = composer.expand(selection.sweep_words(composer, list(words)))
    return {tuple(word.partition("=")[2].strip("'") for word in job[:2]) for job in jobs}


def test_selection(tmp_path):
    write_model(tmp_path, "mine")
    (tmp_path / "conf" / "model" / "base.yaml").write_text("outputs: [y]")
    everything = selected(folder=tmp_path / "conf")
    assert {target for _, target in everything} == {"frozen_pb", "saved_model", "ir", "ir_myriad"}
    with_a_source = {"mine", *Composer().options("model")}
    assert {model for model, _ in everything} == with_a_source
    samples = {model for model, _ in selected("samples")}
    detectors = {"ssd", "faster_rcnn", "mask_rcnn", "centernet"}
    assert samples == {"avod", "openseq2seq", "ugatit", *detectors}
    assert selected("model=samples") == selected("samples")
    avods = {("avod", "ir"), ("avod_pseudo_lidar", "ir")}
    for word in ("avod*", "model=avod*", "model=glob(avod*)", "model=avod,avod_pseudo_lidar"):
        assert selected(word, "target=ir") == avods
    with pytest.raises(TfzooError, match="Nearest: avod"):
        selected("avdo")


def entry(root, ms=10.0, size=1000, values=(1.0, 2.0), error=None, model="net", **benchmark):
    manifest = Manifest.read(STORED / "results/tiny/ir/manifest.json")
    manifest.converted.fixes = [Fix("dropout", ["a"], True, "")]
    manifest.converted.notes = [model]
    manifest.converted.verify["fingerprint"] = {"y:0": list(values)}
    manifest.files = [FileRecord("model.pb", "0", size)]
    timing = {"median_ms": ms, "p95_ms": ms * 1.1, "processor": "a", "measured": str(ms)}
    manifest.benchmark = replace(manifest.benchmark, **timing | benchmark)
    if error:
        manifest.fail(Failure(error))
    return SweepEntry(model, "ir", Job(Config(out=str(root / model / "ir")), model, "ir"), manifest)


def rebuild(root, *entries):
    return index.update(root, Cache(root / "cache"), list(entries)).model_dump()["cells"]


@pytest.mark.parametrize(
    ("change", "flags"),
    [
        ({}, []),
        ({"error": "gone"}, ["new_failure"]),
        ({"values": (1.0, 2.0001)}, []),
        ({"values": (1.0, 2.1)}, ["drift"]),
        ({"values": (1.0, None)}, ["drift"]),
        ({"values": (1.0,)}, ["drift"]),
        ({"size": 1020}, []),
        ({"size": 1200}, ["growth"]),
        ({"ms": 12.0}, []),
        ({"ms": 20.0}, ["slowdown"]),
        ({"ms": 20.0, "beside_other_jobs": True}, []),
        ({"ms": 20.0, "processor": "b"}, []),
    ],
)
def test_what_is_flagged_and_only_once(tmp_path, change, flags):
    rebuild(tmp_path, entry(tmp_path))
    [record] = rebuild(tmp_path, entry(tmp_path, **change))
    assert [flag["kind"] for flag in record["flags"]] == flags
    assert rebuild(tmp_path, entry(tmp_path, **change))[0]["flags"] == []


def on_myriad(root, estimated_ms=10.0, **benchmark):
    """Without an estimate, it is a result of an earlier release."""
    made = entry(root, **benchmark)
    section = {"compiled": True, "device_mac_share": 1.0}
    if estimated_ms:
        section |= asdict(DeviceTime(estimated_ms, [1.0, 99.0], 0.0, 0.0))
    made.manifest.converted.sections["myriad"] = section
    return made


@pytest.mark.parametrize(
    ("before", "now", "detail"),
    [
        ({}, {"estimated_ms": 10.5}, None),
        ({}, {"estimated_ms": 12.0}, "slower: from 10.0 ms to 12.0 ms estimated on the device"),
        ({}, {"ms": 50.0}, None),
        ({"host_ms": 2.0}, {"ms": 50.0, "host_ms": 2.1}, None),
        (
            {"host_ms": 2.0},
            {"ms": 18.0, "host_ms": 9.0},
            "slower: from 2.0 ms to 9.0 ms on the host",
        ),
        ({"estimated_ms": None}, {"ms": 50.0, "host_ms": 9.0}, None),
    ],
)
def test_a_myriad_results_slowdown_follows_its_estimate(tmp_path, before, now, detail):
    rebuild(tmp_path, on_myriad(tmp_path, **before))
    [record] = rebuild(tmp_path, on_myriad(tmp_path, **now))
    assert [flag["detail"] for flag in record["flags"]] == [detail] * bool(detail)


def test_the_table_and_the_report_show_the_estimate_beside_the_hosts_time(tmp_path, capsys):
    made = on_myriad(tmp_path, 12.34, host_ms=2.5)
    rebuild(tmp_path, made)
    table.show([made])
    for text in (capsys.readouterr().out, (tmp_path / "report.html").read_text()):
        assert "12.3 ms estimated + 2.50 ms on the host" in text


def test_history_outlasts_a_failure_and_a_narrower_rebuild(tmp_path):
    rebuild(tmp_path, entry(tmp_path))
    rebuild(tmp_path, entry(tmp_path, error="gone"))
    rebuild(tmp_path, entry(tmp_path, model="other"))
    [record] = rebuild(tmp_path, entry(tmp_path, ms=30.0))
    assert [point["median_ms"] for point in record["history"]] == [10, 30]
    assert [flag["kind"] for flag in record["flags"]] == ["slowdown"]


def test_users_text_stays_text(tmp_path):
    text = '"><script>alert(1)</script>{{ 7 * 7 }}\x1b[0m'
    rebuild(tmp_path, entry(tmp_path, model=text), entry(tmp_path, error=text))
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt;{{ 7 * 7 }}" in page
    assert "://" not in page
    failure = ElementTree.parse(tmp_path / "junit.xml").find(".//failure")
    assert failure.text == text.replace("\x1b", "?")


def test_another_programs_index_is_not_overwritten(tmp_path):
    rebuild(tmp_path, entry(tmp_path))
    index.check(tmp_path)
    (tmp_path / "index.json").write_text("{}")
    with pytest.raises(TfzooError, match="not tfzoo's"):
        index.check(tmp_path)


@pytest.mark.slow
def test_a_rebuild_redoes_what_changed_and_keeps_what_broke(tmp_path):
    for weight, name in enumerate(("my_same", "my_drifts", "my_breaks"), 1):
        write_model(tmp_path, name, weight)
    assert command(tmp_path, *REBUILD, "benchmark.enabled=false").returncode == 0
    kept = contents(tmp_path / "out" / "my_breaks")
    write_model(tmp_path, "my_drifts", weight=5)
    (tmp_path / "graphs" / "my_breaks" / "my_breaks.pbtxt").write_text("node {")
    assert command(tmp_path, *REBUILD, "benchmark.enabled=false").returncode == 1
    entries = manifest_in(tmp_path / "out", "index.json")["cells"]
    assert {c["model"]: (c["cached"], [flag["kind"] for flag in c["flags"]]) for c in entries} == {
        "my_breaks": (False, ["new_failure"]),
        "my_drifts": (False, ["drift"]),
        "my_same": (True, []),
    }
    assert kept.items() < contents(tmp_path / "out" / "my_breaks").items()
    suite = ElementTree.parse(tmp_path / "out" / "junit.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")


@pytest.mark.slow
def test_a_rebuild_killed_twenty_times_ends_like_one_left_alone(tmp_path):
    def outcome(root):
        files = contents(root / "out")
        dated = ("manifest.json", "index.json", "junit.xml", "report.html")
        assert all(json.loads(data) for name, data in files.items() if name.endswith(".json"))
        return {name: None if name.endswith(dated) else data for name, data in files.items()}

    calm, troubled = tmp_path / "calm", tmp_path / "troubled"
    for root in (calm, troubled):
        for number in range(12):
            write_model(root, f"my_{number}", weight=number + 2)
    start = time.monotonic()
    assert command(calm, *REBUILD, *QUICK).returncode == 0
    duration, rng = time.monotonic() - start, random.Random(0)
    for _ in range(20):
        words = [*tiny.COMMAND, *REBUILD, *QUICK, "cache=cache"]
        process = subprocess.Popen(words, cwd=troubled, start_new_session=True)
        time.sleep(rng.uniform(0, duration / 3))
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert command(troubled, *REBUILD, *QUICK).returncode == 0
    assert outcome(troubled) == outcome(calm)


def test_a_model_name_may_hold_a_space(tmp_path):
    write_model(tmp_path, "my_net (v2)")
    assert "1 ok, 0 failed" in command(tmp_path, *REBUILD, *QUICK).stdout
    assert manifest_in(tmp_path / "out" / "my_net (v2)" / "frozen_pb")["status"] == "ok"
    assert "my_net%20%28v2%29/frozen_pb" in (tmp_path / "out" / "report.html").read_text()


def test_the_index_and_the_report_show_doubts_and_accuracy(tmp_path):
    doubtful = entry(tmp_path)
    doubtful.manifest.doubts.append(Doubt("outputs", "It took <y>.", "Set model.outputs."))
    doubtful.manifest.accuracy = Accuracy(
        summary="top-1 0.5 on 4 samples",
        metric="top-1",
        samples=4,
        result=0.5,
        source=0.75,
        labelled=True,
        lower_is_better=False,
        emulated=False,
        figures=[Figure("top-1", 0.5, 0.75)],
    )
    index.update(tmp_path, Cache(tmp_path / "cache"), [doubtful])
    (stored,) = manifest_in(tmp_path, "index.json")["cells"]
    assert stored["last_good"]["doubts"][0]["cure"] == "Set model.outputs."
    assert index.read(tmp_path).cells[0].last_good.accuracy == doubtful.manifest.accuracy
    report = (tmp_path / "report.html").read_text()
    for text in ("It took &lt;y&gt;.", "1 doubt<", "top-1 0.5 (source 0.75)"):
        assert text in report
