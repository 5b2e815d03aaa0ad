"""Every config key, verb and flag of the release still works."""

import json
import re
from functools import reduce
from pathlib import Path

import pytest
import yaml

import tfzoo
from tests.support.releases import STORED
from tfzoo.cli import main

pytestmark = pytest.mark.usefixtures("stored")
QUICK = ["verify.enabled=false", "benchmark.enabled=false", "cache=cache"]
TARGETS = ["frozen_pb", "saved_model", "ir", "ir_myriad", "oak"]
# A value other than the default for each key, as typed on the command line.
SETTINGS = dict(
    line.strip().split("=", 1)
    for line in """
    model.family=mine
    model.description=Mine
    model.sample=ssd/sample
    model.signs=[a]
    model.source.url=here
    model.source.mirrors=[there]
    model.source.checksum=sha1:00
    model.source.member=inner
    model.source.licence=MIT
    model.graph=graph.pb
    model.scope_map=[{graph: a, checkpoint: b, optional: true}]
    model.inputs=[{tensor: x, shape: [1], device_shape: [2], range: [0,9], fill: 3, optional: true}]
    model.outputs=[y]
    model.constants=[{tensor: flag, value: false, optional: true}]
    model.batch_norm=moving
    model.weights=ema
    model.compare=rows
    model.processing=image
    model.processing_options={min_score: 0.5}
    model.detector.size=[64, 32]
    model.detector.pipeline_config=pipeline.config
    model.detector.label_map=labels.pbtxt
    model.detector.score_threshold=0.25
    model.detector.mean=[1, 2, 3]
    model.detector.scale=2
    model.direction=b2a
    model.directions={a2b: y}
    model.window=64
    target.name=ir
    target.variables=true
    target.engine=mo
    target.image.dtype=float16
    target.image.channels=bgr
    target.image.layout=interleaved
    target.image.normalise=false
    target.compile=false
    target.compile_seconds=5
    target.overlap_stages=10
    target.shaves=4
    target.cmx_slices=5
    target.streams=2
    target.device_memory_mb=100
    target.host=[Conv]
    target.fp16_overflow=host
    verify.enabled=false
    verify.inputs=inputs.npz
    verify.seed=3
    verify.tolerance=0.5
    benchmark.enabled=false
    benchmark.runs=5
    benchmark.seconds=1
    download.retries=1
    download.backoff=2
    download.timeout=3
    download.max_gb=4
    checkpoint=model.ckpt
    out=folder
    cache=store
    offline=true
    timeout=60
    """.strip().splitlines()
)
OWNERS = {"target.name": "frozen_pb", "target.variables": "saved_model"}


def printed(capsys, *words):
    assert main(list(words)) == 0
    return capsys.readouterr().out


def test_the_settings_cover_every_key_of_the_release():
    keys = set(SETTINGS)
    for key, value in SETTINGS.items():
        if value.startswith("[{"):
            keys |= {f"{key}[].{name}" for name in yaml.safe_load(value)[0]}
    assert keys == set((STORED / "keys.txt").read_text().split())


@pytest.mark.parametrize("key", SETTINGS)
def test_a_key_reaches_the_config(capsys, key):
    target = OWNERS.get(key, "ir_myriad")
    text = printed(capsys, "--cfg", "job", f"target={target}", f"{key}={SETTINGS[key]}")
    value = reduce(dict.__getitem__, key.split("."), yaml.safe_load(text))
    assert value == yaml.safe_load(SETTINGS[key])


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_accepts_the_keys_of_every_other(capsys, target):
    keys = [key for key in SETTINGS if key.startswith("target.") and key != "target.name"]
    words = [f"{key}={SETTINGS[key]}" for key in keys]
    config = yaml.safe_load(printed(capsys, "--cfg", "job", f"target={target}", *words))
    assert config["target"]["name"] == {"oak": "ir_myriad"}.get(target, target)


