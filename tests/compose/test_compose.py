import random
import re
from pathlib import Path

import pytest

from scripts import config_reference
from tfzoo import TfzooError
from tfzoo.compose import catalogue
from tfzoo.compose.composer import Composer
from tfzoo.compose.schema import JobConfig
from tfzoo.config import fields

CLEAN = """\
# Mon modèle
defaults: [avod, _self_]
outputs: ["a/b:0"]
inputs:
  - {tensor: "x:0", shape: [1, 2], range: [-1, 1]}
"""


def config(*words, folder=None):
    return Composer([folder] if folder else []).compose(words).config


def with_file(root, name, content):
    (root / "model").mkdir(parents=True, exist_ok=True)
    (root / "model" / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def test_every_bundled_model_and_target_composes():
    composer = Composer()
    kinds = {each.name: each.kind for each in catalogue.models(composer)}
    assert set(kinds.values()) == {"sample", "source"}
    for name in composer.options("target"):
        assert composer.compose([f"target={name}"]).target == name


@pytest.mark.parametrize("sign", ["", "+", "++"])
@pytest.mark.parametrize("family", [[], ["model=avod"]])
def test_any_key_is_set_with_or_without_a_plus(sign, family):
    words = ["model.outputs=[Softmax]", "model.inputs=[{tensor: x, shape: [1,2]}]", "verify.seed=3"]
    composed = config(*family, *(sign + word for word in words))
    assert composed.model.outputs == ["Softmax"]
    assert [(each.tensor, each.shape) for each in composed.model.inputs] == [("x", [1, 2])]
    assert composed.verify.seed == 3


@pytest.mark.parametrize(
    "text",
    [
        "https://drive.google.com/uc?export=download&id=1Ab_c",
        "my models/run (2)/modèle [best], final.ckpt",
        "2018_01_28",
        "1e3",
        "true",
        "it's",
        r"\\server\share\model",
        "C:\\models\\",
    ],
)
def test_text_is_taken_as_typed(text):
    assert config(f"checkpoint={text}").checkpoint == text


def test_hydras_own_quotes_and_a_tilde_work():
    assert config("checkpoint='a=b'").checkpoint == "a=b"
    assert config("checkpoint=~/m").checkpoint == str(Path.home() / "m")


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("verify.enable=false", "Nearest: verify.enabled"),
        ("+benchmrk.enabled=false", "Nearest: benchmark.enabled"),
        ("shaves=4", "Nearest: target.shaves"),
        ("model=avdo", "Nearest: avod"),
        ("target=frozenpb", "Nearest: frozen_pb"),
        ("model.inputs=[{tensor: x, shpe: [1]}]", "model.inputs.0.shape"),
        ("model.inputs=[{shape: [1]}]", "has no 'tensor'"),
        ("model.inputs=[x]", "a mapping"),
        ("model.batch_norm=movng", "Nearest: moving"),
        ("target.shaves=many", "a whole number"),
        ("verify.enabled=3", "true or false"),
        ("model.outputs=[a", "Close each bracket"),
        ("target.shaves=4,6", "--multirun"),
        ("some/model.ckpt", "checkpoint=some/model.ckpt"),
        ("out=${nothing}", "nothing"),
        ("timeout=-1", "timeout must be"),
        ("benchmark.runs=0", "benchmark.runs must be"),
    ],
)
def test_a_mistake_is_named(word, message):
    with pytest.raises(TfzooError, match=re.escape(message)):
        config(word)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("mine.yml", CLEAN),
        ("mine.YAML", CLEAN),
        ("mine.yaml", CLEAN.replace("\n", "\r\n")),
        ("mine.yaml", "\ufeff" + CLEAN),
        ("mine.yaml", "\ufeff" + CLEAN.partition("\n")[2]),
        ("mine.yaml", CLEAN.replace('["a/b:0"]', "a/b:0")),
        ("mine.yaml", CLEAN.replace(", _self_", "")),
        ("mine.yaml", CLEAN.replace("[avod, _self_]", "avod")),
    ],
)
def test_a_model_file_as_people_save_it(tmp_path, name, content):
    clean = config("model=mine", folder=with_file(tmp_path / "a", "mine.yaml", CLEAN))
    assert clean.model.outputs == ["a/b:0"]
    assert clean.model.constants == config("model=avod").model.constants != []
    assert config("model=mine", folder=with_file(tmp_path / "b [é]", name, content)) == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ("outputs:\n\t- a", "line 2"),
        ("outputs: [a]\noutputs: [b]", "duplicate key"),
        ("- a\n- b", "key: value"),
        ("ouputs: [a]", "Nearest: model.outputs"),
        ("source: {member: 2018_01_28}", "in quotes"),
        ("defaults: [avdo, _self_]", "Nearest: avod"),
        ("defaults: [mine, _self_]", "extends itself"),
        ("outputs: [“a”]", "curly quotes"),
    ],
)
def test_a_faulty_model_file_is_explained(tmp_path, content, message):
    with pytest.raises(TfzooError, match=message):
        config("model=mine", folder=with_file(tmp_path, "mine.yaml", content))


