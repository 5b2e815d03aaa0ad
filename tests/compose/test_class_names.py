"""A class's name stays text, however it is given."""

import pytest

from tests.compose.test_compose import config, with_file
from tfzoo import TfzooError
from tfzoo.cli import options
from tfzoo.compose.composer import Composer
from tfzoo.config.processing import settled

NAMES = ["no", "yes", "010", "1.10", "true", "null", "1e3", "1_0", "tabby cat", "a, b"]
TYPED = "[no, yes,010,1.10, true,null,1e3,1_0, tabby cat , 'a, b']"


@pytest.mark.parametrize(
    "word",
    [
        f"model.processing_options.classes={TYPED}",
        f"model.processing_options={{classes: {TYPED}}}",
    ],
)
def test_in_an_override(word):
    (swept,) = Composer().expand([word])
    for words in ([word], swept):
        assert config(*words).model.processing_options["classes"] == NAMES


@pytest.mark.parametrize(
    "text",
    [
        f"processing_options: {{classes: {TYPED}}}",
        "processing_options:\n  classes:\n" + "".join(f"    - {name}\n" for name in NAMES),
        f"targets:\n  ir: {{model.processing_options.classes: {TYPED}}}",
    ],
)
def test_in_a_model_file(tmp_path, text):
    model = config("model=mine", folder=with_file(tmp_path, "mine.yaml", text)).model
    assert model.processing_options["classes"] == NAMES


def test_as_an_option_and_in_a_file(tmp_path):
    (tmp_path / "names.txt").write_text("\r\n".join(NAMES))
    for given in (TYPED, tmp_path / "names.txt"):
        assert settled(options.split([f"classes={given}"])[1]) == {"classes": NAMES}


@pytest.mark.parametrize("name", [False, 1.1, None])
def test_a_name_whose_spelling_is_lost_is_refused(name):
    with pytest.raises(TfzooError, match="classes must be a list of names"):
        settled({"classes": ["cat", name]})
