"""Each field of `pipeline.config` is used, harmless or refused."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.support.corpus import CASES
from tfzoo.detector import training
from tfzoo.detector.textproto import read_message
from tfzoo.detector.training import pipeline
from tfzoo.detector.training.anchors import make_anchors
from tfzoo.detector.training.fields import PIPELINE, audit
from tfzoo_runtime.errors import TfzooError

CONFIGS = [file for case in CASES for file in case.folder.glob("pipeline.config")]


def messages(fields=PIPELINE, path=()):
    yield path, fields
    for name, inner in fields.nested.items():
        yield from messages(inner, (*path, name))


@pytest.fixture
def parse(tmp_path):
    def run(text, path=()):
        opening = "".join(f"{name} {{ " for name in path)
        (tmp_path / "pipeline.config").write_text(opening + text + " }" * len(path))
        return read_message(tmp_path / "pipeline.config")

    return run


@pytest.mark.parametrize("file", CONFIGS, ids=lambda file: file.parent.name)
def test_a_real_config_passes_and_one_misspelling_does_not(file, parse):
    audit(read_message(file))
    with pytest.raises(TfzooError, match="max_total_detection is no field"):
        audit(parse(file.read_text().replace("max_total_detections", "max_total_detection")))


def test_an_unknown_field_is_an_error_at_every_depth(parse):
    for path, fields in messages():
        misspelt = fields.names[0] + "x"
        told = rf"{'.'.join([*path, misspelt])} is no field.*Nearest: {fields.names[0]}"
        with pytest.raises(TfzooError, match=told):
            audit(parse(f"{misspelt}: 1", path))


def test_a_refused_field_is_named_with_its_cure(parse):
    for path, fields in messages():
        settings = {name: f"{name} {{ }}" for name in fields.refused.split()}
        for name, usual in fields.only_as.items():
            audit(parse(f"{name}: {usual}", path))
            settings[name] = f"{name}: {type(usual)(usual + 1)}"
        for name, setting in settings.items():
            with pytest.raises(TfzooError, match=f"{name}.*export_inference_graph"):
                audit(parse(setting, path))


def test_a_field_that_is_listed_as_used_is_read():
    files = (file for file in Path(training.__file__).parent.glob("*.py") if file.stem != "fields")
    code = "".join(file.read_text() for file in files)
    for _, fields in messages():
        for name in fields.used.split():
            # Those for the two sides, or the four coordinates, are put together.
            part = re.sub(r"^(height|width|y|x)_|_(height|width)$", "", name)
            assert re.search(rf'["_]{part}["_]', code), name


def test_of_two_alternatives_none_is_guessed(parse):
    both = "fixed_shape_resizer { } keep_aspect_ratio_resizer { }"
    with pytest.raises(TfzooError, match="Keep one"):
        audit(parse(both, ("model", "ssd", "image_resizer")))


@pytest.mark.parametrize(("pads", "centre"), [(True, 0), (False, 4)])
def test_multiscale_anchors_are_centred_where_the_size_varies(parse, pads, centre):
    resizer = f"min_dimension: 20 max_dimension: 20 pad_to_max_dimension: {pads}"
    resizing = pipeline.resizing(
        parse(resizer, ("image_resizer", "keep_aspect_ratio_resizer")), None
    )
    generator = parse(
        "aspect_ratios: 1 normalize_coordinates: false", ["multiscale_anchor_generator"]
    )
    (anchors,) = make_anchors(generator, [(3, 3)], resizing)
    np.testing.assert_allclose(anchors[0], np.array([-16, -16, 16, 16]) + centre)