def test_a_users_file_replaces_the_bundled_one_and_may_extend_it(tmp_path):
    composed = Composer([with_file(tmp_path, "avod.yaml", CLEAN)]).compose(["model=avod"])
    assert composed.config.model.outputs == ["a/b:0"]
    assert composed.config.model.constants == config("model=avod").model.constants
    assert "in place of" in composed.notes[0]


def test_a_config_dir_without_groups_is_refused(tmp_path):
    with pytest.raises(TfzooError, match="has no model/"):
        Composer([tmp_path])


def test_a_sweep_splits_at_commas_but_not_inside_an_existing_name(tmp_path):
    (tmp_path / "a, b").mkdir()
    composer = Composer()

    def checkpoints(value):
        jobs = composer.expand([f"checkpoint={value}"])
        return [composer.compose(job).config.checkpoint for job in jobs]

    assert checkpoints("é 1,http://h/uc?id=2,c\\") == ["é 1", "http://h/uc?id=2", "c\\"]
    assert checkpoints(f"{tmp_path}/a, b/model") == [f"{tmp_path}/a, b/model"]
    with pytest.raises(TfzooError, match="matches nothing"):
        composer.expand(["model=glob(nothing*)"])


def test_fuzzed_overrides_give_a_config_or_a_message():
    rng, composer = random.Random(0), Composer()
    keys = ["model", "target", "verify", *fields.keys(JobConfig)]
    pieces = [*"[]{}(),:='\"\\$~ é*.-1a/\0", "null", "${", "???", "glob(", "range(1,3)", "[]"]
    outcomes = set()
    for _ in range(400):
        key = rng.choice(["", "", "+", "~"]) + rng.choice(keys).replace("[]", ".0")
        word = f"{key}={''.join(rng.choices(pieces, k=rng.randrange(5)))}"
        try:
            jobs = composer.expand([word]) if rng.random() < 0.3 else [[word]]
            outcomes.add(type(composer.compose(jobs[0]).config))
        except TfzooError:
            outcomes.add(TfzooError)
    assert outcomes == {JobConfig, TfzooError}


def test_fuzzed_model_files_give_a_config_or_a_message(tmp_path):
    rng, outcomes = random.Random(0), set()
    clean = CLEAN.replace("avod, ", "")
    composer = Composer([with_file(tmp_path, "mine.yaml", clean)])
    pieces = [*"[]{}:,-&*!?|\"' \n\t1", "", "${x}", "null", "defaults: ", "!!set "]
    for _ in range(300):
        start = rng.randrange(len(clean))
        text = clean[:start] + rng.choice(pieces) + clean[start + rng.randrange(9) :]
        with_file(tmp_path, "mine.yaml", text)
        try:
            outcomes.add(type(composer.compose(["model=mine"]).config))
        except TfzooError:
            outcomes.add(TfzooError)
    assert outcomes == {JobConfig, TfzooError}


def test_the_reference_is_current_and_lists_exactly_the_schemas_keys():
    manual = (Path(__file__).parents[2] / "docs" / "config.md").read_text()
    listed = set(re.findall(r"^\| `([a-z][\w.\[\]]*)` \|", manual, re.MULTILINE))
    assert listed == set(fields.keys(JobConfig))
    assert manual == config_reference.page(), "Run: python scripts/config_reference.py"
