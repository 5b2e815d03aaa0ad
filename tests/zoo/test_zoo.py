"""A zoo over several nights: its gate, its kept versions, its report, and pulling from it."""

import html
import json
import re
import shlex
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image

import tfzoo
from scripts.samples.tf1 import legacy_graph, v1
from tests.support.releases import STORED
from tests.support.tiny import contents, manifest_in
from tfzoo.cli import main
from tfzoo.pipeline import isolation, runner
from tfzoo.tf import tf

MODEL = """
description: Names a picture's colour
source: {url: net.pb, licence: CC0-1.0}
outputs: [y]
task: classification
image: {mean: 0, scale: 255}
processing_options: {classes: [red, green, blue]}
data: val
targets: [frozen_pb]
"""
NAME, RESULT = "my net/frozen_pb", Path("zoo/my net/frozen_pb")
RED = np.eye(3, dtype=np.float32)[0] * np.ones((1, 4, 4, 1), np.float32)


def train(gain, order=(0, 1, 2)):
    """Writes a colour classifier. Another order wrecks it, and a large gain saturates it."""
    with legacy_graph() as graph:
        colours = tf.reduce_mean(v1.placeholder(tf.float32, (1, 4, 4, 3), "x"), [1, 2])
        tf.nn.softmax(colours @ (np.eye(3, dtype=np.float32)[list(order)] * gain), name="y")
    Path("net.pb").write_bytes(graph.as_graph_def().SerializeToString())


def rebuild(*words):
    usual = ["--config-dir", "conf", "out=zoo", "cache=cache", "benchmark.runs=1"]
    return main(["rebuild", "my net", *usual, *words])


def job_record():
    return manifest_in(Path("zoo"), "index.json")["cells"][0]


def kinds():
    return [flag["kind"] for flag in job_record()["flags"] if flag["kind"] != "slowdown"]


def versions():
    return [offer.version for offer in tfzoo.pull("zoo")]


def pull(*words, zoo="zoo"):
    return main(["pull", zoo, *words, "cache=cache"])


def model_files(folder):
    return {name: data for name, data in contents(Path(folder)).items() if name != "failed.json"}