@pytest.mark.parametrize(
    ("verb", "flags"),
    [
        ("", "-m --multirun --config-dir -cd -c --cfg --version"),
        ("inspect", "--graph --json"),
        ("predict", "-o --out --device"),
        ("list", "--config-dir -cd"),
        ("rebuild", "--config-dir -cd"),
        ("cache", "--days --all"),
    ],
)
def test_a_verbs_help_offers_its_flags(capsys, verb, flags):
    with pytest.raises(SystemExit, match="0"):
        main([*verb.split(), "--help"])
    assert set(flags.split()) <= set(re.findall(r"-[\w-]+", capsys.readouterr().out))


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"tfzoo {tfzoo.__version__}\n"


@pytest.mark.parametrize("flags", ["-cd conf -c job", "--config-dir conf --cfg job -m"])
def test_main_prints_a_config_from_the_command_line(capsys, monkeypatch, flags):
    monkeypatch.setattr("sys.argv", ["tfzoo", "model=tiny", *flags.split()])
    assert main() == 0
    assert yaml.safe_load(capsys.readouterr().out)["model"]["outputs"] == ["running_sum:0"]


def test_a_run_a_sweep_a_rebuild_and_the_cache(capsys):
    words = ["-cd", "conf", "model=tiny", *QUICK]
    assert "outputs/tiny/frozen_pb" in printed(capsys, *words)
    for start in (["-m"], ["--multirun"], ["rebuild"]):
        assert "1 ok, 0 failed" in printed(capsys, *start, *words, "target=frozen_pb")
    assert Path("outputs/report.html").is_file()
    assert "converted" in printed(capsys, "cache", "show", "cache=cache")
    assert "Pruned 0 entries" in printed(capsys, "cache", "prune", "--days", "1", "cache=cache")
    assert "Pruned 2 entries" in printed(capsys, "cache", "prune", "--all", "cache=cache")


def test_inspect(capsys):
    assert "running_sum:0" in printed(capsys, "inspect", "checkpoint/tiny")
    Path("checkpoint/tiny.meta").rename("apart.meta")
    words = ["inspect", "checkpoint/tiny", "--graph", "apart.meta", "--json"]
    report = json.loads(printed(capsys, *words))
    assert report["parameters"] == 3 * 3 * 3 * 4 + 4
    assert [port["tensor"] for port in report["inputs"] if port["needed"]] == ["image:0"]


def test_predict(capsys):
    words = ["results/tiny/ir", "arrays/tiny.inputs.npz", "-o", "got.npz", "--device", "CPU"]
    assert "running_sum:0" in printed(capsys, "predict", *words)
    assert Path("got.npz").is_file()


def test_list(capsys):
    names = printed(capsys, "list", "--config-dir", "conf").split()
    assert {"tiny", "avod", "ssd_inception_v2_coco", "parallel", *TARGETS} <= set(names)


@pytest.mark.parametrize(
    ("words", "settings"),
    [
        (["--config-dir", "conf", "model=tiny", "verify.seed=1"], {}),
        ([["-cd", "conf"], ["model=tiny", "verify.seed=1"]], {}),
        (["verify.seed=2"], {"config_dir": Path("conf"), "model": "tiny", "verify": {"seed": 1}}),
    ],
)
def test_convert_takes_words_lists_and_keywords(words, settings):
    result = tfzoo.convert(*words, *QUICK, **settings)
    assert (result.ok, result.folder) == (True, Path("outputs/tiny/frozen_pb").resolve())
    assert result.manifest["config"]["verify"]["seed"] == 1


def test_a_mistake_is_an_exit_code_or_an_error(capsys):
    assert main(["model=nothing"]) == 1
    assert "no model 'nothing'" in capsys.readouterr().err
    for words in (["model=nothing"], ["-m", "model=avod"], ["--nothing"]):
        with pytest.raises(tfzoo.TfzooError):
            tfzoo.convert(*words)
