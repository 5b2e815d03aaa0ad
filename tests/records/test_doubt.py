"""A doubt's settings survive the shell, Hydra and JSON."""

import json
import shlex
from dataclasses import asdict

import numpy as np
import pytest

from tfzoo.compose.composer import Composer
from tfzoo.config.model import ConstantConfig
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.records.plain import from_json

TEXTS = [
    "scope/Softmax:0", "010", "1e3", "true", "Null", "", "a b", "a,b", "[x]", "{x: 1}", "it's",
    'say "x"', "'x'", "${HOME}", "\\${x}", "$(ls) `ls` *", "C:\\data\\", 'a\\"b', "猫", "a=b#c",
]  # fmt: skip


def test_any_text_is_read_back_in_a_job_and_in_a_sweep():
    constants = [ConstantConfig(text, text) for text in TEXTS]
    words = Alternative.of("", {"model.outputs": TEXTS, "model.constants": constants}).settings
    composer = Composer()
    for job in (words, *composer.expand(words)):
        model = composer.compose(job).config.model
        assert (model.outputs, model.constants) == (TEXTS, constants)


@pytest.mark.parametrize("text", ["it's", 'a, "b"', "${x}", "010"])
def test_a_line_of_the_cure_is_pasted_into_a_shell(text):
    pinned = [ConstantConfig("x:0", np.array([1e-5, 0.0])), ConstantConfig("y:0", np.False_)]
    answer = Alternative.of("one", {"model.network": text, "model.constants": pinned})
    line = Doubt.between("outputs", "Which?", [answer]).cure.splitlines()[1]
    model = Composer().compose(shlex.split(line.removesuffix("(one)"))).config.model
    assert model.network == text
    assert [each.value for each in model.constants] == [[1e-5, 0.0], False]


def test_alternatives_survive_json():
    doubt = Doubt.between("weights", "Which?", [Alternative.of("raw", {"model.weights": "raw"})])
    assert (
        from_json(Doubt, json.loads(json.dumps(asdict(doubt)))).alternatives == doubt.alternatives
    )


def test_answers_that_set_the_same_list_add_up():
    own, first, second = (ConstantConfig(name, True) for name in ("own:0", "a:0", "b:0"))
    answers = [
        {"model.constants": [own], "model.keep_random": ["noise"]},
        {"model.constants": [own, first]},
        {"model.constants": [own, second], "model.keep_random": []},
    ]
    words = [word for each in answers for word in Alternative.of("", each).settings]
    composer = Composer()
    for job in (words, *composer.expand(words)):
        model = composer.compose(job).config.model
        assert (model.constants, model.keep_random) == ([own, first, second], ["noise"])