@pytest.fixture(autouse=True)
def zoo(tmp_path, monkeypatch):
    """A zoo after its first night. Its jobs run in this process, which has TensorFlow loaded."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(isolation, "run", runner.run)
    for colour in ("red", "green", "blue"):
        Path("val", colour).mkdir(parents=True)
        Image.new("RGB", (4, 4), colour).save(f"val/{colour}/0.png")
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/my net.yaml").write_text(MODEL)
    train(1000)
    assert rebuild() == 0


@pytest.fixture
def served():
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=Path.cwd())) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/zoo"
        server.shutdown()


def test_an_accepted_fall_is_flagged_and_can_be_undone(capsys):
    good, [first] = model_files(RESULT), versions()
    train(1000, order=(1, 2, 0))
    assert rebuild("gate.accept=true") == 0
    assert "1 ok, 0 failed; 1 of the ok are flagged" in capsys.readouterr().out
    assert kinds() == ["drift", "accuracy"]
    assert "the source changed" in job_record()["flags"][0]["detail"]
    assert "top-1 1 → 0" in Path("zoo/report.html").read_text()
    wrecked = versions()[0]
    for version in (first, "previous"):
        assert model_files(tfzoo.pull("zoo", f"{NAME}@{version}", "old", cache="cache")) == good

    assert main(["restore", "zoo", NAME, "cache=cache"]) == 0
    assert (model_files(RESULT), versions()) == (good, [first, wrecked])
    assert tfzoo.load(tfzoo.pull("zoo", NAME, "new", cache="cache"))(RED)["y:0"].argmax() == 0
    assert rebuild() == 1


@pytest.mark.parametrize(
    ("key", "reason"),
    [("drift", "outputs drifted"), ("accuracy", "top-1 went from 1 to 0"), ("source", "net.pb")],
)
def test_the_gate_keeps_the_last_good_result_night_after_night(capsys, key, reason):
    good = model_files(RESULT)
    train(1000, order=(1, 2, 0))
    for _ in range(2):
        assert rebuild(f"gate.{key}=true") == 1
        assert reason in job_record()["error"]
        assert (model_files(RESULT), len(versions())) == (good, 1)
    assert manifest_in(RESULT, "failed.json")["failed_stage"] == "gate"
    assert pull(NAME, "--out", "got") == 0
    assert "last good result" in capsys.readouterr().err
    assert contents(Path("got")) == good
    assert rebuild("gate.accept=true") == rebuild(f"gate.{key}=true") == 0


def test_by_default_a_wrecked_retrain_fails_and_an_honest_one_passes(capsys):
    good = model_files(RESULT)
    train(1000, order=(1, 2, 0))
    for _ in range(2):
        assert rebuild() == 1
        assert model_files(RESULT) == good
    assert "gate.accept=true" in capsys.readouterr().err
    train(5)
    assert rebuild() == 0
    assert len(versions()) == 2


@pytest.mark.parametrize("words", [[], ["strict=false"]])
def test_a_constant_model_does_not_replace_a_verified_one(words):
    train(5)
    assert rebuild("model.data=null", "gate.accept=true") == 0
    good = model_files(RESULT)
    train(0)
    assert rebuild("model.data=null", *words) == 1
    assert model_files(RESULT) == good


def test_a_plain_run_is_guarded_against_a_wrecked_retrain():
    def convert(out, *words):
        return main(["-cd", "conf", "model=my net", "cache=cache", f"out={out}", *words])

    assert convert("alone") == convert("alone", "verify.enabled=false") == 0
    assert convert(RESULT, "verify.enabled=false") == 1  # a zoo's own folder has the whole gate
    train(1000, order=(1, 2, 0))
    assert convert("alone") == 1
    assert convert("alone", "gate.accept=true") == convert(RESULT, "gate.accept=true") == 0
    assert tfzoo.load(tfzoo.pull("zoo", NAME, "got", cache="cache"))(RED)["y:0"].argmax() == 0


@pytest.mark.parametrize("off", ["gate.accuracy=false", "verify.enabled=false"])
def test_the_last_version_that_passed_is_never_pruned(off):
    [good] = versions()
    for gain in (5, 6):
        train(gain, order=(1, 2, 0) if "accuracy" in off else (0, 1, 2))
        assert rebuild(off, "gate.verified=false", "zoo.keep=0") == 0
    assert versions()[1:] == [good]
    train(7)
    assert rebuild() == 0
    assert len(versions()) == 1


def test_a_result_is_kept_though_its_readme_was_edited():
    [good] = versions()
    (RESULT / "README.md").write_text("mine")
    train(5)
    assert rebuild() == 0
    assert tfzoo.pull("zoo", f"{NAME}@previous", "got", cache="cache").record.version == good


@pytest.mark.parametrize("length", [0, 500])
def test_a_damaged_index_is_an_error_whose_cure_loses_no_model(capsys, length):
    train(5)
    assert rebuild() == 0
    offered, index = versions(), Path("zoo/index.json")
    index.write_bytes(index.read_bytes()[:length])
    before = contents(Path("zoo"))
    assert rebuild("target=saved_model") == 1
    assert "move it away" in capsys.readouterr().err
    assert contents(Path("zoo")) == before
    index.rename("damaged.json")
    assert rebuild("target=saved_model") == 0
    assert versions()[:-1] == offered


def test_a_pull_replaces_only_another_version_of_its_result(capsys):
    assert pull(NAME, "out=got") == 0
    train(5)
    assert rebuild("zoo.keep=0", "target=frozen_pb,saved_model") == 0
    assert pull(NAME, "out=got") == 0
    train(6)
    assert main(["-cd", "conf", "model=my net", "cache=cache", "out=mine"]) == 0
    for name, out in ((NAME, "mine"), ("my net/saved_model", "got")):
        before = contents(Path(out))
        assert pull(name, f"out={out}") == 1
        assert "no version of this zoo's" in capsys.readouterr().err
        assert contents(Path(out)) == before


def test_a_changed_source_is_flagged_though_no_output_moved():
    train(2000)
    assert rebuild("gate.drift=true", "gate.accuracy=true", "gate.doubts=true") == 0
    assert kinds() == ["source"]
    shutil.move("net.pb", "moved.pb")
    assert rebuild("model.source.url=moved.pb", "gate.source=true") == 0
    assert kinds() == []


def test_the_gate_stops_only_a_new_doubt():
    guessing = "model.image=null", "strict=false"
    assert rebuild(*guessing, "gate.doubts=true") == 1
    assert rebuild(*guessing) == 0
    assert kinds() == ["new_doubt"]
    assert "(a guess)" in manifest_in(RESULT)["preparation"]
    assert rebuild(*guessing, "gate.doubts=true") == 0


def test_the_gate_does_not_pass_what_it_cannot_see():
    assert rebuild("gate.drift=true", "verify.enabled=false") == 1
    assert rebuild("gate.accuracy=true", "benchmark.enabled=false") == 1
    assert rebuild("benchmark.enabled=false") == rebuild("verify.enabled=false") == 1
    assert rebuild("benchmark.enabled=false", "gate.accept=true") == 0
    assert rebuild("gate.accuracy=true", "benchmark.enabled=false") == 0
    assert "needs labelled model.data" in manifest_in(RESULT)["notes"][-1]


def test_only_the_last_few_versions_stay_and_never_at_the_cost_of_a_users_file():
    made = versions()
    for gain in (1, 2, 3, 4):
        train(gain)
        assert rebuild(*["zoo.keep=2"] * (gain == 1)) == 0
        made.insert(0, versions()[0])
    assert versions() == made[:3]
    assert len(list(RESULT.parent.iterdir())) == 3
    notes = Path(f"{RESULT}@{made[2]}/notes.txt")
    notes.write_text("mine")
    assert rebuild("zoo.keep=0") == 0
    assert (versions(), notes.read_text()) == ([made[0], made[2]], "mine")


def test_the_report_has_a_card_whose_line_fetches_the_model(served):
    train(5)
    assert rebuild(f"zoo.url={served}") == 0
    page = Path("zoo/report.html").read_text()
    text = html.unescape(page)
    for fact in ("Names a picture's colour", "CC0-1.0", "net.pb", "x:0, float32 [1, 4, 4, 3]"):
        assert fact in text
    assert "stretched to 4 wide and 4 high, with each value as (pixel - 0) / 255." in text
    links = re.findall(r'href="(\./[^"]*)"', page)
    assert len(links) > 4
    assert all(Path("zoo", unquote(link)).is_file() for link in links)
    line = re.search(r"tfzoo (pull [^<\n]*)", text)[1]
    assert served in line
    assert main([*shlex.split(line), "cache=cache"]) == 0
    assert contents(Path(NAME)) == contents(RESULT)


def test_a_served_zoo_is_listed_by_any_of_its_addresses(served, capsys):
    capsys.readouterr()
    for end in ("", "/", "/index.json", "/report.html#cell-0"):
        assert pull("--json", zoo=served + end) == 0
        [listed] = json.loads(capsys.readouterr().out)
        assert (listed["name"], listed["accuracy"]["result"]) == (NAME, 1)
    assert pull(zoo=f"{served}/nowhere") == pull("my net", zoo=served) == 1
    assert re.search(f"404.*`tfzoo rebuild`.*\n.*It has {NAME}", capsys.readouterr().err)


@pytest.mark.parametrize("damage", [b"other", None])
@pytest.mark.parametrize("file", ["model.json", "README.md", "manifest.json"])
def test_a_damaged_zoo_leaves_nothing_half_written(served, file, damage):
    assert pull(NAME, "--out", "earlier", zoo=served) == 0
    before, entries = contents(Path("earlier")), set(Path().iterdir())
    (RESULT / file).write_bytes(damage) if damage else (RESULT / file).unlink()
    for address in (served, "zoo"):
        assert pull(NAME, "--out", "earlier", zoo=address) == 1
        assert pull(NAME, "--out", "fresh", zoo=address) == 1
    assert (contents(Path("earlier")), set(Path().iterdir())) == (before, entries)


def test_a_path_in_an_index_cannot_climb_out(capsys):
    index, manifest = Path("zoo/index.json"), RESULT / "manifest.json"
    texts = {file: file.read_text() for file in (index, manifest)}
    shutil.copy(RESULT / "model.json", RESULT.parent)
    shutil.copytree(RESULT, "elsewhere")
    paths = ["../model.json", str(Path("landed.json").absolute()), "a\\..\\..\\b", "C:b", ""]
    for old, new in [*(("model.json", path) for path in paths), (NAME, "../elsewhere")]:
        for file, text in texts.items():
            file.write_text(text.replace(json.dumps(old), json.dumps(new)))
        assert pull(NAME, "--out", "deep/got") == 1
        assert "could lead out" in capsys.readouterr().err
    assert not Path("deep").exists()


def test_a_pull_spares_the_users_files_and_the_zoo(capsys):
    assert pull(NAME, "out=got") == 0
    Path("got/notes.txt").write_text("mine")
    Path("got/model.json").write_text("edited")
    assert pull(NAME, "out=got") == 0
    assert "set aside" in capsys.readouterr().err
    mine = {"notes.txt": b"mine", "model.json.edited": b"edited"}
    assert pull(NAME, "out=got") == 0
    assert contents(Path("got")) == contents(RESULT) | mine
    assert pull(NAME, "--out", str(RESULT)) == 1

    Path("README.md").write_text("mine")
    for _ in range(2):
        assert pull(NAME, "--out", ".") == 0
        assert Path("README.md").read_text() == "mine"
    assert "README_tfzoo.md" in [file["path"] for file in manifest_in(Path())["files"]]


def test_a_pull_during_a_rebuild_gets_what_the_index_says():
    good, index = contents(RESULT), Path("zoo/index.json").read_bytes()
    train(5)
    assert rebuild() == 0
    Path("zoo/index.json").write_bytes(index)
    assert contents(tfzoo.pull("zoo", NAME, "got", cache="cache").folder) == good


def test_a_result_with_folders_is_pulled_and_kept_whole(served):
    for gain in (1000, 5):
        train(gain)
        assert rebuild("target=saved_model") == 0
    result = tfzoo.pull(served, "my net/saved_model@previous", "got", cache="cache")
    assert tfzoo.load(result)(RED)["y:0"].tolist() == [[1, 0, 0]]
    assert {offer.name for offer in tfzoo.pull(served)} == {NAME, "my net/saved_model"}


def test_the_first_releases_zoo_can_be_pulled_from():
    tfzoo.pull(STORED / "results", "tiny/ir_myriad", "got", cache="cache")
    assert contents(Path("got")) == contents(STORED / "results/tiny/ir_myriad")
